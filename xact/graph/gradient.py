"""Reverse-mode differentiation: a gradient is one more graph."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from xact.dtypes import kind, real_type
from xact.graph.node import Node, Value, constant, lift, walk
from xact.graph.op import Op, keywords
from xact.graph.primitives import cast, conj, copysign, library_call, reduce, spread, sqrt, where


class Cotangent(NamedTuple):
    """`value` where `mask` holds and zero elsewhere.

    Keeping the mask apart stops an infinite or NaN slope in an unselected branch of `where` from
    reaching the gradient as 0 * inf.
    """

    value: Node
    mask: Node | None = None

    def dense(self) -> Node:
        return self.value if self.mask is None else where(self.mask, self.value, 0)

    def only(self, condition: Node) -> "Cotangent":
        return Cotangent(self.value, condition if self.mask is None else self.mask & condition)

    def plus(self, other: "Cotangent") -> "Cotangent":
        if self.mask is other.mask:
            return Cotangent(self.value + other.value, self.mask)
        mask = None if self.mask is None or other.mask is None else self.mask | other.mask
        return Cotangent(self.dense() + other.dense(), mask)

    def times(self, slope: Value) -> "Cotangent | None":
        slope = lift(slope, self.value.dtype)
        if _is(slope, 0):
            return None
        if slope.op == "where" and _is(slope.args[2], 0):
            return self.only(slope.args[0]).times(slope.args[1])
        if slope.op == "where" and _is(slope.args[1], 0):
            return self.only(~slope.args[0]).times(slope.args[2])
        if _is(slope, 1):
            return self
        return Cotangent(conj(slope) if _is(self.value, 1) else self.value * conj(slope), self.mask)


def _is(node: Node, value: float) -> bool:
    return node.op == "constant" and repr(node.attr) == repr(constant(value, node.dtype).attr)


def _sign(x: Node) -> Node:
    return where(x == 0, 0, where(x == x, copysign(1, x), x))


_SLOPES: dict[object, Callable[..., tuple[Value, ...]]] = {
    "add": lambda a, b: (1, 1),
    "subtract": lambda a, b: (1, -1),
    "multiply": lambda a, b: (b, a),
    "divide": lambda a, b: (1 / b, -(a / b) / b),
    "negative": lambda a: (-1,),
    "fma": lambda a, b, c: (b, a, 1),
    "sqrt": lambda a: (0.5 / sqrt(a),),
    "abs": lambda a: (_sign(a),),
    "copysign": lambda a, b: (_sign(a) * copysign(1, b), 0),
    "spread": lambda a, *likes: (1,),
    **dict.fromkeys(("floor", "ceil", "trunc", "round"), lambda a: (0,)),
}


def _through_primitive(node: Node, g: Cotangent) -> Sequence[Cotangent | None]:
    x = node.args[0]
    if node.op in ("where", "rarely"):
        return None, g.only(x), g.only(~x)
    if node.op == "cast":
        value = g.value
        if value.dtype.kind == "c" and x.dtype.kind != "c":
            value = library_call("real", value, dtype=real_type(value.dtype))
        return (Cotangent(cast(value, x.dtype), g.mask),)
    if node.op == "reduce" and node.attr.kind == "sum":
        return (Cotangent(spread(g.value, x), g.mask),)
    if node.op == "library" and node.attr == "conj":
        return (Cotangent(conj(g.value), g.mask),)
    if node.op == "abs" and x.dtype.kind == "c":
        return (Cotangent(cast(g.value / node, x.dtype) * x, g.mask).only(node != 0),)
    if node.op not in _SLOPES:
        raise TypeError(f"{node.attr if node.op == 'library' else node.op} has no derivative")
    return [g.times(slope) for slope in _SLOPES[node.op](*node.args)]


def _through_named(op: Op, node: Node, g: Cotangent, live: set[Node]) -> Sequence[Cotangent | None]:
    found: list[Cotangent | None] = []
    is_complex = any(arg.dtype.kind == "c" for arg in node.args)
    if op.pullback and (is_complex or not op.derivative):
        # A row operation mixes the entries of a row, so the mask cannot pass through it.
        dy, mask = (g.dense(), None) if node.attr else g
        values = op.pullback(dy, *node.args, **keywords(node))
        values = values if isinstance(values, tuple) else (values,)
        found = [None if value is None else Cotangent(value, mask) for value in values]
    elif op.derivative:
        slopes = op.derivative(*node.args)
        found = [g.times(slope) for slope in (slopes if isinstance(slopes, tuple) else (slopes,))]
    if any(arg in live for arg in node.args[len(found) :]):
        # Spread, so that the sum over the row is left to the caller.
        args = tuple(
            spread(arg, *node.args) if at >= len(found) and arg in live else arg
            for at, arg in enumerate(node.args)
        )
        body = op.portable_formula(args)(*args, **keywords(node))
        wanted = [new for new, old in zip(args, node.args, strict=True) if new is not old]
        inner = _backward([(body, g)], wanted, node.attr.axes if node.attr else 0)
        found += [inner.get(arg) for arg in args[len(found) :]]
    return found


def _backward(
    seeds: Sequence[tuple[Node, Cotangent]], wanted: Sequence[Node], axes: int
) -> dict[Node, Cotangent]:
    leaves = set(wanted)
    order = walk((node for node, _ in seeds), lambda node: () if node in leaves else node.args)
    live = set(leaves)
    for node in order:
        if kind(node.dtype) in "fc" and not live.isdisjoint(node.args):
            live.add(node)
    totals: dict[Node, Cotangent] = {}

    def send(node: Node, g: Cotangent, user: Node) -> None:
        if (user.extent | g.dense().extent) & axes and not node.extent & axes:
            g = Cotangent(reduce("sum", spread(g.dense(), user), axes))
        totals[node] = totals[node].plus(g) if node in totals else g

    for node, seed in seeds:
        send(node, seed, node)
    for node in reversed(order):
        if node in leaves or node not in live or node not in totals:
            continue
        g = totals[node]
        shares = (
            _through_named(node.op, node, g, live) if isinstance(node.op, Op) else _through_primitive(node, g)
        )
        for arg, share in zip(node.args, shares, strict=False):
            if share is not None and arg in live:
                send(arg, share, node)
    return {node: totals[node] for node in wanted if node in totals}


def gradients(
    outputs: Sequence[Node], cotangents: Sequence[Value], wanted: Sequence[Node], axes: int
) -> list[Node]:
    """The gradient for each of `wanted`, not yet summed over the batch axes it was broadcast along.

    The outputs must have one batch shape, that is, differ at most along `axes`, those of the rows.
    """
    seeds = [(y, Cotangent(lift(dy, y.dtype))) for y, dy in zip(outputs, cotangents, strict=True)]
    found = _backward(seeds, wanted, axes)
    return [spread(found[x].dense() if x in found else constant(0, x.dtype), x) for x in wanted]
