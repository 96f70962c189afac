"""Reads the operands of a kernel."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.algebra.access import AccessPath
from sparse_opt.algebra.schedule import Merge
from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import ArrayAttr, Attribute, Builder, FloatAttr, IntegerAttr, Value
from sparse_opt.levels.base import successor
from sparse_opt.sparsifier.emit.scalars import subscript_value
from sparse_opt.sparsifier.emit.state import Scope
from sparse_opt.sparsifier.emit.tensors import OpenTensor
from sparse_opt.sparsifier.iterators.base import Iterator
from sparse_opt.storage.filling import add


class Operand:
    """A tensor operand, with the subscripts by which the kernel reads it."""

    def __init__(self, b: Builder, access: AccessPath, value: Value, *, written: bool) -> None:
        self.access = access
        self.value = value
        self.storage = OpenTensor(b, value, access.tensor, written=written)

    def level_iterators(self, b: Builder, merges: Sequence[Merge]) -> list[Iterator]:
        searched = self.access.searched_levels
        each = [s.level for s in self.access.steps if s.loop >= 0 and merges[s.loop] is Merge.EACH]
        levels = range(len(self.access.subscripts))
        return [
            self.storage.iterator(b, level, every_entry=level in each, searched=level in searched)
            for level in levels
        ]

    def subscripts(self, b: Builder, scope: Scope) -> Sequence[Value]:
        """Of the current element in the buffer of values."""
        if self.storage.has_encoding:
            return self.storage.subscripts(b, scope.places[self.access.tensor])
        return [
            subscript_value(b, subscript, scope.indices) for subscript in self.access.subscripts
        ]

    def load(self, b: Builder, scope: Scope) -> Value:
        if not self.storage.has_encoding:
            return memref.load(b, self.storage.values, self.subscripts(b, scope))
        levels = self.access.levels
        # A dense last level stores zeros too, and a search may find nothing.
        last, place = levels.lvl_types[-1], scope.places[self.access.tensor]
        is_entry = last.is_sparse and last.unique and not place.in_padding
        if levels.encoding.explicit_val is not None and is_entry:
            return b.constant(_as_constant(levels.encoding.explicit_val), levels.element)
        return self._load_stored(b, scope)

    def _load_stored(self, b: Builder, scope: Scope) -> Value:
        """A nonunique last level may have a run of values, of which the element is the sum."""
        place = scope.places[self.access.tensor]
        first, end = self.storage.load(b, place), place.segment_end
        if place.position is None or end is None:
            return first
        if place.in_padding:
            end = arith.select(b, place.in_padding, place.position, end)
        with scf.for_(b, successor(b, place.position), end, carry=[first]) as loop:
            value = memref.load(b, self.storage.values, [*place.batch, loop.index])
            loop.yield_(add(b, loop.carried[0], value))
        return loop.results[0]


def _as_constant(number: Attribute) -> Attribute:
    """The attribute that a constant op takes for a number in an encoding."""
    if isinstance(number, IntegerAttr | FloatAttr):
        return number
    from sparse_opt.dialects.complex.attributes import NumberAttr  # noqa: PLC0415 - rarely needed

    assert isinstance(number, NumberAttr)
    return ArrayAttr(tuple(FloatAttr(n, number.element) for n in (number.real, number.imaginary)))
