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
    ArrayFields,
    address_of,
    release,
    retain,
    tuple_items,
    type_of,
)
from xact.backends.cpu.driver import Loop
from xact.backends.cpu.keys import MAX_ARGUMENTS, define_keys
from xact.backends.llvm.code import I32, Code, Record, Word
from xact.graph.program import MAX_OPERANDS

_UNPLANNED = -1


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
    define_keys(module)
    _define_allocate(module)
    _define_run_plan(module)

    code, (_, args, _) = Code.define(module, "execute", 3)
    code.ret(code.call("run_plan", args[0], args + 8, 0))

    _define_try_plan(module)
    code, (self, args, n_args) = Code.define(module, "launch", 3)

    def return_if_planned(result: Word) -> None:
        with code.when(result != _UNPLANNED, likely=True):
            code.ret(result)

    with code.when(n_args <= MAX_ARGUMENTS, likely=True):
        return_if_planned(code.call("try_plan", self, args, n_args))
        return_if_planned(_try_with_scalars_as_arrays(self, args, n_args))
    code.ret(code.call(address_of("PyObject_Vectorcall"), tuple_items(self)[1], args, n_args, 0))


def _define_try_plan(module: ir.Module) -> None:
    code, (self, args, n_args) = Code.define(module, "try_plan", 3)
    plan = code.call("find_plan", self, args, n_args)
    with code.when(plan == 0, likely=False):
        code.ret((code.call(address_of("PyErr_Occurred")) != 0).choose(0, _UNPLANNED))
    result = code.call("run_plan", plan, args, 1)
    release(plan)
    code.ret(result)


def _try_with_scalars_as_arrays(self: Word, args: Word, n_args: Word) -> Word:
    """Plans know NumPy's scalars as 0-d arrays."""
    code = self.code
    converted, result = code.scratch(8 * MAX_ARGUMENTS), code.variable(_UNPLANNED)
    n_scalars, has_failed = code.variable(0), code.variable(0)
    converted[0] = args[0]
    with code.range(1, n_args) as at:
        converted[at] = args[at]
        is_scalar = code.call(address_of("PyType_IsSubtype"), type_of(args[at]), id(np.number), returns=I32)
        with code.when(is_scalar & (has_failed.value == 0)):
            converted[at] = code.call(address_of("PyArray_FromScalar"), args[at], 0)
            n_scalars.value += 1
            has_failed.value = converted[at] == 0
    with code.when(n_scalars.value):
        result.value = 0
        with code.when(has_failed.value == 0):
            result.value = code.call("try_plan", self, converted, n_args)
        with code.range(1, n_args) as at, code.when(converted[at] != args[at]):
            release(converted[at])
    return result.value


def _define_allocate(module: ir.Module) -> None:
    code, (dtype, ndim, shape, strides, n_bytes) = Code.define(module, "allocate", 5)

    def new_array() -> Word:
        return code.call(
            address_of("PyArray_NewFromDescr"), id(np.ndarray), retain(dtype), ndim, shape, strides, 0, 0, 0
        )

    with code.when(n_bytes < buffers.FROM_BYTES, likely=True):
        code.ret(new_array())
    previous = code.call(address_of("PyDataMem_SetHandler"), id(buffers.capsule))
    with code.when(previous == 0):
        code.ret(0)
    array = new_array()
    release(code.call(address_of("PyDataMem_SetHandler"), previous))
    release(previous)
    code.ret(array)


def _define_run_plan(module: ir.Module) -> None:
    """Returns the result, 0 with an exception set, or `_UNPLANNED` if `checks_overlap` finds one."""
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
                    code.ret(_UNPLANNED)

    def release_outputs(start: Word, stop: Word) -> None:
        with code.range(start, stop) as done:
            release(arrays[done])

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
                arrays[at] = retain(args[this.position])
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
