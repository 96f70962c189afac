"""The handles of the sparse library. They hold no numbers, but tell how to read buffers."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from sparse_opt.interpreter.elements import Array, Shape
from sparse_opt.interpreter.faults import Fault
from sparse_opt.interpreter.memory import View, spell_shape
from sparse_opt.ir import Op, Type, note

Format = Literal["COO", "AoS COO", "CSR", "CSC", "BSR", "2:4"]


@dataclass(eq=False)
class Handle:
    destroyed_by: Op | None = field(default=None, kw_only=True)

    def check_alive(self) -> None:
        if self.destroyed_by:
            here = note(self.destroyed_by.loc, "destroyed here")
            raise Fault("uses a handle after it was destroyed", here)


def leading(view: View, count: int, what: str) -> View:
    """The library is given a pointer, and reads on from there."""
    size = math.prod(view.shape)
    if not view.is_contiguous:
        raise Fault(f"needs its {what} to be contiguous")
    if not 0 <= count <= size:
        raise Fault(f"needs {count} {what}, but their buffer has {size}")
    return View(view.buffer, (count,), offset=view.offset)


@dataclass(eq=False)
class DenseTensor(Handle):
    memory: View
    element: Type
    shape: Shape

    def view(self) -> View:
        return leading(self.memory, math.prod(self.shape), "dense elements").reshaped(self.shape)


class Pattern(NamedTuple):
    """Where each value of a matrix stands."""

    rows: Array
    cols: Array


@dataclass(eq=False)
class SparseMatrix(Handle):
    format: Format
    shape: Shape
    """Like `count`, in blocks."""
    count: int
    indices: tuple[View, ...]
    memory: View
    element: Type
    block: Shape = (1, 1)

    @property
    def full_shape(self) -> Shape:
        return self.shape[0] * self.block[0], self.shape[1] * self.block[1]

    def values(self) -> View:
        return leading(self.memory, self.count * math.prod(self.block), "values")

    def pattern(self) -> Pattern:
        rows, cols = self._block_pattern()
        for coordinates, size in zip((rows, cols), self.shape, strict=True):
            if outside := coordinates[(coordinates < 0) | (coordinates >= size)][:1].tolist():
                shape = spell_shape(self.shape)
                raise Fault(f"finds the coordinate {outside[0]} in a matrix of {shape}")
        if self.format.endswith("COO") and (np.diff(rows) < 0).any():
            raise Fault("needs a COO matrix to be sorted by row")
        height, width = self.block
        inner_rows, inner_cols = np.divmod(np.arange(height * width), width)
        return Pattern(
            (rows[:, None] * height + inner_rows).ravel(),
            (cols[:, None] * width + inner_cols).ravel(),
        )

    def _read(self, array: int, count: int, what: str = "coordinates") -> Array:
        numbers = leading(self.indices[array], count, what).read()
        # Of the library's types for indices, only that of 16 bits is unsigned.
        return (numbers.view(np.uint16) if numbers.itemsize == 2 else numbers).astype(np.int64)

    def _block_pattern(self) -> Pattern:
        match self.format:
            case "COO":
                return Pattern(self._read(0, self.count), self._read(1, self.count))
            case "AoS COO":
                return Pattern(*self._read(0, 2 * self.count).reshape(-1, 2).T)
            case "CSC":
                return Pattern(*reversed(self._compressed(self.shape[1])))
            case "2:4":
                return Pattern(*np.indices(self.shape).reshape(2, -1))
        return Pattern(*self._compressed(self.shape[0]))

    def _compressed(self, size: int) -> tuple[Array, Array]:
        positions = self._read(0, size + 1, "positions")
        lengths = np.diff(positions)
        if positions[0] != 0 or positions[-1] != self.count or (lengths < 0).any():
            raise Fault(f"needs positions that rise from 0 to the {self.count} entries")
        return np.repeat(np.arange(size), lengths), self._read(1, self.count)
