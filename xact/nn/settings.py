"""What the built-in Layers share: checked settings, other frameworks' spellings, and a function to call."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar, dataclass_transform

import numpy as np

from xact.api.transforms import vjp
from xact.dispatch.function import Function, named
from xact.dispatch.libraries import library_named
from xact.dispatch.public import SPELLINGS, respell
from xact.nn.functional import checks
from xact.nn.layer import Layer, Pullback

L = TypeVar("L", bound="type[Builtin]")
_ABSENT: Any = object()


def _shape(caller: str, name: str, value: Any) -> tuple[int, ...]:
    sizes = value if isinstance(value, Sequence) and len(value) else (value,)
    return tuple(checks.integer(caller, name, size, least=0) for size in sizes)


def _number(caller: str, name: str, value: Any) -> float:
    real = checks.real(caller, name, value)
    return value if type(value) is int else real


def _text(caller: str, name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{caller}: {name} must be a string, not {value!r}")
    return value


Check = Callable[[str, str, Any], Any]


def _or_none(check: Check) -> Check:
    return lambda caller, name, value: None if value is None else check(caller, name, value)


_CHECKS: dict[object, Check] = {
    float: _number,
    float | None: _or_none(_number),
    int: checks.integer,
    bool: checks.flag,
    bool | str: lambda caller, name, value: (
        value if isinstance(value, str) else checks.flag(caller, name, value)
    ),
    str: _text,
    str | None: _or_none(_text),
    tuple[int, ...]: _shape,
}
"""For each annotation that a setting may have, what checks a value and makes a plain Python object of it."""


@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class Builtin(Layer):
    """A Layer whose settings are its annotated class attributes, and which calls one function with them."""

    name: str | None = None

    _function: ClassVar[Callable[..., Any]]
    _settings: ClassVar[dict[str, Check]] = {}
    _always_shows_inplace: ClassVar[bool] = False

    def __call__(self, x: Any = _ABSENT, /, *others: Any, **keywords: Any) -> Any:
        if not (others or keywords or x is _ABSENT):
            return self.forward(x)
        args = () if x is _ABSENT else (x, *others)
        if not keywords:
            return self.forward(*args)
        return self.forward(*args, **respell(type(self).__name__, _names(type(self).forward), keywords))

    def __setattr__(self, key: str, value: Any) -> None:
        check = _CHECKS[str | None] if key == "name" else self._settings.get(key)
        super().__setattr__(key, value if check is None else check(type(self).__name__, key, value))

    def __post_init__(self) -> None:
        """Refuse settings that every call would."""

    def _params(self) -> dict[str, Any]:
        """The function's keywords for a call that leaves its input alone."""
        return {key: getattr(self, key) for key in self._settings if key != "inplace"}

    def _vjp(self, *inputs: Any, **params: Any) -> tuple[Any, Pullback]:
        """For a Layer without parameters. `dx` is a tuple if there are several inputs."""
        y, inner = vjp(type(self)._function, *inputs, **self._params(), **params)

        def pullback(dy: Any) -> tuple[Any, dict[str, Any]]:
            gradients = inner(dy)
            return gradients if len(inputs) > 1 else gradients[0], {}

        return y, pullback

    def _shown_settings(self) -> dict[str, Any]:
        shown = {key: getattr(self, key) for key in self._settings}
        if not (shown.get("inplace", True) or self._always_shows_inplace):
            del shown["inplace"]
        return shown

    def extra_repr(self) -> str:
        settings = [f"{key}={value}" for key, value in self._shown_settings().items()]
        return ", ".join(filter(None, [*settings, super().extra_repr()]))


class _AnyName(dict[str, object]):
    def __contains__(self, name: object) -> bool:
        return True


@functools.lru_cache(maxsize=256)
def _names(method: Callable[..., Any]) -> dict[str, object]:
    """The keywords that `method` takes. That of a user's subclass may take any."""
    parameters = inspect.signature(method).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    return _AnyName() if takes_any else dict(parameters)


def _alias(ours: str) -> property:
    return property(lambda self: getattr(self, ours), lambda self, value: setattr(self, ours, value))


@dataclass_transform(eq_default=False)
def layer_of(function: Callable[..., Any]) -> Callable[[L], L]:
    """Complete a Layer class from its settings, each of which is named as a parameter of `function`.

    Unless the class has its own, it gets an `__init__` that takes the settings in order, and a `forward`
    that passes them on.
    """

    def complete(cls: L) -> L:
        annotations = inspect.get_annotations(cls)
        cls._settings = {key: _CHECKS[annotation] for key, annotation in annotations.items()}
        cls._function = staticmethod(function)
        if "__init__" not in vars(cls):
            dataclasses.dataclass(eq=False, repr=False, match_args=False)(cls)
        init = cls.__init__

        @functools.wraps(init)
        def respelled(self: Builtin, *args: Any, **keywords: Any) -> None:
            init(self, *args, **respell(cls.__name__, _names(init), keywords))

        cls.__init__ = respelled  # type: ignore[method-assign]
        for ours in cls._settings:
            for theirs in SPELLINGS.get(ours, ()):
                setattr(cls, theirs, _alias(ours))
        if cls.forward is Unary.forward:
            cls.forward = _forward(cls, function)  # type: ignore[method-assign]
        return cls

    return complete


def _forward(cls: type[Builtin], function: Callable[..., Any]) -> Callable[..., Any]:
    # Generated, because a dict of the settings would cost as much as a small kernel does.
    _, *positional = (
        p.name for p in inspect.signature(function).parameters.values() if p.kind < p.KEYWORD_ONLY
    )
    is_in_order = list(cls._settings) == positional[: len(cls._settings)]
    arguments = "".join(f", self.{key}" if is_in_order else f", {key}=self.{key}" for key in cls._settings)
    forward = eval(f"lambda self, x: function(x{arguments})", {"function": function})
    return functools.update_wrapper(forward, Unary.forward)


class Unary(Builtin):
    """A Layer of one array and no parameters."""

    def forward(self, x: Any) -> Any:
        """Apply the Layer's function to `x`."""
        raise NotImplementedError("layer_of writes this method")

    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        """The output, and `pullback(dy) -> (dx, {})`."""
        return self._vjp(x)


def check_by_tracing(layer: Builtin, call: Callable[[Any], Any], shape: tuple[int, ...] = ()) -> None:
    """Raise what `call` would for any float array of `shape`. Nothing is compiled or computed."""
    name = type(layer).__name__
    try:
        Function(name, call, None, is_fused=True).traced(
            library_named("numpy"), [np.broadcast_to(0.0, shape)]
        )
    except (TypeError, ValueError, ZeroDivisionError) as error:
        raise named(name, error) from None
