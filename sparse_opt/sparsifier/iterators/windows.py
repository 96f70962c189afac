"""Iterators for a subscript `i + k`: `i` slides a window along the level, and `k` scans it.

    coordinates    .  1  .  .  .  .  6  7
    i = 0         [.  1  .]
    i = 1            [1  .  .]
    i = 4                     [.  .  6]           empty windows are skipped

A window may be placed while that of the level above is not yet scanned. It then lies across one
row for each entry in that window, and a table holds a cursor for each row:

    row | the cursor's state | its bound | the first row of the level below
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import DYNAMIC, Builder, MemRefType, Value, i1, index
from sparse_opt.levels import Place
from sparse_opt.levels.base import successor
from sparse_opt.sparsifier.iterators.base import Cursor, DenseIterator, Precedence, SparseIterator

Visitor: TypeAlias = Callable[[Place, Sequence[Value]], Sequence[Value]]
"""Builds the code for one entry: takes its place and the carried values, and gives the new ones."""

_NO_COORDINATE = -1
_STATE_TYPES = (index, index, i1)


class Window(NamedTuple):
    slide: DenseSlide | SparseSlide
    offset: Value
    cursor: Cursor
    """That of the slide."""

    def for_each_entry(self, b: Builder, carry: Sequence[Value], visit: Visitor) -> Sequence[Value]:
        """Loops over what is in the window, in all of its rows."""
        return self.slide.for_each_entry(b, self, carry, visit)


def _offsets(b: Builder, extent: Value, size: Value) -> Value:
    return successor(b, arith.subi(b, extent, size))


def _with_window(window: Window) -> Place:
    parent = window.cursor.parent
    return parent._replace(windows=(*parent.windows, window))


def _row(b: Builder, parent: Place) -> Value | None:
    """The row of the next window to scan, if it has more than one."""
    if parent.row is None or not parent.windows[0].cursor.parent.windows:
        return None
    return arith.addi(b, *parent.row)


class DenseSlide(DenseIterator):
    state_types = _STATE_TYPES

    def __init__(self, inner: DenseIterator, size: Value, limit: Value | None) -> None:
        """`limit` is the number of offsets, unless that is as many as fit."""
        self.inner = inner
        self.size = size
        self.limit = limit
        self.name = f"ne_sub<{inner.name}>"

    def begin(self, b: Builder, parent: Place) -> Cursor:
        return Cursor((), (), parent) if parent.windows else self.inner.begin(b, parent)

    def extent(self, b: Builder) -> Value:
        return self.limit or _offsets(b, self.inner.extent(b), self.size)

    def locate(self, b: Builder, cursor: Cursor, at: Value) -> Place:
        return _with_window(Window(self, at, cursor))

    def for_each_entry(
        self, b: Builder, window: Window, carry: Sequence[Value], visit: Visitor
    ) -> Sequence[Value]:
        def visit_row(parent: Place, carry: Sequence[Value]) -> Sequence[Value]:
            cursor = self.inner.begin(b, parent)
            with scf.for_(b, arith.index_constant(b, 0), self.size, carry=carry) as loop:
                place = self.inner.locate(b, cursor, arith.addi(b, loop.index, window.offset))
                loop.yield_(*visit(place, loop.carried))
            return loop.results

        parent = window.cursor.parent
        if parent.windows:
            return parent.windows[-1].for_each_entry(b, carry, visit_row)
        return visit_row(parent, carry)


class DenseScan(DenseIterator):
    """Its last bound is the first row of the level below."""

    def __init__(self, slide: DenseSlide) -> None:
        self.slide = slide
        self.name = f"subsect<{slide.inner.name}>"
        self.state_types = slide.inner.state_types

    def begin(self, b: Builder, parent: Place) -> Cursor:
        window = parent.windows[0]
        if not window.cursor.parent.windows:
            return Cursor((), (*window.cursor.bounds, arith.index_constant(b, 0)), parent)
        bounds = self.slide.inner.begin(b, parent).bounds
        row = _row(b, parent)
        assert row is not None
        return Cursor((), (*bounds, arith.muli(b, self.slide.size, row)), parent)

    def extent(self, b: Builder) -> Value:
        return self.slide.size

    def locate(self, b: Builder, cursor: Cursor, at: Value) -> Place:
        window, *later = cursor.parent.windows
        inner = cursor._replace(bounds=cursor.bounds[:-1])
        place = self.slide.inner.locate(b, inner, arith.addi(b, at, window.offset))
        return place._replace(windows=tuple(later), row=(at, cursor.bounds[-1]))


class CursorTable:
    """The saved cursors of a window's rows."""

    def __init__(self, b: Builder, iterator: SparseIterator, rows: Value) -> None:
        self.width = len(iterator.state_types) + 1
        self.buffer = memref.alloca(b, MemRefType((DYNAMIC, self.width + 1), index), [rows])

    def _cell(self, b: Builder, row: Value, column: int) -> list[Value]:
        return [row, arith.index_constant(b, column)]

    def save(self, b: Builder, row: Value, cursor: Cursor) -> None:
        for column, value in enumerate((*cursor.state, *cursor.bounds)):
            memref.store(b, value, self.buffer, self._cell(b, row, column))

    def restore(self, b: Builder, row: Value, parent: Place) -> Cursor:
        *state, end = (
            memref.load(b, self.buffer, self._cell(b, row, n)) for n in range(self.width)
        )
        return Cursor(tuple(state), (end,), parent._replace(in_padding=None))

    def save_first_below(self, b: Builder, row: Value, first: Value) -> None:
        memref.store(b, first, self.buffer, self._cell(b, row, self.width))

    def first_below(self, b: Builder, row: Value) -> Value:
        return memref.load(b, self.buffer, self._cell(b, row, self.width))


