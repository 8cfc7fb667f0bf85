"""Things that could hang or crash a process, so each gets its own: `python scenarios.py NAME`."""

import ctypes
import faulthandler
import gc
import multiprocessing
import os
import resource
import signal
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import xact
import xact.nn.functional as F

HANG_SECONDS = 240
SCENARIOS = {}
X = np.random.default_rng(0).integers(-8, 9, (300, 1000)).astype(np.float32)
EXACT = [
    (F.relu, np.maximum(X, 0)),
    (xact.square, X * X),
    (xact.sum, X.sum()),
    (lambda x: xact.max(x, axis=0), X.max(axis=0)),
    (lambda x: xact.negative(x.astype(">f4")), -X),
    (xact.fuse(lambda x: x - xact.min(x, axis=-1, keepdims=True)), X - X.min(axis=-1, keepdims=True)),
]


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def check(first=0, count=None):
    for function, expected in (EXACT[first:] + EXACT[:first])[:count]:
        assert np.array_equal(function(X), expected)
    return True


def compile_a_new_kernel(constant):
    assert xact.fuse(lambda x: x + (constant + 0.5))(np.zeros(3))[0] == constant + 0.5


def os_threads():
    return set(os.listdir("/proc/self/task"))


def resident_bytes(field=1):
    with open("/proc/self/statm") as file:
        return int(file.read().split()[field]) * resource.getpagesize()


