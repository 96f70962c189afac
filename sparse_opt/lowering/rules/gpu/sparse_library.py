"""The ops of the sparse library, as calls of the runtime's wrappers of cuSPARSE and cuSPARSELt."""

from __future__ import annotations

from sparse_opt.dialects import gpu, llvm
from sparse_opt.ir import EnumAttr, MemRefType, Op, Type, Value, element_type, i8, i32, i64
from sparse_opt.lowering.function import Lowering
from sparse_opt.lowering.rules.gpu.memory import size_t
from sparse_opt.lowering.rules.gpu.streams import queued
from sparse_opt.lowering.types import ConflictError, static_numbers

_DATA_TYPES = {
    "f32": 0,
    "f64": 1,
    "f16": 2,
    "bf16": 14,
    "i8": 3,
    "i16": 20,
    "i32": 10,
    "complex<f32>": 4,
    "complex<f64>": 5,
    "complex<f16>": 6,
    "complex<bf16>": 15,
    "complex<i8>": 7,
    "complex<i16>": 21,
    "complex<i32>": 11,
}
"""cudaDataType_t"""
_INDEX_TYPES = {"i16": 1, "i32": 2, "i64": 3}
"""cusparseIndexType_t"""
_LT_COMPUTE_TYPES = {"f16": 0, "i32": 1, "f32": 2, "bf16": 2}
"""cusparseComputeType, as the runtime numbers it. Products of bf16 are summed in f32."""
# The caller has the memory for cuSPARSELt's handles, whose sizes LLVM's runtime fixes.
_LT_SPARSE_BYTES, _LT_DENSE_BYTES, _LT_ALIGNMENT = 44104, 11032, 16


def _code(c: Lowering, codes: dict[str, int], type: Type) -> Value:
    name = str(c.llvm_type(type) if codes is _INDEX_TYPES else type)
    if name not in codes:
        raise ConflictError(f"works on {type}, where the library takes {', '.join(codes)}")
    return c.number(codes[name], i32)


def _data_type(c: Lowering, buffer: Value) -> Value:
    return _code(c, _DATA_TYPES, element_type(buffer.type))


def _index_type(c: Lowering, buffer: Value) -> Value:
    return _code(c, _INDEX_TYPES, element_type(buffer.type))


def _number(c: Lowering, case: EnumAttr) -> Value:
    return c.number(case.cases.index(case.value), i32)


def _address(c: Lowering, buffer: Value) -> Value:
    type = buffer.typed(MemRefType)
    strides, plain = (static_numbers(t)[1 + type.rank :] for t in (type, type.replace(layout=None)))
    if type.layout is not None and (strides != plain or min(strides, default=1) < 1):
        raise ConflictError(f"needs contiguous buffers, which {type} may not be; copy it first")
    return c.memref(buffer).address(c)


def _arguments(c: Lowering, *values: Value) -> list[Value]:
    """Handles, sizes, and the addresses of buffers."""
    return [
        _address(c, value)
        if isinstance(value.type, MemRefType)
        else (c[value] if c[value].type is llvm.ptr else size_t(c, c[value]))
        for value in values
    ]


def _own_operands(c: Lowering, op: gpu.AsyncOp) -> list[Value]:
    return _arguments(c, *op.operands[len(op.async_dependencies) :])


def _size(c: Lowering, name: str, *arguments: Value) -> list[Value]:
    return [c.resize(c.call_library(name, *arguments, result=i64)[0], c.index)]


def _three_sizes(c: Lowering, place: Value) -> list[Value]:
    return [c.resize(c.load(c.address(place, i64, n), i64), c.index) for n in range(3)]


# 2:4 matrices, and the dense ones beside them, have handles of another library.


def _is_2to4(handle: Value) -> bool:
    return handle.defined_by(gpu.Create2To4SpMatOp) is not None


def _is_2to4_product(op: Op) -> bool:
    return isinstance(op, gpu.SpMMLikeOp) and _is_2to4(op.a)


def _is_beside_2to4(handle: Value) -> bool:
    return any(map(_is_2to4_product, handle.users))


def _lt_handle(c: Lowering, handle: Value, size: int) -> Value:
    for user in handle.users:
        if not (
            _is_2to4_product(user) or isinstance(user, gpu.DestroySpMatOp | gpu.DestroyDnTensorOp)
        ):
            raise ConflictError(f"gives a handle for 2:4 products only, but {user.name} takes it")
    return c.slot(i8, size, alignment=_LT_ALIGNMENT)