class SparseSlide(SparseIterator):
    """Visits the offsets at which the window holds something.

    The state is the least coordinate from the offset on, the offset, and whether there is such a
    coordinate. The bound is the number of rows.
    """

    precedence = Precedence.SLIDE
    state_types = _STATE_TYPES

    def __init__(
        self, inner: SparseIterator, size: Value, limit: Value | None, table: CursorTable
    ) -> None:
        self.inner = inner
        self.size = size
        self.limit = limit
        self.table = table
        self.name = f"ne_sub<{inner.name}>"

    def _first_offset_with(self, b: Builder, coordinate: Value) -> Value:
        is_late = arith.cmpi(b, "uge", coordinate, self.size)
        offset = arith.subi(b, successor(b, coordinate), self.size)
        return arith.select(b, is_late, offset, arith.index_constant(b, 0))

    def begin(self, b: Builder, parent: Place) -> Cursor:
        begin = self._begin_rows if parent.windows else self._begin_row
        cursor = begin(b, parent, arith.index_constant(b, 0))
        if self.limit is None:
            return cursor
        least, offset, found = cursor.state
        fits = arith.cmpi(b, "ult", offset, self.limit)
        return cursor.at([least, offset, arith.andi(b, found, fits)])

    def _begin_row(self, b: Builder, parent: Place, zero: Value) -> Cursor:
        cursor = self.inner.begin(b, parent)
        rows = arith.index_constant(b, 1)
        self.table.save(b, zero, cursor)
        state = self.inner.with_entry(
            b,
            cursor,
            lambda at: [at, self._first_offset_with(b, at), arith.bool_constant(b, True)],
            [zero, zero, arith.bool_constant(b, False)],
        )
        return Cursor(tuple(state), (rows,), parent)

    def _begin_rows(self, b: Builder, parent: Place, zero: Value) -> Cursor:
        def begin_row(place: Place, carry: Sequence[Value]) -> Sequence[Value]:
            least, row = carry
            cursor = self.inner.begin(b, place)
            lesser = self.inner.with_entry(
                b, cursor, lambda at: [arith.minui(b, at, least)], [least]
            )
            self.table.save(b, row, cursor)
            return [*lesser, successor(b, row)]

        carry = [arith.index_constant(b, _NO_COORDINATE), zero]
        least, rows = parent.windows[-1].for_each_entry(b, carry, begin_row)
        offset = self._first_offset_with(b, least)
        found = arith.cmpi(b, "ne", least, arith.index_constant(b, _NO_COORDINATE))
        return Cursor((least, offset, found), (rows,), parent)

    def extent(self, b: Builder) -> Value:
        return self.limit or _offsets(b, self.inner.extent(b), self.size)

    def has_entry(self, b: Builder, cursor: Cursor) -> Value:
        return cursor.state[2]

    def coordinate(self, b: Builder, cursor: Cursor) -> Value:
        return cursor.state[1]

    def place(self, cursor: Cursor) -> Place:
        return _with_window(Window(self, cursor.state[1], cursor))

    def advance(self, b: Builder, cursor: Cursor) -> Cursor:
        """One step, while the least coordinate stays in the window; else on to the next one."""
        least, offset, found = cursor.state
        zero, one = arith.index_constant(b, 0), arith.index_constant(b, 1)
        stays = scf.if_(b, arith.cmpi(b, "ugt", least, offset), _STATE_TYPES)
        with stays.then():
            stays.yield_(least, arith.addi(b, offset, one), found)
        with stays.otherwise():
            carry = [arith.index_constant(b, _NO_COORDINATE), arith.bool_constant(b, False)]
            with scf.for_(b, zero, cursor.bounds[0], one, carry=carry) as rows:
                rows.yield_(*self._drop_least(b, cursor, rows.index, rows.carried))
            least, found = rows.results
            stays.yield_(least, self._first_offset_with(b, least), found)
        least, wanted, found = stays.results
        offset = arith.maxui(b, arith.addi(b, offset, one), wanted)
        fits = arith.cmpi(b, "ult", offset, self.extent(b))
        return cursor.at([least, offset, arith.andi(b, found, fits)])

    def _drop_least(
        self, b: Builder, slide: Cursor, row: Value, carry: Sequence[Value]
    ) -> Sequence[Value]:
        """Moves a row past the least coordinate. `carry` is the least of the rows' next ones."""
        cursor = self.table.restore(b, row, slide.parent)

        def lesser(at: Value) -> list[Value]:
            return [arith.minui(b, at, carry[0]), arith.bool_constant(b, True)]

        def drop(at: Value) -> Sequence[Value]:
            is_least = arith.cmpi(b, "eq", at, slide.state[0])
            moved = self.inner.advance_if(b, cursor, is_least)
            with scf.if_(b, is_least):
                self.table.save(b, row, moved)
            return self.inner.with_entry(b, moved, lesser, carry)

        return self.inner.with_entry(b, cursor, drop, carry)

    def holds(self, b: Builder, window: Window, row: Cursor) -> Value:
        """Whether the cursor of a row is at an entry in the window."""
        return self.inner.entry_satisfies(
            b, row, lambda at: arith.cmpi(b, "ult", arith.subi(b, at, window.offset), self.size)
        )

    def for_each_entry(
        self, b: Builder, window: Window, carry: Sequence[Value], visit: Visitor
    ) -> Sequence[Value]:
        carry = [arith.index_constant(b, 0), *carry]
        with scf.for_(b, arith.index_constant(b, 0), window.cursor.bounds[0], carry=carry) as rows:
            cursor = self.table.restore(b, rows.index, window.cursor.parent)
            self.table.save_first_below(b, rows.index, rows.carried[0])
            width = len(cursor.state)
            entries = scf.while_(b, [*cursor.state, *rows.carried])
            with entries.before() as values:
                entries.condition(self.holds(b, window, cursor.at(values[:width])), values)
            with entries.after() as values:
                entry, (count, *rest) = cursor.at(values[:width]), values[width:]
                visited = visit(self.inner.place(entry), rest)
                entries.yield_(*self.inner.advance(b, entry).state, successor(b, count), *visited)
            rows.yield_(*entries.results[width:])
        return rows.results[1:]


