"""Collecting a vector's values from any stride, in a function that all of a kernel's loads share."""

from llvmlite import ir

from xact.backends.cpu.vector import VectorLowering
from xact.backends.llvm.code import I32, Code, Word
from xact.backends.llvm.lower import suffix

_MAX_INSERTS = 16


def copy_items(
    source: Word, step: Word | int, to: Word, to_step: Word | int, count: Word, item: ir.Type
) -> None:
    with source.code.range(0, count) as at:
        (to + at * to_step).store((source + at * step).load(item))


def gather(lowering: VectorLowering, item: ir.Type, itemsize: int, *args: Word) -> None:
    """`args` are (address, stride, count, to). Lanes past `count` get the first value."""
    module, name = lowering.builder.module, f"gather_{suffix(lowering.widen(item))}"
    if name not in module.globals:
        code, parameters = Code.define(module, name, len(args))
        _define(VectorLowering(code, lowering.lanes, lowering.target), item, itemsize, *parameters)
    lowering.code.call(name, *args)


def _define(lowering: VectorLowering, item: ir.Type, itemsize: int, *args: Word) -> None:
    address, stride, count, to = args
    code, lanes = lowering.code, lowering.lanes
    to.store(lowering.splat(address.load(item)))
    # By whole registers where possible, as a load that spans several stores stalls.
    group = min(lanes, lowering.target.register_bytes // itemsize, _MAX_INSERTS)
    whole = count & -group
    with code.range(0, whole, group) as first:
        source, register = address + first * stride, ir.VectorType(item, group)(None)
        for lane in range(group):
            register = code.builder.insert_element(register, source.load(item), I32(lane))
            source += stride
        (to + first * itemsize).store(register)
    copy_items(address + whole * stride, stride, to + whole * itemsize, itemsize, count - whole, item)
    code.ret()