def _check_2to4(op: gpu.SpMMLikeOp, count: int) -> None:
    """`count` is that of its buffers."""
    wanted = 3 if _is_2to4(op.a) else 1
    if count != wanted:
        raise ConflictError(f"has {count} buffers, but needs {wanted} for this sparse matrix")
    if wanted == 3 and not all(h.defined_by(gpu.CreateDnTensorOp) for h in (op.b, op.c)):
        raise ConflictError("needs dense matrices straight from gpu.create_dn_tensor for 2:4")


@queued(gpu.Create2To4SpMatOp)
def _create_2to4(c: Lowering, op: gpu.Create2To4SpMatOp, stream: Value) -> list[Value]:
    handle = _lt_handle(c, op.handle, _LT_SPARSE_BYTES)
    arguments = handle, *_own_operands(c, op), _data_type(c, op.memref), stream
    c.call_library("mgpuCusparseLtCreate2To4SpMat", *arguments)
    return [handle]


# Handles


@queued(gpu.CreateDnTensorOp)
def _create_dense(c: Lowering, op: gpu.CreateDnTensorOp, stream: Value) -> tuple[Value, ...]:
    if len(op.dims) not in (1, 2):
        raise ConflictError("needs one or two sizes, for a vector or a matrix")
    arguments = *_arguments(c, *op.dims, op.memref), _data_type(c, op.memref), stream
    if len(op.dims) == 2 and _is_beside_2to4(op.handle):
        handle = _lt_handle(c, op.handle, _LT_DENSE_BYTES)
        c.call_library("mgpuCreateCuSparseLtDnMat", handle, *arguments)
        return (handle,)
    name = "mgpuCreateDnVec" if len(op.dims) == 1 else "mgpuCreateDnMat"
    return c.call_library(name, *arguments, result=llvm.ptr)


@queued(gpu.DestroyDnTensorOp)
def _destroy_dense(c: Lowering, op: gpu.DestroyDnTensorOp, stream: Value) -> None:
    creation = op.handle.defined_by(gpu.CreateDnTensorOp)
    if creation is None:
        raise ConflictError(
            "needs its handle straight from gpu.create_dn_tensor, to tell a vector from a matrix"
        )
    kind = "CuSparseLtDnMat" if _is_beside_2to4(op.handle) else "DnMat"
    c.call_library(
        f"mgpuDestroy{'DnVec' if len(creation.dims) == 1 else kind}", c[op.handle], stream
    )


_CREATORS: dict[type[gpu.AsyncOp], tuple[str, int]] = {
    gpu.CreateCooOp: ("Coo", 1),
    gpu.CreateCooAoSOp: ("CooAoS", 1),
    gpu.CreateCsrOp: ("Csr", 2),
    gpu.CreateCscOp: ("Csc", 2),
    gpu.CreateBsrOp: ("Bsr", 2),
}
"""With how many types of index each takes."""


@queued(*_CREATORS)
def _create_sparse(c: Lowering, op: gpu.CreateSpMatOp, stream: Value) -> tuple[Value, ...]:
    name, count = _CREATORS[type(op)]
    *indices, values = (value for value in op.operands if isinstance(value.type, MemRefType))
    if count == 1 and len({c.memref(buffer).element for buffer in indices}) > 1:
        raise ConflictError("needs one type for the coordinates of its rows and columns")
    types = *(_index_type(c, buffer) for buffer in indices[-count:]), _data_type(c, values)
    arguments = *_own_operands(c, op), *types, stream
    return c.call_library(f"mgpuCreate{name}", *arguments, result=llvm.ptr)


@queued(gpu.DestroySpMatOp)
def _destroy_sparse(c: Lowering, op: gpu.DestroySpMatOp, stream: Value) -> None:
    name = "mgpuDestroyCuSparseLtSpMat" if _is_2to4(op.handle) else "mgpuDestroySpMat"
    c.call_library(name, c[op.handle], stream)


@queued(gpu.SpMatGetSizeOp)
def _get_size(c: Lowering, op: gpu.SpMatGetSizeOp, stream: Value) -> list[Value]:
    place = c.slot(i64, 3)
    places = (c.address(place, i64, n) for n in range(3))
    c.call_library("mgpuSpMatGetSize", c[op.handle], *places, stream)
    return _three_sizes(c, place)


@queued(gpu.SetCsrPointersOp)
def _set_pointers(c: Lowering, op: gpu.SetCsrPointersOp, stream: Value) -> None:
    c.call_library("mgpuSetCsrPointers", *_own_operands(c, op), stream)


