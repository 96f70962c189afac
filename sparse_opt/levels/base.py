"""What all levels have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.formats import LevelType
from sparse_opt.ir import Builder, IntegerType, Type, Value, element_type, i64, index

if TYPE_CHECKING:
    from sparse_opt.sparsifier.iterators.windows import Window


class Place(NamedTuple):
    """How far the loops have got in one tensor. `Place()` is above its first level."""

    position: Value | None = None
    """In the last level entered; None where positions start over at zero."""
    segment_end: Value | None = None
    """After a nonunique level: the end of the run of equal coordinates at `position`."""
    batch: tuple[Value, ...] = ()
    """The coordinates in the batch levels, which come first in every subscript of the storage."""
    in_padding: Value | None = None
    """Whether the place is not in the storage, as in the padding around a dense level."""
    windows: tuple[Window, ...] = ()
    """Those that are placed on the next levels but not scanned yet."""
    row: tuple[Value, Value] | None = None
    """While scanning a window: two numbers whose sum counts the entries before this one."""

    def position_or_zero(self, b: Builder) -> Value:
        return self.position or arith.index_constant(b, 0)


class Span(NamedTuple):
    first: Value
    end: Value


class Level:
    def __init__(self, type: LevelType, size: Value, buffers: Sequence[Value], label: str) -> None:
        self.type = type
        self.size = size
        self.buffers = buffers
        self.name = f"{type}{label}"

    def offset(self, b: Builder, parent: Value) -> Value:
        """For a packed level: how many positions belong to the parents before this one."""
        raise NotImplementedError


class FullLevel(Level, ABC):
    """Has every coordinate, at a position that can be computed."""

    @abstractmethod
    def row_start(self, b: Builder, parent: Place) -> tuple[Value, ...]:
        """What `locate` needs that is the same for all coordinates under `parent`."""

    @abstractmethod
    def locate(self, b: Builder, parent: Place, start: Sequence[Value], at: Value) -> Place:
        """The place of a coordinate."""


class SparseLevel(Level, ABC):
    """Lists the coordinates that it has."""

    @abstractmethod
    def _entries(self, b: Builder, parent: Place) -> tuple[Value, Value]: ...

    def entries(self, b: Builder, parent: Place) -> tuple[Value, Value]:
        """The first position under `parent`, and the one after the last."""
        if parent.in_padding is None:
            return self._entries(b, parent)
        padding = scf.if_(b, parent.in_padding, [index, index])
        with padding.then():
            padding.yield_(arith.index_constant(b, 0), arith.index_constant(b, 0))
        with padding.otherwise():
            padding.yield_(*self._entries(b, parent))
        return padding.results[0], padding.results[1]

    def coordinate(self, b: Builder, parent: Place, position: Value) -> Value:
        return load_index(b, self.buffers[-1], [*parent.batch, position])

    # A packed level is also written, from the first parent to the last.

    def start(self, b: Builder) -> None:
        """Prepares new buffers."""

    def append(self, b: Builder, slot: Value, coordinate: Value) -> None:
        store_index(b, coordinate, self.buffers[-1], slot)

    def close(self, b: Builder, parents: Span, end: Value) -> None:
        """Ends the segments of these parents, of which only the first can have entries."""

    def copy_segments(
        self, b: Builder, source: SparseLevel, parents: Span, to: Value, shift: Value
    ) -> None:
        """Gives the parents from `to` on the segments of those of `source`, moved by `shift`."""

    def _load_range(self, b: Builder, parent: Place, slot: Value) -> tuple[Value, Value]:
        """Two neighbours in the array of positions."""
        first = load_index(b, self.buffers[0], [*parent.batch, slot])
        return first, load_index(b, self.buffers[0], [*parent.batch, successor(b, slot)])


def successor(b: Builder, number: Value) -> Value:
    return arith.addi(b, number, arith.index_constant(b, 1))


def zero_extend(b: Builder, value: Value, type: Type) -> Value:
    """Casts an unsigned number between integer types and `index`."""
    if type is index and isinstance(value.type, IntegerType) and value.type.width < i64.width:
        value = arith.extui(b, value, i64)
    return arith.cast(b, value, type)


def load_index(b: Builder, buffer: Value, subscripts: Sequence[Value]) -> Value:
    """Loads a position or a coordinate, which is unsigned whatever its width."""
    return zero_extend(b, memref.load(b, buffer, subscripts), index)


def store_index(b: Builder, number: Value, buffer: Value, slot: Value) -> None:
    memref.store(b, zero_extend(b, number, element_type(buffer.type)), buffer, [slot])
