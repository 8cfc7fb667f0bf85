"""The warm call, in generated code: describe the arguments, look up their plan, allocate and run.

It decides nothing. A call whose description has no plan yet goes to Python, which checks it and
stores one. Every entry point takes `(out, *arguments)`.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from llvmlite import ir

from xact.backends.cpu import buffers
from xact.backends.cpu.capi import (
    C_CONTIGUOUS,
    MAX_DIMS,
    WARN_ON_WRITE,
    WRITEABLE,
    ArrayFields,
    address_of,
    float_bits,
    tuple_items,
    tuple_length,
    type_of,
)
from xact.backends.cpu.driver import Loop
from xact.backends.llvm.code import I1, I32, I64, Code, Record, Word
from xact.graph.program import MAX_OPERANDS

_MAX_ARGUMENTS = 62


class Settings(NamedTuple):
    """How one function's calls are told apart. With the plans and the fallback, the builtin's `self`."""

    shape_free: int  # whether one plan may serve dense arrays of any one shape
    by_value: int  # a bit for each argument whose value matters, if it is a number


class Kind(IntEnum):
    ARRAY = 0
    FLOAT = 1
    INTEGER = 2


class Header(NamedTuple):
    """The start of a plan. The plan object is a tuple of this record's address and whatever it points to."""

    loop: int
    operands: int
    n_inputs: int
    n_results: int  # any operand after these is scratch memory
    is_tuple: int
    shape_from: int  # in a shape-free plan the position of an array, else 0


class Operand(NamedTuple):
    """An operand of a plan. In a shape-free plan, byte counts are for one element."""

    position: int  # among the call's arguments; an output that is None there gets allocated
    kind: int
    low: int
    high: int
    may_be_output: int  # whether it may start at the same address as the output
    # What to allocate, for an output:
    dtype: int = 0
    ndim: int = 0
    shape: int = 0
    strides: int = 0


def define_launcher(module: ir.Module) -> None:
    """Add the builtins `describe`, `launch` and `execute`, which has no `self` and takes a plan first."""
    _define_describe(module)
    _define_allocate(module)
    _define_run_plan(module)

    code, (_, args, _) = Code.define(module, "execute", 3)
    code.ret(code.call("run_plan", args[0], args + 8, 0))

    code, (self, args, n_args) = Code.define(module, "launch", 3)
    key = code.call("describe", self, args, n_args)
    with code.when(key == 0, likely=False):
        code.ret(0)
    plan = code.call(address_of("PyDict_GetItemWithError"), tuple_items(self)[0], key)
    _release(key)
    with code.when(plan != 0, likely=True):
        _retain(plan)  # another thread may drop it while this one runs without the GIL
        result = code.call("run_plan", plan, args, 1)
        _release(plan)
        with code.when(result != -1, likely=True):
            code.ret(result)
    code.ret(code.call(address_of("PyObject_Vectorcall"), tuple_items(self)[1], args, n_args, 0))


def _retain(obj: Word) -> Word:
    obj.code.call(address_of("Py_IncRef"), obj)
    return obj


def _release(obj: Word) -> None:
    obj.code.call(address_of("Py_DecRef"), obj)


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


def _define_describe(module: ir.Module) -> None:
    """The bytes that decide the plan, or None. The first is 1 if they leave out the shape."""
    code, (self, args, n_args) = Code.define(module, "describe", 3)
    settings = Record(ArrayFields(tuple_items(self)[2]).data, Settings)
    key = code.scratch(8 * _MAX_ARGUMENTS * (2 * MAX_DIMS + 4))
    end, overflow = code.variable(key), code.scratch(4)

    def push(word: Word) -> None:
        end.value[0] = word
        end.value += 8

    def give_up_if(condition: Word) -> None:
        with code.when(condition, likely=False):
            code.ret(_retain(code.word(id(None))))

    def integer(obj: Word) -> Word:
        value = code.call(address_of("PyLong_AsLongLongAndOverflow"), obj, overflow)
        give_up_if(code.word(overflow.load(I32)))
        return value

    give_up_if(n_args > _MAX_ARGUMENTS)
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
    code.ret(code.call(address_of("PyBytes_FromStringAndSize"), key, end.value - key))


