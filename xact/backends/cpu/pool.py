"""The thread pool, in generated code, so that helpers never need the GIL.

A job is a number of tasks. Each thread claims tasks from its own share, then from the others', so a
late or descheduled helper delays nothing that it has not started. Helpers spin briefly, then sleep.
Only one caller has the pool at a time; any other works alone.
"""

import ctypes
import os
from typing import NamedTuple

from llvmlite import ir

from xact import threads
from xact.backends.cpu.capi import address_of, keep_forever
from xact.backends.cpu.target import Target
from xact.backends.llvm.code import I32, VOID, Code, Record, Word

_SPINS = 3000
_SPINS_PER_YIELD = 128
_NAP_MICROSECONDS = 30
# Waking a helper costs the caller a system call, so short jobs do it only once they add up to this.
_WAKE_AFTER_PICOSECONDS = 40_000_000

# The gate counts the helpers inside a job in its low bits; above `_OPEN` it numbers the jobs.
_OPEN = 1 << 16
_NEXT_JOB = 2 * _OPEN
_LINE = 128


class _Posted(NamedTuple):
    """What helpers poll, on one cache line."""

    gate: int
    job: int
    threads: int
    grain: int


class _Private(NamedTuple):
    """What only the caller that has the pool touches."""

    taken: int
    helpers: int
    unshared_work: int
    nap_lock: int


class _Seat(NamedTuple):
    """One thread's share of the tasks, and its means of sleeping."""

    next: int
    end: int
    asleep: int
    lock: int


