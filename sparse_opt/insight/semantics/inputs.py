"""Small seeded arguments for a function."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sparse_opt.dialects.func import FuncOp
from sparse_opt.formats import Levels, dim_part, is_sparse, levels_of
from sparse_opt.interpreter import Entries
from sparse_opt.interpreter.elements import Array, Shape, cast_array, constant_value
from sparse_opt.interpreter.entries import apply_map
from sparse_opt.ir import (
    ComplexType,
    FloatType,
    IntegerType,
    ShapedType,
    Type,
    element_type,
    i1,
    index,
)
from sparse_opt.ir.elements import NUMERIC_TYPES
from sparse_opt.runtime.size_analysis import size_rules

_LARGEST_DENSE = 1 << 21
_MOST_ENTRIES = 1024
_SIZES = (2, 3, 4, 5, 6)
_LONG_SIZES = (11, 13, 19)


class Pattern(NamedTuple):
    name: str
    density: float
    """Of the sparse tensors."""
    zeros: float = 0
    """The share of zeros in the plain ones."""
    is_long: bool = False
    """Whether its dynamic sizes should take a vectorized loop past its first round."""


PATTERNS = (
    Pattern("random", 0.5),
    Pattern("empty", 0),
    Pattern("full", 1),
    Pattern("random", 0.25, zeros=0.25),
    Pattern("random", 0.75, is_long=True),
)


def why_no_input(type: Type) -> str | None:
    if not isinstance(element_type(type), NUMERIC_TYPES):
        return f"no input can be made up for an argument of type {type}"
    if not isinstance(type, (*NUMERIC_TYPES, ShapedType)):
        return f"nothing tells the rank of its argument of type {type}"
    if is_sparse(type):
        return (
            "an argument has a map with symbols"
            if not levels_of(type).encoding.lvl_to_dim
            else None
        )
    if isinstance(type, ShapedType) and math.prod(max(n, 1) for n in type.shape) > _LARGEST_DENSE:
        return f"its argument of type {type} is too large to interpret"
    return None


class InputMaker:
    def __init__(self, function: FuncOp) -> None:
        self._types = function.type.inputs
        self._rules = size_rules(function)
        self._rng = np.random.default_rng(zlib.crc32(function.sym_name.value.encode()))
        blocks = (
            part.block
            for op in function.walk()
            for type in (*op.operand_types, *op.result_types, *self._types)
            if is_sparse(type)
            for part in map(dim_part, levels_of(type).dim_to_lvl.results)
            if part
        )
        self._block = math.lcm(*blocks)

    def attempts(self, pattern: Pattern) -> Iterator[list[Any]]:
        """Ever tamer arguments, to try until the function accepts some."""
        yield self._arguments(pattern, equal_sizes=False, signed=True)
        yield self._arguments(pattern, equal_sizes=False, signed=False)
        yield self._arguments(pattern._replace(zeros=0), equal_sizes=True, signed=False)

    def _arguments(self, pattern: Pattern, *, equal_sizes: bool, signed: bool) -> list[Any]:
        sizes = (
            [2 * self._block if self._block > 1 else 4]
            if equal_sizes
            else self._some_sizes(pattern)
        )
        arguments: list[Any] = []
        for type, shape in zip(self._types, self._shapes(sizes), strict=True):
            if is_sparse(type):
                arguments.append(self._sparse(levels_of(type), shape, pattern, signed=signed))
            elif type is index and equal_sizes:
                arguments.append(sizes[0])
            else:
                array = self._numbers(element_type(type), shape, pattern.zeros, signed=signed)
                arguments.append(array if isinstance(type, ShapedType) else array.item())
        return arguments

    def _some_sizes(self, pattern: Pattern) -> list[int]:
        """All different, so that mixing up two dimensions shows."""
        multiples = [self._block * n for n in (1, 2, 3)]
        sizes: Sequence[int] = _SIZES if self._block == 1 else multiples
        open_sizes = {size for shape in self._rules.arguments for size in shape}
        if pattern.is_long and self._block == 1 and len(open_sizes) <= len(_LONG_SIZES):
            sizes = _LONG_SIZES
        return list(map(int, self._rng.permutation(sizes)))

    def _shapes(self, choices: Sequence[int]) -> list[Shape]:
        """Gives one open size after another a value, and infers what follows from it."""
        rules, count = self._rules, len(self._types)
        spanned = {reach.dimension for reach in rules.reaches}
        for turn in range(sum(map(len, rules.arguments)) + 1):
            shapes = rules.complete([""] * count, [None] * count)
            pairs = zip(sum(rules.arguments, ()), sum(shapes, ()), strict=True)
            unknowns = [unknown for unknown, size in pairs if size is None]
            if not unknowns:
                break
            chosen = min(unknowns, key=spanned.__contains__)
            size = choices[turn % len(choices)] + sum(choices) * (chosen in spanned)
            rules = rules._replace(fixed={**rules.fixed, chosen: size})
        return [tuple(size or 0 for size in shape) for shape in shapes]

    def _numbers(self, element: Type, shape: Shape, zeros: float, *, signed: bool) -> Array:
        """Small numbers, on which sums and products are exact."""
        rng = self._rng
        if element is i1 or element is index:
            return rng.integers(0, 2, shape, np.int8 if element is i1 else np.int64)
        numbers: Any = rng.integers(1, 6, shape) * (rng.random(shape) >= zeros)
        if signed and not (isinstance(element, IntegerType) and element.sign == "u"):
            numbers = numbers * rng.choice([-1, 1], shape)
        if isinstance(element, ComplexType):
            numbers = numbers + 1j * rng.integers(-2, 3, shape)
        elif isinstance(element, FloatType) and element.width >= 32:
            numbers = numbers / 2
        return cast_array(np.asarray(numbers), element)

    def _sparse(self, levels: Levels, shape: Shape, pattern: Pattern, *, signed: bool) -> Entries:
        points = self._points(shape, pattern.density, _most_entries(levels))
        points = points[_fit_in_groups(levels, points)]
        values = self._numbers(levels.element, (len(points),), 0, signed=signed)
        promised = levels.encoding.explicit_val
        if promised is not None or levels.element is i1:
            values[:] = 1 if promised is None else constant_value(promised)
        return Entries(shape, points, values).sorted()

    def _points(self, shape: Shape, density: float, most: int) -> Array:
        """In random order. A large tensor is full, or random, only in a corner."""
        corner = list(shape)
        while math.prod(corner) > most:
            corner[int(np.argmax(corner))] //= 2
        points = self._rng.permutation(np.argwhere(np.ones(corner, bool)))
        if 0 < density < 1:
            points = points * np.array(
                [n // max(part, 1) for n, part in zip(shape, corner, strict=True)]
            )
        return points[: math.ceil(len(points) * density)]


def _most_entries(levels: Levels) -> int:
    """Positions must fit their width, even where blocks are filled up with zeros."""
    return min(_MOST_ENTRIES, (1 << (levels.encoding.pos_width or 64)) - 1)


def _fit_in_groups(levels: Levels, points: Array) -> Array:
    """Which of the points stay if each group of a padded level keeps its width."""
    last = levels.lvl_types[-1]
    kept, most = np.ones(len(points), bool), last.width if last.is_padded else 0
    counts: dict[Shape, int] = {}
    for number, point in enumerate(apply_map(levels.dim_to_lvl, points).tolist() if most else ()):
        group = tuple(point[:-1])
        counts[group] = counts.get(group, 0) + 1
        kept[number] = counts[group] <= most
    return kept
