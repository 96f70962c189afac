"""C's memory and standard output, and memref descriptors, as Python sees them."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from sparse_opt.ir import error
from sparse_opt.runtime.data.elements import Array, DType

libc = ctypes.CDLL(None)
# Apple's arm64 passes the variadic arguments on the stack, so ctypes must know where they start.
libc.printf.argtypes = [ctypes.c_char_p]


def write_stdout(text: str) -> None:
    """Through C's buffer, where native code prints too."""
    for number, piece in enumerate(text.encode("latin-1").split(b"\0")):
        if number:
            libc.putchar(0)
        libc.printf(b"%s", piece)


class Memory:
    """The base of an array in C's memory. It calls `free` when collected."""

    __array_interface__: dict[str, Any]
    free: Callable[[], object] = int

    # A method would run bytecode, where a Ctrl-C would be swallowed, and the memory lost.
    __del__ = property(attrgetter("free"))


def array_at(
    address: int,
    dtype: DType,
    shape: tuple[int, ...],
    strides: Sequence[int] | None = None,
    memory: Memory | None = None,
) -> Array:
    """A view, with `strides` in elements. It keeps `memory` alive."""
    if not address:
        return np.zeros(shape, dtype)
    memory = memory or Memory()
    memory.__array_interface__ = {
        "data": (address, False),
        "shape": shape,
        "typestr": dtype.str,
        "version": 3,
    }
    if strides:
        memory.__array_interface__["strides"] = tuple(step * dtype.itemsize for step in strides)
    array = np.asarray(memory)
    return array.view(dtype) if dtype.kind == "V" else array


def words_at(address: int, count: int) -> list[int]:
    return (ctypes.c_int64 * count).from_address(address)[:]


class Descriptor(NamedTuple):
    aligned: int
    offset: int
    sizes: tuple[int, ...]
    strides: tuple[int, ...]

    @classmethod
    def at(cls, address: int, rank: int) -> Descriptor:
        _, aligned, offset, *rest = words_at(address, 3 + 2 * rank)
        return cls(aligned, offset, tuple(rest[:rank]), tuple(rest[rank:]))

    def array(self, dtype: DType) -> Array:
        return array_at(
            self.aligned + self.offset * dtype.itemsize, dtype, self.sizes, self.strides
        )


def vector_at(descriptor: int, dtype: DType) -> Array:
    """A memref of one dimension."""
    return Descriptor.at(descriptor, 1).array(dtype)


def indices_at(descriptor: int) -> list[int]:
    _, aligned, offset, size, _ = words_at(descriptor, 5)
    return words_at(aligned + 8 * offset, size) if size else []


def describe(descriptor: int, vector: Array) -> None:
    """Makes a memref of one dimension show `vector`, which its caller keeps alive."""
    address, stride = vector.ctypes.data, vector.strides[0] // vector.itemsize or 1
    (ctypes.c_int64 * 5).from_address(descriptor)[:] = [address, address, 0, len(vector), stride]


_held: dict[int, object] = {}
_handles: dict[int, int] = {}
"""By the identity of what is held."""
_numbers = itertools.count(8, 8)


def hold(value: object) -> int:
    """A number that native code keeps as an opaque pointer, until it calls `release`."""
    handle = _handles.setdefault(id(value), next(_numbers))
    _held[handle] = value
    return handle


def held(handle: int, kind: str) -> Any:
    """`kind` is the name of its class."""
    if kind not in [base.__name__ for base in type(_held.get(handle)).__mro__]:
        raise error("the program faulted: it uses a tensor, file or generator that it has freed")
    return _held[handle]


def release(handle: int) -> None:
    if handle not in _held:
        raise error("the program faulted: it frees a tensor, file or generator twice")
    del _handles[id(_held.pop(handle))]
