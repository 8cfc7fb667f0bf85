"""Describing a call's arguments as a key, and finding the plan for it, in generated code.

`self` is a tuple of the function's plans by key, its fallback, its `Settings` and a list of its
latest key and plan.
"""

from typing import NamedTuple

import numpy as np
from llvmlite import ir

from xact.backends.cpu.capi import (
    C_CONTIGUOUS,
    MAX_DIMS,
    WARN_ON_WRITE,
    WRITEABLE,
    ArrayFields,
    address_of,
    float_bits,
    list_items,
    release,
    retain,
    tuple_items,
    tuple_length,
    type_of,
)
from xact.backends.llvm.code import I1, I32, I64, Code, Record, Word

MAX_ARGUMENTS = 62
_MAX_KEY_BYTES = 8 * MAX_ARGUMENTS * (2 * MAX_DIMS + 4)
_BYTES_START = bytes.__basicsize__ - 1


class Settings(NamedTuple):
    """How one function's calls are told apart."""

    shape_free: int  # whether one plan may serve dense arrays of any one shape
    by_value: int  # a bit for each argument whose value matters, if it is a number


def define_keys(module: ir.Module) -> None:
    """Add the builtin `describe`, which gives the key or None, and `find_plan`, which gives a plan or 0."""
    _define_write_key(module)

    code, (self, args, n_args) = Code.define(module, "describe", 3)
    words = code.scratch(_MAX_KEY_BYTES)
    size = code.call("write_key", self, args, n_args, words)
    with code.when(size == 0):
        code.ret(retain(code.word(id(None))))
    code.ret(code.call(address_of("PyBytes_FromStringAndSize"), words, size))

    code, (self, args, n_args) = Code.define(module, "find_plan", 3)
    words, latest = code.scratch(_MAX_KEY_BYTES), list_items(tuple_items(self)[3])
    size = code.call("write_key", self, args, n_args, words)
    with code.when(size == 0, likely=False):
        code.ret(0)
    with code.when(tuple_length(latest[0]) == size, likely=True):  # spares making and hashing the key
        differences = code.variable(0)
        with code.range(0, size // 8) as at:
            differences.value |= words[at] ^ (latest[0] + _BYTES_START)[at]
        with code.when(differences.value == 0, likely=True):
            code.ret(retain(latest[1]))
    key = code.call(address_of("PyBytes_FromStringAndSize"), words, size)
    with code.when(key == 0, likely=False):
        code.ret(0)
    plan = code.call(address_of("PyDict_GetItemWithError"), tuple_items(self)[0], key)
    with code.when(plan == 0):
        release(key)
        code.ret(0)
    replaced = latest[0], latest[1]
    latest[0], latest[1] = key, retain(plan)
    retain(plan)  # first, as releasing can run any code, and with it other threads
    for obj in replaced:
        release(obj)
    code.ret(plan)


def _all_dense_and_alike(code: Code, args: Word, n_args: Word) -> Word:
    result, previous = code.variable(1), code.variable(0)
    with code.range(0, n_args) as at, code.when(type_of(args[at]) == id(np.ndarray)):
        this = ArrayFields(args[at])
        result.value &= this.flags & C_CONTIGUOUS
        with code.when(previous.value != 0):
            other = ArrayFields(previous.value)
            result.value &= this.ndim == other.ndim
            with code.range(0, this.ndim.at_most(other.ndim)) as axis:
                result.value &= this.shape[axis] == other.shape[axis]
        previous.value = args[at]
    return result.value


def _define_write_key(module: ir.Module) -> None:
    """The words that decide the plan; returns their size, or 0. Bit 0 says that they leave out the shape."""
    code, (self, args, n_args, key) = Code.define(module, "write_key", 4)
    settings = Record(ArrayFields(tuple_items(self)[2]).data, Settings)
    end, overflow = code.variable(key), code.scratch(4)

    def push(word: Word) -> None:
        end.value[0] = word
        end.value += 8

    def give_up_if(condition: Word) -> None:
        with code.when(condition, likely=False):
            code.ret(0)

    def integer(obj: Word) -> Word:
        value = code.call(address_of("PyLong_AsLongLongAndOverflow"), obj, overflow)
        give_up_if(code.word(overflow.load(I32)))
        return value

    give_up_if(n_args > MAX_ARGUMENTS)
    shape_free = settings.shape_free & _all_dense_and_alike(code, args, n_args)
    push(shape_free | settings.by_value << 1)
    with code.range(0, n_args) as at:
        obj, by_value = args[at], settings.by_value << 1 >> at & 1
        type_ = type_of(obj)
        is_array, is_float, is_int, is_tuple = (type_ == id(cls) for cls in (np.ndarray, float, int, tuple))
        # Anything else is known by identity, and a stored plan keeps it alive.
        push((is_array | is_float | is_int | is_tuple).choose(type_ + 1, obj))
        with code.when(is_array):
            array = ArrayFields(obj)
            push(array.dtype_code)
            push(array.ndim | (at == 0).choose(array.flags & (WRITEABLE | WARN_ON_WRITE), 0))
            with code.range(0, shape_free.choose(0, array.ndim)) as axis:
                push(array.shape[axis])
                push(array.strides[axis])
        with code.when(is_float & by_value):
            push(float_bits(obj))
        with code.when(is_int):
            # The sign and bit length say which integer types it fits.
            value = integer(obj)
            zeros = code.word(code.intrinsic("llvm.ctlz.i64", I64, (value ^ value >> 63).ir, I1(0)))
            push(by_value.choose(value, zeros ^ value >> 63))
        with code.when(is_tuple):
            give_up_if(tuple_length(obj) > MAX_DIMS)
            push(tuple_length(obj))
            with code.range(0, tuple_length(obj)) as index:
                item = tuple_items(obj)[index]
                with code.either(type_of(item) == id(int)) as (number, other):
                    with number:
                        push(type_of(item) + 1)
                        push(integer(item))
                    with other:
                        push(item)
    code.ret(end.value - key)