def _define_allocate(module: ir.Module) -> None:
    code, (dtype, ndim, shape, strides, n_bytes) = Code.define(module, "allocate", 5)

    def new_array() -> Word:
        return code.call(
            address_of("PyArray_NewFromDescr"), id(np.ndarray), _retain(dtype), ndim, shape, strides, 0, 0, 0
        )

    with code.when(n_bytes < buffers.FROM_BYTES, likely=True):
        code.ret(new_array())
    previous = code.call(address_of("PyDataMem_SetHandler"), id(buffers.capsule))
    with code.when(previous == 0):
        code.ret(0)
    array = new_array()
    _release(code.call(address_of("PyDataMem_SetHandler"), previous))
    _release(previous)
    code.ret(array)


def _define_run_plan(module: ir.Module) -> None:
    """Returns the result, 0 with an exception set, or -1 if `checks_overlap` and an input overlaps `out`."""
    code, (plan, args, checks_overlap) = Code.define(module, "run_plan", 3)
    header = Record(code.call(address_of("PyLong_AsVoidPtr"), tuple_items(plan)[0]), Header)
    loop, times = code.variable(header.loop), code.variable(1)
    n_inputs, n_operands = header.n_inputs, Record(header.loop, Loop).n_operands
    pointers, numbers, arrays = (code.scratch(8 * (MAX_OPERANDS + 1)) for _ in range(3))
    is_shape_free, model = header.shape_from != 0, ArrayFields(args[header.shape_from])

    def operand(at: Word) -> Record:
        return Record(header.operands + at * 8 * len(Operand._fields), Operand)

    with code.when(is_shape_free):
        with code.range(0, model.ndim) as axis:
            times.value *= model.shape[axis]
        loop.value, sizes = code.scratch(8 * len(Loop._fields)), code.scratch(16)
        for field in range(len(Loop._fields)):
            loop.value[field] = header.loop[field]
        sizes[0], sizes[1] = times.value, 1
        Record(loop.value, Loop).sizes, Record(loop.value, Loop).elements = sizes, times.value

    with code.range(0, n_inputs) as at:
        this = operand(at)
        obj = args[this.position]
        pointers[at] = numbers + 8 * at
        with code.when(this.kind == Kind.FLOAT):
            numbers[at] = code.call(address_of("PyFloat_AsDouble"), obj, returns=ir.DoubleType())
        with code.when(this.kind == Kind.INTEGER):
            numbers[at] = code.call(address_of("PyLong_AsUnsignedLongLongMask"), obj)
        with code.when(this.kind == Kind.ARRAY):
            pointers[at] = data = ArrayFields(obj).data
            with code.when(checks_overlap & (args[0] != id(None))):
                target, out = ArrayFields(args[0]).data, operand(n_inputs)
                meets = (data + this.low < target + out.high * times.value) & (
                    target + out.low < data + this.high * times.value
                )
                with code.when(meets & ((data != target) | (this.may_be_output == 0)), likely=False):
                    code.ret(-1)

    def release_outputs(start: Word, stop: Word) -> None:
        with code.range(start, stop) as done:
            _release(arrays[done])

    with code.range(n_inputs, n_operands) as at:
        this = operand(at)
        is_fresh = (args[this.position] == id(None)) | (at >= n_inputs + header.n_results)
        with code.either(is_fresh) as (fresh, given):
            with fresh:
                shape = code.variable(this.shape)
                with code.when(is_shape_free):
                    shape.value = model.shape
                arrays[at] = code.call(
                    "allocate", this.dtype, this.ndim, shape.value, this.strides, this.high * times.value
                )
                with code.when(arrays[at] == 0, likely=False):
                    release_outputs(n_inputs, at)
                    code.ret(0)
            with given:
                arrays[at] = _retain(args[this.position])
        pointers[at] = ArrayFields(arrays[at]).data

    code.call("run_loop", loop.value, pointers)
    release_outputs(n_inputs + header.n_results, n_operands)

    def result(at: Word) -> Word:
        with code.when((args[operand(at).position] == id(None)) & (operand(at).ndim == 0)):
            arrays[at] = code.call(address_of("PyArray_Return"), arrays[at])
        return arrays[at]

    with code.when(header.is_tuple == 0):
        code.ret(result(n_inputs))
    results = code.call(address_of("PyTuple_New"), header.n_results)
    with code.when(results == 0):
        release_outputs(n_inputs, n_inputs + header.n_results)
        code.ret(0)
    with code.range(0, header.n_results) as at:
        tuple_items(results)[at] = result(n_inputs + at)
    code.ret(results)
