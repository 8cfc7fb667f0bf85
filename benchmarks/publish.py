"""Saved results into docs/performance.md, between `<!-- benchmark SUITE VIEW -->` and `<!-- end -->`."""

import json
import re
import statistics
from pathlib import Path
from typing import Any

from benchmarks import report
from benchmarks.cases import SUITES

_BLOCK = re.compile(r"(<!-- benchmark (\S+) (\S+)(.*?)-->\n).*?(<!-- end -->)", re.DOTALL)
VIEWS = "setting, summary, cases, slow (under 0.8, or 0.5 below 1,000 values), chart"


def matches(label: str, filters: list[str]) -> bool:
    """Whether each filter, a regular expression, is a whole word of the label."""
    return all(re.search(rf"(^| )({pattern})( |$)", label) for pattern in filters)


def update(page: Path, folder: Path) -> None:
    """A marker may end in filters, as the command line takes them."""

    def fill(block: re.Match[str]) -> str:
        opening, name, view, filters, closing = block.groups()
        results = json.loads((folder / f"{name}.json").read_text())
        if results["peers_reused"] or results["filters"]:
            raise SystemExit(f"{name}.json is not one whole run of every library, so it is not for the docs")
        if results["other_load"] > report.QUIET_LOAD:
            print(f"Warning: {name}.json was measured on a busy machine.")
        rows = report.ordered(results)
        rows = [
            r for r in rows if matches(f"{r['label']} {r.get('dtype')} {r.get('group')}", filters.split())
        ]
        return f"{opening}\n{_render(results, rows, view, page.parent / f'{name}.svg')}\n\n{closing}"

    page.write_text(_BLOCK.sub(fill, page.read_text()))


def _render(results: dict[str, Any], rows: list[report.Row], view: str, image: Path) -> str:
    match view:
        case "setting":
            return report.setting(results)
        case "cases":
            return report.cases(rows) if results["suite"] in SUITES else report.overhead(rows)
        case "summary":
            return report.summary(rows)
        case "slow":
            slow = [row for row in rows if (report.ratio(row) or 1) < (0.8 if row["size"] >= 1000 else 0.5)]
            return report.cases(slow) if slow else "None."
        case "chart":
            _chart(rows, image)
            return f"![How many times as fast as the fastest peer xact is, by function]({image.name})"
    raise SystemExit(f"no view is called {view}; there are {VIEWS}")


def _chart(rows: list[report.Row], image: Path) -> None:
    """A panel for each dtype: a bar for each function's geometric mean, and a dot for each of its cases."""
    import matplotlib
    from matplotlib.figure import Figure

    rows = [row for row in rows if report.ratio(row)]
    functions, dtypes = (list(dict.fromkeys(row[key] for row in rows)) for key in ("function", "dtype"))
    figure = Figure(figsize=(2 + 2.1 * len(dtypes), 1.2 + 0.26 * len(functions)), layout="constrained")
    panels = figure.subplots(1, len(dtypes), sharex=True, sharey=True, squeeze=False)[0]
    for panel, dtype in zip(panels, dtypes, strict=True):
        for at, function in enumerate(functions):
            if ratios := [report.ratio(r) for r in rows if (r["function"], r["dtype"]) == (function, dtype)]:
                panel.barh(at, statistics.geometric_mean(ratios) - 1, left=1, color="#7fb2dd")
                panel.plot(ratios, [at] * len(ratios), ".", color="#1b3a57", markersize=4)
        panel.axvline(1, color="black", linewidth=0.8)
        panel.set_xscale("log", base=2)
        panel.xaxis.set_major_formatter("{x:g}")
        panel.set(
            title=dtype,
            yticks=range(len(functions)),
            yticklabels=functions,
            ylim=(len(functions) - 0.4, -0.6),
        )
        panel.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Fastest peer's time / xact's time (dots: sizes; bar: geometric mean)", fontsize=10)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "xact"}):
        figure.savefig(image, metadata={"Date": None})
