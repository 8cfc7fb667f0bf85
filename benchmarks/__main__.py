"""Time xact beside its peers, or write saved results into the docs."""

import argparse
import json
import os
import platform
import shlex
import sys
import time
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from benchmarks import overhead, publish, report, worker
from benchmarks.accuracy import worst_error
from benchmarks.cases import SUITES
from benchmarks.libraries import LIBRARIES

FILTERS = """regular expressions, each of which must match a whole word of a case: its function, shape, dtype,
group, layout, data or call, as in: headline 'gelu|silu' float32 1048576 (overhead: calls, start or busy)"""


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suite", choices=[*SUITES, "overhead", "docs"], help="docs fills docs/performance.md")
    parser.add_argument("filters", nargs="*", help=FILTERS)
    parser.add_argument("--avx2", action="store_true", help="hold xact and the peers to AVX2")
    parser.add_argument("--tune", action="store_true", help="time only xact, against the peers' saved times")
    parser.add_argument("--peers", type=lambda text: text.split(","), help="time only these, as in torch,jax")
    parser.add_argument("--seconds", type=float, help="how long to time each library on each case")
    parser.add_argument(
        "--results", type=Path, default=worker.ROOT / "benchmarks/results", help="their folder"
    )
    return parser.parse_intermixed_args()


def saved_times(options: argparse.Namespace, name: str) -> dict[tuple[str, str], dict[str, Any]]:
    """The newest times of each case, from the last whole run and the last filtered one."""
    times = {}
    files = [options.results / f"{name}{part}.json" for part in ("", "-part")]
    for file in sorted(filter(Path.exists, files), key=os.path.getmtime):
        times |= {(r["label"], r["dtype"]): r["times"] for r in json.loads(file.read_text())["rows"]}
    return times


def compare(options: argparse.Namespace, name: str) -> list[report.Row]:
    suite = SUITES[options.suite]
    cases = [c for c in suite.cases() if publish.matches(f"{c.label} {c.dtype} {c.group}", options.filters)]
    if not cases:
        raise SystemExit(f"no case of {options.suite} matches {' '.join(options.filters)}")
    saved = saved_times(options, name) if options.tune else {}
    times = {case: dict(saved.get((case.label, case.dtype), {})) for case in cases}
    samples = {case: {} for case in cases}
    for library in ["xact"] if options.tune else ["xact", *(options.peers or suite.peers), "copy"]:
        if not find_spec(LIBRARIES[library].package):
            timings = dict.fromkeys(cases, "is not installed").items()
        elif options.avx2 and library in worker.WITHOUT_AVX2_SWITCH:
            timings = dict.fromkeys(cases, "cannot be held to AVX2").items()
        else:
            timings = worker.run(library, cases, options.seconds or suite.seconds, avx2=options.avx2)
        for case, timing in timings:
            if isinstance(timing, str):
                times[case][library] = {"skipped": timing}
            else:
                times[case][library] = {"seconds": timing.seconds, "source": timing.source}
                samples[case][library] = timing.sample
    for case in cases:
        for library, sample in samples[case].items():
            times[case][library]["ulp"] = None if sample is None else worst_error(case, sample)
    return [
        {**case._asdict(), "label": case.label, "size": case.size, "times": times[case]} for case in cases
    ]


def machine() -> str:
    from llvmlite.binding import get_host_cpu_name

    return f"{os.cpu_count()} CPUs ({platform.machine()}, {get_host_cpu_name()}), {platform.system()}"


def cpu_seconds_of_others() -> float:
    """Since boot, apart from this process and its children."""
    user, nice, system, _, _, _, _, stolen = map(int, Path("/proc/stat").read_text().split()[1:9])
    return (user + nice + system + stolen) / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


def main() -> None:
    options = parse()
    if options.suite == "docs":
        return publish.update(worker.ROOT / "docs/performance.md", options.results)
    name = options.suite + "-avx2" * options.avx2
    start, others_at_start = time.monotonic(), cpu_seconds_of_others()
    if options.suite == "overhead":
        parts = (part for key, part in overhead.PARTS.items() if publish.matches(key, options.filters))
        rows = [row for part in parts for row in part()]
    else:
        rows = compare(options, name)
    packages = dict.fromkeys(
        ["numba", "scipy", "ml_dtypes", *(library.package for library in LIBRARIES.values())]
    )
    results = {
        "suite": options.suite,
        "command": shlex.join(
            ["python", "-m", "benchmarks", options.suite, *options.filters, *["--avx2"] * options.avx2]
        ),
        "machine": machine(),
        "versions": {package: version(package) for package in sorted(packages) if find_spec(package)},
        "filters": options.filters + (options.peers or []),
        "peers_reused": options.tune,
        "other_load": max(0, cpu_seconds_of_others() - others_at_start) / (time.monotonic() - start),
        "rows": rows,
    }
    file = (
        options.results / f"{name}{'-tune' if options.tune else '-part' if results['filters'] else ''}.json"
    )
    options.results.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(results, indent=1) + "\n")
    print(report.text(results))
    if results["other_load"] > report.QUIET_LOAD:
        print(f"\nNOISY: other processes kept {results['other_load']:.2f} cores busy during this run.")
    print(f"\nSaved in {file}", file=sys.stderr)


if __name__ == "__main__":
    main()
