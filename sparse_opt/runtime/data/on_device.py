"""Dense and sparse arrays in the memory of a GPU. Only work on their elements needs the driver."""

from __future__ import annotations

import importlib
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple, NoReturn, Protocol

import numpy as np
from numpy.typing import DTypeLike

import sparse_opt
from sparse_opt.forks import delaying_forks
from sparse_opt.formats import Encoding
from sparse_opt.notation.formats import name_of
from sparse_opt.runtime.data import packing
from sparse_opt.runtime.data.elements import Array, DType

NEEDS_DEVICE = 'is on a GPU, and this call is for the CPU; pass device="cuda", or copy it back'

_LEGACY_STREAM = 1


class Queue(NamedTuple):
    """A stream by its handle, with what keeps it alive, if that is known."""

    handle: int = 0
    owner: object = None


class DeviceLibrary(Protocol):
    """A call on its arrays uses its stream and its allocator, as its own functions do."""

    def current_stream(self, card: int) -> Queue: ...

    def allocate(self, size: int, card: int) -> tuple[int, object]:
        """For work on the current stream. Gives the address and the owner of so many bytes."""

    def wrap(self, result: Any) -> Any: ...


class Home(NamedTuple):
    """Whose the memory of an array is."""

    owner: Any
    card: int | None
    """None if only the driver can tell."""
    stream: Queue | None
    """What may have work on it. None for the current stream of the library."""
    library: DeviceLibrary | None = None
    is_lent: bool = False
    """Whether its owner may free or change it regardless of streams, once a call has returned."""
    is_writable: bool = True


def row_major_strides(shape: Sequence[int], itemsize: int) -> tuple[int, ...]:
    strides = []
    for size in reversed(shape):
        strides.append(itemsize)
        itemsize *= size
    return tuple(strides[::-1])


def _is_row_major(shape: Sequence[int], strides: Sequence[int], itemsize: int) -> bool:
    if len(shape) == 1 == len(strides):  # The usual case, quickly.
        return strides[0] == itemsize or shape[0] <= 1
    for size, stride in zip(reversed(shape), reversed(strides), strict=True):
        if size != 1 and stride != itemsize:
            return 0 in shape
        itemsize *= size
    return True


@cache
def _routines() -> Any:
    with delaying_forks():
        return importlib.import_module("sparse_opt.runtime.device.routines")


def computed(function: Callable[..., Any], *arguments: Any) -> Any:
    """What a function that `jit` can trace gives on the device."""
    return _jitted(function)(*arguments)


@cache
def _jitted(function: Callable[..., Any]) -> Callable[..., Any]:
    return sparse_opt.jit(function, device="cuda")


def _astype(array: Any, dtype: DType) -> Any:
    return array.astype(dtype)


class DeviceArray:
    """A dense array on a GPU. Other libraries take it by `__cuda_array_interface__`."""

    __slots__ = ("_strides", "address", "dtype", "home", "is_contiguous", "shape")

    def __init__(
        self,
        address: int,
        shape: tuple[int, ...],
        dtype: DType,
        home: Home,
        strides: Sequence[int] | None = None,
    ) -> None:
        """`strides` are in bytes."""
        self.address, self.shape, self.dtype, self.home = address, shape, dtype, home
        is_plain = not strides or _is_row_major(shape, strides, dtype.itemsize)
        self.is_contiguous = is_plain
        self._strides = None if is_plain else tuple(strides or ())

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def strides(self) -> tuple[int, ...]:
        return self._strides or row_major_strides(self.shape, self.itemsize)

    def span(self) -> tuple[int, int]:
        """The address of its first byte, and that after its last."""
        if self._strides is None:
            return self.address, self.address + math.prod(self.shape) * self.dtype.itemsize
        reaches = [(n - 1) * stride for n, stride in zip(self.shape, self._strides, strict=True)]
        below, above = sum(min(r, 0) for r in reaches), sum(max(r, 0) for r in reaches)
        return self.address + below, self.address + above + self.itemsize

    def overlaps(self, other: DeviceArray) -> bool:
        (start, end), (other_start, other_end) = self.span(), other.span()
        return max(start, other_start) < min(end, other_end)

    def is_same(self, other: object) -> bool:
        """Whether each element is in the same place."""
        if not isinstance(other, DeviceArray) or self.dtype.itemsize != other.dtype.itemsize:
            return False
        is_alike = self.shape == other.shape and self._strides == other._strides
        return is_alike and self.address == other.address

    def view(self, dtype: DTypeLike) -> DeviceArray:
        """With elements of the same size."""
        assert np.dtype(dtype).itemsize == self.itemsize
        return DeviceArray(self.address, self.shape, np.dtype(dtype), self.home, self._strides)

    def reshape(self, shape: Iterable[int]) -> DeviceArray:
        shape, source = tuple(shape), self.contiguous()
        if math.prod(shape) != self.size:
            raise ValueError(f"an array of shape {self.shape} cannot take the shape {shape}")
        return DeviceArray(source.address, shape, self.dtype, source.home)

    def ravel(self) -> DeviceArray:
        return self if len(self.shape) == 1 and not self._strides else self.reshape([self.size])

    def transpose(self, axes: Sequence[int] | None = None) -> DeviceArray:
        axes = range(self.ndim)[::-1] if axes is None else axes
        shape, strides = (tuple(part[n] for n in axes) for part in (self.shape, self.strides))
        return DeviceArray(self.address, shape, self.dtype, self.home, strides)

    def __getitem__(self, key: Any) -> DeviceArray:
        """A view, by integers, slices and an ellipsis."""
        given = [*key] if type(key) is tuple else [key]
        gap = given.index(...) if ... in given else len(given)
        given[gap : gap + 1] = [slice(None)] * (self.ndim - len(given) + (gap < len(given)))
        if len(given) > self.ndim:
            raise IndexError(f"{len(given)} subscripts are too many for the shape {self.shape}")
        address, shape, strides = self.address, [], []
        for subscript, size, stride in zip(given, self.shape, self.strides, strict=True):
            chosen: int | range = range(size)[subscript]
            if isinstance(chosen, range):
                shape.append(len(chosen))
                strides.append(stride * chosen.step)
            address += stride * (chosen if isinstance(chosen, int) else max(chosen.start, 0))
        return DeviceArray(address, tuple(shape), self.dtype, self.home, strides)

    def contiguous(self) -> DeviceArray:
        """Itself, or a copy in row-major order."""
        array: DeviceArray = self if self._strides is None else _routines().copied(self)
        return array

    def astype(self, dtype: DTypeLike) -> DeviceArray:
        """Itself, or a copy that is cast as NumPy does."""
        if self.dtype == dtype:
            return self
        vector: DeviceArray = computed(_astype, self.ravel(), np.dtype(dtype))
        return vector.reshape(self.shape)

    def get(self) -> Array:
        """A copy on the host, once the work on it is done."""
        array: Array = _routines().downloaded(self)
        return array

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        home = self.home
        if not (home.library or home.is_lent):
            home.owner.used_on(None)  # Who takes it does not tell on which streams.
        return {
            "version": 3,
            "data": (self.address if self.size else 0, not home.is_writable),
            "shape": self.shape,
            "strides": self._strides,
            "typestr": self.dtype.str,
            "stream": home.stream and (home.stream.handle or _LEGACY_STREAM),
        }

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        raise TypeError("a DeviceArray is not copied to the host unasked; call its get()")

    def __reduce__(self) -> NoReturn:
        raise TypeError("a DeviceArray cannot be pickled; pickle its get()")

    def __repr__(self) -> str:
        return f"<DeviceArray of shape {self.shape} with {self.dtype} elements>"


