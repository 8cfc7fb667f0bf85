"""What one launch computes: a whole program, or one step of a program whose rows span several blocks."""

from collections.abc import Sequence
from functools import cached_property

from xact.backends.cuda.thread import NATIVE
from xact.backends.llvm.lower import to_primitives, usual_args, value_args
from xact.backends.passes import Passes
from xact.graph.node import Node, walk
from xact.graph.program import Program


class Stage:
    """The primitives from some operands to `outputs`. The operands are `arrays`, `folded`, then `outputs`.

    The reductions in `known` are read like arrays. Those in `folded` run over partial results.
    """

    def __init__(
        self, passes: Passes, outputs: Sequence[Node], known: Sequence[Node] = (), folded: Sequence[Node] = ()
    ) -> None:
        self.passes, self.outputs, self.folded = passes, list(outputs), list(folded)
        self._leaves = {*known, *folded}
        self.nodes = walk(outputs, lambda node: () if node.uniform else self._args(node))
        self.arrays = [node for node in self.nodes if node.op == "array" or node in set(known)]
        self.operands = [*self.arrays, *self.folded, *self.outputs]
        self.parameters = [node for node in self.nodes if node.uniform and numbers_under([node])]
        """What the host derives from the call's Python numbers."""
        pending = set(self.nodes) - set(known)
        levels = ([node for node in level if node in pending] for level in passes.reductions)
        self.reductions = [level for level in levels if level]

    def _args(self, node: Node) -> Sequence[Node]:
        return () if node in self._leaves else value_args(node)

    def varies(self, node: Node) -> bool:
        """An elementwise program counts as one long row."""
        return self.passes.varies(node) if self.passes.axes else True

    def operand_varies(self, at: int) -> bool:
        return self.varies(self.operands[at]) or 0 <= at - len(self.arrays) < len(self.folded)

    def per_element(self, roots: Sequence[Node]) -> list[Node]:
        """The nodes that each element computes or loads for `roots`, rare branches included."""
        needed = walk(roots, lambda node: self._args(node) if self.varies(node) else ())
        return [node for node in needed if self.varies(node) and not node.uniform]

    def per_row(self, roots: Sequence[Node]) -> list[Node]:
        """The nodes under `roots` that a thread computes once for all its elements."""
        needed = walk(roots, lambda node: usual_args(node) if self.varies(node) and not node.uniform else ())
        return [node for node in needed if node.uniform or not self.varies(node)]

    def roots(self, p: int) -> list[Node]:
        """What pass `p` computes for each element. The last pass writes."""
        if p < len(self.reductions):
            return [node.args[0] for node in self.reductions[p] if node not in self._leaves]
        return [node for node in self.outputs if self.varies(node)]

    @cached_property
    def n_steps(self) -> int:
        """Roughly the instructions that each element adds to the kernel."""
        return len(
            self.per_element([root for p in range(len(self.reductions) + 1) for root in self.roots(p)])
        )

    @cached_property
    def registers(self) -> int:
        """The most registers that one element occupies while it waits: for loads, or for a reduction."""
        most = max((self._n_registers([node]) for level in self.reductions for node in level), default=1)
        for p in range(len(self.reductions)):
            done = set(self.per_element([root for q in range(p + 1) for root in self.roots(q)]))
            later = [root for q in range(p + 1, len(self.reductions) + 1) for root in self.roots(q)]
            needed = walk(later, lambda n: self._args(n) if self.varies(n) and n not in done else ())  # noqa: B023
            loaded = [node for node in self.per_element(self.roots(p)) if node.op == "array"]
            kept = [node for node in needed if node in done]
            most = max(most, self._n_registers(loaded), self._n_registers(kept))
        return most

    @staticmethod
    def _n_registers(nodes: Sequence[Node]) -> int:
        return sum(-(-node.dtype.itemsize // 4) for node in nodes)


class Stages:
    """The ways to run one program. Programs of equal `structure` can share them."""

    def __init__(self, program: Program) -> None:
        self.name, self.inputs = program.name, program.inputs
        self.passes = Passes(to_primitives(program.outputs, NATIVE), program.axes)
        self.whole = Stage(self.passes, self.passes.outputs)

    @cached_property
    def split(self) -> list[tuple[Stage, Stage]]:
        """For each pass: the stage that reduces segments of the rows, and the one that folds those."""
        return [
            (Stage(self.passes, level, self._before(p)), Stage(self.passes, level, folded=level))
            for p, level in enumerate(self.passes.reductions)
        ]

    @cached_property
    def last(self) -> Stage:
        """What writes the outputs after `split`. If none varies along the row, it does the last fold too."""
        passes = self.passes
        if passes.roots(passes.count):
            return Stage(passes, passes.outputs, passes.all_reductions)
        return Stage(passes, passes.outputs, self._before(passes.count - 1), passes.reductions[-1])

    def _before(self, p: int) -> list[Node]:
        return [node for level in self.passes.reductions[:p] for node in level]


def numbers_under(roots: Sequence[Node]) -> list[Node]:
    return [node for node in walk(roots) if node.op == "number"]
