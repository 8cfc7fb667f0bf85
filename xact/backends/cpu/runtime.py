"""The one compiled module that all kernels are run by."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from llvmlite import ir

from xact.backends.cpu import buffers
from xact.backends.cpu.capi import builtin_factory, keep_forever
from xact.backends.cpu.driver import define_driver
from xact.backends.cpu.jit import Compiled
from xact.backends.cpu.launcher import define_launcher
from xact.backends.cpu.target import Target, host_target
from xact.backends.lock import compiling


class Runtime(NamedTuple):
    make_launch: Callable[[object], Callable[..., Any]]
    make_describe: Callable[[object], Callable[..., bytes | None]]
    execute: Callable[..., Any]


def runtime_module(target: Target) -> ir.Module:
    module = ir.Module("xact_runtime")
    define_driver(module, target)
    buffers.define_buffers(module)
    define_launcher(module)
    return module


@cache
def runtime() -> Runtime:
    # A cache alone would let two threads compile at once.
    with compiling():
        return _compile()


@cache
def _compile() -> Runtime:
    compiled = Compiled(runtime_module(host_target()))
    keep_forever(compiled)
    buffers.install(compiled.address)
    launch, describe, execute = (
        builtin_factory(name.encode(), compiled.address[name]) for name in ("launch", "describe", "execute")
    )
    return Runtime(launch, describe, execute(None))
