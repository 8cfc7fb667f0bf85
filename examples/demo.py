"""xact beside the formulas that one would write by hand in NumPy: time and error, in float32."""

import math
import timeit

import numpy as np

import xact
import xact.nn.functional as F


def numpy_gelu(x):
    return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


def true_gelu(x):
    """The same function, with 1 + tanh written so that it does not cancel."""
    return x / (1 + np.exp(-math.sqrt(8 / math.pi) * (x + 0.044715 * x * x * x)))


def numpy_softplus(x):
    return np.log(1 + np.exp(x))


def true_softplus(x):
    return np.logaddexp(0, x)


def numpy_mish(x):
    return x * np.tanh(np.log1p(np.exp(x)))


def numpy_softmax(x):
    powers = np.exp(x - x.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def numpy_gate(x):
    return x / (1 + np.exp(-x)) * x


CASES = [
    # (name, xact, NumPy by hand, the formula that gives the true value in float64)
    ("gelu (tanh form)", lambda x: F.gelu(x, approximate="tanh"), numpy_gelu, true_gelu),
    ("softplus", F.softplus, numpy_softplus, true_softplus),
    ("mish", F.mish, numpy_mish, numpy_mish),
    ("softmax", F.softmax, numpy_softmax, numpy_softmax),
    ("fused silu(x) * x", xact.fuse(lambda x: F.silu(x) * x), numpy_gate, numpy_gate),
]


def measure(function, x, truth):
    """Milliseconds a call, and the worst error in units in the last place (ULP)."""
    error = np.abs(function(x) - truth) / np.spacing(np.abs(truth).astype(x.dtype))
    return 1e3 * min(timeit.repeat(lambda: function(x), number=3, repeat=7)) / 3, error.max()


def main():
    x = np.random.default_rng(0).normal(0, 2, (1024, 1024)).astype(np.float32)
    print(f"{x.size:,} float32 values; xact uses up to {xact.get_num_threads()} threads, NumPy one.")
    print("Error is the worst distance from the true value in ULP; 0.5 is perfect rounding.\n")
    print(f"{'':18}{'NumPy ms':>10}{'xact ms':>10}{'speed-up':>10}{'NumPy error':>14}{'xact error':>12}")
    for name, ours, by_hand, exact in CASES:
        truth = exact(x.astype(np.float64))
        (their_time, their_error), (our_time, our_error) = measure(by_hand, x, truth), measure(ours, x, truth)
        times = f"{their_time:10.2f}{our_time:10.2f}{their_time / our_time:9.1f}x"
        print(f"{name:18}{times}{their_error:14,.1f}{our_error:12,.1f}")


if __name__ == "__main__":
    main()
