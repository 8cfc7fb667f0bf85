"""The loop around an elementwise program."""

from xact.backends.cpu.kernel import Frame
from xact.backends.cpu.steps import Run, Step, emit_steps

# Below this length, an extra partial vector costs more than misaligned stores do.
_ALIGN_FROM = 1024


def emit_elementwise(frame: Frame) -> None:
    code, tile = frame.code, frame.tile
    tight = frame.lowering(4 if len(frame.usual) < 120 else 2)
    general = tight if frame.target.avx512 else frame.lowering(2)
    n_inputs = len(frame.inputs)
    operands = [*frame.inputs, *frame.outputs]
    loaded = [at for at, node in enumerate(frame.inputs) if node.op == "array"]

    def compute(step: Step) -> None:
        values = numbers[step.lowering] | {operands[at]: step.load(at) for at in loaded}
        for at, result in enumerate(step.lowering.emit(frame.outputs, values, step.escape), n_inputs):
            step.store(at, result)

    with frame.body():
        numbers = {it: frame.numbers(it, frame.outputs) for it in dict.fromkeys((tight, general))}
        size = tile.size0
        strides = {at: frame.stride(at, 0) for at in (*loaded, *range(n_inputs, len(operands)))}
        with code.range(0, tile.size1) as row:
            starts = {at: frame.pointer(at) + row * frame.stride(at, 1) for at in strides}
            runs = {at: Run(operands[at].dtype, starts[at], strides[at], at >= n_inputs) for at in strides}
            # A short first step puts the first output's later stores on cache-line boundaries.
            itemsize = operands[n_inputs].dtype.itemsize
            to_boundary = (0 - starts[n_inputs]) % min(64, general.lanes * itemsize) // itemsize
            first_count = ((strides[n_inputs] == itemsize) & (size >= _ALIGN_FROM)).choose(to_boundary, 0)
            emit_steps((tight, general), runs, size, tile.streaming, compute, first_count)
