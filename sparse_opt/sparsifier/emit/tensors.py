"""Opens a tensor for reading: its buffers, and an iterator for each level."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, bufferization, memref, scf, sparse_tensor, tensor
from sparse_opt.dialects.memref.layouts import with_dynamic_layout
from sparse_opt.dialects.shaped.sizes import as_value
from sparse_opt.formats import BATCH, is_sparse, levels_of
from sparse_opt.ir import DYNAMIC, Builder, MemRefType, TensorType, Value
from sparse_opt.levels import Level, Place, SparseLevel, level_buffers, make_level
from sparse_opt.sparsifier.iterators.base import Iterator
from sparse_opt.sparsifier.iterators.padded import Padding, padded
from sparse_opt.sparsifier.iterators.searched import Searched
from sparse_opt.sparsifier.iterators.stored import over_level
from sparse_opt.sparsifier.iterators.strided import Stride, strided
from sparse_opt.sparsifier.origins import uncut, zero_padding


class TensorLevels:
    """The levels of a tensor. `number` tells them from those of others in their names."""

    def __init__(self, value: Value, number: int = 0, *, written: bool = False) -> None:
        self.number = number
        self.padding = None if written else zero_padding(value)
        self.tensor = self.padding.source if self.padding else value
        self.has_encoding = is_sparse(value.type)

    def iterator(
        self, b: Builder, level: int, *, every_entry: bool = False, searched: bool = False
    ) -> Iterator:
        """Over the coordinates of a level, as seen through any padding or slice."""
        if not self.has_encoding:
            return over_level(self._level(b, level, tensor.dim(b, self.tensor, level)))
        size = sparse_tensor.lvl(b, self.tensor, level)
        stored = self._level(b, level, size)
        iterator = over_level(stored, every_entry=every_entry)
        if searched and isinstance(stored, SparseLevel):
            iterator = Searched(stored)
        if self.padding:
            sides = (self.padding.mixed_low[level], self.padding.mixed_high[level])
            if sides != (0, 0):
                return padded(iterator, Padding(*(as_value(b, side) for side in sides)))
        if levels_of(self.tensor).encoding.is_slice:
            return strided(iterator, self._cut(b, level, size), ordered=stored.type.ordered)
        return iterator

    def _level(self, b: Builder, level: int, size: Value) -> Level:
        type = levels_of(self.tensor).lvl_types[level] if self.has_encoding else BATCH
        whole = uncut(self.tensor)
        if type.is_dense and level and whole is not None and whole is not self.tensor:
            size = sparse_tensor.lvl(b, whole, level)
        buffers = level_buffers(b, self.tensor, level, type)
        return make_level(type, size, buffers, f"[{self.number},{level}]")

    def _cut(self, b: Builder, level: int, size: Value) -> Stride:
        levels = levels_of(self.tensor)
        cut, dim = levels.encoding.lvl_slice(level), levels.dim_of(level)
        offset, stride = (
            ask(b, self.tensor, dim) if known == DYNAMIC else arith.index_constant(b, known)
            for known, ask in (
                (cut.offset, sparse_tensor.slice_offset),
                (cut.stride, sparse_tensor.slice_stride),
            )
        )
        return Stride(offset, stride, size)


class OpenTensor(TensorLevels):
    """A tensor whose buffer of values has been built."""

    def __init__(self, b: Builder, value: Value, number: int = 0, *, written: bool = False) -> None:
        super().__init__(value, number, written=written)
        self.values = self._values(b)

    def _values(self, b: Builder) -> Value:
        if self.has_encoding:
            return sparse_tensor.values(b, self.tensor)
        type = self.tensor.typed(TensorType)
        buffer = MemRefType(type.shape, type.element)
        if self.tensor.defined_by(tensor.ExtractSliceOp):
            buffer = with_dynamic_layout(buffer)
        return bufferization.to_buffer(b, self.tensor, buffer)

    def subscripts(self, b: Builder, place: Place) -> Sequence[Value]:
        """Into `values`, of a tensor with an encoding."""
        return [*place.batch, place.position_or_zero(b)]

    def load(self, b: Builder, place: Place) -> Value:
        """The value at a place in the last level of a tensor with an encoding."""
        if place.in_padding is None:
            return memref.load(b, self.values, self.subscripts(b, place))
        element = levels_of(self.tensor).element
        padding = scf.if_(b, place.in_padding, [element])
        with padding.then():
            padding.yield_(arith.zero(b, element))
        with padding.otherwise():
            padding.yield_(memref.load(b, self.values, self.subscripts(b, place)))
        return padding.results[0]
