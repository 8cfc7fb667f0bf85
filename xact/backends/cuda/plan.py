"""A call made ready to repeat: loaded kernels, and their parameters but for the addresses and numbers."""

import array
import struct
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Protocol

import numpy as np

from xact.backends.cuda import ALIGNMENT, compiler, driver
from xact.backends.cuda.kernel import ENTRY, Variant, build
from xact.backends.cuda.parameters import Parameters
from xact.backends.cuda.planner import Array, Planner, Step
from xact.backends.cuda.stages import Stage, Stages
from xact.backends.lock import compiling
from xact.backends.loops import Layout
from xact.backends.operands import same_elements, without_dropped_axes
from xact.graph.program import Program

_NUMBER_FORMATS = {"f": "d", "i": "q", "u": "Q"}
_BYTE = np.dtype(np.uint8)


class Memory(Protocol):
    """What a library tells of its GPU arrays. Devices are ordinals, and streams are handles."""

    def address(self, array: Any) -> int: ...

    def layout(self, array: Any) -> Layout: ...

    def stream(self, device: int) -> int:
        """The calling thread's current stream."""

    def allocator(self, layout: Layout, dtype: np.dtype, device: int) -> Callable[[], Any]:
        """What makes such an array, uninitialised, for use on the current stream."""


_stages: dict[Hashable, Stages] = {}
_kernels: dict[tuple[Stage, Variant, driver.Gpu], Any] = {}
_parameters: dict[Stage, Parameters] = {}


def stages_of(program: Program) -> Stages:
    return _stages.get(program.structure) or _stages.setdefault(program.structure, Stages(program))


def _loaded(stage: Stage, variant: Variant, gpu: driver.Gpu) -> tuple[Any, Parameters | None]:
    with compiling():
        if (stage, variant, gpu) not in _kernels:
            binary = compiler.compile_kernel(build(stage, variant), gpu.architecture)
            _kernels[stage, variant, gpu] = gpu.load(binary.cubin, ENTRY)
        if stage.parameters and stage not in _parameters:
            _parameters[stage] = Parameters(stage.parameters)
    return _kernels[stage, variant, gpu], _parameters.get(stage)


class _Launch:
    """Its words are: the address of the kernel's own words, the call's numbers, then the kernel's words."""

    def __init__(self, step: Step, positions: dict[Any, int], gpu: driver.Gpu) -> None:
        stage = step.stage
        self._gpu, self._blocks, self._threads = gpu, step.blocks, step.variant.tiling.threads
        self._kernel, self._parameters = _loaded(stage, step.variant, gpu)
        numbers = self._parameters.numbers if self._parameters else []
        self._addresses, self._numbers = step.addresses, [positions[node] for node in numbers]
        formats = "".join(_NUMBER_FORMATS[node.dtype.kind] for node in numbers)
        head = struct.Struct(f"=Q{formats}{len(step.addresses)}Q")
        self._pack, self._kernel_words_at, self._parameters_at = (
            head.pack_into,
            8 + 8 * len(numbers),
            head.size,
        )
        blank = [0] * (head.size // 8 + len(stage.parameters))
        self._template = array.array("Q", blank + [word % 2**64 for word in step.geometry])

    def __call__(self, slots: Sequence[int], args: Sequence[Any], stream: int) -> None:
        words = self._template[:]  # the launch lets other threads run
        start = words.buffer_info()[0]
        values = [slots[slot] + offset for slot, offset in self._addresses]
        if self._parameters:
            self._pack(words, 0, start + self._kernel_words_at, *[args[at] for at in self._numbers], *values)
            self._parameters.derive(start + 8, start + self._parameters_at)
        else:
            self._pack(words, 0, start + 8, *values)
        self._gpu.launch(self._kernel, self._blocks, self._threads, stream, start)


class Plan:
    """Runs `program` on any arrays with the layouts, alignments and device of these.

    Its outputs must share a loop. `outs` are all None, or all arrays of the results' shapes and dtypes.
    """

    def __init__(
        self, program: Program, memory: Memory, device: int, args: Sequence[Any], outs: Sequence[Any]
    ) -> None:
        def described(array: Any) -> Array:
            return Array(memory.layout(array), memory.address(array) % ALIGNMENT)

        stages = stages_of(program)
        inputs = {node: described(args[node.attr]) for node in program.inputs if node.op == "array"}
        targets = [None if out is None else described(out) for out in outs]
        planner = Planner(program, stages, {node.attr: found for node, found in inputs.items()}, targets)
        positions = {shared: own.attr for shared, own in zip(stages.inputs, program.inputs, strict=True)}
        self._launches = [_Launch(step, positions, driver.gpu(device)) for step in planner.steps]
        self._address, self._stream, self._device = memory.address, memory.stream, device
        self._positions = [node.attr for node in inputs]
        self._allocators = [
            memory.allocator(without_dropped_axes(output.layout, dropped), dtype, device)
            for output, dropped, dtype in zip(planner.outputs, program.dropped, program.dtypes, strict=True)
            if outs[0] is None
        ]
        scratch = Layout((planner.scratch_bytes,), (1,), 1)
        self._scratch = memory.allocator(scratch, _BYTE, device) if planner.scratch_bytes else None

        # For each input and target: the distances between their starts at which they share bytes.
        self._hazards = []
        for slot, (output, node) in enumerate(
            zip(planner.outputs, program.outputs, strict=True), len(inputs)
        ):
            for at, (source, (layout, _)) in enumerate(inputs.items() if outs[0] is not None else ()):
                (low, high), (out_low, out_high) = layout.bounds(), output.layout.bounds()
                # Only if each element is read by the one thread that later writes it.
                in_place = (
                    source.extent == node.extent
                    and not program.axes & ~source.extent
                    and same_elements(layout, output.layout)
                )
                self._hazards.append((at, slot, low - out_high, high - out_low, in_place))

    def run(self, args: Sequence[Any], outs: Sequence[Any]) -> Sequence[Any] | None:
        """The results; or None, with nothing done, if a target could change an input before it is read."""
        address = self._address
        if self._allocators:
            outs = [allocate() for allocate in self._allocators]
        slots = [address(args[at]) for at in self._positions]
        slots += map(address, outs)
        for source, target, low, high, in_place in self._hazards:
            distance = slots[target] - slots[source]
            if low < distance < high and not (in_place and distance == 0):
                return None
        if self._scratch:
            scratch = self._scratch()  # freed on return, which allocators order after the stream's work
            slots.append(address(scratch))
        stream = self._stream(self._device)
        for launch in self._launches:
            launch(slots, args, stream)
        return outs
