"""A sparse tensor in any encoding."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from sparse_opt.formats import Encoding, FieldKind, field_index
from sparse_opt.notation.formats import encoding_named
from sparse_opt.runtime.data import packing
from sparse_opt.runtime.data.elements import Array, DType, address_of
from sparse_opt.runtime.data.foreign import library_of
from sparse_opt.runtime.data.packing import Entries
from sparse_opt.runtime.errors import UnfitError, operand_error


class SparseTensor:
    """A tensor in a format that SciPy lacks. Kernels take it without a copy, and return it.

    >>> SparseTensor(dense_or_scipy_or_tensor, "dcsr")
    >>> SparseTensor((values, (i, j, k)), "csf", shape=(10, 20, 30))
    """

    __slots__ = ("_words", "arrays", "encoding", "shape")

    shape: tuple[int, ...]
    encoding: Encoding
    arrays: Sequence[Array]
    """The positions and coordinates of each level that has them, and last the values."""
    _words: tuple[int, ...]

    def __init__(
        self, source: Any, format: str = "csf", *, shape: Sequence[int] | None = None
    ) -> None:
        try:
            entries = _listed(source, shape) if isinstance(source, tuple) else entries_of(source)
            encoding = encoding_named(format, len(entries.shape))
            if encoding is None:
                raise operand_error("a dense tensor is a NumPy array; name a sparse format")
            self.shape, self.encoding = entries.shape, encoding
            self.store(packing.pack(encoding, entries))
        except UnfitError as problem:
            raise problem.about("the source of the tensor") from None

    @staticmethod
    def of_arrays(
        shape: tuple[int, ...],
        encoding: Encoding,
        arrays: Sequence[Array],
        words: tuple[int, ...] = (),
    ) -> SparseTensor:
        """Wraps arrays that are known to be well formed, and whose `words` may be known."""
        tensor = object.__new__(SparseTensor)
        tensor.shape = shape
        tensor.encoding = encoding
        tensor.arrays = arrays
        tensor._words = words
        return tensor

    def store(self, arrays: Sequence[Array]) -> None:
        """Replaces the arrays with others that are well formed, and that nobody else holds.

        Kernels trust the indices, so from here on those cannot be written.
        """
        self.arrays, self._words = (*map(_read_only, arrays[:-1]), arrays[-1]), ()

    def sealed(self) -> SparseTensor:
        """Itself, fit to be handed to the user."""
        self.store(self.arrays)
        return self

    def words(self) -> tuple[int, ...]:
        """For native code: each address and shape, the sizes of levels, the lengths of arrays."""
        if not self._words:
            words: list[int] = []
            lengths = []
            for array in self.arrays:
                words += address_of(array), *array.shape
                lengths.append(words[-1])
            self._words = (*words, *packing.level_sizes(self.encoding, self.shape), *lengths)
        return self._words

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy's arrays have other addresses."""
        return _restored, (self.shape, self.encoding, self.arrays)

    @property
    def format(self) -> str:
        return self.encoding.map_text

    @property
    def values(self) -> Array:
        return self.arrays[-1]

    @property
    def dtype(self) -> DType:
        return self.values.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def nnz(self) -> int:
        """The number of stored entries, as in SciPy: zeros count too."""
        return self.values.size if self.values.ndim == 1 else self.entries().values.size

    def positions(self, level: int) -> Array:
        if not self.encoding.lvl_types[level].has_positions:
            raise operand_error(f"level {level} of {self.format} has no positions")
        return self.arrays[field_index(self.encoding, FieldKind.POSITIONS, level)]

    def coordinates(self, level: int) -> Array:
        if not self.encoding.lvl_types[level].is_sparse:
            raise operand_error(f"level {level} of {self.format} has no coordinates")
        return packing.level_coordinates(self.encoding, self.arrays, level)

    def entries(self) -> Entries:
        """`shape`, `coordinates` with an array for each dimension, and `values`."""
        return packing.unpack(self.encoding, self.shape, self.arrays)

    def toarray(self) -> Array:
        return self.entries().to_dense()

    todense = toarray

    def tocoo(self) -> Any:
        """The entries as a `scipy.sparse.coo_array`."""
        return self.entries().to_coo()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.asarray(self.toarray(), dtype)

    def __repr__(self) -> str:
        return (
            f"<SparseTensor of shape {self.shape} with {self.nnz} stored {self.dtype} entries"
            f" as {self.format}>"
        )


def _read_only(array: Array) -> Array:
    """Unlike a view's flag, this cannot be undone."""
    return np.asarray(array.data.toreadonly())


def _restored(shape: tuple[int, ...], encoding: Encoding, arrays: Sequence[Array]) -> SparseTensor:
    return SparseTensor.of_arrays(shape, encoding, arrays).sealed()


def _listed(pair: tuple[Any, ...], shape: Sequence[int] | None) -> Entries:
    is_pair = len(pair) == 2 and np.iterable(pair[1])
    columns = [np.asarray(column) for column in pair[1]] if is_pair else []
    if not columns:
        raise UnfitError("is a tuple, but not (values, (coordinates of each dimension))")
    if any(column.size and column.dtype.kind not in "iu" for column in columns):
        raise UnfitError("has coordinates that are not integers")
    if shape is None:
        shape = [int(column.max()) + 1 if column.size else 0 for column in columns]
    if len(shape) != len(columns):
        raise UnfitError(f"has {len(columns)} arrays of coordinates for {len(shape)} dimensions")
    if not all(0 <= size < 2**63 for size in shape):
        raise UnfitError(f"cannot have the shape {tuple(shape)}; sizes go from 0 to 2 ** 63 - 1")
    entries = Entries(tuple(map(int, shape)), columns, as_array(pair[0]))
    entries.check_ranges()
    return entries


def is_scipy(value: object) -> bool:
    """Does not import SciPy: whoever holds one of its arrays has done so."""
    module = sys.modules.get("scipy.sparse")
    return module is not None and bool(module.issparse(value))


def as_array(value: Any) -> Array:
    """A dense operand as an array of numbers."""
    if isinstance(value, np.ma.MaskedArray):
        raise UnfitError("is a masked array; say what its masked elements are, with filled")
    try:
        array = np.asarray(value)
    except ValueError:
        raise UnfitError("has rows of different lengths") from None
    if array.dtype.kind not in "biufc" and array.dtype.name != "bfloat16":
        what = f"an array of {array.dtype}" if array is value else f"a {type(value).__name__}"
        raise UnfitError(f"is {what}, where a number or an array of numbers is needed")
    return array


def entries_of(value: Any) -> Entries:
    """The stored entries of a sparse value, or the nonzeros of a dense one."""
    if isinstance(value, Entries):
        return value
    if isinstance(value, SparseTensor):
        return value.entries()
    if library := library_of([value]):
        value = library.unwrap(value)
    if is_scipy(value):
        from sparse_opt.runtime.data.scipy_arrays import scipy_entries  # noqa: PLC0415 - a cycle

        return scipy_entries(value)
    array = as_array(value)
    if not array.ndim:
        raise UnfitError("is a single number, where a tensor is needed")
    return Entries.of_dense(array)
