"""SpMV, SpMM, SDDMM and SpGEMM through cuSPARSE."""

from __future__ import annotations

import ctypes
import math
import threading
from collections.abc import Callable
from contextlib import suppress
from ctypes import byref, c_int64, c_size_t, c_void_p
from functools import partial

from sparse_opt.runtime.cuda import matrices
from sparse_opt.runtime.cuda.devices import Device
from sparse_opt.runtime.cuda.driver import device_error
from sparse_opt.runtime.cuda.ledger import Ledger
from sparse_opt.runtime.cuda.libraries import (
    CUSPARSE,
    IndexBase,
    Order,
    SDDMMAlgorithm,
    SpGEMMAlgorithm,
    SpMMAlgorithm,
    SpMVAlgorithm,
)
from sparse_opt.runtime.cuda.matrices import (
    AS_IS,
    INDEX_TYPES,
    Dense,
    Element,
    Format,
    Indices,
    Matrix,
    Sparse,
)
from sparse_opt.runtime.cuda.products import Factor, Product, is_empty, scalar
from sparse_opt.runtime.cuda.repacking import copy_indices, copy_matrix
from sparse_opt.runtime.cuda.streams import Stream

_FROM_ZERO = IndexBase.CUSPARSE_INDEX_BASE_ZERO
_ROW_MAJOR = Order.CUSPARSE_ORDER_ROW
# But for SpGEMM, cuSPARSE stores these types and does not compute in them.
_WIDER = {
    matrices.F16: matrices.F32,
    matrices.BF16: matrices.F32,
    matrices.COMPLEX_F16: matrices.COMPLEX_F32,
    matrices.COMPLEX_BF16: matrices.COMPLEX_F32,
}
_SHARE_OF_PRODUCTS = 0.1
"""How much of a SpGEMM is done at a time, when there is no room for all."""

_handles: dict[Device, c_void_p] = {}
_lock = threading.RLock()
"""A handle has one stream at a time."""


def _index_size(*operands: Matrix) -> int:
    """cuSPARSE takes signed indices of 32 or 64 bits, and only one kind in a product."""
    sparse = [matrix for matrix in operands if isinstance(matrix, Sparse)]
    if any(max(*matrix.shape, matrix.nnz) >= 2**31 - 1 for matrix in sparse):
        return 8
    return max(4, *(indices.size for matrix in sparse for indices in (matrix.outer, matrix.inner)))


class _Product(Product):
    library = CUSPARSE

    def _handle(self) -> c_void_p:
        """For whoever holds `_lock`."""
        handle = _handles.setdefault(self.device, c_void_p())
        if not handle:
            self._check(CUSPARSE.cusparseCreate(byref(handle)))
        self._check(CUSPARSE.cusparseSetStream(handle, self.stream.handle))
        return handle

    def _descriptor(
        self, create: Callable[..., int], *arguments: object, destroy: Callable[..., int]
    ) -> c_void_p:
        descriptor = c_void_p()
        self._check(self._try((create, byref(descriptor), *arguments), (destroy, descriptor)))
        return descriptor

    def _describe(self, matrix: Matrix, index_size: int) -> c_void_p:
        if isinstance(matrix, Sparse):
            return self._describe_sparse(matrix, index_size)
        values = matrix.address, matrix.element.code
        if len(matrix.shape) == 1:
            create, destroy = CUSPARSE.cusparseCreateDnVec, CUSPARSE.cusparseDestroyDnVec
            return self._descriptor(create, matrix.shape[0], *values, destroy=destroy)
        create, destroy = CUSPARSE.cusparseCreateDnMat, CUSPARSE.cusparseDestroyDnMat
        sizes = *matrix.shape, matrix.shape[1]
        return self._descriptor(create, *sizes, *values, _ROW_MAJOR, destroy=destroy)

    def _describe_sparse(self, matrix: Sparse, index_size: int) -> c_void_p:
        outer = self._widened(matrix.outer, matrix.outer_length, index_size)
        inner = self._widened(matrix.inner, matrix.nnz, index_size)
        sizes = matrix.rows, matrix.cols, matrix.nnz
        arrays = outer, inner, matrix.values
        index = INDEX_TYPES[index_size]
        types = index, _FROM_ZERO, matrix.element.code
        new = partial(self._descriptor, destroy=CUSPARSE.cusparseDestroySpMat)
        match matrix.format:
            case Format.COO:
                return new(CUSPARSE.cusparseCreateCoo, *sizes, *arrays, *types)
            case Format.CSR:
                return new(CUSPARSE.cusparseCreateCsr, *sizes, *arrays, index, *types)
            case Format.CSC:
                return new(CUSPARSE.cusparseCreateCsc, *sizes, *arrays, index, *types)
            case Format.BSR:
                blocks = *sizes, *matrix.block
                return new(CUSPARSE.cusparseCreateBsr, *blocks, *arrays, index, *types, _ROW_MAJOR)

    def _widened(self, indices: Indices, count: int, size: int) -> int:
        if (indices.size, indices.stride) == (size, 1):
            return indices.address
        wide = Indices(self._temporary(count * size).address, size)
        copy_indices(self.device, self.stream, wide, indices, count)
        return wide.address


