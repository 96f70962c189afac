"""Calls of a sparse library such as cuSPARSE, on handles that describe buffers of the device."""

from __future__ import annotations

from sparse_opt.dialects.gpu.asynchronous import ASYNC, ASYNC_TOKEN, AsyncOp
from sparse_opt.ir import (
    Attr,
    DenseArrayAttr,
    DialectType,
    EnumAttr,
    Operand,
    Operands,
    Result,
    Results,
    TypeAttr,
    Value,
    index,
)
from sparse_opt.ir.constraints import INDEX, MEMREF, exactly


class DnTensorHandleType(DialectType, name="gpu.sparse.dntensor_handle"):
    pass


class SpMatHandleType(DialectType, name="gpu.sparse.spmat_handle"):
    pass


class SpGEMMHandleType(DialectType, name="gpu.sparse.spgemmop_handle"):
    pass


DN_TENSOR_HANDLE = DnTensorHandleType()
SP_MAT_HANDLE = SpMatHandleType()
SPGEMM_HANDLE = SpGEMMHandleType()
_DENSE, _SPARSE, _SPGEMM = map(exactly, (DN_TENSOR_HANDLE, SP_MAT_HANDLE, SPGEMM_HANDLE))


class TransposeMode(EnumAttr, name="gpu.mat_transpose_mode"):
    cases = ("NON_TRANSPOSE", "TRANSPOSE", "CONJUGATE_TRANSPOSE")
    bracketed = False


class PruneFlag(EnumAttr, name="gpu.prune_2to4_spmat_flag"):
    cases = ("NONE", "PRUNE_ONLY", "PRUNE_AND_CHECK")
    bracketed = False


class SpGEMMKind(EnumAttr, name="gpu.spgemm_work_estimation_or_compute_kind"):
    cases = ("WORK_ESTIMATION", "COMPUTE")
    bracketed = False


NON_TRANSPOSE = TransposeMode("NON_TRANSPOSE")


class CreateDnTensorOp(AsyncOp, name="gpu.create_dn_tensor"):
    syntax = f"{ASYNC} $memref `,` $dims attr-dict `:` type($dims) `into` type($memref)"
    memref = Operand(MEMREF)
    dims = Operands(INDEX)
    handle = Result(_DENSE, hint="dnTensor")


class DestroyDnTensorOp(AsyncOp, name="gpu.destroy_dn_tensor"):
    syntax = f"{ASYNC} $handle attr-dict"
    handle = Operand(_DENSE)


class CreateSpMatOp(AsyncOp):
    """For BSR the three sizes count blocks."""

    rows = Operand(INDEX)
    cols = Operand(INDEX)
    nnz = Operand(INDEX)
    handle = Result(_SPARSE, hint="spmat")


def _buffers(*names: str) -> str:
    """The end of a format: `, %a, %b : memref<...>, memref<...>`"""
    uses = " ".join(f"`,` ${name}" for name in names)
    return f"{uses} attr-dict `:` " + " `,` ".join(f"type(${name})" for name in names)


_SIZES = f"{ASYNC} $rows `,` $cols `,` $nnz"
_COMPRESSED = _buffers("positions", "coordinates", "values")


class CreateCooOp(CreateSpMatOp, name="gpu.create_coo"):
    syntax = f"{_SIZES} {_buffers('row_coordinates', 'col_coordinates', 'values')}"
    row_coordinates = Operand(MEMREF)
    col_coordinates = Operand(MEMREF)
    values = Operand(MEMREF)


class CreateCooAoSOp(CreateSpMatOp, name="gpu.create_coo_aos"):
    """`coordinates` has the row and the column of each entry in turn."""

    syntax = f"{_SIZES} {_buffers('coordinates', 'values')}"
    coordinates = Operand(MEMREF)
    values = Operand(MEMREF)


class CreateCompressedOp(CreateSpMatOp):
    syntax = f"{_SIZES} {_COMPRESSED}"
    positions = Operand(MEMREF)
    coordinates = Operand(MEMREF)
    values = Operand(MEMREF)


class CreateCsrOp(CreateCompressedOp, name="gpu.create_csr"):
    pass


class CreateCscOp(CreateCompressedOp, name="gpu.create_csc"):
    pass


class CreateBsrOp(CreateSpMatOp, name="gpu.create_bsr"):
    syntax = f"{_SIZES} `,` $block_rows `,` $block_cols {_COMPRESSED}"
    block_rows = Operand(INDEX)
    block_cols = Operand(INDEX)
    positions = Operand(MEMREF)
    coordinates = Operand(MEMREF)
    values = Operand(MEMREF)


class Create2To4SpMatOp(AsyncOp, name="gpu.create_2to4_spmat"):
    """From a dense matrix, of which two in each four elements are kept."""

    syntax = f"{ASYNC} `{{` $prune_flag `}}` $rows `,` $cols {_buffers('memref')}"
    rows = Operand(INDEX)
    cols = Operand(INDEX)
    memref = Operand(MEMREF)
    prune_flag = Attr(PruneFlag, key="pruneFlag", default=PruneFlag("PRUNE_AND_CHECK"))
    handle = Result(_SPARSE, hint="spMat")


class DestroySpMatOp(AsyncOp, name="gpu.destroy_sp_mat"):
    syntax = f"{ASYNC} $handle attr-dict"
    handle = Operand(_SPARSE)


