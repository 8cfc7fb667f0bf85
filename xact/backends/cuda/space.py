"""Loop dimensions as kernel parameters: the host's encoding, and the kernel's reading of it."""

import math
from collections.abc import Iterator, Sequence

from llvmlite import ir

from xact.backends.llvm.code import I64, Word
from xact.backends.loops import Dimension

_I128 = ir.IntType(128)


def encode(dimensions: Sequence[Dimension]) -> list[int]:
    """The words that `Space` reads, for at least one dimension, innermost first."""
    words = [math.prod(dimension.size for dimension in dimensions)]
    for dimension in dimensions:
        words += dimension.strides
    for dimension in dimensions[:-1]:
        # A GPU has no integer divider. Below 2**63, n // size is the high word of 2n * factor, shifted.
        shift = (dimension.size - 1).bit_length()
        words += dimension.size, -(-(1 << 63 + shift) // dimension.size), shift
    return words


class Space:
    """Indexes from 0 to `size`, each of which stands for an offset in every operand."""

    def __init__(self, words: Iterator[Word], ndim: int, n_operands: int) -> None:
        self.size = next(words)
        self.strides = [[next(words) for _ in range(n_operands)] for _ in range(ndim)]
        self._divisors = [(next(words), next(words), next(words)) for _ in range(ndim - 1)]

    @staticmethod
    def n_words(ndim: int, n_operands: int) -> int:
        return len(encode([Dimension(1, (0,) * n_operands)] * ndim))

    def coordinates(self, index: Word) -> list[Word]:
        found = []
        for size, factor, shift in self._divisors:
            builder = index.code.builder
            product = builder.mul(builder.zext((index << 1).ir, _I128), builder.zext(factor.ir, _I128))
            high = builder.trunc(builder.lshr(product, _I128(64)), I64)
            outer = Word(index.code, builder.lshr(high, shift.ir))
            found.append(index - outer * size)
            index = outer
        return [*found, index]

    def offset(self, coordinates: Sequence[Word], operand: int) -> Word:
        terms = [at * strides[operand] for at, strides in zip(coordinates, self.strides, strict=True)]
        return sum(terms[1:], terms[0])