def in_child(task):
    """The exit status of a fork that runs `task`."""
    warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
    if pid := os.fork():
        return os.waitpid(pid, 0)[1]
    signal.alarm(HANG_SECONDS // 4)
    try:
        task()
        os._exit(0)
    finally:
        sys.excepthook(*sys.exc_info())
        os._exit(1)


def while_repeating(background, foreground):
    """Run `background(round)` over and over in another thread, for as long as `foreground` takes."""
    started, done = threading.Event(), threading.Event()

    def repeat():
        started.set()
        for round_ in range(sys.maxsize):
            if done.is_set():
                break
            background(round_)

    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(repeat)
        try:
            started.wait()
            foreground()
        finally:
            done.set()
        future.result()


@scenario
def eight_threads_cold_and_warm():
    barrier = threading.Barrier(8)
    sys.setswitchinterval(1e-5)

    def work(index):
        barrier.wait()
        for round_ in range(60):
            check(index % len(EXACT))
            xact.set_num_threads(1 + (index + round_) % 7)
            for n in range(round_ * 10, round_ * 10 + 10):  # enough shapes to push plans out while in use
                assert xact.sum(X[index, :n]) == X[index, :n].sum()
        compile_a_new_kernel(index % 3)

    with ThreadPoolExecutor(8) as executor:
        list(executor.map(work, range(8)))


@scenario
def threads_with_small_stacks():
    threading.stack_size(512 << 10)  # what macOS gives a thread by default
    with ThreadPoolExecutor(1) as executor:
        executor.submit(check).result()
        for axis in (0, 1):
            total = executor.submit(F.softmax, X, axis).result().sum(axis)
            assert np.allclose(total, 1)


@scenario
def fork_during_a_call():
    def child():
        for _ in range(5):
            check()
        assert len(os_threads()) > 1, "the child has started no helper of its own"

    def forks():
        assert [in_child(child) for _ in range(15)] == [0] * 15

    check()
    while_repeating(lambda _: check(), forks)


@scenario
def fork_during_a_compile():
    def forks():
        for _ in range(6):
            time.sleep(0.013)
            assert in_child(lambda: compile_a_new_kernel(-1)) == 0

    check(count=1)
    while_repeating(compile_a_new_kernel, forks)


@scenario
def fork_during_the_first_call():
    def fork():
        while "llvmlite" not in sys.modules:
            time.sleep(0.001)
        assert in_child(lambda: check(count=1)) == 0

    while_repeating(lambda _: check(count=1), fork)


@scenario
def spawn():
    check(count=1)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert np.array_equal(pool.apply(F.relu, [X]), np.maximum(X, 0))
        assert pool.apply(check, [2, 1])


@scenario
def keyboard_interrupt():
    signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    sys.unraisablehook = lambda _: signal.setitimer(signal.ITIMER_REAL, 1e-3)  # it fell in a finaliser

    def interrupt(task, delay):
        try:
            signal.setitimer(signal.ITIMER_REAL, delay)
            while True:
                task()
        except KeyboardInterrupt:
            pass

    interrupt(check, 0.05)  # while Numba is being imported
    check()
    constants = iter(range(10**6))
    for step in range(1, 25):
        interrupt(check, step * 1e-4)
        interrupt(lambda: compile_a_new_kernel(next(constants)), step * 1e-3)

    from llvmlite.binding import ffi

    def interrupt_inside_llvmlite():
        if sys._getframe(3).f_code.co_name == "parse_assembly":
            signal.raise_signal(signal.SIGINT)

    ffi.register_lock_callback(interrupt_inside_llvmlite, list)
    interrupt(lambda: compile_a_new_kernel(next(constants)), 0)
    ffi.unregister_lock_callback(interrupt_inside_llvmlite, list)
    with ThreadPoolExecutor(1) as executor:  # hangs if an interrupt has left a lock held
        executor.submit(compile_a_new_kernel, -1).result()
    before = os_threads()
    xact.set_num_threads(6)
    check(), check()
    assert os_threads() - before, "an interrupt has left the pool taken"


@scenario
def exit_with_helpers_and_callers_alive():
    def forever():
        while True:
            check()

    check()
    sys.result_that_outlives_xact = xact.square(X)
    for _ in range(3):
        threading.Thread(target=forever, daemon=True).start()
    time.sleep(0.1)


@scenario
def idle_helpers_use_no_cpu():
    def state(thread):
        with open(f"/proc/self/task/{thread}/status") as file:
            return [line for line in file if line.startswith(("State", "voluntary", "nonvoluntary"))]

    before = os_threads()
    xact.exp(np.ones(1 << 22))
    helpers = os_threads() - before
    assert len(helpers) == xact.get_num_threads() - 1
    while not all("sleeping" in state(helper)[0] for helper in helpers):
        time.sleep(0.05)
    asleep = [state(helper) for helper in helpers]
    time.sleep(0.5)
    assert [state(helper) for helper in helpers] == asleep


@scenario
def another_librarys_floating_point_mode():
    """Both the kernels that were compiled before the mode was set, and those compiled under it."""
    import torch

    tiny = np.float32(1e-39)
    x = np.tile(np.float32([tiny, -tiny, 3e-45, -88, -100, -103, -13.5, 0.1, 9.7]), 20_000)

    def results():
        functions = (
            xact.exp,
            xact.log,
            xact.sqrt,
            xact.erfc,
            xact.square,
            xact.sin,
            F.gelu,
            F.silu,
            F.softplus,
        )
        return [
            *(function(x).tobytes() for function in functions),
            xact.multiply(x, 1e-39).tobytes(),
            xact.multiply(x.astype(">f4"), 1e-39).tobytes(),
            xact.fuse(lambda x: x + 1e-40)(x).tobytes(),
            xact.sum(x[::9]).tobytes(),
        ]

    def flushes():
        return (tiny * np.float32(2)).tobytes() == bytes(4)

    reader, writer = multiprocessing.Pipe()

    def cold():
        torch.set_flush_denormal(True)
        writer.send([hash(result) for result in results()])
        assert flushes()

    assert in_child(cold) == 0
    expected = [hash(result) for result in results()]
    assert not flushes()
    assert torch.set_flush_denormal(True)
    for hashes in (reader.recv(), [hash(result) for result in results()]):
        assert hashes == expected, np.flatnonzero(np.not_equal(hashes, expected))
    assert flushes()
    torch.set_flush_denormal(False)

    libm, downward = ctypes.CDLL("libm.so.6"), {"x86_64": 0x400, "aarch64": 0x800000}[os.uname().machine]
    libm.fesetround(downward)
    rounded_down = hash(xact.exp(x).tobytes())
    assert libm.fegetround() == downward and rounded_down == expected[0]


@scenario
def torch_and_blas_threads():
    import torch

    matrix, tensor = X[:, :300].astype(np.float64), torch.from_numpy(X)

    def others(_):
        assert np.array_equal((matrix @ matrix)[0], (matrix[0, :, None] * matrix).sum(0))
        assert torch.equal(torch.relu(tensor), F.relu(tensor))

    def ours():
        for round_ in range(12):
            check(), others(round_)

    torch.set_num_threads(2)
    while_repeating(others, ours)
    assert torch.get_num_threads() == 2


@scenario
def an_allocation_fails():
    def allow(n_bytes):
        resource.setrlimit(resource.RLIMIT_AS, (resident_bytes(field=0) + n_bytes, resource.RLIM_INFINITY))

    def megabytes(n):
        return np.broadcast_to(np.float32(2), n << 18)

    both = xact.fuse(lambda x: (x + 1, x - 1))
    xact.set_num_threads(1)
    check(), both(megabytes(1)), xact.square(megabytes(1))

    allow(2 << 20)  # no room for a helper's stack
    xact.set_num_threads(4)
    assert xact.sum(X) == xact.sum(X) == xact.sum(X) == X.sum()

    xact.set_num_threads(1)
    allow(150 << 20)
    for _ in range(3):
        try:
            both(megabytes(100))
        except MemoryError:
            continue
        raise AssertionError("two results of 100 MB do not fit")
    # The first of those is now in the buffer cache, which must give way.
    assert xact.square(megabytes(120))[-1] == 4
    check()


@scenario
def memory_is_flat():
    x, out, matrix, large = np.ones(8), np.ones(8), np.ones((2, 4)), np.ones(1 << 15)
    both = xact.fuse(lambda a, b: (a + b, a * b))

    def after(rounds):
        for round_ in range(rounds):
            (
                xact.exp(x),
                xact.exp(x, out=out),
                F.elu(x, round_ + 0.5),
                both(x, round_),
                xact.sum(matrix, axis=1),
            )
            if round_ % 100 == 0:
                xact.negative(large)
        gc.collect()
        return resident_bytes()

    warm = after(20_000)
    assert after(200_000) - warm < 1 << 20  # 10**6 calls, so about a byte for each


@scenario
def dropped_kernels_return_their_memory():
    from xact.backends.cpu import compiler

    def after(constants):
        for constant in constants:
            compile_a_new_kernel(constant)
        gc.collect()
        return resident_bytes()

    compiler.MAX_KERNELS = 4
    full = after(range(40))
    growth = after(range(40, 290)) - full  # many, as resident memory moves in steps of megabytes
    assert growth < 250 * 40_000, growth


if __name__ == "__main__":
    faulthandler.enable()
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
    SCENARIOS[sys.argv[1]]()
