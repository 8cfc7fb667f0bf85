"""Replacing named operations by their formulas, sharing equal subexpressions."""

from collections.abc import Callable, Hashable, Iterable

from xact.graph.node import Node, walk
from xact.graph.op import Op, keywords

Rewrite = Callable[[Node], Node | None]


def expand(roots: Iterable[Node], rewrite: Rewrite) -> list[Node]:
    """The graph with `rewrite` applied until it returns None for every node."""
    unique: dict[Hashable, Node] = {}
    done: dict[Node, Node] = {}

    def visit(root: Node) -> Node:
        for node in walk([root], lambda node: () if node in done else node.args):
            if node in done:
                continue
            args = tuple(done[arg] for arg in node.args)
            # repr keeps 0.0 from -0.0, and lets NaN equal itself.
            attr = repr(node.attr) if node.op == "constant" else node.attr
            key = (node.op, tuple(map(id, args)), node.dtype, attr)
            if key not in unique:
                fresh = Node(node.op, args, node.dtype, node.attr) if args else node
                replacement = rewrite(fresh)
                unique[key] = result = fresh if replacement is None else visit(replacement)
                done[result] = result
            done[node] = unique[key]
        return done[root]

    return [visit(root) for root in roots]


def kernel_formula(node: Node) -> Node | None:
    """The rewrite that compiled back ends use."""
    return node.op.formula(*node.args, **keywords(node)) if isinstance(node.op, Op) else None


def portable_formula(node: Node) -> Node | None:
    """The rewrite that the generic route and gradients use."""
    if not isinstance(node.op, Op):
        return None
    return node.op.portable_formula(node.args)(*node.args, **keywords(node))
