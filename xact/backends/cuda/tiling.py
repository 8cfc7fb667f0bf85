"""How the threads of a block share rows, and the choice of that for a launch."""

from typing import NamedTuple

from xact.backends.cuda.stages import Stage
from xact.backends.cuda.thread import WARP

BLOCK = 256
_SHARED_SLOTS = 6144  # of 8 bytes
_SECTOR_BYTES = 32
_MAX_STEPS = 6000  # bounds a kernel's size, and so its compile time


class Tiling(NamedTuple):
    """From its lowest digit up, a thread's index counts `across`, `lanes`, `warps` and `groups`.

    A warp holds one run of a row: `packets` times, each lane takes the next `width` neighbours.
    All but `warps` and `groups` are powers of two.
    """

    across: int
    """Rows on neighbouring threads, for rows that interleave in memory."""
    lanes: int
    warps: int
    groups: int
    """Further rows in the block."""
    packets: int
    width: int

    @property
    def threads(self) -> int:
        return self.across * self.lanes * self.warps * self.groups

    @property
    def rows(self) -> int:
        return self.across * self.groups

    @property
    def capacity(self) -> int:
        """How many elements of one row a block holds."""
        return self.lanes * self.warps * self.packets * self.width


def power_of_two_over(n: int) -> int:
    return 1 << max(n - 1, 0).bit_length()


def _power_of_two_under(n: int) -> int:
    return 1 << max(n, 1).bit_length() - 1


def elementwise_tiling(stage: Stage, width: int) -> Tiling:
    """Light formulas take several packets a thread, to keep enough loads in flight."""
    packets = min(4 if width == 1 else 2, _power_of_two_under(400 // (max(stage.n_steps, 1) * width)))
    return Tiling(1, WARP, BLOCK // WARP, 1, packets, width)


def row_tiling(stage: Stage, size: int, width: int, across: int, itemsize: int) -> Tiling | None:
    """The tiling that holds whole rows of `size` in registers, if there is one."""
    # A block of 512 threads has 128 registers for each, and one of 1024 has 64.
    for most, registers, warps in (16, 48, 16), (32, 64, 16), (32, 32, 32):
        tiling = _covering(size, _elements(stage, most, registers), width, across)
        if tiling.warps <= min(warps, _most_warps(stage, across)):
            return tiling
    if across > 1 and across * itemsize >= 2 * _SECTOR_BYTES and len(stage.reductions) > 1:
        return row_tiling(stage, size, width, across // 2, itemsize)
    return None


def segment_tiling(stage: Stage, width: int, across: int) -> Tiling:
    """For rows that span several blocks. The capacity is a power of two, which keeps the tree of a sum."""
    warps = _power_of_two_under(min(BLOCK // WARP, _most_warps(stage, across)))
    return Tiling(across, WARP // across, warps, 1, max(_elements(stage, 16, 48) // width, 1), width)


def _elements(stage: Stage, most: int, registers: int) -> int:
    return _power_of_two_under(min(most, registers // stage.registers, _MAX_STEPS // max(stage.n_steps, 1)))


def _most_warps(stage: Stage, across: int) -> int:
    return _SHARED_SLOTS // (across * max(sum(map(len, stage.reductions)), 1))


def _covering(size: int, elements: int, width: int, across: int) -> Tiling:
    needed, most = power_of_two_over(-(-size // width)), max(elements // width, 1)
    lanes = min(needed, WARP // across, max(needed // most, 4 // across, 1))
    packets = min(most, needed // lanes)
    warps = max(-(-size // (lanes * packets * width)), 1)
    return Tiling(across, lanes, warps, BLOCK // (across * lanes) if warps == 1 else 1, packets, width)
