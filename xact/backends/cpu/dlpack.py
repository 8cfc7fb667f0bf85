"""Another library's CPU array as an ndarray, in generated code, through DLPack's C exchange interface."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir

from xact.backends.cpu.capi import (
    MAX_DIMS,
    WRITEABLE,
    address_of,
    builtin_factory,
    capsule_pointer,
    keep_forever,
    retain,
    word_at,
)
from xact.backends.cpu.jit import Compiled
from xact.backends.llvm.code import I32, Code
from xact.dtypes import BFLOAT16, BOOL, NUMBER_TYPES

_CPU = 1
_DESCRIBE_SLOT = 5  # `dltensor_from_py_object_no_sync` in `DLPackExchangeAPI`


def _type_word(dtype: np.dtype) -> int:
    """A `DLDataType`: its code, bits and one lane."""
    code = {BFLOAT16: 4, BOOL: 6}.get(dtype) or "iuf".index(dtype.kind)
    return code | 8 * dtype.itemsize << 8 | 1 << 16


def viewer(exchange_api: object) -> Callable[[Any], np.ndarray | None]:
    """Makes views, valid while the array is, of the class whose `__dlpack_c_exchange_api__` this is.

    The function gives None for an array that is complex, empty, on another device or without plain memory.
    """
    describe = word_at(capsule_pointer(exchange_api, b"dlpack_exchange_api") + 8 * _DESCRIBE_SLOT)
    module = ir.Module("xact_dlpack")
    code, (_, args, _) = Code.define(module, "view", 3)
    tensor, strides = code.scratch(48), code.scratch(8 * MAX_DIMS)

    def give_up() -> None:
        code.ret(retain(code.word(id(None))))

    with code.when(code.call(describe, args[0], tensor, returns=I32) != 0):
        code.call(address_of("PyErr_Clear"))
        give_up()
    device, ndim, type_word = (code.word((tensor + offset).load(I32)) for offset in (8, 16, 20))
    data, shape, steps, offset = (tensor[at] for at in (0, 3, 4, 5))
    descriptor = code.word(0)
    for dtype in NUMBER_TYPES:
        if dtype.kind != "c":
            descriptor = (type_word == _type_word(dtype)).choose(id(dtype), descriptor)
    with code.when((device != _CPU) | (data == 0) | (descriptor == 0) | (ndim > MAX_DIMS)):
        give_up()
    with code.range(0, ndim) as axis:
        strides[axis] = steps[axis] * (type_word >> 11 & 31)
    retain(descriptor)
    layout = ndim, shape, strides, data + offset
    code.ret(code.call(address_of("PyArray_NewFromDescr"), id(np.ndarray), descriptor, *layout, WRITEABLE, 0))

    compiled = Compiled(module)
    keep_forever(compiled, NUMBER_TYPES)
    return builtin_factory(b"view", compiled.address["view"])(None)
