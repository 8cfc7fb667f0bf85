"""Runs a CUDA kernel's own IR on the CPU, with host versions of the thread primitives.

Each thread is a fiber. A warp runs, in step at its shuffles, until it reaches a barrier, and only then
does the next warp start, so a missing barrier always shows. Every access is checked for bounds and
alignment, and shared memory starts as garbage.
"""

import ctypes
import functools
import re
from typing import NamedTuple

import numpy as np
from llvmlite import binding, ir

from xact.backends.cpu.jit import Compiled
from xact.backends.llvm.code import Code, Record
from xact.backends.lock import compiling

AT_SHUFFLE, AT_BARRIER, DONE = range(3)
FAULTS = {1: "out of bounds", 2: "misaligned", 3: "threads diverge at a shuffle or barrier"}
MAX_THREADS, WARP = 1024, 32
CONTEXT_BYTES, STACK_BYTES = 8192, 1 << 16
SHARED_BYTES, SHARED_GAP = 48 << 10, 64


class KernelFault(Exception):
    pass


class State(NamedTuple):
    entry: int
    words: int
    threads: int
    backwards: int
    n_ranges: int
    ranges: int
    shared_bytes: int
    thread: int = 0
    block: int = 0
    fault: int = 0


_buffers = []


def _memory(n_bytes):
    _buffers.append(np.zeros(n_bytes + 64, np.uint8))
    return -(-_buffers[-1].ctypes.data // 64) * 64


_STATE, _DUMP, _SHARED = _memory(8 * len(State._fields)), _memory(64), _memory(2 * SHARED_BYTES)
_CONTEXTS, _STACKS = _memory((MAX_THREADS + 1) * CONTEXT_BYTES), _memory(MAX_THREADS * STACK_BYTES)
_STOPS, _TURNS, _MAILBOXES = (_memory(16 * MAX_THREADS) for _ in range(3))
_SCHEDULER = _CONTEXTS + MAX_THREADS * CONTEXT_BYTES


def _libc(name):
    return ctypes.cast(getattr(ctypes.CDLL(None), name), ctypes.c_void_p).value


def _define(module, name, n_args):
    code, args = Code.define(module, name, n_args)
    return code, Record(code.word(_STATE), State), *args


def _pause(code, state, reason):
    code.word(_STOPS)[state.thread] = reason
    code.call(_libc("swapcontext"), _CONTEXTS + state.thread * CONTEXT_BYTES, _SCHEDULER)


def _define_primitives(module):
    code, state = _define(module, "thread", 0)
    code.ret(state.thread)
    code, state = _define(module, "block", 0)
    code.ret(state.block)
    code, state = _define(module, "barrier", 0)
    _pause(code, state, AT_BARRIER)
    code.ret()

    # Two mailboxes a thread, as a lane may post its next value before the others have read this one.
    code, state, value, distance = _define(module, "shuffle", 2)
    me, turns = state.thread, code.word(_TURNS)
    turns[me] = turns[me] ^ 1
    mailboxes = _MAILBOXES + turns[me] * 8 * MAX_THREADS
    mailboxes[me] = value
    _pause(code, state, AT_SHUFFLE)
    code.ret(mailboxes[me ^ distance % WARP])

    code, state, address, size = _define(module, "access", 2)
    with code.when(address % size):
        state.fault = 2
        code.ret(_DUMP)
    with code.range(0, state.n_ranges) as at:
        low, high = state.ranges[2 * at], state.ranges[2 * at + 1]
        with code.when((low <= address) & (address + size <= high)):
            code.ret(address)
    state.fault = 1
    code.ret(_DUMP)


def _define_schedulers(module):
    def in_order(state, index, count):
        return state.backwards.choose(count - 1 - index, index)

    code, state, blocks = _define(module, "run_independent", 1)
    with code.range(0, blocks * state.threads) as index:
        index = in_order(state, index, blocks * state.threads)
        state.block, state.thread = index // state.threads, index % state.threads
        code.call(state.entry, state.words)
    code.ret()

    code, state = _define(module, "fiber", 0)
    with code.loop():
        code.call(state.entry, state.words)
        _pause(code, state, DONE)
    code.ret()

    def require_agreement(code, state, first, count):
        with code.range(first, first + count) as thread, code.when(stops[thread] != stops[first]):
            state.fault = 3
            code.ret()

    code, state, blocks = _define(module, "run_fibers", 1)
    stops = code.word(_STOPS)
    with code.range(0, state.threads) as thread:
        context = _CONTEXTS + thread * CONTEXT_BYTES
        code.call(_libc("getcontext"), context)
        context[2], context[4] = _STACKS + thread * STACK_BYTES, STACK_BYTES  # uc_stack
        code.call(_libc("makecontext"), context, module.get_global("fiber"), 0)
        code.word(_TURNS)[thread] = 0
    with code.range(0, blocks) as block:
        state.block = in_order(state, block, blocks)
        code.call(_libc("memset"), _SHARED, 0x7F, state.shared_bytes)
        with code.loop() as leave_block_if:
            with code.range(0, state.threads, WARP) as first, code.loop() as leave_warp_if:
                with code.range(first, first + WARP) as thread:
                    state.thread = in_order(state, thread, state.threads)
                    code.call(_libc("swapcontext"), _SCHEDULER, _CONTEXTS + state.thread * CONTEXT_BYTES)
                require_agreement(code, state, state.thread & -WARP, WARP)
                leave_warp_if(stops[state.thread] != AT_SHUFFLE)
            require_agreement(code, state, code.word(0), state.threads)
            leave_block_if(stops[0] == DONE)
    code.ret()


@functools.cache
def _runtime():
    module = ir.Module("simulator")
    _define_primitives(module)
    _define_schedulers(module)
    compiled = Compiled(module)
    for name, address in compiled.address.items():
        binding.add_symbol(f"simulated_{name}", address)
    return compiled


# Conversions as a GPU does them: subnormals are kept, and a NaN loses its sign.
_PRIMITIVES = """
declare i32 @simulated_thread()
declare i32 @simulated_block()
declare void @simulated_barrier()
declare i64 @simulated_shuffle(i64, i64)
declare ptr @simulated_access(ptr, i64)
define internal i32 @shuffle(i32 %mask, i32 %value, i32 %distance, i32 %last) {
  %v = zext i32 %value to i64
  %d = zext i32 %distance to i64
  %received = call i64 @simulated_shuffle(i64 %v, i64 %d)
  %result = trunc i64 %received to i32
  ret i32 %result
}
define internal i16 @to_bfloat(float %x) {
  %bits = bitcast float %x to i32
  %upper = lshr i32 %bits, 16
  %odd = and i32 %upper, 1
  %bias = add i32 %odd, 32767
  %sum = add i32 %bits, %bias
  %rounded = lshr i32 %sum, 16
  %short = trunc i32 %rounded to i16
  %nan = fcmp uno float %x, %x
  %result = select i1 %nan, i16 32767, i16 %short
  ret i16 %result
}
define internal float @from_half(half %x) {
  %wide = fpext half %x to float
  %nan = fcmp uno float %wide, %wide
  %result = select i1 %nan, float 0x7FFFFFFFE0000000, float %wide
  ret float %result
}
define void @entry(ptr %address) {
  %words = load [N_WORDS x i64], ptr %address
  call void @kernel([N_WORDS x i64] %words)
  ret void
}
"""
_SUBSTITUTIONS = {
    r"(?m)^(target |!nvvm|!.*maxntid|declare .*llvm\.nvvm\.).*$": "",
    r"ptx_kernel": "internal",
    r"llvm\.nvvm\.read\.ptx\.sreg\.tid\.x": "simulated_thread",
    r"llvm\.nvvm\.read\.ptx\.sreg\.ctaid\.x": "simulated_block",
    r"llvm\.nvvm\.barrier0": "simulated_barrier",
    r"llvm\.nvvm\.shfl\.sync\.bfly\.i32": "shuffle",
    r"fptrunc float (\S+) to bfloat": r"call i16 @to_bfloat(float \1)",
    r"fpext half (\S+) to float": r"call float @from_half(half \1)",
    r"bitcast bfloat": "bitcast i16",
    r" addrspace\(\d\)": "",
}
_SHARED_ARRAY = re.compile(r'(?m)^(@"shared[.\d]*") = .* \[(\d+) x .*, align (\d+)$')
_ACCESS = re.compile(r"(?m)^(.* addrspace\(\d\)\*) (\S+), align (\d+)$")


class HostKernel:
    """`source` is the IR that the NVPTX target is given."""

    def __init__(self, source):
        self.n_words = int(re.search(r'@"kernel"\(\[(\d+) x i64\]', source)[1])
        self.max_threads = int(re.search(r'"maxntidx", i32 (\d+)', source)[1])
        self._cooperates = "llvm.nvvm.shfl" in source or "llvm.nvvm.barrier" in source
        self._shared = []
        for name, length, itemsize in _SHARED_ARRAY.findall(source):
            start = (
                -(-self._shared[-1][1] // SHARED_GAP) * SHARED_GAP + SHARED_GAP if self._shared else _SHARED
            )
            self._shared.append((start, start + int(length) * int(itemsize)))
            source = re.sub(rf"(?m)^{name} = .*$", "", source).replace(name, f"inttoptr (i64 {start} to ptr)")
        assert sum(high - low for low, high in self._shared) <= SHARED_BYTES

        def checked(access):
            name = f"%checked{access.start()}"
            check = f"{name} = call ptr @simulated_access(ptr {access[2]}, i64 {access[3]})"
            return f"{check}\n{access[1]} {name}, align {access[3]}"

        source = _ACCESS.sub(checked, source)
        for pattern, replacement in _SUBSTITUTIONS.items():
            source = re.sub(pattern, replacement, source)
        _runtime()
        with compiling():
            machine = binding.Target.from_default_triple().create_target_machine(
                binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten(), opt=0, jit=True
            )
            module = binding.parse_assembly(source + _PRIMITIVES.replace("N_WORDS", str(self.n_words)))
            module.verify()
            self._engine = binding.create_mcjit_compiler(module, machine)
            self._engine.finalize_object()
            self._entry = self._engine.get_function_address("entry")

    def run(self, blocks, threads, words, allocations, *, backwards):
        """`words` is the parameter's address, and `allocations` the byte ranges that may be touched."""
        assert threads <= min(self.max_threads, MAX_THREADS)
        assert threads % WARP == 0
        ranges = np.array([*allocations, *self._shared], np.int64)
        shared_bytes = self._shared[-1][1] - _SHARED if self._shared else 0
        state = (ctypes.c_int64 * len(State._fields)).from_address(_STATE)
        run = _runtime().address["run_fibers" if self._cooperates else "run_independent"]
        with compiling():  # there is one simulated GPU
            state[:] = State(
                self._entry, words, threads, backwards, len(ranges), ranges.ctypes.data, shared_bytes
            )
            ctypes.CFUNCTYPE(None, ctypes.c_int64)(run)(blocks)
            fault = State(*state).fault
        if fault:
            raise KernelFault(FAULTS[fault])
