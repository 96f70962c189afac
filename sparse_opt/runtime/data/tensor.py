"""A sparse tensor in any encoding."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from sparse_opt.formats import Encoding, FieldKind, field_index
from sparse_opt.ir import AffineDim, AffineExpr, AffineMap
from sparse_opt.notation.formats import encoding_named, name_of
from sparse_opt.replacing import write_file
from sparse_opt.runtime.data import packing
from sparse_opt.runtime.data.arithmetic import Arithmetic
from sparse_opt.runtime.data.elements import Array, DType, address_of, is_element
from sparse_opt.runtime.data.foreign import library_of
from sparse_opt.runtime.data.on_device import DEVICE_CLASSES, NEEDS_DEVICE
from sparse_opt.runtime.data.packing import Entries
from sparse_opt.runtime.errors import UnfitError, operand_error

_MOST_ENTRIES_SHOWN = 8


class SparseTensor(Arithmetic):
    """A tensor in a format that SciPy lacks. Kernels take it without a copy, and return it.

    >>> SparseTensor(dense_or_scipy_or_tensor, "dcsr")
    >>> SparseTensor((values, (i, j, k)), "csf", shape=(10, 20, 30))
    >>> (T * T).sum(axis=2) @ x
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
            is_listed = isinstance(source, tuple) and not isinstance(source, Entries)
            entries = _listed(source, shape) if is_listed else entries_of(source)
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

    def asformat(self, format: str) -> SparseTensor | Array:
        """A copy in that format. For `"dense"`, a NumPy array."""
        return SparseTensor(self, format) if encoding_named(format, self.ndim) else self.toarray()

    def astype(self, dtype: DTypeLike) -> SparseTensor:
        """With a copy of the values, cast as NumPy does. The indices are fixed, and so shared."""
        if not is_element(np.dtype(dtype)):
            raise operand_error(f"kernels cannot compute with {np.dtype(dtype)}")
        encoding = self.encoding.replace(explicit_val=None, implicit_val=None)
        arrays = self.arrays
        if not encoding.lvl_types[-1].unique:
            arrays = packing.pack(encoding, self.entries())  # Repeats add up before they round.
        arrays = *arrays[:-1], arrays[-1].astype(dtype)
        return SparseTensor.of_arrays(self.shape, encoding, arrays).sealed()

    def copy(self) -> SparseTensor:
        arrays = *self.arrays[:-1], self.values.copy()
        return SparseTensor.of_arrays(self.shape, self.encoding, arrays)

    def transpose(self, *order: Any, axes: Sequence[int] | None = None) -> SparseTensor:
        """The same arrays under another map: the transpose of DCSR is DCSC."""
        given = order[0] if len(order) == 1 and not np.isscalar(order[0]) else order or axes
        given = range(self.ndim)[::-1] if given is None else given
        axes = [axis + self.ndim if axis < 0 else axis for axis in given]
        if sorted(axes) != [*range(self.ndim)]:
            raise operand_error(f"{tuple(given)} is no order of {self.ndim} axes")
        moved: dict[AffineExpr, AffineExpr] = {
            AffineDim(d): AffineDim(n) for n, d in enumerate(axes)
        }
        levels = tuple(level.substitute(moved) for level in self.encoding.dim_to_lvl.results)
        encoding = self.encoding.replace(dim_to_lvl=AffineMap(self.ndim, 0, levels))
        return SparseTensor.of_arrays(tuple(self.shape[d] for d in axes), encoding, self.arrays)

    T = property(transpose)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the entries to a .tns, .mtx, .npz or .npy file, as its name says."""
        from sparse_opt.runtime import files  # noqa: PLC0415 - a cycle

        write_file(os.fspath(path), files.encode_tensor(os.fspath(path), self.entries()))

    @staticmethod
    def load(
        path: str | os.PathLike[str], format: str = "csf", *, dtype: DTypeLike | None = None
    ) -> SparseTensor:
        """Reads any file that `sparse-run --arg` does. A value must fit `dtype`, if given."""
        from sparse_opt.runtime import files  # noqa: PLC0415 - a cycle
        from sparse_opt.runtime.files.request import Request  # noqa: PLC0415

        name, request = os.fspath(path), Request(dtype=None if dtype is None else np.dtype(dtype))
        tensor = files.read_tensor(name, request)
        if request.dtype is not None and tensor.shape:
            tensor = files.fitted(name, entries_of(tensor), request.dtype)
        return SparseTensor(tensor, format)

    def __repr__(self) -> str:
        count, size = self.nnz, sum(array.nbytes for array in self.arrays)
        lines = [
            f"<SparseTensor of shape {self.shape} with {count} stored {self.dtype} entries"
            f" as {name_of(self.encoding)}, in {size:,} bytes"
        ]
        if count <= _MOST_ENTRIES_SHOWN:
            _, coordinates, values = self.entries()
            points = zip(*(column.tolist() for column in coordinates), strict=True)
            lines += [f"  {point}  {value!s}" for point, value in zip(points, values, strict=True)]
        return "\n".join(lines) + ">"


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
    if isinstance(value, DEVICE_CLASSES):
        raise UnfitError(NEEDS_DEVICE)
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
