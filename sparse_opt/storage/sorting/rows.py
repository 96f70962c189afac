"""The rows that a sort compares and moves.

xy   | key key other | key key other | ...
ys   | y             | y             | ...     one element of each array
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from sparse_opt.dialects import arith, memref
from sparse_opt.ir import Builder, Type, Value, element_type, i1
from sparse_opt.storage.control import either
from sparse_opt.storage.helpers import Helpers


class Routine(NamedTuple):
    """A generated function."""

    name: str
    define: Callable[..., Value | None]
    """Builds its body from the `Rows`, `lo`, `hi` and any further arguments."""
    results: tuple[Type, ...] = ()


class Rows(NamedTuple):
    b: Builder
    helpers: Helpers
    keys: Sequence[int]
    """The columns of `xy` to compare, the most significant first."""
    width: int
    arrays: Sequence[Value]
    """`xy`, and then the `ys`."""

    def call(self, routine: Routine, lo: Value, hi: Value, *more: Value) -> tuple[Value, ...]:
        xy, *ys = (element_type(array.type) for array in self.arrays)
        words = ["_sparse", routine.name, *self.keys, xy, "coo", self.width - len(self.keys), *ys]
        end = 2 + len(self.arrays)

        def define(arguments: Sequence[Value]) -> list[Value]:
            inner = self._replace(arrays=arguments[2:end])
            result = routine.define(inner, *arguments[:2], *arguments[end:])
            return [result] if result else []

        name, operands = "_".join(map(str, words)), [lo, hi, *self.arrays, *more]
        return self.helpers.call(self.b, name, operands, routine.results, define)

    def number(self, value: int) -> Value:
        return arith.index_constant(self.b, value)

    def plus(self, value: Value, amount: int) -> Value:
        return arith.addi(self.b, value, self.number(amount))

    def minus(self, value: Value, amount: int) -> Value:
        return arith.subi(self.b, value, self.number(amount))

    def half(self, value: Value) -> Value:
        return arith.shrui(self.b, value, self.number(1))

    def middle(self, lo: Value, hi: Value) -> Value:
        return self.half(arith.addi(self.b, lo, hi))

    def _columns(self, columns: Sequence[int], rows: Sequence[Value]) -> Iterator[list[Value]]:
        """For each column, where `xy` has it in each of `rows`."""
        width = self.number(self.width)
        starts = [arith.muli(self.b, row, width) for row in rows]
        for column in columns:
            offset = self.number(column)
            yield [arith.addi(self.b, offset, start) for start in starts]

    def cells(self, *rows: Value) -> Iterator[tuple[Value, Sequence[Value]]]:
        """For each element of a row, its array and its index in each of `rows`."""
        xy, *ys = self.arrays
        for indices in self._columns([*self.keys, *range(len(self.keys), self.width)], rows):
            yield xy, indices
        for y in ys:
            yield y, rows

    def swap(self, first: Value, second: Value) -> None:
        for array, (i, j) in self.cells(first, second):
            left, right = memref.load(self.b, array, [i]), memref.load(self.b, array, [j])
            memref.store(self.b, right, array, [i])
            memref.store(self.b, left, array, [j])

    def less(self, first: Value, second: Value) -> Value:
        return self._compare("ult", self._columns(self.keys, [first, second]), len(self.keys))

    def equal(self, first: Value, second: Value) -> Value:
        return self._compare("eq", self._columns(self.keys, [first, second]), len(self.keys))

    def _compare(self, predicate: str, columns: Iterator[list[Value]], remaining: int) -> Value:
        """The first key that differs decides, or else the last."""
        b = self.b
        left, right = (memref.load(b, self.arrays[0], [at]) for at in next(columns))
        if remaining == 1:
            return arith.cmpi(b, predicate, left, right)
        differ = arith.cmpi(b, "ne", left, right)
        decides = partial(arith.cmpi, b, predicate, left, right)
        if predicate == "eq":
            decides = partial(arith.bool_constant, b, False)
        return either(
            b, differ, i1, decides, lambda: self._compare(predicate, columns, remaining - 1)
        )
