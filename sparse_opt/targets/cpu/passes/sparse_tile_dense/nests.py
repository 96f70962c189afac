"""The nests of loops for a dense contraction: along the rows of its result, or along its sum."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from sparse_opt.dialects import arith, linalg, memref, scf
from sparse_opt.ir import Builder, MemRefType, Value, index
from sparse_opt.levels import Span
from sparse_opt.sparsifier.emit.loops import emitted_from
from sparse_opt.storage.arrays import plus
from sparse_opt.targets._loops.kernels import WIDE_FLOATS
from sparse_opt.targets.cpu.passes.sparse_tile_dense.contraction import Contraction, Indices

_TAG = emitted_from(linalg.GenericOp.name)
_BAND = 4
_BLOCK = 128
"""A square of so many f64 stays in a core's cache while each band of rows uses it."""
_STREAMED_BLOCK = 16, 1024
"""Terms and columns, for an operand that is read once: as many streams as a processor follows."""


class _Loops(ExitStack):
    """Enters one loop inside another. With `parallel`, the first that may be is an scf.parallel."""

    def __init__(self, b: Builder, sizes: Sequence[Value], *, parallel: bool) -> None:
        super().__init__()
        self.b, self.sizes, self._parallel = b, sizes, parallel
        self.at: dict[int, Value] = {}

    def each(
        self, loop: int, step: int = 1, *, is_independent: bool = False, tagged: bool = False
    ) -> Value:
        b, make = self.b, scf.parallel if self._parallel and is_independent else scf.for_
        self._parallel &= not is_independent
        bounds = arith.zero(b, index), self.sizes[loop], arith.index_constant(b, step)
        nest = make(b, *bounds, attributes=_TAG if tagged else None)
        self.enter_context(nest)
        self.at[loop] = nest.index
        return nest.index

    def blocks(self, loop: int, size: int, *, is_independent: bool = False) -> Span:
        first = self.each(loop, size, is_independent=is_independent)
        return Span(first, arith.minsi(self.b, plus(self.b, first, size), self.sizes[loop]))


class _Place(NamedTuple):
    within: Value
    """In a block."""
    whole: Value


@contextmanager
def _across(b: Builder, first: Value, count: Value, *, tagged: bool = True) -> Iterator[_Place]:
    with scf.for_(b, arith.zero(b, index), count, attributes=_TAG if tagged else None) as loop:
        yield _Place(loop.index, arith.addi(b, first, loop.index))


class _Block(NamedTuple):
    """The terms and columns that the innermost loops run over, each as its first and a count."""

    terms: tuple[Value, Value]
    columns: tuple[Value, Value]
    copies: dict[int, Value]
    """Of this block of some inputs, by terms and columns."""


class Blocks(NamedTuple):
    """for each block of rows, of columns and of terms:
    copy the block of an input whose columns are not adjacent
    for each band of rows: for each term: for each row of the band: for each column: body
    """

    contraction: Contraction
    row: int | None
    """A loop of the output in which all the inputs that have columns stay the same."""
    column: int
    term: int

    @staticmethod
    def of(contraction: Contraction) -> Blocks | None:
        if not contraction.output:
            return None
        *outer, column = contraction.output
        wide = [loops for loops in contraction.inputs if column in loops]
        rows = [loop for loop in outer if not any(loop in loops for loops in wide)]
        if not rows and contraction.strided(column):
            return None
        return Blocks(contraction, rows[-1] if rows else None, column, contraction.summed[-1])

    def build(self, b: Builder, *, parallel: bool) -> None:
        contraction, row, column, term = self
        depth, width = _STREAMED_BLOCK if row is None else (_BLOCK, _BLOCK)
        with _Loops(b, contraction.sizes(b), parallel=parallel) as loops:
            for loop in contraction.output:
                if loop not in (row, column):
                    loops.each(loop, is_independent=True)
            rows = None if row is None else loops.blocks(row, _BLOCK, is_independent=True)
            columns = loops.blocks(column, width, is_independent=True)
            copies = {}
            for number in contraction.strided(column):
                element = linalg.scalar_type(contraction.op.inputs[number])
                copies[number] = memref.alloc(b, MemRefType((depth, width), element))
                loops.callback(memref.dealloc, b, copies[number])
            for loop in contraction.summed[:-1]:
                loops.each(loop)
            terms = loops.blocks(term, depth)
            block = _Block(_counted(b, terms), _counted(b, columns), copies)
            for number in copies:
                self._copy(b, number, block, loops.at)
            self._multiply(b, block, rows, loops.at)

    def _copy(self, b: Builder, number: int, block: _Block, at: Indices) -> None:
        with (
            _across(b, *block.terms, tagged=False) as term,
            _across(b, *block.columns, tagged=False) as column,
        ):
            at = {**at, self.term: term.whole, self.column: column.whole}
            element = self.contraction.element(b, number, at)
            memref.store(b, element, block.copies[number], [term.within, column.within])

    def _multiply(self, b: Builder, block: _Block, rows: Span | None, at: Indices) -> None:
        if rows is None or self.row is None:
            self._update_row(b, block, at)
            return
        height = arith.index_constant(b, _BAND)
        rest = arith.andi(b, rows.end, arith.index_constant(b, -_BAND))
        with (
            scf.for_(b, rows.first, rest, height) as band,
            _across(b, *block.terms) as term,
            _across(b, band.index, height) as row,
        ):
            self._add_term(b, block, term, {**at, self.row: row.whole})
        with scf.for_(b, rest, rows.end) as lone:
            self._update_row(b, block, {**at, self.row: lone.index})

    def _update_row(self, b: Builder, block: _Block, at: Indices) -> None:
        with _across(b, *block.terms) as term:
            self._add_term(b, block, term, at)

    def _add_term(self, b: Builder, block: _Block, term: _Place, at: Indices) -> None:
        contraction = self.contraction
        with _across(b, *block.columns) as column:
            at, place = (
                {**at, self.term: term.whole, self.column: column.whole},
                [term.within, column.within],
            )
            loaded = {n: memref.load(b, copy, place) for n, copy in block.copies.items()}
            contraction.store(b, contraction.updated(b, contraction.load(b, at), at, loaded), at)


def _counted(b: Builder, span: Span) -> tuple[Value, Value]:
    return span.first, arith.subi(b, span.end, span.first)


class Dots(NamedTuple):
    """for each element of the output: load it, carry it through its terms, and store it"""

    contraction: Contraction

    @staticmethod
    def of(contraction: Contraction) -> Dots | None:
        is_float = linalg.scalar_type(contraction.op.outputs[0]) in WIDE_FLOATS
        is_adjacent = not contraction.strided(contraction.summed[-1])
        return Dots(contraction) if is_float and is_adjacent else None

    def build(self, b: Builder, *, parallel: bool) -> None:
        contraction = self.contraction
        *outer, term = contraction.summed
        with _Loops(b, contraction.sizes(b), parallel=parallel) as loops:
            for loop in contraction.output:
                loops.each(loop, is_independent=True, tagged=True)
            for loop in outer:
                loops.each(loop)
            zero, old = arith.zero(b, index), contraction.load(b, loops.at)
            with scf.for_(b, zero, loops.sizes[term], carry=[old], attributes=_TAG) as terms:
                at = {**loops.at, term: terms.index}
                terms.yield_(contraction.updated(b, terms.carried[0], at, {}))
            contraction.store(b, terms.results[0], loops.at)
