"""Between SciPy's sparse arrays and the encodings that store the same thing."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
import scipy.sparse

from sparse_opt.formats import Encoding, FieldKind
from sparse_opt.formats.long_dimensions import is_long
from sparse_opt.notation.formats import encoding_named
from sparse_opt.runtime.data import packing
from sparse_opt.runtime.data.elements import Array, DType
from sparse_opt.runtime.data.packing import Entries, narrow_indices, widen_indices
from sparse_opt.runtime.data.scipy_checks import (
    COMPRESSED_FORMATS,
    INDEX_TYPES,
    check_indices,
    has_usual_arrays,
    is_canonical,
)
from sparse_opt.runtime.data.tensor import SparseTensor, is_scipy
from sparse_opt.runtime.errors import UnfitError

SCIPY_ELEMENTS = frozenset("?bBhHiIlLqQfdFD")
_ARRAYS = ("data", "indices", "indptr", "coords")
_SHAPES_IN_MEMORY = 256


class Twin:
    """The SciPy format whose arrays are those of an encoding. Get one from `twin_of`."""

    def __init__(self, encoding: Encoding, format: str, blocks: tuple[int, ...] = ()) -> None:
        self.encoding = encoding
        self.format = format
        self.blocks = blocks
        self.is_interleaved = encoding.aos_coo_start < encoding.lvl_rank
        is_sorted = all(level.ordered for level in encoding.lvl_types)
        self.is_canonical = is_sorted and encoding.lvl_types[-1].unique
        self._widths = encoding.pos_width or 64, encoding.crd_width or 64
        self._kind = getattr(scipy.sparse, f"{format}_array")

    def arrays_of(self, matrix: Any, dtype: DType) -> list[Array] | None:
        """Checked and in order, without a copy if that can be. None if SciPy has no quick way."""
        matrix = _checked(matrix)
        if not (self._is_laid_out(matrix) and is_canonical(matrix)):
            matrix = self._converted(matrix, dtype)
        return None if matrix is None else self._own_arrays(matrix, dtype)

    def borrow(self, matrix: Any, dtype: DType) -> list[Array] | None:
        """For code that checks the indices itself. None if they do not suit it as they are."""
        if not (self._is_laid_out(matrix) and has_usual_arrays(matrix)):
            return None
        try:
            return self._own_arrays(matrix, dtype)
        except UnfitError:  # An index is too wide, and perhaps out of range.
            return None

    def _own_arrays(self, matrix: Any, dtype: DType) -> list[Array]:
        values = matrix.data
        if self.format == "coo":
            positions, coordinates = np.array((0, len(values))), matrix.coords
            if self.is_interleaved:
                coordinates = [np.stack(coordinates, axis=1).ravel()]
        else:
            positions, coordinates = matrix.indptr, (matrix.indices,)
            count = positions.item(-1)
            if len(values) != count or len(coordinates[0]) != count:
                values, coordinates = values[:count], (coordinates[0][:count],)
        encoding = self.encoding
        arrays = [narrow_indices(positions, encoding.pos_width, FieldKind.POSITIONS)]
        for column in coordinates:
            arrays.append(narrow_indices(column, encoding.crd_width, FieldKind.COORDINATES))
        values = np.ascontiguousarray(values, dtype)
        arrays.append(values.reshape(-1) if self.blocks else values)
        return arrays

    def _converted(self, matrix: Any, dtype: DType) -> Any:
        """A tidy copy, by SciPy's counting sorts, if those suit."""
        if self.blocks or matrix.ndim != 2 or not {dtype.char, matrix.dtype.char} <= SCIPY_ELEMENTS:
            return None
        if self.format == "coo" and matrix.shape[0] > 16 * matrix.nnz:
            return None
        # Repeats add up in the type asked for, or in one that keeps a long sum accurate.
        summed = packing.sum_dtype(dtype)
        if matrix.dtype != summed:
            matrix = copy.copy(matrix)
            matrix.data = matrix.data.astype(summed)
        tidy = matrix.asformat("csc" if self.format == "csc" else "csr", copy=True)
        if tidy is matrix:
            tidy = matrix.copy()
        tidy.has_sorted_indices = tidy.has_canonical_format = False
        tidy.sum_duplicates()
        return tidy.asformat(self.format)

    def _is_laid_out(self, matrix: Any) -> bool:
        return matrix.format == self.format and (
            not self.blocks or matrix.data.shape[1:] == self.blocks
        )

    def wrap(self, tensor: SparseTensor, *, any_elements: bool = False) -> Any:
        """A SciPy array over the same memory, or `tensor` itself if SciPy lacks its elements."""
        *indices, values = tensor.arrays
        if values.dtype.char not in SCIPY_ELEMENTS and not any_elements:
            return tensor.sealed()
        if self.format == "coo":
            levels = range(tensor.ndim)
            indices = [packing.level_coordinates(self.encoding, tensor.arrays, n) for n in levels]
        is_small = max(len(values), *tensor.shape) < 2**31
        if not (self._widths == (64, 64) or (is_small and self._widths == (32, 32))):
            dtype = np.int32 if is_small and min(self._widths) <= 32 else np.int64
            indices = [
                array if array.dtype == dtype else widen_indices(array).astype(dtype)
                for array in indices
            ]
        matrix = object.__new__(self._kind)
        data = values.reshape(-1, *self.blocks) if self.blocks else values
        matrix.__dict__ = {**_blank(self._kind, tensor.shape, self.blocks), "data": data}
        if self.format == "coo":
            matrix.coords = tuple(map(np.ascontiguousarray, indices))
            matrix.has_canonical_format = self.is_canonical
        else:
            matrix.indptr, matrix.indices = indices
        return matrix