class _Repeatable(_Product):
    """Each `run` adds the product to `c`, or replaces `c` with it. Only values may change."""

    _functions: tuple[Callable[..., int], ...]
    """Those that measure the workspace, analyse the pattern, and multiply."""

    def _prepare(
        self,
        factors: tuple[Factor, Factor],
        c: Matrix,
        compute: Element | None,
        adds: bool,
        algorithm: SpMVAlgorithm | SpMMAlgorithm | SDDMMAlgorithm,
    ) -> None:
        compute = compute or c.element
        self._computing_in(compute)
        compute = _WIDER.get(compute, compute)
        operands = factors[0].matrix, factors[1].matrix, c
        self._result, self._adds = c, adds
        self._arguments: tuple[object, ...] = ()
        if any(map(is_empty, operands)):
            return
        modes = [factor.operation for factor in factors if len(factor.shape) == 2]
        alpha, beta = scalar(compute.one), scalar(compute.one if adds else b"")
        size = c_size_t()
        with self._closed_on_failure(), _lock:
            a, b, result = (self._describe(matrix, _index_size(*operands)) for matrix in operands)
            arguments = *modes, alpha, a, b, beta, result, compute.code, algorithm
            self._check(self._functions[0](self._handle(), *arguments, byref(size)))
            self._arguments = *arguments, self._temporary(size.value).address

    def analyse(self) -> None:
        """Spends some time on the pattern, to save some in each run."""
        if self._arguments:
            with _lock:
                self._check(self._functions[1](self._handle(), *self._arguments))

    def run(self) -> None:
        if self._arguments:
            with _lock:
                self._check(self._functions[2](self._handle(), *self._arguments))
        elif not self._adds:
            c = self._result
            if isinstance(c, Sparse):
                self.stream.fill(c.values, 0, c.nnz * math.prod(c.block) * c.element.size)
            else:
                self.stream.fill(c.address, 0, math.prod(c.shape) * c.element.size)


class SpMV(_Repeatable):
    name = "SpMV"

    def __init__(
        self,
        device: Device,
        stream: Stream,
        a: Factor,
        x: Dense,
        y: Dense,
        compute: Element | None = None,
        *,
        adds: bool = True,
        algorithm: SpMVAlgorithm = SpMVAlgorithm.CUSPARSE_SPMV_ALG_DEFAULT,
    ) -> None:
        super().__init__(device, stream, a, Factor(x), y)
        self._functions = (
            CUSPARSE.cusparseSpMV_bufferSize,
            CUSPARSE.cusparseSpMV_preprocess,
            CUSPARSE.cusparseSpMV,
        )
        self._prepare((a, Factor(x)), y, compute, adds, algorithm)


class SpMM(_Repeatable):
    name = "SpMM"

    def __init__(
        self,
        device: Device,
        stream: Stream,
        a: Factor,
        b: Factor,
        c: Dense,
        compute: Element | None = None,
        *,
        adds: bool = True,
        algorithm: SpMMAlgorithm = SpMMAlgorithm.CUSPARSE_SPMM_ALG_DEFAULT,
    ) -> None:
        super().__init__(device, stream, a, b, c)
        self._functions = (
            CUSPARSE.cusparseSpMM_bufferSize,
            CUSPARSE.cusparseSpMM_preprocess,
            CUSPARSE.cusparseSpMM,
        )
        self._prepare((a, b), c, compute, adds, algorithm)


class SDDMM(_Repeatable):
    """The product of dense factors, at the entries of `c` alone."""

    name = "SDDMM"

    def __init__(
        self,
        device: Device,
        stream: Stream,
        a: Factor,
        b: Factor,
        c: Sparse,
        compute: Element | None = None,
        *,
        adds: bool = True,
    ) -> None:
        super().__init__(device, stream, a, b, c)
        if c.format not in (Format.CSR, Format.BSR):
            raise self._unsupported("the result must be CSR or BSR")
        self._functions = (
            CUSPARSE.cusparseSDDMM_bufferSize,
            CUSPARSE.cusparseSDDMM_preprocess,
            CUSPARSE.cusparseSDDMM,
        )
        self._paddings: list[tuple[Dense, Dense]] = []
        with self._closed_on_failure():
            if more := -a.shape[1] % (c.block[0] or 1):  # cuSPARSE sums over whole blocks.
                a, b = self._padded(a, 0, more), self._padded(b, more, 0)
        self._prepare((a, b), c, compute, adds, SDDMMAlgorithm.CUSPARSE_SDDMM_ALG_DEFAULT)

    def _padded(self, factor: Factor, more_rows: int, more_cols: int) -> Factor:
        matrix, mode = factor
        assert isinstance(matrix, Dense)
        shape = factor.shape[0] + more_rows, factor.shape[1] + more_cols
        room = self._temporary(math.prod(shape) * matrix.element.size)
        padded = Dense(room.address, shape if mode is AS_IS else shape[::-1], matrix.element)
        self._paddings.append((padded, matrix))
        return Factor(padded, mode)

    def run(self) -> None:
        for padded, matrix in self._paddings:
            copy_matrix(self.device, self.stream, padded, matrix)
        super().run()


