"""Products with a matrix that has two zeros in each four elements, through cuSPARSELt."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable
from ctypes import byref, c_size_t, c_void_p

from sparse_opt.runtime.cuda import matrices
from sparse_opt.runtime.cuda.devices import Device
from sparse_opt.runtime.cuda.libraries import (
    CUSPARSELT,
    LT_STRUCT_ALIGNMENT,
    LT_STRUCT_SIZE,
    ComputeType,
    MatmulAlgorithm,
    Order,
    PruneAlgorithm,
    Sparsity,
)
from sparse_opt.runtime.cuda.matrices import Dense, Matrix
from sparse_opt.runtime.cuda.products import Factor, Product, is_empty, scalar
from sparse_opt.runtime.cuda.repacking import copy_matrix
from sparse_opt.runtime.cuda.streams import Stream

# By the types of the factors and the result. Its f32 is rounded to TF32, and its i8 saturates.
_COMPUTE_TYPES = {
    (matrices.F16, matrices.F16, matrices.F16): ComputeType.CUSPARSE_COMPUTE_32F,
    (matrices.BF16, matrices.BF16, matrices.BF16): ComputeType.CUSPARSE_COMPUTE_32F,
    (matrices.I8, matrices.I8, matrices.I32): ComputeType.CUSPARSE_COMPUTE_32I,
}
_TILE_BYTES = 32
"""Each size must be a multiple of as many elements of a factor as fill this."""
_ALIGNMENT = 16


class _Struct:
    def __init__(self) -> None:
        self._room = ctypes.create_string_buffer(LT_STRUCT_SIZE + LT_STRUCT_ALIGNMENT)
        start = ctypes.addressof(self._room)
        self._as_parameter_ = c_void_p(start + -start % LT_STRUCT_ALIGNMENT)


_handles: dict[Device, tuple[_Struct, list[int]]] = {}
"""With the statuses of their initialization, which are kept before Ctrl-C can come."""
_lock = threading.RLock()


class SpMM24(Product):
    """Making it queues `c += a @ b`, for a dense `a` with two zeros in each four of a row.

    With `prunes`, the two smallest of each four are set to zero first, in `a` itself.
    """

    name = "2:4 SpMM"
    library = CUSPARSELT

    def __init__(
        self, device: Device, stream: Stream, a: Factor, b: Factor, c: Dense, *, prunes: bool
    ) -> None:
        super().__init__(device, stream, a, b, c)
        compute = _COMPUTE_TYPES.get((a.matrix.element, b.matrix.element, c.element))
        if compute is None:
            raise self._unsupported("all must be f16 or bf16, or the factors i8 and the result i32")
        if is_empty(a.matrix) or is_empty(b.matrix):
            return
        tile = _TILE_BYTES // a.matrix.element.size
        with self._closed_on_failure(), _lock:
            left, right, result = (self._padded(m, tile) for m in (a.matrix, b.matrix, c))
            self._plan((Factor(left, a.mode), Factor(right, b.mode)), result, compute)
            if prunes:
                self._prune(left)
            self._multiply(self._compressed(left), right, result)
            if prunes and left is not a.matrix:
                assert isinstance(a.matrix, Dense)
                copy_matrix(device, stream, a.matrix, left)
            if result is not c:
                copy_matrix(device, stream, c, result)

    def _padded(self, matrix: Matrix, tile: int) -> Dense:
        assert isinstance(matrix, Dense)
        rows, cols = (size + -size % tile for size in matrix.shape)
        if (rows, cols) == matrix.shape and matrix.address % _ALIGNMENT == 0:
            return matrix
        room = self._temporary(rows * cols * matrix.element.size)
        padded = Dense(room.address, (rows, cols), matrix.element)
        copy_matrix(self.device, self.stream, padded, matrix)
        return padded

    def _initialized(
        self, initialize: Callable[..., int], *arguments: object, destroy: Callable[..., int] | None
    ) -> _Struct:
        """Later structs point into earlier ones, so all live until this is closed."""
        struct = _Struct()
        step = initialize, self._handle, struct, *arguments
        self._check(self._try(step, (destroy or id, struct)))
        return struct

    def _describe(self, matrix: Dense, *, is_sparse: bool = False) -> _Struct:
        sizes = *matrix.shape, matrix.shape[1]
        layout = *sizes, _ALIGNMENT, matrix.element.code, Order.CUSPARSE_ORDER_ROW
        destroy = CUSPARSELT.cusparseLtMatDescriptorDestroy
        if not is_sparse:
            return self._initialized(
                CUSPARSELT.cusparseLtDenseDescriptorInit, *layout, destroy=destroy
            )
        half = Sparsity.CUSPARSELT_SPARSITY_50_PERCENT
        return self._initialized(
            CUSPARSELT.cusparseLtStructuredDescriptorInit, *layout, half, destroy=destroy
        )

    def _plan(self, factors: tuple[Factor, Factor], c: Dense, compute: ComputeType) -> None:
        self._handle, statuses = _handles.setdefault(self.device, (_Struct(), []))
        if all(statuses):
            statuses.extend(map(CUSPARSELT.cusparseLtInit, [self._handle]))
            self._check(statuses[-1])
        a, b = factors
        assert isinstance(a.matrix, Dense) and isinstance(b.matrix, Dense)
        left, right = self._describe(a.matrix, is_sparse=True), self._describe(b.matrix)
        result = self._describe(c)
        self._matmul = self._initialized(
            CUSPARSELT.cusparseLtMatmulDescriptorInit,
            *(a.operation, b.operation, left, right, result, result, compute),
            destroy=None,
        )
        algorithm = self._initialized(
            CUSPARSELT.cusparseLtMatmulAlgSelectionInit,
            *(self._matmul, MatmulAlgorithm.CUSPARSELT_MATMUL_ALG_DEFAULT),
            destroy=CUSPARSELT.cusparseLtMatmulAlgSelectionDestroy,
        )
        self._planned = self._initialized(
            CUSPARSELT.cusparseLtMatmulPlanInit,
            *(self._matmul, algorithm),
            destroy=CUSPARSELT.cusparseLtMatmulPlanDestroy,
        )

    def _prune(self, a: Dense) -> None:
        strips = PruneAlgorithm.CUSPARSELT_PRUNE_SPMMA_STRIP
        status = CUSPARSELT.cusparseLtSpMMAPrune(
            self._handle, self._matmul, a.address, a.address, strips, self.stream.handle
        )
        self._check(status)

    def _compressed(self, a: Dense) -> int:
        plan = self._handle, self._planned
        size, scratch_size = c_size_t(), c_size_t()
        self._check(
            CUSPARSELT.cusparseLtSpMMACompressedSize(*plan, byref(size), byref(scratch_size))
        )
        compressed, scratch = (self._temporary(n.value).address for n in (size, scratch_size))
        arrays = a.address, compressed, scratch
        self._check(CUSPARSELT.cusparseLtSpMMACompress(*plan, *arrays, self.stream.handle))
        return compressed

    def _multiply(self, compressed: int, b: Dense, c: Dense) -> None:
        plan = self._handle, self._planned
        size = c_size_t()
        self._check(CUSPARSELT.cusparseLtMatmulGetWorkspace(*plan, byref(size)))
        one = scalar(matrices.F32.one)  # Also for integers.
        operands = one, compressed, b.address, one, c.address, c.address
        workspace = self._temporary(size.value).address
        streams = byref(c_void_p(self.stream.handle))
        self._check(CUSPARSELT.cusparseLtMatmul(*plan, *operands, workspace, streams, 1))
