"""Measure the error of xact's elementwise functions and their derivatives, in all four float types.

By default: every float16 and bfloat16 input, and two million aimed samples for the rest. Results are saved
case by case, and kernels that have not changed since are skipped, so an interrupted run resumes.
The exit status is 1 if a bound is broken.
"""

import argparse
import sys
from collections.abc import Callable, Sequence

from tqdm import tqdm

from tools.references import CASES, Case
from tools.sweep import exhaustive, report
from tools.sweep.results import Entry, Kernel, entry, kernels, load, save
from xact.dtypes import FLOAT32, FLOATS

SAMPLES, QUICK_SAMPLES = 2**21, 2**16
DTYPES = [dtype.name for dtype in FLOATS]


def can_exhaust(kernel: Kernel) -> bool:
    """Float32 values of one argument, with default parameters or in GELU's other form."""
    case = kernel.case
    is_plain = not case.params or case.name == "gelu"
    return kernel.dtype == FLOAT32 and kernel.argnum is None and case.operands == 1 and is_plain


def measure(kernel: Kernel, options: argparse.Namespace, advance: Callable[[], object]) -> Entry:
    results = load()
    earlier = kernel.recorded(results)
    extra = earlier["input"] if earlier else ()
    if options.quick:
        return kernel.sample(QUICK_SAMPLES, extra)
    wants_all = options.exhaustive and can_exhaust(kernel)
    current = kernel.current(results)
    if current and current["error"] <= kernel.bound and (current["exhaustive"] or not wants_all):
        return current
    if wants_all:
        error, x = exhaustive.worst_of_all(kernel.case, advance)
        found = entry(error, [x], 2**32, exhaustive=True)
    else:
        found = kernel.sample(SAMPLES, extra)
    found["fingerprint"] = kernel.fingerprint
    save(kernel.case.label, {kernel.key: found})
    return found


def sweep(cases: Sequence[Case], options: argparse.Namespace) -> list[str]:
    """Print a line for each case, and return the failures."""
    failures = []
    todo = {case: [k for k in kernels(case) if k.dtype.name in (options.dtype or DTYPES)] for case in cases}
    weights = {
        kernel: exhaustive.BINADES if options.exhaustive and can_exhaust(kernel) else 8
        for group in todo.values()
        for kernel in group
    }
    with tqdm(
        total=sum(weights.values()), disable=None, bar_format="{l_bar}{bar}| {elapsed}<{remaining}"
    ) as bar:
        for case, group in todo.items():
            bar.set_description(case.label)
            line = f"{case.label:<38}"
            for kernel in group:
                done = bar.n + weights[kernel]
                found = measure(kernel, options, bar.update)
                bar.update(done - bar.n)
                line += f" {'|' if kernel.dtype == group[0].dtype else ''}{found['error']:7.4g}"
                if found["error"] > kernel.bound:
                    at = ", ".join(found["input"])
                    failures.append(
                        f"{case.label} {kernel.key}: {found['error']:g} > {kernel.bound:g} at {at}"
                    )
            bar.write(line)
            sys.stdout.flush()
    return failures


def stale(cases: Sequence[Case]) -> list[str]:
    results = load()
    entries = {kernel: kernel.current(results) for case in cases for kernel in kernels(case)}
    return [
        f"{kernel.case.label} {kernel.key}: needs `python -m tools.sweep --exhaustive`"
        for kernel, found in entries.items()
        if not found or found["error"] > kernel.bound or (can_exhaust(kernel) and not found["exhaustive"])
    ]


def main() -> None:
    parser = argparse.ArgumentParser("python -m tools.sweep", description=__doc__)
    parser.add_argument("names", nargs="*", help="functions to measure; the default is all")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--quick", action="store_true", help="a small sample; nothing is saved")
    mode.add_argument("--exhaustive", action="store_true", help="also all 2**32 float32 inputs")
    mode.add_argument("--peers", action="store_true", help="sample PyTorch and JAX instead")
    mode.add_argument("--check", action="store_true", help="only list results that are missing or stale")
    mode.add_argument("--docs", action="store_true", help="only rewrite the tables of docs/accuracy.md")
    parser.add_argument("--dtype", action="append", choices=DTYPES)
    options = parser.parse_args()
    if unknown := set(options.names) - {case.name for case in CASES.values()}:
        parser.error(f"no case for {', '.join(sorted(unknown))} in tools/references")
    cases = [case for case in CASES.values() if case.name in options.names or not options.names]

    failures = []
    if options.peers:
        from tools.sweep import peers  # imports both frameworks

        for case in tqdm(cases, disable=None):
            save(case.label, peers.measure(case, SAMPLES))
    elif options.check:
        failures = stale(cases)
    elif not options.docs:
        print("Worst ULP in float16, bfloat16, float32, float64: | values | each derivative")
        failures = sweep(cases, options)
    if not (options.quick or options.check):
        report.PAGE.write_text(report.page(load()))
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
