"""The loop around an elementwise program."""

from xact.backends.cpu.access import Access
from xact.backends.cpu.kernel import Frame

# Below this length, an extra partial vector costs more than misaligned stores do.
_ALIGN_FROM = 1024


def emit_elementwise(frame: Frame) -> None:
    code, tile = frame.code, frame.tile
    has_registers = frame.target.avx512 or frame.target.is_arm or len(frame.usual) < 16
    lowering = frame.lowering(4 if has_registers and len(frame.usual) < 120 else 2)
    n_inputs = len(frame.inputs)
    operands = [*frame.inputs, *frame.outputs]
    arrays = [at for at, node in enumerate(operands) if at >= n_inputs or node.op == "array"]

    with frame.body():
        numbers = frame.numbers(lowering, frame.outputs)
        access = {at: Access(lowering, operands[at].dtype, frame.stride(at, 0)) for at in arrays}
        size, streaming, leader = tile.size0, tile.streaming, access[n_inputs]
        with code.range(0, tile.size1) as row:
            cursors = {at: code.variable(frame.pointer(at) + row * frame.stride(at, 1)) for at in arrays}
            # A short first step puts the first output's later stores on cache-line boundaries.
            skew = cursors[n_inputs].value % min(64, leader.n_bytes) // leader.dtype.itemsize
            step = code.variable(lowering.lanes - (leader.is_dense & (size >= _ALIGN_FROM)).choose(skew, 0))
            remaining = code.variable(size)
            with code.loop() as leave_if:
                leave_if(remaining.value <= 0)
                count = step.value.at_most(remaining.value)
                values = dict(numbers)
                for at in arrays[: -len(frame.outputs)]:
                    values[operands[at]] = access[at].load(cursors[at].value, count)
                for at, result in enumerate(lowering.emit(frame.outputs, values), n_inputs):
                    access[at].store(cursors[at].value, count, result, streaming)
                for at, cursor in cursors.items():
                    cursor.value += count * access[at].stride
                remaining.value -= count
                step.value = lowering.lanes
