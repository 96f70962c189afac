"""What we call through ctypes, as cuda.h, cusparse.h and cusparseLt.h declare it."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Mapping
from ctypes import c_float, c_int32, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from enum import IntEnum
from functools import cached_property
from operator import attrgetter

from cuda import pathfinder

from sparse_opt.forks import delaying_forks
from sparse_opt.runtime.cuda.driver import device_error


class CEnum(IntEnum):
    """As an argument it is taken only for its own kind, which finds those that have changed places.

    The check runs no bytecode, since ctypes would turn a Ctrl-C there into an `ArgumentError`.
    """

    def __init_subclass__(cls) -> None:
        cls.from_param = attrgetter(f"as_{cls.__name__}")  # type: ignore[attr-defined]

    def __init__(self, value: int) -> None:
        setattr(self, f"as_{type(self).__name__}", ctypes.c_int(value))


class Status(CEnum):
    CUSPARSE_STATUS_SUCCESS = 0
    CUSPARSE_STATUS_NOT_INITIALIZED = 1
    CUSPARSE_STATUS_ALLOC_FAILED = 2
    CUSPARSE_STATUS_INVALID_VALUE = 3
    CUSPARSE_STATUS_ARCH_MISMATCH = 4
    CUSPARSE_STATUS_MAPPING_ERROR = 5
    CUSPARSE_STATUS_EXECUTION_FAILED = 6
    CUSPARSE_STATUS_INTERNAL_ERROR = 7
    CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED = 8
    CUSPARSE_STATUS_ZERO_PIVOT = 9
    CUSPARSE_STATUS_NOT_SUPPORTED = 10
    CUSPARSE_STATUS_INSUFFICIENT_RESOURCES = 11


class DataType(CEnum):
    CUDA_R_32F = 0
    CUDA_R_64F = 1
    CUDA_R_16F = 2
    CUDA_R_8I = 3
    CUDA_C_32F = 4
    CUDA_C_64F = 5
    CUDA_C_16F = 6
    CUDA_C_8I = 7
    CUDA_R_32I = 10
    CUDA_C_32I = 11
    CUDA_R_16BF = 14
    CUDA_C_16BF = 15
    CUDA_R_16I = 20
    CUDA_C_16I = 21
    CUDA_R_64I = 24


class IndexType(CEnum):
    CUSPARSE_INDEX_16U = 1
    CUSPARSE_INDEX_32I = 2
    CUSPARSE_INDEX_64I = 3


class IndexBase(CEnum):
    CUSPARSE_INDEX_BASE_ZERO = 0


class Order(CEnum):
    CUSPARSE_ORDER_ROW = 2


class Operation(CEnum):
    CUSPARSE_OPERATION_NON_TRANSPOSE = 0
    CUSPARSE_OPERATION_TRANSPOSE = 1
    CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE = 2


class SpMVAlgorithm(CEnum):
    CUSPARSE_SPMV_ALG_DEFAULT = 0
    CUSPARSE_SPMV_CSR_ALG1 = 2
    CUSPARSE_SPMV_CSR_ALG2 = 3


class SpMMAlgorithm(CEnum):
    CUSPARSE_SPMM_ALG_DEFAULT = 0
    CUSPARSE_SPMM_CSR_ALG1 = 4
    CUSPARSE_SPMM_CSR_ALG2 = 6
    CUSPARSE_SPMM_CSR_ALG3 = 12


class SDDMMAlgorithm(CEnum):
    CUSPARSE_SDDMM_ALG_DEFAULT = 0


class SpGEMMAlgorithm(CEnum):
    CUSPARSE_SPGEMM_DEFAULT = 0
    CUSPARSE_SPGEMM_ALG3 = 5


class Sparsity(CEnum):
    CUSPARSELT_SPARSITY_50_PERCENT = 0


class ComputeType(CEnum):
    CUSPARSE_COMPUTE_32I = 0
    CUSPARSE_COMPUTE_32F = 2


class MatmulAlgorithm(CEnum):
    CUSPARSELT_MATMUL_ALG_DEFAULT = 0


class PruneAlgorithm(CEnum):
    CUSPARSELT_PRUNE_SPMMA_STRIP = 1


LT_STRUCT_SIZE, LT_STRUCT_ALIGNMENT = 512, 16
"""Of each opaque struct that the caller of cuSPARSELt provides."""

_P = c_void_p
_SIZES = c_int64, c_int64, c_int64
_COMPRESSED = _P, _P, _P, IndexType, IndexType, IndexBase, DataType
_OPERANDS = _P, _P, _P, _P, _P, DataType  # alpha, A, B, beta, C, and the type to compute in
_SPMV = _P, Operation, *_OPERANDS, SpMVAlgorithm, _P
_SPMM = _P, Operation, Operation, *_OPERANDS, SpMMAlgorithm, _P
_SDDMM = _P, Operation, Operation, *_OPERANDS, SDDMMAlgorithm, _P
_SPGEMM = _P, Operation, Operation, *_OPERANDS, SpGEMMAlgorithm, _P
_LT_MATRIX = _P, _P, *_SIZES, c_uint32, DataType, Order

Signatures = Mapping[str, tuple[type, ...]]

# Only what makes or frees something, for a ledger. The rest goes through cuda-bindings.
_DRIVER: Signatures = {
    "cuCtxPushCurrent_v2": (_P,),
    "cuCtxPopCurrent_v2": (_P,),
    "cuCtxSynchronize": (),
    "cuMemAllocFromPoolAsync": (_P, c_size_t, _P, _P),
    "cuMemFreeAsync": (c_uint64, _P),
    "cuMemAllocManaged": (_P, c_size_t, c_uint32),
    "cuMemFree_v2": (c_uint64,),
    "cuMemHostAlloc": (_P, c_size_t, c_uint32),
    "cuMemFreeHost": (_P,),
    "cuMemHostRegister_v2": (_P, c_size_t, c_uint32),
    "cuMemHostUnregister": (_P,),
    "cuEventCreate": (_P, c_uint32),
    "cuEventDestroy_v2": (_P,),
    "cuModuleLoadDataEx": (_P, _P, c_uint32, _P, _P),
    "cuModuleUnload": (_P,),
}
_CUSPARSE: Signatures = {
    "cusparseCreate": (_P,),
    "cusparseSetStream": (_P, _P),
    "cusparseCreateCoo": (_P, *_SIZES, _P, _P, _P, IndexType, IndexBase, DataType),
    "cusparseCreateCsr": (_P, *_SIZES, *_COMPRESSED),
    "cusparseCreateCsc": (_P, *_SIZES, *_COMPRESSED),
    "cusparseCreateBsr": (_P, *_SIZES, c_int64, c_int64, *_COMPRESSED, Order),
    "cusparseCreateDnVec": (_P, c_int64, _P, DataType),
    "cusparseCreateDnMat": (_P, *_SIZES, _P, DataType, Order),
    "cusparseDestroySpMat": (_P,),
    "cusparseDestroyDnVec": (_P,),
    "cusparseDestroyDnMat": (_P,),
    "cusparseSpMatGetSize": (_P, _P, _P, _P),
    "cusparseCsrSetPointers": (_P, _P, _P, _P),
    "cusparseSpMV_bufferSize": _SPMV,
    "cusparseSpMV_preprocess": _SPMV,
    "cusparseSpMV": _SPMV,
    "cusparseSpMM_bufferSize": _SPMM,
    "cusparseSpMM_preprocess": _SPMM,
    "cusparseSpMM": _SPMM,
    "cusparseSDDMM_bufferSize": _SDDMM,
    "cusparseSDDMM_preprocess": _SDDMM,
    "cusparseSDDMM": _SDDMM,
    "cusparseSpGEMM_createDescr": (_P,),
    "cusparseSpGEMM_destroyDescr": (_P,),
    "cusparseSpGEMM_workEstimation": (*_SPGEMM, _P, _P),
    "cusparseSpGEMM_estimateMemory": (*_SPGEMM, c_float, _P, _P, _P),
    "cusparseSpGEMM_compute": (*_SPGEMM, _P, _P),
    "cusparseSpGEMM_copy": _SPGEMM,
}
_CUSPARSELT: Signatures = {
    "cusparseLtInit": (_P,),
    "cusparseLtDenseDescriptorInit": _LT_MATRIX,
    "cusparseLtStructuredDescriptorInit": (*_LT_MATRIX, Sparsity),
    "cusparseLtMatDescriptorDestroy": (_P,),
    "cusparseLtMatmulDescriptorInit": (_P, _P, Operation, Operation, _P, _P, _P, _P, ComputeType),
    "cusparseLtMatmulAlgSelectionInit": (_P, _P, _P, MatmulAlgorithm),
    "cusparseLtMatmulAlgSelectionDestroy": (_P,),
    "cusparseLtMatmulPlanInit": (_P, _P, _P, _P),
    "cusparseLtMatmulPlanDestroy": (_P,),
    "cusparseLtMatmulGetWorkspace": (_P, _P, _P),
    "cusparseLtSpMMAPrune": (_P, _P, _P, _P, PruneAlgorithm, _P),
    "cusparseLtSpMMACompressedSize": (_P, _P, _P, _P),
    "cusparseLtSpMMACompress": (_P, _P, _P, _P, _P, _P),
    "cusparseLtMatmul": (_P, _P, _P, _P, _P, _P, _P, _P, _P, _P, c_int32),
}


class Library:
    """Has the functions of its table as attributes, and no others. Each returns its status."""

    def __init__(self, name: str, title: str, signatures: Signatures) -> None:
        self.name, self.title, self.signatures = name, title, signatures

    @cached_property
    def _shared_object(self) -> ctypes.CDLL:
        try:
            with delaying_forks():
                return ctypes.CDLL(pathfinder.load_nvidia_dynamic_lib(self.name).abs_path)
        except (RuntimeError, OSError) as problem:
            reason = str(problem).partition("\n")[0]
            raise device_error(
                f"the program needs {self.title}, which cannot be loaded ({reason});"
                " install the 'gpu' extra: pip install 'sparse-opt[gpu]'"
            ) from None

    def __getattr__(self, name: str) -> Callable[..., int]:
        if name not in self.signatures:
            raise AttributeError(name)
        types = self.signatures[name]
        inputs = ((1,),) * len(types)  # With these flags, ctypes refuses surplus arguments too.
        function = ctypes.CFUNCTYPE(ctypes.c_int, *types)((name, self._shared_object), inputs)
        setattr(self, name, function)
        return function


class _Driver(Library):
    @cached_property
    def _shared_object(self) -> ctypes.CDLL:
        """cuda-bindings has loaded it by now."""
        return ctypes.CDLL("libcuda.so.1")


DRIVER = _Driver("cuda", "NVIDIA's driver", _DRIVER)
CUSPARSE = Library("cusparse", "cuSPARSE", _CUSPARSE)
CUSPARSELT = Library("cusparseLt", "cuSPARSELt", _CUSPARSELT)
