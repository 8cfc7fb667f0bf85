"""Cutting a graph in two, for libraries that must compute part of it their own way."""

from collections.abc import Callable, Iterable, Sequence

from xact.graph.node import Node, argument, walk


def dependents(roots: Iterable[Node], is_source: Callable[[Node], bool]) -> set[Node]:
    """The sources, and every node computed from one."""
    found: set[Node] = set()
    for node in walk(roots):
        if is_source(node) or not found.isdisjoint(node.args):
            found.add(node)
    return found


def split(roots: Sequence[Node], is_early: Callable[[Node], bool]) -> tuple[list[Node], list[Node]]:
    """The early nodes that the rest of the graph reads, and `roots` with argument i for the i-th of them."""
    early: list[Node] = []
    copies: dict[Node, Node] = {}
    for node in walk(roots, lambda node: () if is_early(node) else node.args):
        if is_early(node):
            copies[node] = argument(len(early), node.dtype, node.extent)
            early.append(node)
        else:
            copies[node] = Node(node.op, tuple(copies[arg] for arg in node.args), node.dtype, node.attr)
    return early, [copies[root] for root in roots]
