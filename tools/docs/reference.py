"""A MkDocs hook that writes the API reference from the docstrings, with a plot of each activation."""

import importlib
import inspect
import io
import re
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

import xact
import xact.nn.functional as F

MODULES = ("xact", "xact.nn.functional", "xact.nn", "xact.linalg", "xact.fft", "xact.testing")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    plots = {name: plot(function) for name, function in members(F) if is_activation(name, function)}
    for name, svg in plots.items():
        files.append(File.generated(config, f"reference/plots/{name}.svg", content=svg))
    for name in MODULES:
        module = importlib.import_module(name)
        entries = (entry(key, value, module is F and key in plots) for key, value in members(module))
        page = "\n\n".join([f"# {name}", prose(module), *entries])
        files.append(File.generated(config, f"reference/{name}.md", content=page))
    return files


def members(module: ModuleType) -> Iterator[tuple[str, Any]]:
    for name, value in inspect.getmembers(module, callable):
        if not name.startswith("_") and getattr(value, "__module__", "").startswith("xact"):
            yield name, value


def entry(name: str, value: Any, has_plot: bool) -> str:
    if value.__name__ != name:
        return f"## `{name}`\n\nAnother name for `{value.__name__}`."
    parts = [f"## `{name}`", f"```python\n{name}{signature(value)}\n```", prose(value)]
    if has_plot:
        parts.append(f"![{name} and its derivative](plots/{name}.svg)")
    if inspect.isclass(value):
        for key, method in vars(value).items():
            if inspect.isfunction(method) and method.__doc__ and not key.startswith("_"):
                parts.append(f"`{key}{signature(method)}`: {prose(method)}")
    return "\n\n".join(parts)


def signature(value: Any) -> str:
    """Without annotations, which would bury the names and defaults."""
    parameters = inspect.signature(value).parameters.values()
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters if p.name != "self"]))


def prose(value: Any) -> str:
    """The docstring as Markdown. Outside code, the stars and brackets of a formula are meant literally."""
    pieces = re.split(r"(`[^`]*`|^    .*$)", inspect.getdoc(value) or "", flags=re.MULTILINE)
    pieces[::2] = [re.sub(r"([*\[\]])", r"\\\1", piece).replace("<", "&lt;") for piece in pieces[::2]]
    return "".join(pieces)


def is_activation(name: str, function: Any) -> bool:
    """Whether it is an elementwise function of one array, and not an alias or an in-place form."""
    _, *others = inspect.signature(function).parameters.values()
    defaults = {p.name: p.default for p in others}
    if function.__name__ != name or "inplace" not in defaults or "axis" in defaults:
        return False
    return inspect.Parameter.empty not in defaults.values() and name != "dropout"


def plot(function: Any) -> str:
    x = np.linspace(-7, 7, 701) if function is F.relu6 else np.linspace(-4, 4, 401)
    figure = Figure(figsize=(4.5, 2.4), layout="constrained")
    axes = figure.subplots()
    axes.plot(x, function(x), label=function.__name__)
    axes.plot(x, xact.derivative(function)(x), "--", label="derivative")
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(svg := io.StringIO(), format="svg", metadata={"Date": None})
    return svg.getvalue()