class SpGEMM(_Product):
    """Making it multiplies, and waits for `nnz`. Each row of the result is sorted.

    Of `c` only the shape and the types count.
    """

    name = "SpGEMM"

    def __init__(
        self,
        device: Device,
        stream: Stream,
        a: Factor,
        b: Factor,
        c: Sparse,
        compute: Element | None = None,
    ) -> None:
        super().__init__(device, stream, a, b, c)
        self._compute = compute or c.element
        self._computing_in(self._compute)
        self._operands = a.matrix, b.matrix, c
        is_csr = all(isinstance(m, Sparse) and m.format is Format.CSR for m in self._operands)
        if not is_csr or (a.mode, b.mode) != (AS_IS, AS_IS):
            raise self._unsupported("all must be CSR, and none transposed")
        self.nnz = 0
        if is_empty(a.matrix) or is_empty(b.matrix):
            return
        with suppress(MemoryError), self._closed_on_failure():
            self._multiply(SpGEMMAlgorithm.CUSPARSE_SPGEMM_DEFAULT)
            return
        Ledger.__init__(self)  # The former is closed.
        with self._closed_on_failure():
            self._multiply(SpGEMMAlgorithm.CUSPARSE_SPGEMM_ALG3)

    def _multiply(self, algorithm: SpGEMMAlgorithm) -> None:
        *factors, c = self._operands
        size = _index_size(*self._operands)
        a, b = (self._describe(matrix, size) for matrix in factors)
        self._positions = Indices(self._temporary(c.outer_length * size).address, size)
        blank = c._replace(nnz=0, outer=self._positions, inner=Indices(0, size), values=0)
        self._result = self._describe(blank, size)
        destroy = CUSPARSE.cusparseSpGEMM_destroyDescr
        work = self._descriptor(CUSPARSE.cusparseSpGEMM_createDescr, destroy=destroy)
        operands = scalar(self._compute.one), a, b, scalar(b""), self._result, self._compute.code
        self._arguments = AS_IS, AS_IS, *operands, algorithm, work
        with _lock:
            self._run_steps((self._handle(), *self._arguments), algorithm)
        rows, cols, nnz = c_int64(), c_int64(), c_int64()
        self._check(CUSPARSE.cusparseSpMatGetSize(self._result, *map(byref, (rows, cols, nnz))))
        self.nnz = nnz.value

    def _run_steps(self, arguments: tuple[object, ...], algorithm: SpGEMMAlgorithm) -> None:
        """Each is called twice: for the size of its buffer, and with that buffer."""
        first, second, third = c_size_t(), c_size_t(), c_size_t()
        self._check(CUSPARSE.cusparseSpGEMM_workEstimation(*arguments, byref(first), None))
        buffer = self._temporary(first.value)
        self._check(
            CUSPARSE.cusparseSpGEMM_workEstimation(*arguments, byref(first), buffer.address)
        )
        if algorithm is SpGEMMAlgorithm.CUSPARSE_SPGEMM_DEFAULT:
            self._check(CUSPARSE.cusparseSpGEMM_compute(*arguments, byref(second), None))
        else:
            chunked = *arguments, ctypes.c_float(_SHARE_OF_PRODUCTS), byref(third)
            self._check(CUSPARSE.cusparseSpGEMM_estimateMemory(*chunked, None, None))
            buffer = self._temporary(third.value)
            self._check(
                CUSPARSE.cusparseSpGEMM_estimateMemory(*chunked, buffer.address, byref(second))
            )
            buffer.close()
        buffer = self._temporary(second.value)
        self._check(CUSPARSE.cusparseSpGEMM_compute(*arguments, byref(second), buffer.address))

    def copy_to(self, c: Sparse) -> None:
        """`c` has room for `nnz` entries."""
        if not self.nnz:
            self.stream.fill(c.outer.address, 0, c.outer_length * c.outer.size)
            return
        if self.nnz >> 8 * c.outer.size or (c.cols - 1) >> 8 * c.inner.size:
            raise device_error(f"the indices are too narrow for the result of {self._subject}")
        positions, coordinates = self._positions, c.inner
        if coordinates.size != positions.size:
            wide = self._temporary(self.nnz * positions.size)
            coordinates = Indices(wide.address, positions.size)
        arrays = positions.address, coordinates.address, c.values
        self._check(CUSPARSE.cusparseCsrSetPointers(self._result, *arrays))
        with _lock:
            self._check(CUSPARSE.cusparseSpGEMM_copy(self._handle(), *self._arguments))
        copy_indices(self.device, self.stream, c.outer, positions, c.outer_length)
        if coordinates != c.inner:
            copy_indices(self.device, self.stream, c.inner, coordinates, self.nnz)
