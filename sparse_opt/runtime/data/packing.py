"""Between a list of entries and the arrays of any encoding, in the order of `storage_fields`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from sparse_opt.formats import (
    DimPart,
    Encoding,
    FieldKind,
    LevelType,
    dim_part,
    field_index,
    storage_fields,
)
from sparse_opt.ir import AffineMap
from sparse_opt.runtime.data.elements import Array, DType
from sparse_opt.runtime.errors import UnfitError


class Entries(NamedTuple):
    """In any order, and perhaps with repeats, which add up."""

    shape: tuple[int, ...]
    coordinates: Sequence[Array]
    """An array for each dimension."""
    values: Array

    @classmethod
    def of_dense(cls, array: Array) -> Entries:
        coordinates = np.nonzero(array)
        return cls(array.shape, coordinates, array[coordinates])

    def to_dense(self) -> Array:
        dtype = self.values.dtype
        check_count(math.prod(self.shape), dtype.itemsize)
        dense = np.zeros(self.shape, dtype)
        _, coordinates, values = self if sum_dtype(dtype) == dtype else canonical(self)
        np.add.at(dense, tuple(coordinates), values)
        return dense

    def to_coo(self) -> Any:
        """As a `scipy.sparse.coo_array`."""
        import scipy.sparse  # noqa: PLC0415 - slow to import

        coordinates: Any = tuple(self.coordinates)
        return scipy.sparse.coo_array((self.values, coordinates), shape=self.shape)

    def check_ranges(self) -> None:
        for axis, (column, size) in enumerate(zip(self.coordinates, self.shape, strict=True)):
            if column.shape != self.values.shape:
                raise UnfitError(f"has {self.values.size} values, but {column.size} indices")
            check_range(column, size, axis)


def check_count(elements: int, itemsize: int) -> None:
    """NumPy's error for an array that no address can span is not that for one that is too large."""
    if elements * itemsize >= 2**63:
        raise MemoryError(f"an array of {elements} elements is larger than any memory")


def check_range(indices: Array, size: int, axis: int) -> None:
    for extreme in (indices.min(), indices.max()) if indices.size else ():
        if not 0 <= extreme < size:
            raise UnfitError(f"has the index {extreme} in dimension {axis}, whose size is {size}")


@cache
def level_parts(dim_to_lvl: AffineMap) -> tuple[DimPart, ...]:
    """What of a dimension each level holds."""
    return tuple(filter(None, map(dim_part, dim_to_lvl.results)))


