"""xact on a GPU beside its peers. Times are wall-clock, over many calls that end in one synchronisation.

Usage: python -m tools.gpu_check.benchmark SECONDS. Cases that do not fit the time are counted and left out.
"""

import statistics
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import cupy
import torch
from cupyx.scipy import special

from benchmarks import cases, inputs, libraries
from benchmarks.cases import Case
from benchmarks.spellings import FUSED, ROWS, SPELLINGS, choices

Calls = Iterator[Callable[[], Any]]
_BATCH_SECONDS = 0.002

LARGE = [
    *(Case("large", function, (2**26,)) for function in cases.HEADLINE),
    *(Case("large", function, (2**27,), "bfloat16") for function in ("relu", "silu", "gelu")),
    *(Case("large", function, (16384, 4096)) for function in (*ROWS, *FUSED)),
    *(Case("large", "softmax", shape) for shape in ((2**19, 128), (4096, 16384), (1024, 50257))),
    Case("large", "softmax", (32768, 4096), "bfloat16"),
]
"""Many times the size of the L2 cache, for the comparison with a copy."""
ORDINARY = [*cases.rows(), *cases.fused(), *cases.reductions(), *cases.headline()]


@cache
def _function(source: str, names: tuple[str, ...], n: int, wrap: Callable | None = None) -> Callable:
    """Cached, so that cupy.fuse compiles a function once for all shapes."""
    scope = {**libraries._xact_scope(), "np": cupy, "special": special, "n": n, "h": n // 2}
    scope |= {"torch": torch, "TF": torch.nn.functional, "aten": torch.ops.aten}
    if "jax" in source or "jnp" in source:
        import jax

        scope |= {"jax": jax, "jnp": jax.numpy}
    function = eval(f"lambda {', '.join(names)}: {source}", scope)
    return wrap(function) if wrap else function


def _calls(case: Case, spelling: str, arrays: dict[str, Any], wrap: Callable | None = None) -> Calls:
    n = case.shape[-1] if len(case.shape) > 1 else 0
    for source in choices(getattr(SPELLINGS[case.function], spelling)):
        yield partial(_function(source, tuple(arrays), n, wrap), *arrays.values())


def _compiled(function: Callable) -> Callable:
    return torch.compile(function, dynamic=False, fullgraph=True)


def contenders(case: Case) -> dict[str, Calls]:
    host = inputs.operands(case)
    arrays = {name: cupy.asarray(array) for name, array in host.items()}
    tensors = {name: tensor.cuda() for name, tensor in libraries._torch_tensors(case).items()}
    found = {
        "xact": _calls(case, "xact", arrays),
        "xact torch": _calls(case, "xact", tensors),
        "CuPy": _calls(case, "numpy", arrays),
        "cupy.fuse": _calls(case, "numpy", arrays, cupy.fuse),
        "torch": _calls(case, "torch", tensors),
    }
    if case.group != "large":
        return found

    def jitted() -> Calls:
        import jax

        yield from _calls(case, "jax", jax.device_put(host), jax.jit)

    torch.compiler.reset()
    source, target = tensors["x"], torch.empty_like(tensors["x"])
    copy = iter([lambda: target.copy_(source)])
    return found | {"compile": _calls(case, "torch", tensors, _compiled), "JAX": jitted(), "copy": copy}


def microseconds(call: Callable[[], Any]) -> float:
    def batch(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            result = call()
        if hasattr(result, "block_until_ready"):  # JAX may not have launched it yet
            result.block_until_ready()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / count

    batch(2)
    count = max(int(_BATCH_SECONDS / batch(2)), 10)
    return 1e6 * min(batch(count) for _ in range(3))


def best(name: str, calls: Calls) -> float | None:
    """A peer that cannot run a spelling goes without it. A failure of xact's is raised."""
    times = []
    for call in calls:
        try:
            times.append(microseconds(call))
        except Exception:
            if name.startswith("xact"):
                raise
    return min(times, default=None)


def host_time() -> None:
    import xact.nn.functional as F

    for name, x in ("CuPy", cupy.ones(256, "float32")), ("torch", torch.ones(256, device="cuda")):
        times = timeit.repeat(lambda x=x: F.gelu(x), torch.cuda.synchronize, number=200, repeat=20)
        print(f"host time of a warm call, {name}: {1e6 * min(times) / 200:.1f} us")


def table(selected: list[Case], deadline: float) -> dict[Case, dict[str, float | None]]:
    rows: dict[Case, dict[str, float | None]] = {}
    for case in selected:
        if time.monotonic() > deadline:
            print(f"out of time: {len(selected) - len(rows)} of {len(selected)} cases were left out")
            break
        rows[case] = row = {name: best(name, calls) for name, calls in contenders(case).items()}
        if len(rows) == 1:
            print(f"\n{'microseconds':38}", *(f"{name:>10}" for name in row))
        cells = (f"{value:10.1f}" if value else f"{'-':>10}" for value in row.values())
        print(f"{case.label + ' ' + case.dtype:38}", *cells, flush=True)
    return rows


def summarise(title: str, rows: dict[Case, dict], ours: str, *peers: str) -> None:
    """The speed relative to the fastest of `peers`."""
    ratios = {
        f"{case.label} {case.dtype}": min(times) / row[ours]
        for case, row in rows.items()
        if (times := [row[peer] for peer in peers if row[peer]])
    }
    if ratios:
        mean, worst = statistics.geometric_mean(ratios.values()), min(ratios, key=ratios.__getitem__)
        print(f"{title}: {mean:.2f}x over {len(ratios)} cases; worst {ratios[worst]:.2f}x, {worst}")


def main(seconds: float) -> None:
    start = time.monotonic()
    print(torch.cuda.get_device_name())
    host_time()
    large, ordinary = table(LARGE, start + 0.6 * seconds), table(ORDINARY, start + seconds)
    like_a_copy = {case: row for case, row in large.items() if case.function in (*cases.HEADLINE, "softmax")}
    print("\ngeometric means of xact's speed")
    summarise("large elementwise and softmax, to a copy", like_a_copy, "xact", "copy")
    summarise("large elementwise and softmax, to torch", like_a_copy, "xact torch", "torch")
    summarise("large, to the fastest peer", large, "xact", "CuPy", "cupy.fuse", "torch", "compile", "JAX")
    summarise("the CPU benchmark's cases, to CuPy's best", ordinary, "xact", "CuPy", "cupy.fuse")


if __name__ == "__main__":
    main(float(sys.argv[1]))
