"""Which code of a program suits the operands of a call.

A program is first compiled for operands that it knows nothing of. It is compiled again for those
with very long dimensions, and, if it has something to plan, for their statistics. The code for
sealed tensors on a GPU checks no indices.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import numpy as np

from sparse_opt.formats import is_sparse
from sparse_opt.formats.long_dimensions import SHORT_DIMENSION, is_long
from sparse_opt.planner.statistics import Statistics
from sparse_opt.runtime.compiled import GENERAL, Variant
from sparse_opt.runtime.data.measuring import measure
from sparse_opt.runtime.data.on_device import DeviceTensor
from sparse_opt.runtime.data.operands import Operand
from sparse_opt.runtime.data.tensor import SparseTensor
from sparse_opt.runtime.signature import Signature

Code = TypeVar("Code")

_SMALL = 1024
"""With no more values than this in any operand, no plan gains what compiling it costs."""
_SLACK = 2, 4, 8
"""The factors by which sizes, entries and the largest rows may differ from those planned for."""
_MOST_REMEMBERED = 64
_SPARSE = (SparseTensor, DeviceTensor)


class Variants(Generic[Code]):
    def __init__(self, signature: Signature, build: Callable[[Variant], Code]) -> None:
        self._build = build
        self._sparse = [n for n, p in enumerate(signature.parameters) if is_sparse(p.type)]
        self._measured = signature.measured
        self._built: list[tuple[Variant, Code]] = []
        """With the statistics as they were measured."""
        self._recent: dict[tuple[object, ...], Code | None] = {}

    def suited_to(self, operands: Sequence[Operand], *, is_sealed: bool = False) -> Code | None:
        """None for the general code."""
        has_long = False
        for number in self._sparse:
            if max(operands[number].shape) > SHORT_DIMENSION:
                has_long = _is_long(operands)
                break
        if not (has_long or self._measured):
            return None
        marks = [_mark(operands[number]) for number in self._measured]
        key = (has_long, is_sealed, *marks)
        try:
            return self._recent[key]
        except KeyError:
            statistics = self._statistics(operands, marks)
            code = self._find(Variant(has_long, statistics, is_sealed and bool(statistics)))
        if len(self._recent) >= _MOST_REMEMBERED:
            self._recent.clear()
        self._recent[key] = code
        return code

    def _statistics(
        self, operands: Sequence[Operand], marks: Sequence[object]
    ) -> tuple[tuple[int, Statistics], ...]:
        chosen = [operands[number] for number in self._measured]
        if all(map(_is_small, chosen)):
            return ()
        found = {mark: measure(o) for mark, o in dict(zip(marks, chosen, strict=True)).items()}
        return tuple(zip(self._measured, map(found.__getitem__, marks), strict=True))

    def _find(self, wanted: Variant) -> Code | None:
        """Rounding alone would plan twice for operands on either side of a boundary."""
        if wanted == GENERAL:
            return None
        for variant, code in self._built:
            if _serves(variant, wanted):
                return code
        rounded = tuple((number, _rounded(each)) for number, each in wanted.statistics)
        code = self._build(wanted._replace(statistics=rounded))
        self._built.append((wanted, code))
        return code


def _mark(operand: Operand) -> object:
    """Tells an operand from those with other statistics, but for indices changed in place."""
    if isinstance(operand, SparseTensor):
        return operand.words(), id(operand.encoding)
    if isinstance(operand, DeviceTensor):  # The positions of a list are made for each call.
        return operand.words()[2:], id(operand.encoding)
    return operand.shape


def _is_small(operand: Operand) -> bool:
    values = operand.values if isinstance(operand, _SPARSE) else operand
    return max(values.size, *operand.shape) <= _SMALL


def _is_long(operands: Sequence[Operand]) -> bool:
    """Whether some dimension is far longer than all that the operands store."""
    sparse = [operand for operand in operands if isinstance(operand, _SPARSE)]
    arrays = [operand for operand in operands if not isinstance(operand, _SPARSE)]
    arrays += [max(tensor.arrays, key=np.size) for tensor in sparse]
    return is_long(max(max(tensor.shape) for tensor in sparse), sum(a.size for a in arrays))


def _serves(variant: Variant, wanted: Variant) -> bool:
    is_alike = len(variant.statistics) == len(wanted.statistics)
    if not is_alike or variant._replace(statistics=()) != wanted._replace(statistics=()):
        return False
    return all(
        max(old, new) <= slack * max(min(old, new), 1)
        for (_, planned), (_, given) in zip(variant.statistics, wanted.statistics, strict=True)
        for slack, olds, news in zip(_SLACK, _parts(planned), _parts(given), strict=True)
        for old, new in zip(olds, news, strict=False)
    )


def _parts(statistics: Statistics) -> tuple[Sequence[int], ...]:
    return statistics.sizes or (), [statistics.entries or 0], statistics.largest or ()


def _rounded(statistics: Statistics) -> Statistics:
    """So that another process finds the code on disk."""
    sizes, entries, largest = statistics[:3]
    if entries and sizes:
        # A product's work goes with a power of the entries in a row, which get a finer scale.
        in_a_row = 2 ** (round(2 * math.log2(entries / sizes[0])) / 2)
        entries = min(math.ceil(in_a_row * _power_of_two(sizes[0])), 1 << 62)
    return Statistics(
        sizes and tuple(map(_power_of_two, sizes)),
        entries,
        largest and tuple(map(_power_of_two, largest)),
    )


def _power_of_two(count: int) -> int:
    return count and 1 << min(round(math.log2(count)), 62)
