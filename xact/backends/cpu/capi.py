"""The parts of CPython's and NumPy's C interfaces that generated code calls or reads."""

import ctypes
from array import array
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from xact.backends.llvm.code import I32, Word

_HEAD = object.__basicsize__
_METH_FASTCALL = 0x80

MAX_DIMS = 64
C_CONTIGUOUS, WRITEABLE, WARN_ON_WRITE = 0x1, 0x400, 0x80000000

# Slots in NumPy's tables of functions, which its ABI fixes.
_ARRAY_SLOTS = {"PyArray_Return": 76, "PyArray_NewFromDescr": 94, "PyDataMem_SetHandler": 304}
_ARRAY_SLOTS |= {"PyArray_FromScalar": 61, "PyDataMem_DefaultHandler": 306}
_UFUNC_SLOTS = {"PyUFunc_FromFuncAndData": 1, "PyUFunc_RegisterLoopForType": 2}


def address_of(name: str) -> int:
    """Where a function of CPython or NumPy is."""
    core: Any = np._core._multiarray_umath  # type: ignore[attr-defined]
    for slots, capsule in ((_ARRAY_SLOTS, core._ARRAY_API), (_UFUNC_SLOTS, core._UFUNC_API)):
        if name in slots:
            return word_at(capsule_pointer(capsule, None) + 8 * slots[name])
    return word_at(ctypes.addressof(getattr(ctypes.pythonapi, name)))


def function(name: str, returns: Any, *arguments: Any) -> Callable[..., Any]:
    """A private ctypes prototype, which leaves the shared ones in `ctypes.pythonapi` as they are."""
    return ctypes.PYFUNCTYPE(returns, *arguments)(address_of(name))


def word_at(address: int) -> int:
    return ctypes.c_int64.from_address(address).value


def capsule_pointer(capsule: object, name: bytes | None) -> int:
    return function("PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(capsule, name)


def keep_forever(*objects: object) -> None:
    """Helper threads and live arrays use these during and after interpreter shutdown."""
    function("Py_IncRef", None, ctypes.py_object)(objects)


class Words:
    """Memory for generated code to read, alive for as long as this object."""

    def __init__(self) -> None:
        self._blocks: list[array[int]] = []

    def add(self, words: Iterable[int]) -> int:
        self._blocks.append(array("q", words))
        return self._blocks[-1].buffer_info()[0]


def builtin_factory(name: bytes, address: int) -> Callable[[object], Callable[..., Any]]:
    """Makes Python builtins that call `address(self, args, n_args)`, one for each `self`."""
    text = ctypes.create_string_buffer(name)
    definition = (ctypes.c_int64 * 4)(ctypes.addressof(text), address, _METH_FASTCALL, 0)
    keep_forever(text, definition)
    create = function(
        "PyCFunction_NewEx", ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
    )
    return lambda self: create(ctypes.addressof(definition), self, None)


def type_of(obj: Word) -> Word:
    return (obj + _HEAD)[-1]


def tuple_length(obj: Word) -> Word:
    """Also that of a `bytes`."""
    return (obj + _HEAD)[0]


def tuple_items(obj: Word) -> Word:
    return obj + tuple.__basicsize__


def list_items(obj: Word) -> Word:
    return (obj + _HEAD)[1]


def float_bits(obj: Word) -> Word:
    return (obj + _HEAD)[0]


class ArrayFields:
    """Reads a `PyArrayObject`."""

    def __init__(self, obj: Word) -> None:
        self._fields = obj + _HEAD

    data = property(lambda self: self._fields[0])
    ndim = property(lambda self: self._fields.code.word((self._fields + 8).load(I32)))
    shape = property(lambda self: self._fields[2])
    strides = property(lambda self: self._fields[3])
    flags = property(lambda self: self._fields.code.word((self._fields + 48).load(I32)))

    @property
    def dtype_code(self) -> Word:
        """The dtype's kind, byte order and type number in one word."""
        return (self._fields[5] + _HEAD)[1]


def retain(obj: Word) -> Word:
    obj.code.call(address_of("Py_IncRef"), obj)
    return obj


def release(obj: Word) -> None:
    """`obj` may be null."""
    obj.code.call(address_of("Py_DecRef"), obj)