class SpMatGetSizeOp(AsyncOp, name="gpu.spmat_get_size"):
    syntax = f"{ASYNC} $handle attr-dict"
    handle = Operand(_SPARSE)
    rows = Result(INDEX, hint="rows")
    cols = Result(INDEX, hint="cols")
    nnz = Result(INDEX, hint="nnz")


class SetCsrPointersOp(AsyncOp, name="gpu.set_csr_pointers"):
    syntax = f"{ASYNC} $handle {_COMPRESSED}"
    handle = Operand(_SPARSE)
    positions = Operand(MEMREF)
    coordinates = Operand(MEMREF)
    values = Operand(MEMREF)


class ProductOp(AsyncOp):
    """A step of a product whose left factor is `a`, transposed as `mode_a` says."""

    mode_a = Attr(TransposeMode, key="modeA", default=NON_TRANSPOSE)
    compute_type = Attr(TypeAttr, key="computeType")


class MatrixProductOp(ProductOp):
    """Of `a` and `b`, into `c`."""

    mode_b = Attr(TransposeMode, key="modeB", default=NON_TRANSPOSE)


_A = "$a (`{` $mode_a^ `}`)?"
_A_B_C = _A + " `,` $b (`{` $mode_b^ `}`)? `,` $c"


class SpMVLikeOp(ProductOp):
    a = Operand(_SPARSE)
    x = Operand(_DENSE)
    y = Operand(_DENSE)


class SpMVBufferSizeOp(SpMVLikeOp, name="gpu.spmv_buffer_size"):
    syntax = f"{ASYNC} {_A} `,` $x `,` $y attr-dict `into` $compute_type"
    buffer_size = Result(INDEX, hint="bufferSz")


class SpMVOp(SpMVLikeOp, name="gpu.spmv"):
    syntax = f"{ASYNC} {_A} `,` $x `,` $y {_buffers('buffer')} `into` $compute_type"
    buffer = Operand(MEMREF)


class SpMMLikeOp(MatrixProductOp):
    a = Operand(_SPARSE)
    b = Operand(_DENSE)
    c = Operand(_DENSE)


class SpMMBufferSizeOp(SpMMLikeOp, name="gpu.spmm_buffer_size"):
    """Gives one size, or three for a 2:4 matrix."""

    result_segments = Attr(DenseArrayAttr, key="resultSegmentSizes")
    sizes_and_token = Results()

    @property
    def buffer_sizes(self) -> tuple[Value, ...]:
        return self.results[: self.result_segments.values[0]]

    @property
    def async_token(self) -> Value | None:  # type: ignore[override]
        return self.results[-1] if self.result_segments.values[1] else None

    def verify_signature(self) -> None:
        types = self.result_types
        sizes, tokens = types.count(index), int(types[-1:] == [ASYNC_TOKEN])
        if sizes + tokens != len(types):
            raise self.error("gives sizes of type index, and then at most one token")
        if self.result_segments.values != (sizes, tokens):
            raise self.error(f"needs 'resultSegmentSizes' to be array<i32: {sizes}, {tokens}>")

    def result_names(self) -> list[tuple[Value, str]]:
        token = [(self.async_token, "asyncToken")] if self.async_token else []
        return [(size, "bufferSzs") for size in self.buffer_sizes[:1]] + token


class SpMMOp(SpMMLikeOp, name="gpu.spmm"):
    syntax = f"{ASYNC} {_A_B_C} {_buffers('buffers')} `into` $compute_type"
    buffers = Operands(MEMREF)


class SDDMMLikeOp(MatrixProductOp):
    a = Operand(_DENSE)
    b = Operand(_DENSE)
    c = Operand(_SPARSE)


class SDDMMBufferSizeOp(SDDMMLikeOp, name="gpu.sddmm_buffer_size"):
    syntax = f"{ASYNC} {_A_B_C} attr-dict `into` $compute_type"
    buffer_size = Result(INDEX, hint="bufferSz")


class SDDMMOp(SDDMMLikeOp, name="gpu.sddmm"):
    syntax = f"{ASYNC} {_A_B_C} {_buffers('buffer')} `into` $compute_type"
    buffer = Operand(MEMREF)


class SpGEMMCreateDescrOp(AsyncOp, name="gpu.spgemm_create_descr"):
    syntax = f"{ASYNC} attr-dict"
    descriptor = Result(_SPGEMM, hint="desc")


class SpGEMMDestroyDescrOp(AsyncOp, name="gpu.spgemm_destroy_descr"):
    syntax = f"{ASYNC} $descriptor attr-dict"
    descriptor = Operand(_SPGEMM)


class SpGEMMLikeOp(MatrixProductOp):
    descriptor = Operand(_SPGEMM)
    a = Operand(_SPARSE)
    b = Operand(_SPARSE)
    c = Operand(_SPARSE)


class SpGEMMWorkEstimationOrComputeOp(SpGEMMLikeOp, name="gpu.spgemm_work_estimation_or_compute"):
    """Each kind is called twice: to learn the size of its buffer, and then with that buffer."""

    syntax = (
        f"{ASYNC} `{{` $kind `}}` {_A_B_C} `,` $descriptor `,` $buffer_size `,` $buffer attr-dict"
        " `:` $compute_type `into` type($buffer)"
    )
    buffer_size = Operand(INDEX)
    buffer = Operand(MEMREF)
    kind = Attr(SpGEMMKind)
    new_buffer_size = Result(INDEX, hint="bufferSzNew")


class SpGEMMCopyOp(SpGEMMLikeOp, name="gpu.spgemm_copy"):
    syntax = f"{ASYNC} {_A_B_C} `,` $descriptor attr-dict `:` $compute_type"