class DeviceTensor:
    """A sparse tensor on a GPU, in any encoding."""

    __slots__ = ("_words", "arrays", "encoding", "is_matrix", "is_sealed", "shape")

    def __init__(
        self,
        shape: tuple[int, ...],
        encoding: Encoding,
        arrays: Sequence[Any],
        *,
        is_sealed: bool,
        is_matrix: bool = False,
    ) -> None:
        self.shape, self.encoding = shape, encoding
        self.arrays = arrays
        """As a `SparseTensor` has them. The two positions of a foreign COO are on the host."""
        self.is_sealed = is_sealed
        """Whether its indices are known to be well formed, and nobody else can write them."""
        self.is_matrix = is_matrix
        """Whether `*` is a matrix product for it."""
        self._words: tuple[int, ...] = ()

    @property
    def values(self) -> DeviceArray:
        values: DeviceArray = self.arrays[-1]
        return values

    @property
    def dtype(self) -> DType:
        dtype: DType = self.arrays[-1].dtype
        return dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def nnz(self) -> int:
        """The number of values, which is that of the entries unless some level has room left."""
        return self.values.size

    @property
    def format(self) -> str:
        return self.encoding.map_text

    def with_arrays(self, arrays: Sequence[Any], encoding: Encoding | None = None) -> DeviceTensor:
        """The same entries, in arrays of other types or places."""
        is_unchanged = encoding in (None, self.encoding)
        if is_unchanged and all(map(operator.is_, arrays, self.arrays)):
            return self
        flags = {"is_sealed": self.is_sealed, "is_matrix": self.is_matrix}
        return DeviceTensor(self.shape, encoding or self.encoding, arrays, **flags)

    def view(self, dtype: DTypeLike) -> DeviceTensor:
        return self.with_arrays([*self.arrays[:-1], self.values.view(dtype)])

    def words(self) -> tuple[int, ...]:
        """As those of a `SparseTensor`."""
        if not self._words:
            places = [word for array in self.arrays for word in (array.address, *array.shape)]
            lengths = [array.shape[-1] for array in self.arrays]
            self._words = (*places, *packing.level_sizes(self.encoding, self.shape), *lengths)
        return self._words

    def get(self) -> Any:
        """A copy on the host: a SciPy array if it has the format, and else a `SparseTensor`."""
        return _routines().presented(_routines().downloaded(self), is_matrix=self.is_matrix)

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        raise TypeError("a DeviceTensor is not copied to the host unasked; call its get()")

    def __reduce__(self) -> NoReturn:
        raise TypeError("a DeviceTensor cannot be pickled; pickle its get()")

    def __repr__(self) -> str:
        return (
            f"<DeviceTensor of shape {self.shape} with {self.nnz} stored {self.dtype} entries"
            f" as {name_of(self.encoding)}>"
        )


DEVICE_CLASSES = (DeviceArray, DeviceTensor)


def device_arrays(operands: Iterable[object]) -> list[DeviceArray]:
    """All that the operands have on a GPU."""
    arrays = []
    for operand in operands:
        if type(operand) is DeviceArray:
            arrays.append(operand)
        elif type(operand) is DeviceTensor:
            # Only the first may be on the host.
            arrays += operand.arrays[type(operand.arrays[0]) is not DeviceArray :]
    return arrays
