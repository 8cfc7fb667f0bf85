"""The innermost loop of every kernel: vector by vector along a run of elements.

Its body is emitted twice. The tight copy has only plain loads, plain stores and the usual path of each
formula, so that its values stay in registers. It leaves for the general copy at whatever else it meets.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from xact.backends.cpu.access import Access
from xact.backends.cpu.vector import VectorLowering
from xact.backends.llvm.code import Word
from xact.backends.llvm.lower import Escape


class Run(NamedTuple):
    """One operand's elements along the loop."""

    dtype: np.dtype
    start: Word
    stride: Word
    is_written: bool = False


@dataclass
class Step:
    """What the body is given. It must change nothing before its last use of `escape`."""

    lowering: VectorLowering
    index: Word
    count: Word | None
    """The number of live lanes, or None for all."""
    load: Callable[[Any], ir.Value]
    store: Callable[[Any, ir.Value], None]
    escape: Escape | None


def emit_steps(
    lowerings: Sequence[VectorLowering],
    runs: Mapping[Any, Run],
    size: Word,
    streaming: Word | None,
    body: Callable[[Step], None],
    first_count: Word | None = None,
) -> None:
    """`lowerings` are the tight copy's and the general one's. A `first_count` is a short first step."""
    tight, general = lowerings
    code = tight.code
    plain = {key: Access(tight, run.dtype, run.stride) for key, run in runs.items()}
    access = {key: Access(general, run.dtype, run.stride) for key, run in runs.items()}
    is_plain = size >= tight.lanes
    for key, run in runs.items():
        is_plain &= plain[key].is_dense if run.is_written else plain[key].is_dense | (run.stride == 0)
    index, short = code.variable(0), code.variable(0 if first_count is None else first_count)
    resume_at = code.variable(is_plain.choose(short.value, size))

    def address(key: Any, at: Word) -> Word:
        return runs[key].start + at * runs[key].stride

    def tight_loop() -> None:
        cursors = {key: code.variable(plain[key].as_vector(address(key, index.value))) for key in runs}
        streams = {
            key: plain[key].can_stream(cursors[key].value, streaming) for key in runs if runs[key].is_written
        }
        with code.loop() as leave_if:
            leave_if(index.value > size - tight.lanes)
            body(
                Step(
                    tight,
                    index.value,
                    None,
                    lambda key: plain[key].load_whole(cursors[key].value),
                    lambda key, value: plain[key].store_whole(cursors[key].value, value, streams[key]),
                    leave_if,
                )
            )
            index.value += tight.lanes
            for key, run in runs.items():
                cursors[key].value += tight.lanes * (run.dtype.itemsize if run.is_written else run.stride)

    with code.loop() as leave_if:
        with code.when((index.value >= resume_at.value) & is_plain):
            tight_loop()
            resume_at.value = index.value + tight.lanes
        at = index.value
        leave_if(at >= size)
        count = (short.value != 0).choose(short.value, general.lanes).at_most(size - at)
        body(
            Step(
                general,
                at,
                count,
                lambda key: access[key].load(address(key, at), count),
                lambda key, value: access[key].store(address(key, at), count, value, streaming),
                None,
            )
        )
        index.value, short.value = at + count, 0
