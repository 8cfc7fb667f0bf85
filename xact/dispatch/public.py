"""Public functions: their signatures, other frameworks' spellings, `out=` and `inplace=`."""

import functools
import inspect
from collections.abc import Callable, Mapping
from inspect import Parameter
from types import CodeType
from typing import Any, TypeVar, cast

import numpy as np

from xact.dispatch.function import Function, named
from xact.dispatch.libraries.dynamo import is_compiling

F = TypeVar("F", bound=Callable[..., Any])
Parameters = Mapping[str, Parameter]

SPELLINGS = {
    "x": ("input",),
    "x1": ("x", "input"),
    "x2": ("y", "other", "exponent"),
    "logits": ("x", "input"),
    "labels": ("label", "target"),
    "ids": ("x", "input"),
    "obj": ("x", "input", "data"),
    "arrays": ("x", "input", "tensors"),
    "indices": ("index",),
    "axis": ("dim",),
    "axes": ("dim", "dims", "perm"),
    "keepdims": ("keepdim",),
    "threshold": ("lambd",),
    "min": ("min_val",),
    "max": ("max_val",),
    "eps": ("epsilon",),
}
"""Paddle's and PyTorch's names for our parameters."""

INTEGERS = {"axis", "axes", "shape", "shift", "source", "destination", "repetitions", "s", "k", "n", "offset"}
"""The parameters of delegated functions that take an integer or several."""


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


def _bound(name: str, defaults: dict[str, Any], values: tuple[Any, ...], others: dict[str, Any]) -> Any:
    """The arguments of an uncommon call, in order, with those in `others` put in their places."""
    given = dict(zip(defaults, values, strict=True))
    others.pop("name", None)
    for ours, value in respell(name, defaults, others).items():
        if given[ours] is not defaults[ours]:
            raise TypeError(f"{name}() got multiple values for argument {ours!r}")
        given[ours] = value
    for ours, value in given.items():
        if value is Parameter.empty:
            raise TypeError(f"{name}() missing required argument {ours!r}")
    return given.values()


@functools.cache
def _compiled(source: str) -> CodeType:
    return compile(source, "<xact>", "exec")


def _wrapper(body: Callable[..., Any], parameters: Parameters, lines: str, scope: dict[str, Any]) -> Any:
    """A function with the parameters of `body`, under any spelling, which runs `lines` in `scope`.

    It is generated because binding *args and **kwargs by hand would cost more than a small kernel does.
    Whatever varies between functions with the same parameters is in `scope`, so that they compile once.
    """
    defaults = {p.name: p.default for p in parameters.values() if p.kind is not p.VAR_POSITIONAL}
    listed = [f"{p}=_defaults[{p!r}]" for p in defaults]
    star = "*" + "".join(parameters.keys() - defaults.keys())
    n_positional = sum(parameters[p].kind is not Parameter.KEYWORD_ONLY for p in defaults)
    if star != "*" or n_positional < len(defaults):
        listed.insert(n_positional, star)
    unusual = ["_others", *(f"{p} is _empty" for p in defaults if defaults[p] is Parameter.empty)]
    names = "".join(f"{p}, " for p in defaults)
    source = f"""def _public({", ".join([*listed, "**_others"])}):
    if {" or ".join(unusual)}:
        ({names}) = _bound(_name, _defaults, ({names}), _others)
    {lines}"""
    scope.update(_name=body.__name__, _body=body, _defaults=defaults, _empty=Parameter.empty, _bound=_bound)
    exec(_compiled(source), scope)
    public: Any = functools.update_wrapper(scope.pop("_public"), body)
    public.__code__ = public.__code__.replace(co_name=body.__name__)
    return public


def _call(parameters: Parameters) -> str:
    forms: dict[Any, str] = {Parameter.VAR_POSITIONAL: "*{0}", Parameter.KEYWORD_ONLY: "{0}={0}"}
    return f"_body({', '.join(forms.get(p.kind, '{0}').format(p.name) for p in parameters.values())})"


def spellings(body: F) -> F:
    """Let a plain function take Paddle's and PyTorch's keywords, and ignore `name=`."""
    parameters = inspect.signature(body).parameters
    return cast(F, _wrapper(body, parameters, f"return {_call(parameters)}", {}))


def _tupled(parameter: str, value: list[Any] | bool) -> tuple[Any, ...]:
    if isinstance(value, bool):
        raise TypeError(f"{parameter} must be an integer, not a bool")
    return tuple(value)


def delegated(body: F) -> F:
    """`spellings` for a function that the array's library carries out. Lists of integers become tuples."""
    parameters = inspect.signature(body).parameters
    steps = [f"if type({p}) in _odd: {p} = _tupled({p!r}, {p})" for p in parameters if p in INTEGERS]
    lines = "\n        ".join(["try:", *steps, f"return {_call(parameters)}"])
    lines += """
    except (TypeError, ValueError) as _error:
        raise _named(_name, _error) from _error.__cause__"""
    return cast(
        F, _wrapper(body, parameters, lines, {"_odd": {list, bool}, "_tupled": _tupled, "_named": named})
    )


def target_of(name: str, x: Any, out: Any, inplace: Any) -> Any:
    """Where a call with these `out=` and `inplace=` writes."""
    if inplace not in (True, False):
        raise TypeError(f"{name}: inplace must be True or False, not {inplace!r}")
    if inplace and out is not None:
        raise ValueError(f"{name}: give out= or inplace=True, not both")
    return x if inplace else out


def kernel(body: F, hidden: tuple[str, ...] = ("out", "inplace")) -> F:
    """Make a public function of `body`, which runs on tracers, once for each kind of call.

    Its signature is the public one, and must have `out`. `out` and `inplace` are handled here, and the
    body sees the defaults of those that are `hidden`. The first parameter may be given by name even if it
    is positional-only.
    """
    name, parameters = body.__name__, inspect.signature(body).parameters
    passed = [p for p in parameters if p not in hidden]
    n_leading = sum(p.kind is p.POSITIONAL_ONLY for p in parameters.values())

    def on_tracers(*args: Any) -> Any:
        return body(*args[:n_leading], **dict(zip(passed[n_leading:], args[n_leading:], strict=True)))

    first = f"type({passed[0]})"
    lines = f"""if {first} is not _ndarray and ({first} not in _numbers or _is_compiling()):
        return _function.dispatch(out, {", ".join(passed)})
    return _function.run(out, {", ".join(passed)})"""
    if "inplace" in parameters:
        lines = f"""if inplace is not False:
        out = _target_of(_name, {passed[0]}, out, inplace)
    {lines}"""
    scope: dict[str, Any] = {"_target_of": target_of, "_ndarray": np.ndarray, "_is_compiling": is_compiling}
    scope["_numbers"] = frozenset({int, float, np.float32, np.float64, np.int64})
    public = _wrapper(body, parameters, lines, scope)
    scope["_function"] = vars(public)["function"] = Function(name, on_tracers, public, is_fused=False)
    return cast(F, public)


def kernel_told_inplace(body: F) -> F:
    """`kernel`, for a body that checks its parameters against `inplace`."""
    return kernel(body, hidden=("out",))
