"""What each pass over a row starts from, and which values one pass keeps for a later one."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from xact.backends.llvm.lower import usual_args, value_args
from xact.backends.passes import Passes
from xact.graph.node import Node, walk

_MAX_KEPT = 2
_COSTLY_FROM = 9  # primitives


class Reads(NamedTuple):
    arrays: dict[Node, int]
    """The operand that each is loaded from."""
    row_values: list[Node]
    indexes: list[Node]
    restored: list[Node]


def reads_of(passes: Passes, inputs: Sequence[Node], p: int, restored: Collection[Node] = ()) -> Reads:
    """What pass `p` needs, given that it finds the values in `restored` ready."""

    def is_computed(node: Node) -> bool:
        return passes.varies(node) and node not in ready

    ready, per_row = set(restored), {*passes.all_reductions, *passes.row_values}
    needed = walk(passes.roots(p), lambda node: value_args(node) if is_computed(node) else ())
    position = {node: at for at, node in enumerate(inputs)}
    return Reads(
        arrays={node: position[node] for node in needed if node.op == "array" and is_computed(node)},
        row_values=[node for node in needed if node in per_row],
        indexes=[node for node in needed if node.op == "index" and node not in ready],
        restored=[node for node in needed if node in ready],
    )


def worth_keeping(passes: Passes, *, loads_are_costly: bool) -> dict[Node, int]:
    """The costly values that more than one pass needs, each with the first such pass."""
    computed_in: dict[Node, int] = {}
    chosen: dict[Node, int] = {}

    def varying_args(node: Node) -> list[Node]:
        return [arg for arg in usual_args(node) if passes.varies(arg)]

    def new_args(node: Node) -> list[Node]:
        is_costly = node in computed_in and (
            loads_are_costly or len(walk([node], varying_args)) >= _COSTLY_FROM
        )
        if is_costly and node.dtype.kind != "b" and len(chosen) < _MAX_KEPT:
            chosen[node] = computed_in[node]
        return [] if node in chosen else varying_args(node)

    for p in range(passes.count + 1):
        computed_in = dict.fromkeys(walk(passes.roots(p), new_args), p) | computed_in
    return chosen


def kept_in_output(passes: Passes, inputs: Sequence[Node]) -> Node | None:
    """A costly value that can wait in the output, because the last pass needs nothing else that varies."""
    last = passes.count
    costly = [
        node for node, first in worth_keeping(passes, loads_are_costly=False).items() if first == last - 1
    ]
    if len(costly) != 1 or [node.dtype for node in passes.roots(last)] != [costly[0].dtype]:
        return None
    # The output may be an input, which must then not be read again.
    reads = reads_of(passes, inputs, last, costly)
    return costly[0] if reads.restored and not reads.arrays else None
