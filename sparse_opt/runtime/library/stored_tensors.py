"""Sparse tensors behind opaque pointers, for IR that sparse-tensor-conversion has lowered.

It is simple, not quick: each insertion is a call into Python.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sparse_opt.formats import (
    Encoding,
    FieldKind,
    LevelType,
    field_index,
    storage_fields,
)
from sparse_opt.formats.runner.codes import WIDTH_CODES, Action, decode_level_type, decode_map
from sparse_opt.runtime.data import packing
from sparse_opt.runtime.data.elements import Array, DType
from sparse_opt.runtime.data.packing import Entries
from sparse_opt.runtime.errors import UnfitError, operand_error
from sparse_opt.runtime.library.c_memory import (
    Descriptor,
    array_at,
    describe,
    held,
    hold,
    indices_at,
    vector_at,
    words_at,
)
from sparse_opt.runtime.library.tensor_io import Reader, code_dtype


class Stored:
    """Its encoding has no map: all coordinates here are those of levels."""

    def __init__(
        self, shape: Sequence[int], sizes: Sequence[int], encoding: Encoding, dtype: DType
    ) -> None:
        self.shape, self.sizes = shape, tuple(sizes)
        self.encoding, self.dtype = encoding, dtype
        self.is_all_dense = all(level.is_dense for level in encoding.lvl_types)
        self.arrays: list[Array] = []
        self.inserted_places: list[list[int]] = []
        self.inserted_values: list[object] = []
        self.interleaved: dict[int, Array] = {}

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
        columns = np.array(self.inserted_places, np.int64).reshape(-1, len(self.sizes)).T
        values = np.array(self.inserted_values, self.dtype)
        levels = _levels_to_sort(self.encoding)
        if levels:
            order = packing.sorting_order(list(columns[:levels]), self.sizes[:levels])
            columns, values = columns[:, order], values[order]
        self.store(Entries(self.sizes, list(columns), values))

    def store_sorted(self, columns: Sequence[Array], values: Array) -> None:
        order = packing.sorting_order(columns, self.sizes)
        self.store(Entries(self.sizes, [column[order] for column in columns], values[order]))

    def insert(self, place: list[int], value: object) -> None:
        if not all(0 <= at < size for at, size in zip(place, self.sizes, strict=True)):
            raise operand_error(f"the program inserts at {place}, in levels of sizes {self.sizes}")
        if self.is_all_dense:
            self.arrays[-1].reshape(self.sizes)[tuple(place)] = value
        else:
            self.inserted_places.append(place)
            self.inserted_values.append(value)

    def assemble(self, addresses: Sequence[int]) -> None:
        """Copies the arrays of sparse_tensor.assemble, whose last levels may be interleaved."""
        encoding, given, count = self.encoding, iter(addresses), 1
        positions, coordinates = map(packing.index_dtype, (encoding.pos_width, encoding.crd_width))
        for level, lvl_type in enumerate(encoding.lvl_types):
            if lvl_type.has_positions:
                length = lvl_type.position_count(count)
                self.arrays.append(array_at(next(given), positions, (length,)).copy())
                count = _checked_end(self.arrays[-1], lvl_type)
            else:
                count *= lvl_type.width if lvl_type.is_sparse else self.sizes[level]
            if lvl_type.is_sparse and not lvl_type.is_branchless:
                ends = {region.start: region.end for region in encoding.coo_regions}
                shape = count, ends.get(level, level + 1) - level
                self.arrays += list(array_at(next(given), coordinates, shape).T.copy())
        self.arrays.append(array_at(next(given), self.dtype, (count,)).copy())
        self._check_coordinates()

    def _check_coordinates(self) -> None:
        listed = packing.unpack(self.encoding, self.sizes, self.arrays)
        listed.check_ranges()
        if levels := _ordered_levels(self.encoding):
            order = packing.sorting_order(listed.coordinates[:levels], self.sizes[:levels])
            if (np.diff(order) < 0).any():
                raise UnfitError("has coordinates out of order; sort them, or say 'nonordered'")
        is_unique = all(level.unique for level in self.encoding.lvl_types)
        if is_unique and len(packing.canonical(listed).values) < len(listed.values):
            raise UnfitError("has repeated coordinates; sum them, or say 'nonunique'")

    def array(self, kind: FieldKind, level: int) -> Array:
        if not any(field[:2] == (kind, level) for field in storage_fields(self.encoding)):
            return np.empty(0, np.int64)
        return self.arrays[field_index(self.encoding, kind, level)]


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


def new(
    shape: int,
    sizes: int,
    types: int,
    dim_to_lvl: int,
    _: int,
    position_code: int,
    coordinate_code: int,
    value_code: int,
    action: int,
    source: int,
) -> int:
    if action == Action.SORT:
        tensor = held(source, Stored)
        tensor.store_sorted(*packing.unpack(tensor.encoding, tensor.sizes, tensor.arrays)[1:])
        return source
    encoding = Encoding.of([decode_level_type(code) for code in indices_at(types)]).replace(
        pos_width=WIDTH_CODES[position_code], crd_width=WIDTH_CODES[coordinate_code]
    )
    tensor = Stored(indices_at(shape), indices_at(sizes), encoding, code_dtype(value_code))
    if action == Action.READ:
        dims, coordinates, values = held(source, Reader).entries
        map = decode_map(len(dims), indices_at(dim_to_lvl))
        listed = Entries(tensor.sizes, packing.to_levels(map, coordinates), values)
        tensor.store(packing.canonical(listed))
    elif action == Action.ASSEMBLE:
        singletons = sum(level.is_branchless for level in encoding.lvl_types)
        try:
            tensor.assemble(words_at(source, len(storage_fields(encoding)) - singletons))
        except UnfitError as problem:
            raise problem.about("a tensor that the program assembles") from None
    else:
        tensor.store_inserted()
    return hold(tensor)


def positions(_: str, result: int, tensor: int, level: int) -> None:
    describe(result, held(tensor, Stored).array(FieldKind.POSITIONS, level))


def coordinates(_: str, result: int, tensor: int, level: int) -> None:
    describe(result, held(tensor, Stored).array(FieldKind.COORDINATES, level))


def interleaved_coordinates(_: str, result: int, handle: int, first: int) -> None:
    tensor = held(handle, Stored)
    columns = [tensor.array(FieldKind.COORDINATES, n) for n in range(first, len(tensor.sizes))]
    listed = np.stack(columns, axis=1).ravel()
    if first not in tensor.interleaved or not np.array_equal(listed, tensor.interleaved[first]):
        tensor.interleaved[first] = listed
    describe(result, tensor.interleaved[first])


def values(_: str, result: int, tensor: int) -> None:
    describe(result, held(tensor, Stored).arrays[-1])


def insert(_: str, handle: int, place: int, value: int) -> None:
    tensor = held(handle, Stored)
    tensor.insert(indices_at(place), Descriptor.at(value, 0).array(tensor.dtype)[()])


def insert_expanded(
    _: str, handle: int, place: int, values: int, filled: int, added: int, count: int
) -> None:
    """Moves the entries of a dense row into the tensor, and clears the row."""
    tensor = held(handle, Stored)
    row, outer = vector_at(values, tensor.dtype), indices_at(place)[:-1]
    columns = np.sort(vector_at(added, np.dtype(np.int64))[:count])
    for column in columns.tolist():
        tensor.insert([*outer, column], row[column])
    row[columns] = 0
    vector_at(filled, np.dtype(bool))[columns] = False


def end_inserting(handle: int) -> None:
    tensor = held(handle, Stored)
    if not tensor.is_all_dense:
        tensor.store_inserted()


def level_size(tensor: int, level: int) -> int:
    return held(tensor, Stored).sizes[level]


def dimension_size(tensor: int, dimension: int) -> int:
    return held(tensor, Stored).shape[dimension]
