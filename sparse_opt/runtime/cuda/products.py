"""What the products of cuSPARSE and cuSPARSELt have in common."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from cuda.bindings import driver as cu

from sparse_opt.runtime.cuda.devices import Device
from sparse_opt.runtime.cuda.driver import checked, device_error
from sparse_opt.runtime.cuda.libraries import Library, Operation, Status
from sparse_opt.runtime.cuda.matrices import AS_IS, TRANSPOSED, Element, Matrix, Sparse
from sparse_opt.runtime.cuda.memory import DeviceBuffer
from sparse_opt.runtime.cuda.resources import Resource
from sparse_opt.runtime.cuda.streams import Stream

_SHORT_OF_MEMORY = (
    Status.CUSPARSE_STATUS_ALLOC_FAILED,
    Status.CUSPARSE_STATUS_INSUFFICIENT_RESOURCES,
)
_UNSUPPORTED = (
    Status.CUSPARSE_STATUS_INVALID_VALUE,
    Status.CUSPARSE_STATUS_ARCH_MISMATCH,
    Status.CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED,
    Status.CUSPARSE_STATUS_NOT_SUPPORTED,
)


class Factor(NamedTuple):
    matrix: Matrix
    mode: Operation = AS_IS

    def __str__(self) -> str:
        return f"{'transposed ' * (self.mode is not AS_IS)}{self.matrix}"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.matrix.shape if self.mode is AS_IS else self.matrix.shape[::-1]

    @property
    def operation(self) -> Operation:
        """The libraries refuse to conjugate real numbers."""
        return self.mode if self.mode is AS_IS or self.matrix.element.is_complex else TRANSPOSED


def is_empty(matrix: Matrix) -> bool:
    return 0 in matrix.shape or (isinstance(matrix, Sparse) and not matrix.nnz)


def scalar(bits: bytes) -> ctypes.Array[ctypes.c_longdouble]:
    """In host memory that is aligned for any type."""
    return (ctypes.c_longdouble * 2).from_buffer_copy(bits.ljust(32, b"\0"))


class Product(Resource):
    """`a @ b` into `c`, with the descriptors and the workspace that it takes, until it is closed.

    It needs the device's context to be current, and works in the order of `stream`.
    """

    name: str
    library: Library

    def __init__(self, device: Device, stream: Stream, a: Factor, b: Factor, c: Matrix) -> None:
        super().__init__(device)
        self.stream = stream
        self._subject = f"{self.name} of {a} and {b} into {c}"
        if a.shape[-1] != b.shape[0] or (*a.shape[:-1], *b.shape[1:]) != c.shape:
            raise device_error(f"the sizes do not fit for {self._subject}")

    def _computing_in(self, element: Element) -> None:
        self._subject += f", computed in {element}"

    def _unsupported(self, reason: str) -> Exception:
        return device_error(f"{self.library.title} has no {self._subject} ({reason})")

    def _check(self, status: int) -> None:
        if not status:
            return
        checked(cu.cuStreamSynchronize, self.stream.raw)  # An earlier fault is the real cause.
        name = next((known.name for known in Status if known == status), f"status {status}")
        if status in _SHORT_OF_MEMORY:
            raise MemoryError(f"the GPU has too little memory for {self._subject}")
        if status in _UNSUPPORTED:
            raise self._unsupported(name)
        raise device_error(f"{self.library.title} failed with {name} in {self._subject}")

    @contextmanager
    def _closed_on_failure(self) -> Iterator[None]:
        """A traceback would keep it, and its memory, from being collected."""
        try:
            yield
        except BaseException:
            self.close()
            raise

    def _temporary(self, size: int) -> DeviceBuffer:
        buffer = DeviceBuffer(self.device, size, self.stream)
        self.adopt(buffer)
        return buffer
