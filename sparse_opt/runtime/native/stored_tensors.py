"""Sparse tensors behind opaque pointers, for IR that sparse-tensor-conversion has lowered.

It is simple, not quick: each insertion is a call into Python.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from sparse_opt.formats import Encoding, FieldKind, LevelType, field_index, storage_fields
from sparse_opt.library.calls import Listed, Stored
from sparse_opt.runtime.data import packing
from sparse_opt.runtime.data.elements import Array, DType
from sparse_opt.runtime.data.packing import Entries
from sparse_opt.runtime.errors import UnfitError, operand_error
from sparse_opt.runtime.native.c_memory import array_at, words_at


class PackedTensor(Stored):
    """Its encoding has no map: all coordinates here are those of levels."""

    def __init__(
        self, dim_shape: tuple[int, ...], sizes: tuple[int, ...], encoding: Encoding, dtype: DType
    ) -> None:
        self.dim_shape, self.lvl_shape = dim_shape, sizes
        self.encoding, self.dtype = encoding, dtype
        self.is_all_dense = all(level.is_dense for level in encoding.lvl_types)
        self.arrays: list[Array] = []
        self.inserted_places: list[tuple[int, ...]] = []
        self.inserted_values: list[object] = []
        self._interleaved: dict[int, Array] = {}
        self.store_inserted()

    def store(self, entries: Entries) -> None:
        try:
            self.arrays = packing.pack_levels(self.encoding, entries)
        except UnfitError as problem:
            raise problem.about("a tensor that the program builds") from None
        for level, lvl_type in enumerate(self.encoding.lvl_types):
            if lvl_type.slots_per_parent > 1:  # The library has a spare position, and prints it.
                field = field_index(self.encoding, FieldKind.POSITIONS, level)
                self.arrays[field] = np.append(self.arrays[field], self.arrays[field][-1:])

    def store_inserted(self) -> None:
        columns = np.array(self.inserted_places, np.int64).reshape(-1, len(self.lvl_shape)).T
        values = np.array(self.inserted_values, self.dtype)
        levels = _levels_to_sort(self.encoding)
        if levels:
            order = packing.sorting_order(list(columns[:levels]), self.lvl_shape[:levels])
            columns, values = columns[:, order], values[order]
        self.store(Entries(self.lvl_shape, list(columns), values))

    def fill(self, entries: Listed) -> None:
        self.store(packing.canonical(Entries(*entries)))

    def sort(self) -> None:
        sizes, columns, values = packing.unpack(self.encoding, self.lvl_shape, self.arrays)
        order = packing.sorting_order(columns, sizes)
        self.store(Entries(sizes, [column[order] for column in columns], values[order]))

    def insert(self, entries: Iterable[tuple[tuple[int, ...], object]]) -> None:
        sizes = self.lvl_shape
        for place, value in entries:
            if not all(0 <= at < size for at, size in zip(place, sizes, strict=True)):
                raise operand_error(
                    f"the program inserts at {[*place]}, in levels of sizes {sizes}"
                )
            if self.is_all_dense:
                self.arrays[-1].reshape(sizes)[place] = value
            else:
                self.inserted_places.append(place)
                self.inserted_values.append(value)

    def insert_row(self, outer: tuple[int, ...], columns: list[int], row: Array) -> None:
        self.insert(((*outer, column), row[column]) for column in sorted(columns))

    def finish(self) -> None:
        if not self.is_all_dense:
            self.store_inserted()

    def assemble(self, arrays: int) -> None:
        shared = sum(level.is_branchless for level in self.encoding.lvl_types)
        try:
            self._copy_in(words_at(arrays, len(storage_fields(self.encoding)) - shared))
        except UnfitError as problem:
            raise problem.about("a tensor that the program assembles") from None

    def _copy_in(self, addresses: Sequence[int]) -> None:
        """Copies the arrays of sparse_tensor.assemble, whose last levels may be interleaved."""
        encoding, given, count, self.arrays = self.encoding, iter(addresses), 1, []
        positions, coordinates = map(packing.index_dtype, (encoding.pos_width, encoding.crd_width))
        for level, lvl_type in enumerate(encoding.lvl_types):
            if lvl_type.has_positions:
                length = lvl_type.position_count(count)
                self.arrays.append(array_at(next(given), positions, (length,)).copy())
                count = _checked_end(self.arrays[-1], lvl_type)
            else:
                count *= lvl_type.width if lvl_type.is_sparse else self.lvl_shape[level]
            if lvl_type.is_sparse and not lvl_type.is_branchless:
                ends = {region.start: region.end for region in encoding.coo_regions}
                shape = count, ends.get(level, level + 1) - level
                self.arrays += list(array_at(next(given), coordinates, shape).T.copy())
        self.arrays.append(array_at(next(given), self.dtype, (count,)).copy())
        self._check_coordinates()

    def _check_coordinates(self) -> None:
        listed = packing.unpack(self.encoding, self.lvl_shape, self.arrays)
        listed.check_ranges()
        if levels := _ordered_levels(self.encoding):
            order = packing.sorting_order(listed.coordinates[:levels], self.lvl_shape[:levels])
            if (np.diff(order) < 0).any():
                raise UnfitError("has coordinates out of order; sort them, or say 'nonordered'")
        is_unique = all(level.unique for level in self.encoding.lvl_types)
        if is_unique and len(packing.canonical(listed).values) < len(listed.values):
            raise UnfitError("has repeated coordinates; sum them, or say 'nonunique'")

    def array(self, kind: FieldKind, level: int | None) -> Array:
        if not any(field[:2] == (kind, level) for field in storage_fields(self.encoding)):
            return np.empty(0, np.int64)
        return self.arrays[field_index(self.encoding, kind, level)]

    def interleaved(self, first: int) -> Array:
        """An earlier result stays valid for as long as the tensor is unchanged."""
        columns = [self.array(FieldKind.COORDINATES, n) for n in range(first, len(self.lvl_shape))]
        listed = np.stack(columns, axis=1).ravel()
        if first not in self._interleaved or not np.array_equal(listed, self._interleaved[first]):
            self._interleaved[first] = listed
        return self._interleaved[first]


def _levels_to_sort(encoding: Encoding) -> int:
    """How many, from the first. Only a last list that need not be ordered stays as it came."""
    levels = encoding.lvl_types
    count = next((n for n, level in enumerate(levels) if not level.ordered), len(levels))
    return count if all(level.is_branchless for level in levels[count + 1 :]) else len(levels)


def _ordered_levels(encoding: Encoding) -> int:
    """How many, from the first, ascend together. Below a repeat, all but a singleton start anew."""
    has_repeats = False
    for count, level in enumerate(encoding.lvl_types):
        if not level.ordered or (has_repeats and not level.is_branchless):
            return count
        has_repeats |= not level.unique
    return encoding.lvl_rank


def _checked_end(positions: Array, level: LevelType) -> int:
    """How many coordinates the positions span."""
    wide = packing.widen_indices(positions)
    lengths = np.diff(wide)[:: level.slots_per_parent]
    if (wide < 0).any() or (lengths < 0).any():
        raise UnfitError("has positions that are negative or go down")
    return int(wide.max(initial=0))