# Products


def _modes(c: Lowering, op: gpu.ProductOp) -> list[Value]:
    modes = [op.mode_a, op.mode_b] if isinstance(op, gpu.MatrixProductOp) else [op.mode_a]
    return [_number(c, mode) for mode in modes]


def _product(c: Lowering, op: gpu.ProductOp, *handles: Value) -> list[Value]:
    """How the arguments of each step begin."""
    return [*_modes(c, op), *c.all(handles), _code(c, _DATA_TYPES, op.compute_type.value)]


@queued(gpu.SpMVBufferSizeOp)
def _spmv_size(c: Lowering, op: gpu.SpMVBufferSizeOp, stream: Value) -> list[Value]:
    return _size(c, "mgpuSpMVBufferSize", *_product(c, op, op.a, op.x, op.y), stream)


@queued(gpu.SpMVOp)
def _spmv(c: Lowering, op: gpu.SpMVOp, stream: Value) -> None:
    c.call_library("mgpuSpMV", *_product(c, op, op.a, op.x, op.y), _address(c, op.buffer), stream)


@queued(gpu.SpMMBufferSizeOp)
def _spmm_size(c: Lowering, op: gpu.SpMMBufferSizeOp, stream: Value) -> list[Value]:
    _check_2to4(op, len(op.buffer_sizes))
    creation = op.a.defined_by(gpu.Create2To4SpMatOp)
    if creation is None:
        return _size(c, "mgpuSpMMBufferSize", *_product(c, op, op.a, op.b, op.c), stream)
    place, handles = c.slot(i64, 3), c.all([op.a, op.b, op.c])
    settings = _code(c, _LT_COMPUTE_TYPES, op.compute_type.value), _number(c, creation.prune_flag)
    c.call_library(
        "mgpuCuSparseLtSpMMBufferSize", place, *_modes(c, op), *handles, *settings, stream
    )
    return _three_sizes(c, place)


@queued(gpu.SpMMOp)
def _spmm(c: Lowering, op: gpu.SpMMOp, stream: Value) -> None:
    _check_2to4(op, len(op.buffers))
    if _is_2to4(op.a):
        c.call_library("mgpuCuSparseLtSpMM", *_own_operands(c, op), stream)
    else:
        buffer = _address(c, op.buffers[0])
        c.call_library("mgpuSpMM", *_product(c, op, op.a, op.b, op.c), buffer, stream)


@queued(gpu.SDDMMBufferSizeOp)
def _sddmm_size(c: Lowering, op: gpu.SDDMMBufferSizeOp, stream: Value) -> list[Value]:
    return _size(c, "mgpuSDDMMBufferSize", *_product(c, op, op.a, op.b, op.c), stream)


@queued(gpu.SDDMMOp)
def _sddmm(c: Lowering, op: gpu.SDDMMOp, stream: Value) -> None:
    c.call_library("mgpuSDDMM", *_product(c, op, op.a, op.b, op.c), _address(c, op.buffer), stream)


@queued(gpu.SpGEMMCreateDescrOp)
def _create_spgemm(c: Lowering, op: Op, stream: Value) -> tuple[Value, ...]:
    return c.call_library("mgpuSpGEMMCreateDescr", stream, result=llvm.ptr)


@queued(gpu.SpGEMMDestroyDescrOp)
def _destroy_spgemm(c: Lowering, op: gpu.SpGEMMDestroyDescrOp, stream: Value) -> None:
    c.call_library("mgpuSpGEMMDestroyDescr", c[op.descriptor], stream)


@queued(gpu.SpGEMMWorkEstimationOrComputeOp)
def _spgemm(c: Lowering, op: gpu.SpGEMMWorkEstimationOrComputeOp, stream: Value) -> list[Value]:
    name = "mgpuSpGEMMCompute" if op.kind.value == "COMPUTE" else "mgpuSpGEMMWorkEstimation"
    buffer = _arguments(c, op.buffer_size, op.buffer)
    return _size(c, name, c[op.descriptor], *_product(c, op, op.a, op.b, op.c), *buffer, stream)


@queued(gpu.SpGEMMCopyOp)
def _spgemm_copy(c: Lowering, op: gpu.SpGEMMCopyOp, stream: Value) -> None:
    c.call_library("mgpuSpGEMMCopy", c[op.descriptor], *_product(c, op, op.a, op.b, op.c), stream)
