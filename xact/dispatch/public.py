"""Public functions: their signatures, other frameworks' spellings, `out=` and `inplace=`."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from xact.dispatch.function import Function

F = TypeVar("F", bound=Callable[..., Any])

SPELLINGS = {
    "x": ("input",),
    "x1": ("x", "input"),
    "x2": ("y", "other", "exponent"),
    "logits": ("x", "input"),
    "labels": ("label", "target"),
    "ids": ("x", "input"),
    "axis": ("dim",),
    "keepdims": ("keepdim",),
    "threshold": ("lambd",),
    "min": ("min_val",),
    "max": ("max_val",),
    "eps": ("epsilon",),
}
"""Paddle's and PyTorch's names for our parameters."""


def respell(name: str, parameters: Mapping[str, object], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """`keywords` under the names in `parameters`."""
    renamed: dict[str, Any] = {}
    for keyword, value in keywords.items():
        ours = (
            keyword
            if keyword in parameters
            else next((p for p in parameters if keyword in SPELLINGS.get(p, ())), None)
        )
        if ours is None:
            raise TypeError(f"{name}() got an unexpected keyword argument {keyword!r}")
        if ours in renamed:
            raise TypeError(f"{name}() got multiple values for argument {ours!r}")
        renamed[ours] = value
    return renamed


def spellings(body: F) -> F:
    """Let a plain function take Paddle's and PyTorch's keywords, and ignore `name=`."""
    parameters = inspect.signature(body).parameters

    @functools.wraps(body)
    def public(*args: Any, **keywords: Any) -> Any:
        if keywords:
            keywords.pop("name", None)
            keywords = respell(body.__name__, parameters, keywords)
        return body(*args, **keywords)

    return cast(F, public)


def target_of(name: str, x: Any, out: Any, inplace: Any) -> Any:
    """Where a call with these `out=` and `inplace=` writes."""
    if inplace not in (True, False):
        raise TypeError(f"{name}: inplace must be True or False, not {inplace!r}")
    if inplace and out is not None:
        raise ValueError(f"{name}: give out= or inplace=True, not both")
    return x if inplace else out


def kernel(body: F) -> F:
    """Make a public function of `body`, which runs on tracers, once for each kind of call.

    Its signature is the public one, and must have `out`. `out` and `inplace` are handled here, and the
    body sees their defaults. The first parameter may be given by name even if it is positional-only.
    """
    name, parameters = body.__name__, inspect.signature(body).parameters
    passed = [p for p in parameters if p not in ("out", "inplace")]
    n_leading = sum(p.kind is p.POSITIONAL_ONLY for p in parameters.values())
    defaults = {p.name: p.default for p in parameters.values()}

    def on_tracers(*args: Any) -> Any:
        return body(*args[:n_leading], **dict(zip(passed[n_leading:], args[n_leading:], strict=True)))

    def uncommon(given: dict[str, Any], others: dict[str, Any]) -> Any:
        others.pop("name", None)
        for ours, value in respell(name, parameters, others).items():
            if given[ours] is not defaults[ours]:
                raise TypeError(f"{name}() got multiple values for argument {ours!r}")
            given[ours] = value
        for ours, value in given.items():
            if value is inspect.Parameter.empty:
                raise TypeError(f"{name}() missing required argument {ours!r}")
        out = target_of(name, given[passed[0]], given["out"], given.get("inplace", False))
        return function.run(out, *(given[ours] for ours in passed))

    # Generated, because binding *args and **kwargs by hand would cost more than a small kernel does.
    listed = [f"{p}=defaults[{p!r}]" for p in parameters]
    listed.insert(sum(p.kind is not p.KEYWORD_ONLY for p in parameters.values()), "*")
    required = [p.name for p in parameters.values() if p.default is p.empty]
    unusual = [
        "others",
        *(f"{p} is empty" for p in required),
        *(["inplace is not False"] * ("inplace" in parameters)),
    ]
    source = f"""def {name}({", ".join(listed)}, **others):
    if {" or ".join(unusual)}:
        return uncommon({{{", ".join(f"{p!r}: {p}" for p in parameters)}}}, others)
    return function.run(out, {", ".join(passed)})"""
    scope: dict[str, Any] = {"defaults": defaults, "uncommon": uncommon, "empty": inspect.Parameter.empty}
    exec(source, scope)
    public = functools.update_wrapper(scope.pop(name), body)
    function = scope["function"] = Function(name, on_tracers, public, is_fused=False)
    vars(public)["function"] = function
    return cast(F, public)