_memory = (ctypes.c_char * (_LINE * (threads.MAX_THREADS + 3)))()
_base = -(-ctypes.addressof(_memory) // _LINE) * _LINE
keep_forever(_memory, threads.setting)
if hasattr(os, "register_at_fork"):  # A child has no helpers, and starts its own when it needs them.
    os.register_at_fork(after_in_child=lambda: ctypes.memset(_memory, 0, len(_memory)))


def _posted(code: Code) -> Record:
    return Record(code.word(_base), _Posted)


def _private(code: Code) -> Record:
    return Record(code.word(_base + _LINE), _Private)


def _seat(thread: Word) -> Record:
    return Record(thread * _LINE + (_base + 2 * _LINE), _Seat)


def _pause(code: Code, target: Target, n_spins: Word) -> None:
    # On a busy machine the thread we wait for may need this very core.
    with code.when(n_spins % _SPINS_PER_YIELD == _SPINS_PER_YIELD - 1):
        code.call(address_of("sched_yield"))
    if target.is_x86:
        code.intrinsic("llvm.x86.sse2.pause", VOID)
    else:
        code.intrinsic("llvm.aarch64.isb", VOID, I32(15))


def _held_lock(code: Code) -> Word:
    lock = code.call(address_of("PyThread_allocate_lock"))
    with code.when(lock != 0):
        code.call(address_of("PyThread_acquire_lock"), lock, 1)
    return lock


def define_pool(module: ir.Module, target: Target) -> None:
    """Add `take_pool(work) -> threads`, `share(job, tasks, threads, grain)` and `leave_pool()`.

    The module must define `run_tasks(job, first, stop)`. The pool is taken only if `threads` > 1.
    """
    _define_claim(module)
    _define_helper(module, target)
    _define_take(module)
    _define_share(module, target)
    code, () = Code.define(module, "leave_pool", 0)
    _private(code).at("taken").atomic("xchg", 0)
    code.ret()


def _define_claim(module: ir.Module) -> None:
    code, (me,) = Code.define(module, "claim_tasks", 1)
    posted = _posted(code)
    job, n_threads, grain = posted.job, posted.threads, posted.grain
    with code.range(0, n_threads) as offset:
        seat = _seat((me + offset) % n_threads)
        with code.loop() as leave_if:
            leave_if(seat.at("next").atomic_load() >= seat.end)
            first = seat.at("next").atomic("add", grain)
            leave_if(first >= seat.end)
            code.call("run_tasks", job, first, (first + grain).at_most(seat.end))
    code.ret()


def _define_helper(module: ir.Module, target: Target) -> None:
    code, (me,) = Code.define(module, "helper", 1)
    posted, seat = _posted(code), _seat(me)
    gate, last_job, idle = posted.at("gate"), code.variable(-1), code.variable(0)

    def is_new(state: Word) -> Word:
        return (state & _OPEN != 0) & (state // _NEXT_JOB != last_job.value) & (me < posted.threads)

    with code.loop():
        state = gate.atomic_load()
        with code.either(is_new(state)) as (working, waiting):
            with working, code.when(gate.compare_and_swap(state, state + 1)):
                with code.when(me < posted.threads):
                    code.call("claim_tasks", me)
                gate.atomic("sub", 1)
                last_job.value, idle.value = state // _NEXT_JOB, 0
            with waiting:
                _pause(code, target, idle.value)
                idle.value += 1
                with code.when(idle.value > _SPINS):
                    idle.value = 0
                    seat.at("asleep").atomic("xchg", 1)
                    with code.either(is_new(gate.atomic_load())) as (just_posted, quiet):
                        # Whoever clears the flag first decides: if the caller did, it also unlocks.
                        with just_posted, code.when(seat.at("asleep").atomic("xchg", 0) == 0):
                            code.call(address_of("PyThread_acquire_lock"), seat.lock, 1)
                        with quiet:
                            code.call(address_of("PyThread_acquire_lock"), seat.lock, 1)
    code.ret()


def _define_take(module: ir.Module) -> None:
    code, (work,) = Code.define(module, "take_pool", 1)
    private = _private(code)
    # No thread gets less than about a microsecond.
    wanted = code.word(ctypes.addressof(threads.setting))[0].at_most(work // 1_000_000)
    with code.when(wanted <= 1):
        code.ret(1)
    with code.when(private.at("taken").atomic("xchg", 1)):
        code.ret(1)

    private.unshared_work += work
    may_wake = private.unshared_work >= _WAKE_AFTER_PICOSECONDS
    with code.when(may_wake):
        private.unshared_work = 0
        with code.when(private.nap_lock == 0):
            private.nap_lock = _held_lock(code)
        with code.loop() as leave_if:
            leave_if((private.helpers + 1 >= wanted) | (private.nap_lock == 0))
            seat = _seat(private.helpers + 1)
            with code.when(seat.lock == 0):
                seat.lock = _held_lock(code)
            leave_if(seat.lock == 0)
            helper = code.word(module.get_global("helper"))
            leave_if(code.call(address_of("PyThread_start_new_thread"), helper, private.helpers + 1) == -1)
            private.helpers += 1

    n_threads = code.variable(wanted.at_most(private.helpers + 1))
    with (
        code.range(1, n_threads.value) as thread,
        code.when(_seat(thread).at("asleep").atomic_load()),
        code.either(may_wake) as (wake, skip),
    ):
        with wake, code.when(_seat(thread).at("asleep").atomic("xchg", 0)):
            code.call(address_of("PyThread_release_lock"), _seat(thread).lock)
        with skip:
            n_threads.value = n_threads.value.at_most(thread)
    with code.when(n_threads.value == 1):
        private.at("taken").atomic("xchg", 0)
    code.ret(n_threads.value)


def _define_share(module: ir.Module, target: Target) -> None:
    code, (job, n_tasks, n_threads, grain) = Code.define(module, "share", 4)
    posted = _posted(code)
    with code.range(0, n_threads) as thread:
        seat = _seat(thread)
        seat.next, seat.end = n_tasks * thread // n_threads, n_tasks * (thread + 1) // n_threads
    posted.job, posted.threads, posted.grain = job, n_threads, grain
    gate = posted.at("gate")
    gate.atomic("add", _NEXT_JOB + _OPEN)
    code.call("claim_tasks", 0)
    gate.atomic("sub", _OPEN)
    waited = code.variable(0)
    with code.loop() as leave_if:
        leave_if(gate.atomic_load() & (_OPEN - 1) == 0)
        _pause(code, target, waited.value)
        waited.value += 1
        with code.when(waited.value > _SPINS):
            # A helper has lost its core in mid-task. Give it this one.
            code.call(
                address_of("PyThread_acquire_lock_timed"), _private(code).nap_lock, _NAP_MICROSECONDS, 0
            )
    code.ret()