@lru_cache(_SHAPES_IN_MEMORY)
def _blank(kind: Any, shape: tuple[int, ...], blocks: tuple[int, ...]) -> dict[str, Any]:
    """The state of a SciPy array, but for its entries, to copy as `copy.copy` would.

    SciPy's constructors take longer than a small kernel, to check what is known here.
    """
    empty = kind(shape, blocksize=blocks) if blocks else kind(shape)
    return {name: part for name, part in vars(empty).items() if name not in _ARRAYS}


def over_arrays(format: str, shape: Sequence[int], indices: Iterable[Array], data: Array) -> Any:
    """A SciPy array that holds another library's arrays for a kernel, which checks them.

    SciPy's constructors would copy the indices to a narrower type, and refuse 16-bit floats.
    """
    kind = getattr(scipy.sparse, f"{format}_array")
    indices = [each if each.dtype in INDEX_TYPES else each.astype(np.int64) for each in indices]
    blocks = data.shape[1:] if format == "bsr" else ()
    matrix = object.__new__(kind)
    matrix.__dict__ = {**_blank(kind, tuple(map(int, shape)), blocks), "data": data}
    if format == "coo":
        matrix.coords, matrix.has_canonical_format = tuple(indices), False
    else:
        matrix.indptr, matrix.indices = indices
    return matrix


def as_tensor(result: Any) -> Any:
    """A kernel's result, but a `SparseTensor` over the same arrays in place of a SciPy array."""
    if not is_scipy(result):
        return result
    format, _, dtype, _ = format_of(result)
    twin = twin_of(encoding_for(result))
    arrays = twin and twin.arrays_of(result, dtype)
    if not (twin and arrays):
        return SparseTensor(result, format)
    return SparseTensor.of_arrays(result.shape, twin.encoding, arrays).sealed()


def sorted_twin(result: Any) -> Any:
    """A result as a SciPy array of any elements, sorted and without repeats, if it can be one."""
    if is_scipy(result):
        result.sum_duplicates()
        return result
    twin = twin_of(result.encoding) if isinstance(result, SparseTensor) else None
    return twin.wrap(result, any_elements=True) if twin and twin.is_canonical else None


def _skeleton(encoding: Encoding | None) -> object:
    return encoding and (encoding.dim_to_lvl, [level.keyword for level in encoding.lvl_types])


@cache
def twin_of(encoding: Encoding) -> Twin | None:
    rank = encoding.dim_rank
    parts = packing.level_parts(encoding.dim_to_lvl)
    blocks = () if encoding.is_permutation else tuple(part.block for part in parts[:2])
    names = {"coo": "coo", **({"csr": "csr", "csc": "csc"} if rank == 2 else {})}
    if rank == len(blocks) == 2:
        names = {f"bsr{blocks[0]}x{blocks[1]}": "bsr"}
    for name, format in names.items():
        if _skeleton(encoding) == _skeleton(encoding_named(name, rank)):
            return Twin(encoding, format, blocks)
    return None


def _checked(matrix: Any) -> Any:
    """In a format with index arrays, which are in range."""
    if matrix.format not in (*COMPRESSED_FORMATS, "coo"):
        matrix = matrix.tocoo()
    check_indices(matrix)
    return matrix


def scipy_entries(matrix: Any) -> Entries:
    matrix = _checked(matrix)
    dtype = matrix.dtype
    if dtype.char not in SCIPY_ELEMENTS and dtype.itemsize == 2:  # It moves their bits as well.
        matrix = copy.copy(matrix)
        matrix.data = matrix.data.view(np.uint16)
    listed = matrix.tocoo(copy=False)
    values = listed.data.view(dtype) if dtype.itemsize == 2 else listed.data
    return Entries(listed.shape, listed.coords, values)


def format_of(matrix: Any) -> tuple[str, int, DType, int]:
    """The format that takes `matrix` as it is, if any does; its index width, elements and rank."""
    format, rank = matrix.format, len(matrix.shape)
    if format in COMPRESSED_FORMATS and rank == 2:
        name = "bsr{}x{}".format(*matrix.blocksize) if format == "bsr" else format
        return name, 8 * matrix.indices.itemsize, matrix.data.dtype, rank
    if format == "coo":
        return format, 8 * matrix.coords[0].itemsize, matrix.data.dtype, rank
    width = 32 if max(matrix.shape) < 2**31 else 64
    has_all_rows = rank == 2 and not (format == "dok" and is_long(matrix.shape[0], matrix.nnz))
    return "csr" if has_all_rows else "coo", width, matrix.dtype, rank


def encoding_for(matrix: Any) -> Encoding:
    """That of its `format_of`."""
    format, width, _, rank = format_of(matrix)
    encoding = encoding_named(format, rank)
    assert encoding is not None
    return encoding.replace(pos_width=32, crd_width=32) if width == 32 else encoding


def overwrite(matrix: Any, tensor: SparseTensor) -> None:
    """Gives `matrix` the entries of `tensor`, in its own format."""
    twin = twin_of(tensor.encoding)
    fresh = type(matrix)(twin.wrap(tensor) if twin else tensor.tocoo(), dtype=matrix.dtype)
    vars(matrix).clear()
    vars(matrix).update(vars(fresh))