def level_sizes(encoding: Encoding, shape: Sequence[int]) -> list[int]:
    sizes = []
    for dim, kind, block in level_parts(encoding.dim_to_lvl):
        if shape[dim] % block:
            raise UnfitError(
                f"has size {shape[dim]} in dimension {dim}, which its blocks of {block} do not fill"
            )
        sizes.append(block if kind == "mod" else shape[dim] // block)
    return sizes


def dimension_sizes(encoding: Encoding, sizes: Sequence[int]) -> tuple[int, ...]:
    shape = [1] * encoding.dim_rank
    for part, size in zip(level_parts(encoding.dim_to_lvl), sizes, strict=True):
        shape[part.dim] *= size
    return tuple(shape)


def to_levels(dim_to_lvl: AffineMap, coordinates: Sequence[Array]) -> list[Array]:
    columns = []
    for dim, kind, block in level_parts(dim_to_lvl):
        column = np.asarray(coordinates[dim], np.int64)
        columns.append(
            column if kind == "whole" else column % block if kind == "mod" else column // block
        )
    return columns


def to_dimensions(encoding: Encoding, columns: Sequence[Array]) -> list[Array]:
    coordinates = [np.zeros(len(columns[0]), np.int64) for _ in range(encoding.dim_rank)]
    for (dim, kind, block), column in zip(level_parts(encoding.dim_to_lvl), columns, strict=True):
        coordinates[dim] += column * block if kind == "floordiv" else column
    return coordinates


@cache
def index_dtype(width: int) -> DType:
    """Indices are unsigned, but the wide ones are kept in the signed types that SciPy likes."""
    return np.dtype({8: np.uint8, 16: np.uint16, 32: np.int32}.get(width, np.int64))


def narrow_indices(indices: Array, width: int, kind: FieldKind) -> Array:
    dtype = index_dtype(width)
    is_narrower = 0 < width < 64 and indices.dtype != dtype
    if is_narrower and (largest := largest_index(indices)) >> width:
        raise too_wide(largest, width, kind)
    return np.ascontiguousarray(indices, dtype)


def largest_index(indices: Array) -> int:
    """A negative one counts as code would take it, without a sign."""
    return int(indices.view(indices.dtype.str.replace("i", "u")).max(initial=0))


def too_wide(number: int, width: int, kind: FieldKind) -> UnfitError:
    key = "posWidth" if kind is FieldKind.POSITIONS else "crdWidth"
    return UnfitError(
        f"has {kind.value} up to {number}, too wide for {key} = {width}; widen the encoding"
    )


def widen_indices(indices: Array) -> Array:
    return indices.view(f"u{indices.itemsize}").astype(np.int64)


def is_strictly_sorted(columns: Sequence[Array]) -> bool:
    """Whether the rows that the columns make ascend, without repeats."""
    ascends = columns[-1][1:] > columns[-1][:-1]
    for column in reversed(columns[:-1]):
        ascends = (column[1:] > column[:-1]) | (ascends & (column[1:] == column[:-1]))
    return bool(ascends.all())


def sorting_order(columns: Sequence[Array], sizes: Sequence[int]) -> Array:
    if 0 < math.prod(sizes) < 2**63:
        return np.argsort(np.ravel_multi_index(tuple(columns), tuple(sizes)), kind="stable")
    return np.lexsort(tuple(columns[::-1]))


def run_starts(columns: Sequence[Array]) -> Array:
    """For each row, whether it differs from the one before."""
    starts = np.zeros(len(columns[0]), bool)
    starts[:1] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


def sum_dtype(dtype: DType) -> DType:
    """That in which many numbers of `dtype` add up without their rounding errors showing."""
    is_narrow = dtype.char in "efF" or dtype.name == "bfloat16"
    return np.dtype(complex if dtype.kind == "c" else float) if is_narrow else dtype


def canonical(entries: Entries) -> Entries:
    """Sorted, and with repeats summed."""
    shape, columns, values = entries
    if is_strictly_sorted(columns):
        return entries
    order = sorting_order(columns, shape)
    starts = np.flatnonzero(run_starts([column[order] for column in columns]))
    terms = values[order].astype(sum_dtype(values.dtype), copy=False)
    sums = np.add.reduceat(terms, starts, dtype=terms.dtype).astype(values.dtype, copy=False)
    return Entries(shape, [column[order[starts]] for column in columns], sums)


def pack(encoding: Encoding, entries: Entries) -> list[Array]:
    sizes = tuple(level_sizes(encoding, entries.shape))
    in_levels = Entries(sizes, to_levels(encoding.dim_to_lvl, entries.coordinates), entries.values)
    return pack_levels(encoding, canonical(in_levels))


def pack_levels(encoding: Encoding, entries: Entries) -> list[Array]:
    """`entries` have a coordinate for each level, and are in the order to store them in."""
    batch_rank = sum(level.is_batch for level in encoding.lvl_types)
    if batch_rank:
        arrays = _pack_batches(encoding, entries, batch_rank)
    else:
        arrays = list(_pack_one_batch(encoding, entries, 0))
    widths = {FieldKind.POSITIONS: encoding.pos_width, FieldKind.COORDINATES: encoding.crd_width}
    return [
        narrow_indices(array, widths[field.kind], field.kind) if field.kind in widths else array
        for field, array in zip(storage_fields(encoding), arrays, strict=True)
    ]


def _pack_batches(encoding: Encoding, entries: Entries, rank: int) -> list[Array]:
    """Each array has a row for each batch, as long as the longest needs."""
    sizes, columns, values = entries
    batches = sizes[:rank]
    numbers = np.ravel_multi_index(tuple(columns[:rank]), batches) if values.size else columns[0]
    bounds = np.searchsorted(numbers, np.arange(math.prod(batches) + 2))
    parts = [
        Entries(sizes, [column[part] for column in columns], values[part])
        for part in map(slice, bounds, bounds[1:])
    ]
    arrays = []
    # The last part is past the batches and empty: it is there in case there are none.
    for rows in zip(*(_pack_one_batch(encoding, part, rank) for part in parts), strict=True):
        length = max(map(len, rows))
        padded = np.stack([np.pad(row, (0, length - len(row))) for row in rows])
        arrays.append(padded[:-1].reshape(*batches, length))
    return arrays


def _pack_one_batch(encoding: Encoding, entries: Entries, first: int) -> Iterator[Array]:
    sizes, columns, values = entries
    places, count = np.zeros(len(values), np.int64), 1
    region_ends = {region.start: region.end for region in encoding.coo_regions}
    for level, lvl_type in list(enumerate(encoding.lvl_types))[first:]:
        if lvl_type.is_dense:
            places, count = places * sizes[level] + columns[level], count * sizes[level]
            check_count(count, 16)
        elif lvl_type.is_padded:
            coordinates, places = _fill_groups(
                lvl_type, places, count, columns[level], sizes[level]
            )
            count *= lvl_type.width
            yield coordinates
        elif lvl_type.has_positions:
            listed = columns[level : region_ends.get(level, level + 1)]
            starts = run_starts([places, *listed])
            if not lvl_type.unique and level + len(listed) == len(sizes):
                starts[:] = True
            positions = np.zeros(count + 1, np.int64)
            np.cumsum(np.bincount(places[starts], minlength=count), out=positions[1:])
            yield positions if lvl_type.has_offsets else positions.repeat(2)[1:-1]
            stored = [column[starts] for column in listed]
            yield from [np.stack(stored, 1).ravel()] if encoding.aos_region(level) else stored
            places, count = np.cumsum(starts) - 1, int(positions[-1])
    spread = np.zeros(count, values.dtype)
    spread[places] = values
    yield spread


def _fill_groups(
    level: LevelType, groups: Array, count: int, column: Array, size: int
) -> tuple[Array, Array]:
    """The coordinates of a padded level, and each entry's place. Zeros fill up short groups."""
    width = level.width
    check_count(count * width, 16)
    if count and size < width:
        raise UnfitError(f"has a level of size {size}, which is too short for {level}")
    spare = width - np.bincount(groups, minlength=count)[:, None]
    if (spare < 0).any():
        raise UnfitError(f"has more than {width} entries in a group of {size}")
    free = np.ones((count, width), bool)  # A group never needs a later coordinate than these.
    free[groups[column < width], column[column < width]] = False
    short, padding = np.nonzero(free & (np.cumsum(free, axis=1) <= spare))
    coordinates = np.concatenate([column, padding])
    order = np.lexsort((coordinates, np.concatenate([groups, short])))
    return coordinates[order], np.argsort(order)[: len(column)]


def unpack(encoding: Encoding, shape: tuple[int, ...], arrays: Sequence[Array]) -> Entries:
    """Every stored entry, zeros too, in the order of storage."""
    sizes = level_sizes(encoding, shape)
    rank = sum(level.is_batch for level in encoding.lvl_types)
    parts = [np.empty((len(sizes), 0), np.int64)]
    values = [np.empty(0, arrays[-1].dtype)]
    for batch in np.ndindex(*sizes[:rank]):
        rows = [array[batch] for array in arrays]
        columns, places = _unpack_one_batch(encoding, sizes, rows, batch)
        parts.append(np.stack(columns))
        values.append(rows[-1][places])
    coordinates = to_dimensions(encoding, list(np.concatenate(parts, axis=1)))
    return Entries(shape, coordinates, np.concatenate(values))


def _unpack_one_batch(
    encoding: Encoding, sizes: Sequence[int], arrays: Sequence[Array], batch: tuple[int, ...]
) -> tuple[list[Array], Array]:
    columns = [np.array([coordinate], np.int64) for coordinate in batch]
    places = np.zeros(1, np.int64)
    for level, lvl_type in list(enumerate(encoding.lvl_types))[len(batch) :]:
        if lvl_type.has_positions:
            positions = widen_indices(arrays[field_index(encoding, FieldKind.POSITIONS, level)])
            slots = places * lvl_type.slots_per_parent
            starts, counts = positions[slots], positions[slots + 1] - positions[slots]
        else:
            width = sizes[level] if lvl_type.is_dense else lvl_type.width
            starts, counts = places * width, np.full(len(places), width)
        within = np.arange(counts.sum()) - (np.cumsum(counts) - counts).repeat(counts)
        places = starts.repeat(counts) + within
        columns = [column.repeat(counts) for column in columns]
        if lvl_type.is_dense:
            columns.append(within)
        else:
            columns.append(widen_indices(level_coordinates(encoding, arrays, level)[places]))
    return columns, places


def level_coordinates(encoding: Encoding, arrays: Sequence[Array], level: int) -> Array:
    """A view, which is strided where levels interleave."""
    array = arrays[field_index(encoding, FieldKind.COORDINATES, level)]
    region = encoding.aos_region(level)
    return array[..., level - region.start :: region.end - region.start] if region else array
