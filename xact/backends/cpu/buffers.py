"""The NumPy memory handler for large results: aligned to cache lines, and reused after they are freed.

Page faults on fresh memory cost about as much as the arithmetic. NumPy calls `free` only when the
last view of an array is gone, so no live array can see a reused buffer.
"""

import ctypes
from collections.abc import Mapping
from typing import NamedTuple

from llvmlite import ir

from xact.backends.cpu.capi import address_of, capsule_pointer, function, keep_forever, word_at
from xact.backends.llvm.code import I1, I8, VOID, Code, Record, Word

FROM_BYTES = 1 << 18
_SLOTS = 8
_MAX_KEPT_BYTES = 1 << 28
_PADDING = 128
_CAPSULE_NAME = b"mem_handler"
_NAME_BYTES = 128


class _Allocator(NamedTuple):
    """NumPy's `PyDataMemAllocator`."""

    context: int
    malloc: int
    calloc: int
    realloc: int
    free: int


class _Header(NamedTuple):
    """Stands just before each buffer."""

    block: int
    size: int


def _header(buffer: Word) -> Record:
    return Record(buffer - 8 * len(_Header._fields), _Header)


def _numpy_allocator() -> _Allocator:
    capsule = ctypes.cast(word_at(address_of("PyDataMem_DefaultHandler")), ctypes.py_object).value
    start = capsule_pointer(capsule, _CAPSULE_NAME) + _NAME_BYTES
    return _Allocator(*(word_at(start + 8 * at) for at in range(len(_Allocator._fields))))


# The freed buffers, newest first. The GIL guards them: NumPy holds it to create and destroy arrays.
_kept = (ctypes.c_int64 * (_SLOTS + 1))()
_handler = ctypes.create_string_buffer(b"xact", _NAME_BYTES + 8 * len(_Allocator._fields))
_handler[_NAME_BYTES - 1] = b"\x01"  # the version of the structure
capsule = function("PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ctypes.addressof(_handler), _CAPSULE_NAME, None
)
keep_forever(_kept, _handler, capsule, _CAPSULE_NAME)


def install(address: Mapping[str, int]) -> None:
    """Point the handler at the compiled functions."""
    allocator = (ctypes.c_int64 * len(_Allocator._fields)).from_buffer(_handler, _NAME_BYTES)
    allocator[1:] = [address[f"buffer_{name}"] for name in _Allocator._fields[1:]]


def define_buffers(module: ir.Module) -> None:
    numpy = _numpy_allocator()
    _define_malloc(module, numpy)
    _define_free(module, numpy)

    code, (context, count, itemsize) = Code.define(module, "buffer_calloc", 3)
    buffer = code.call("buffer_malloc", context, count * itemsize)
    with code.when(buffer != 0):
        code.intrinsic("llvm.memset.p0.i64", VOID, buffer.pointer(I8), I8(0), (count * itemsize).ir, I1(0))
    code.ret(buffer)

    code, (context, old, size) = Code.define(module, "buffer_realloc", 3)
    new = code.call("buffer_malloc", context, size)
    with code.when((new != 0) & (old != 0)):
        common = size.at_most(_header(old).size)
        code.intrinsic("llvm.memcpy.p0.p0.i64", VOID, new.pointer(I8), old.pointer(I8), common.ir, I1(0))
        code.call("buffer_free", context, old, 0)
    code.ret(new)


def _define_malloc(module: ir.Module, numpy: _Allocator) -> None:
    code, (_, size) = Code.define(module, "buffer_malloc", 2)
    kept = code.word(ctypes.addressof(_kept))
    with code.range(0, _SLOTS) as slot:
        buffer = kept[slot]
        with (
            code.when(buffer != 0),
            code.when((size <= _header(buffer).size) & (size > _header(buffer).size // 4 * 3)),
        ):
            with code.range(slot, _SLOTS) as later:
                kept[later] = kept[later + 1]
            code.ret(buffer)
    with code.range(0, 2):
        block = code.call(numpy.malloc, numpy.context, size + _PADDING)
        with code.when(block != 0, likely=True):
            buffer = (block + _PADDING) & -64
            _header(buffer).block, _header(buffer).size = block, size
            code.ret(buffer)
        # What is kept for reuse must not be the reason for running out of memory.
        with code.range(0, _SLOTS) as slot, code.when(kept[slot] != 0):
            _release(kept[slot], numpy)
            kept[slot] = 0
    code.ret(0)


def _release(buffer: Word, numpy: _Allocator) -> None:
    buffer.code.call(numpy.free, numpy.context, _header(buffer).block, _header(buffer).size + _PADDING)


def _define_free(module: ir.Module, numpy: _Allocator) -> None:
    code, (_, buffer, _) = Code.define(module, "buffer_free", 3)
    kept = code.word(ctypes.addressof(_kept))
    with code.when(buffer == 0):
        code.ret()
    with code.when(_header(buffer).size > _MAX_KEPT_BYTES):
        _release(buffer, numpy)
        code.ret()
    # Push it on the front, and release the oldest ones that no longer fit.
    carried, total = code.variable(buffer), code.variable(0)
    with code.range(0, _SLOTS + 1) as slot:
        current = carried.value
        carried.value, kept[slot] = kept[slot], current
        with code.when(current != 0):
            total.value += _header(current).size
            with code.when((total.value > _MAX_KEPT_BYTES) | (slot == _SLOTS)):
                _release(current, numpy)
                kept[slot] = 0
    code.ret()
