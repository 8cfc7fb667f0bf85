"""The callable that `fuse` returns."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from xact.dispatch.function import Function
from xact.dispatch.libraries.dynamo import is_compiling


class Fused:
    """A function of arrays, numbers and static values that runs as one kernel."""

    def __init__(self, body: Callable[..., Any]) -> None:
        functools.update_wrapper(self, body, updated=())
        self.body = body

        def with_keywords(keywords: tuple[str, ...], *args: Any) -> Any:
            n_positional = len(args) - len(keywords)
            return body(*args[:n_positional], **dict(zip(keywords, args[n_positional:], strict=True)))

        name = getattr(body, "__name__", type(body).__name__)
        self.function = Function(
            "fused function" if name == "<lambda>" else name, with_keywords, self, is_fused=True
        )

    def __call__(self, *args: Any, out: Any = None, **keywords: Any) -> Any:
        run = self.function.dispatch if is_compiling() else self.function.run
        if keywords:
            return run(out, tuple(keywords), *args, *keywords.values())
        return run(out, (), *args)

    def __reduce__(self) -> str | tuple[Any, ...]:
        # Used as a decorator, this object has taken the body's name, under which pickle would look for it.
        module, name = getattr(self, "__module__", ""), getattr(self, "__qualname__", "")
        if module != "__main__" and getattr(sys.modules.get(module), name, None) is self:
            return name
        return Fused, (self.body,)

    def __repr__(self) -> str:
        return f"fuse({self.body!r})"
