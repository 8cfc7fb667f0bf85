"""Public functions: their signatures, other frameworks' spellings, `out=` and `inplace=`."""

import functools
import inspect
from collections.abc import Callable, Mapping
from inspect import Parameter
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


def _bound(
    name: str, parameters: Parameters, given: dict[str, Any], others: dict[str, Any]
) -> dict[str, Any]:
    """The arguments of an uncommon call, with those in `others` under our names."""
    others.pop("name", None)
    for ours, value in respell(name, parameters, others).items():
        if given[ours] is not parameters[ours].default:
            raise TypeError(f"{name}() got multiple values for argument {ours!r}")
        given[ours] = value
    for ours, value in given.items():
        if value is Parameter.empty:
            raise TypeError(f"{name}() missing required argument {ours!r}")
    return given


def _wrapper(
    body: Callable[..., Any], parameters: Parameters, unusual: list[str], lines: str, scope: dict[str, Any]
) -> Any:
    """A function with the parameters of `body`, which runs `lines` in `scope`.

    Before that, a call with other spellings, or for which one of the `unusual` conditions holds, has its
    arguments replaced by `_unusual(arguments by name)`, if `scope` has that. The function is generated
    because binding *args and **kwargs by hand would cost more than a small kernel does.
    """
    by_name = {p.name: p for p in parameters.values() if p.kind is not p.VAR_POSITIONAL}
    listed = [f"{p}=_defaults[{p!r}]" for p in by_name]
    star = "*" + "".join(parameters.keys() - by_name.keys())
    n_positional = sum(p.kind is not p.KEYWORD_ONLY for p in by_name.values())
    if star != "*" or n_positional < len(by_name):
        listed.insert(n_positional, star)
    unusual = [
        "_others",
        *(f"{p.name} is _empty" for p in by_name.values() if p.default is p.empty),
        *unusual,
    ]
    names = "".join(f"{p}, " for p in by_name)
    mend = scope.pop("_unusual", lambda given: given)

    def rebound(values: tuple[Any, ...], others: dict[str, Any]) -> Any:
        return mend(_bound(body.__name__, by_name, dict(zip(by_name, values, strict=True)), others)).values()

    scope.update(
        _defaults={p.name: p.default for p in by_name.values()}, _empty=Parameter.empty, _rebound=rebound
    )
    source = f"""def _public({", ".join([*listed, "**_others"])}):
    if {" or ".join(unusual)}:
        ({names}) = _rebound(({names}), _others)
    {lines}"""
    exec(source, scope)
    public: Any = functools.update_wrapper(scope.pop("_public"), body)
    public.__code__ = public.__code__.replace(co_name=body.__name__)
    return public


def _call(parameters: Parameters) -> str:
    forms: dict[Any, str] = {Parameter.VAR_POSITIONAL: "*{0}", Parameter.KEYWORD_ONLY: "{0}={0}"}
    return f"_body({', '.join(forms.get(p.kind, '{0}').format(p.name) for p in parameters.values())})"


def spellings(body: F) -> F:
    """Let a plain function take Paddle's and PyTorch's keywords, and ignore `name=`."""
    parameters = inspect.signature(body).parameters
    return cast(F, _wrapper(body, parameters, [], f"return {_call(parameters)}", {"_body": body}))


def delegated(body: F) -> F:
    """`spellings` for a function that the array's library carries out. Lists of integers become tuples."""
    name, parameters = body.__name__, inspect.signature(body).parameters
    integers = [p for p in parameters if p in INTEGERS]

    def with_tuples(given: dict[str, Any]) -> dict[str, Any]:
        for ours in integers:
            if isinstance(given[ours], bool):
                raise TypeError(f"{name}: {ours} must be an integer, not a bool")
            if isinstance(given[ours], list):
                given[ours] = tuple(given[ours])
        return given

    lines = f"""try:
        return {_call(parameters)}
    except _errors as _error:
        raise _named({name!r}, _error) from _error.__cause__"""
    scope = {"_body": body, "_unusual": with_tuples, "_errors": (TypeError, ValueError), "_named": named}
    unusual = [f"type({p}) is list or type({p}) is bool" for p in integers]
    return cast(F, _wrapper(body, parameters, unusual, lines, scope))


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

    def on_tracers(*args: Any) -> Any:
        return body(*args[:n_leading], **dict(zip(passed[n_leading:], args[n_leading:], strict=True)))

    lines = f"""if type({passed[0]}) is not _ndarray and _is_compiling():
        return _function.dispatch(out, {", ".join(passed)})
    return _function.run(out, {", ".join(passed)})"""
    if "inplace" in parameters:
        lines = f"""if inplace is not False:
        out = _target_of({name!r}, {passed[0]}, out, inplace)
    {lines}"""
    scope: dict[str, Any] = {"_target_of": target_of, "_ndarray": np.ndarray, "_is_compiling": is_compiling}
    public = _wrapper(body, parameters, [], lines, scope)
    scope["_function"] = vars(public)["function"] = Function(name, on_tracers, public, is_fused=False)
    return cast(F, public)
