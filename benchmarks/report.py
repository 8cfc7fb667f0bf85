"""Results as Markdown tables, which read well in a terminal too."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from benchmarks.libraries import LIBRARIES

QUIET_LOAD = 0.15
"""The cores' worth of other work above which peers with spinning threads are treated unfairly."""

Row = dict[str, Any]
"""A case's fields and `label`, and `times`: for each library {seconds, source, ulp} or {skipped}."""


def duration(seconds: float) -> str:
    unit, scale = next(
        u for u in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)) if seconds >= u[1] or u[0] == "ns"
    )
    value = seconds / scale
    return f"{value:.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def fastest_peer(row: Row) -> str | None:
    timed = [
        name for name, time in row["times"].items() if "seconds" in time and name not in ("xact", "copy")
    ]
    return min(timed, key=lambda name: row["times"][name]["seconds"], default=None)


def ratio(row: Row) -> float | None:
    """How many times as fast as the fastest peer xact is."""
    peer, ours = fastest_peer(row), row["times"]["xact"]
    return row["times"][peer]["seconds"] / ours["seconds"] if peer and "seconds" in ours else None


def table(header: Sequence[str], lines: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    cells = [header, *lines]
    widths = [max(4, *map(len, column)) for column in zip(*cells, strict=True)]

    def line(row: Sequence[str]) -> str:
        padded = (
            c.ljust(w) if at < text_columns else c.rjust(w)
            for at, (c, w) in enumerate(zip(row, widths, strict=True))
        )
        return f"| {' | '.join(padded)} |"

    rule = ["-" * w if at < text_columns else "-" * (w - 1) + ":" for at, w in enumerate(widths)]
    return "\n".join(map(line, [header, rule, *cells[1:]]))


def _cell(time: dict[str, Any]) -> str:
    if "seconds" not in time:
        return "-"
    ulp = time.get("ulp")
    if ulp is None:
        return duration(time["seconds"])
    error = (
        f"{ulp:.1f}"
        if ulp < 10
        else f"{ulp:.0f}"
        if ulp < 1e4
        else f"{ulp:.0e}".replace("e+0", "e").replace("+", "")
    )
    return f"{duration(time['seconds'])} ({error})"


def cases(rows: Sequence[Row]) -> str:
    """Each library's time, with its worst error in ULP in brackets."""
    names = [name for name in LIBRARIES if any(name in row["times"] for row in rows)]
    lines = (
        [
            row["label"],
            row["dtype"],
            *(_cell(row["times"].get(name, {})) for name in names),
            f"{r:.2f}" if (r := ratio(row)) else "-",
        ]
        for row in rows
    )
    return table(["case", "dtype", *(LIBRARIES[name].title for name in names), "ratio"], lines, 2)


def summary(rows: Sequence[Row]) -> str:
    groups = defaultdict(list)
    for row in rows:
        if ratio(row):
            groups[row["group"], row["dtype"]].append(row)
    lines = []
    for (group, dtype), members in groups.items():
        worst, mean = min(members, key=ratio), statistics.geometric_mean(map(ratio, members))
        lines.append([group, dtype, worst["label"], f"{ratio(worst):.2f}", f"{mean:.2f}", str(len(members))])
    return table(["group", "dtype", "worst case", "worst ratio", "geometric mean", "cases"], lines, 3)


def skipped(rows: Sequence[Row]) -> str:
    """The cases that a library could not run. Each of xact's is listed with its cause."""
    missing = [
        (name, row, time["skipped"])
        for row in rows
        for name, time in row["times"].items()
        if "skipped" in time
    ]
    counts = Counter(name for name, _, _ in missing if name != "xact")
    lines = [
        f"{LIBRARIES[name].title} lacks {count} of {len(rows)} cases (-)." for name, count in counts.items()
    ]
    lines += [
        f"xact FAILED {row['label']} {row['dtype']}: {why}" for name, row, why in missing if name == "xact"
    ]
    return "\n".join(lines)


def overhead(rows: Sequence[Row]) -> str:
    lines = (
        [
            r["label"],
            r["beside"],
            duration(r["seconds"]),
            duration(r["other"]),
            f"{r['seconds'] / r['other']:.2f}",
        ]
        for r in rows
    )
    return table(["measure", "beside", "xact's time", "the other's time", "xact / other"], lines, 2)


def setting(results: dict[str, Any]) -> str:
    versions = ", ".join(f"{package} {version}" for package, version in results["versions"].items())
    return f"`{results['command']}` on {results['machine']}; {versions}."


def ordered(results: dict[str, Any]) -> list[Row]:
    if results["suite"] != "wide":
        return results["rows"]
    return sorted(results["rows"], key=lambda row: ratio(row) or 0)


def text(results: dict[str, Any]) -> str:
    rows = ordered(results)
    if results["suite"] == "overhead":
        return f"{setting(results)}\n\n{overhead(rows)}"
    legend = "Time a call (worst sampled error in ULP). Ratio: the fastest peer's time over xact's."
    warning = "FOR TUNING ONLY: the peers' times are from an earlier run." * results["peers_reused"]
    return "\n\n".join(
        filter(None, [setting(results), legend, cases(rows), summary(rows), skipped(rows), warning])
    )