class SparseScan(SparseIterator):
    """Adds to the state of a row a count of its entries, and to its bound the first row below."""

    precedence = Precedence.SCAN

    def __init__(self, slide: SparseSlide) -> None:
        self.slide = slide
        self.inner = slide.inner
        self.name = f"subsect<{slide.inner.name}>"
        self.state_types = (*slide.inner.state_types, index)

    @staticmethod
    def _of_row(cursor: Cursor) -> Cursor:
        return Cursor(cursor.state[:-1], cursor.bounds[:-1], cursor.parent)

    def begin(self, b: Builder, parent: Place) -> Cursor:
        count = arith.index_constant(b, 0)
        row = _row(b, parent) or count
        first_below = self.slide.table.first_below(b, row)
        cursor = self.slide.table.restore(b, row, parent)
        return Cursor((*cursor.state, count), (*cursor.bounds, first_below), cursor.parent)

    def extent(self, b: Builder) -> Value:
        return self.slide.size

    def has_entry(self, b: Builder, cursor: Cursor) -> Value:
        return self.slide.holds(b, cursor.parent.windows[0], self._of_row(cursor))

    def coordinate(self, b: Builder, cursor: Cursor) -> Value:
        at = self.inner.coordinate(b, self._of_row(cursor))
        return arith.subi(b, at, cursor.parent.windows[0].offset)

    def advance(self, b: Builder, cursor: Cursor) -> Cursor:
        following = self.inner.advance(b, self._of_row(cursor))
        return cursor.at([*following.state, successor(b, cursor.state[-1])])

    def place(self, cursor: Cursor) -> Place:
        row = (cursor.state[-1], cursor.bounds[-1])
        place = self.inner.place(self._of_row(cursor))
        return place._replace(windows=cursor.parent.windows[1:], row=row)
