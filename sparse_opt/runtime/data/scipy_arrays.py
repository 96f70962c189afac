"""Between SciPy's sparse arrays and the encodings that store the same thing."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import scipy.sparse

from sparse_opt.formats import Encoding, FieldKind
from sparse_opt.notation.formats import encoding_named
from sparse_opt.runtime.data import packing
from sparse_opt.runtime.data.elements import Array, DType
from sparse_opt.runtime.data.packing import Entries, narrow_indices, widen_indices
from sparse_opt.runtime.data.scipy_checks import COMPRESSED_FORMATS, Order, checked_order
from sparse_opt.runtime.data.tensor import SparseTensor

_SCIPY_ELEMENTS = "?bBhHiIlLqQfdFD"
_INT32 = np.dtype(np.int32)


class Twin:
    """The SciPy format whose arrays are those of an encoding. Get one from `twin_of`."""

    def __init__(self, encoding: Encoding, format: str, blocks: tuple[int, ...] = ()) -> None:
        self.encoding = encoding
        self.format = format
        self.blocks = blocks
        self.is_interleaved = encoding.aos_coo_start < encoding.lvl_rank
        self.is_sorted = all(level.ordered for level in encoding.lvl_types)
        self.is_canonical = self.is_sorted and encoding.lvl_types[-1].unique
        self._needed = Order.SORTED if self.is_sorted else Order.WITHOUT_REPEATS
        # SciPy's constructors take longer than a small kernel, to check what is known here.
        self._kind = getattr(scipy.sparse, f"{format}_array")
        self._blank = vars(self._kind((1, 1)))

    def arrays_of(self, matrix: Any, dtype: DType) -> list[Array] | None:
        """Without a copy wherever that can be. None if SciPy has no quick way to them."""
        if not self._is_laid_out(matrix):
            if self.format not in ("csr", "csc") or matrix.dtype.char not in _SCIPY_ELEMENTS:
                return None
            matrix = _checked(matrix).astype(dtype, copy=matrix.format == self.format)
            matrix = matrix.asformat(self.format, copy=True)
            matrix.has_sorted_indices = matrix.has_canonical_format = False
            matrix.sum_duplicates()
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

    def _is_laid_out(self, matrix: Any) -> bool:
        return (
            matrix.format == self.format
            and (not self.blocks or matrix.blocksize == self.blocks)
            and checked_order(matrix, self.format) >= self._needed
        )

    def wrap(self, tensor: SparseTensor) -> Any:
        """Shares the arrays, unless their widths are not ones that SciPy computes with."""
        *indices, values = arrays = tensor.arrays
        if self.format == "coo":
            levels = range(tensor.ndim)
            indices = [packing.level_coordinates(self.encoding, arrays, n) for n in levels]
        indices = _common_width(indices, max(len(values), *tensor.shape))
        matrix = self._kind.__new__(self._kind)
        fields = vars(matrix)
        fields.update(self._blank)
        fields["_shape"] = tensor.shape
        matrix.data = values.reshape(-1, *self.blocks) if self.blocks else values
        if self.format == "coo":
            matrix.coords, matrix.has_canonical_format = tuple(indices), self.is_canonical
        else:
            matrix.indptr, matrix.indices = indices
        return matrix


def _common_width(arrays: Sequence[Array], largest: int) -> list[Array]:
    is_narrow = largest < 2**31 and any(array.itemsize <= 4 for array in arrays)
    dtype = _INT32 if is_narrow else np.dtype(np.int64)
    return [
        np.ascontiguousarray(array if array.dtype == dtype else widen_indices(array), dtype)
        for array in arrays
    ]


def _skeleton(encoding: Encoding | None) -> object:
    return encoding and (encoding.dim_to_lvl, [level.format for level in encoding.lvl_types])


@cache
def twin_of(encoding: Encoding) -> Twin | None:
    rank = encoding.dim_rank
    parts = packing.level_parts(encoding.dim_to_lvl)
    blocks = tuple(part.block for part in parts if part.kind == "mod")
    names = {"coo": "coo", **({"csr": "csr", "csc": "csc"} if rank == 2 else {})}
    if rank == len(blocks) == 2:
        names = {f"bsr{blocks[0]}x{blocks[1]}": "bsr"}
    for name, format in names.items():
        if _skeleton(encoding) == _skeleton(encoding_named(name, rank)):
            return Twin(encoding, format, blocks)
    return None


def to_scipy(tensor: SparseTensor) -> Any:
    """The same arrays as a SciPy array, or `tensor` itself if SciPy has no such format."""
    twin = twin_of(tensor.encoding)
    return twin.wrap(tensor) if twin and tensor.dtype.char in _SCIPY_ELEMENTS else tensor


def _checked(matrix: Any) -> Any:
    """In a format with index arrays, which are in range."""
    if matrix.format not in (*COMPRESSED_FORMATS, "coo"):
        matrix = matrix.tocoo()
    checked_order(matrix, matrix.format)
    return matrix


def scipy_entries(matrix: Any) -> Entries:
    listed = _checked(matrix).tocoo(copy=False)
    return Entries(listed.shape, listed.coords, listed.data)


def format_of(matrix: Any) -> tuple[str, int]:
    """The name of the format that takes `matrix` as it is, if any does, and its index width."""
    format = matrix.format
    if format == "coo":
        return format, 8 * matrix.coords[0].itemsize
    if format not in COMPRESSED_FORMATS or matrix.ndim != 2:
        return "csr" if matrix.ndim == 2 else "coo", 32 if max(matrix.shape) < 2**31 else 64
    name = "bsr{}x{}".format(*matrix.blocksize) if format == "bsr" else format
    return name, 8 * matrix.indices.itemsize


def overwrite(matrix: Any, tensor: SparseTensor) -> None:
    """Gives `matrix` the entries of `tensor`, in its own format."""
    source = to_scipy(tensor)
    fresh = type(matrix)(tensor.tocoo() if source is tensor else source, dtype=matrix.dtype)
    vars(matrix).clear()
    vars(matrix).update(vars(fresh))
