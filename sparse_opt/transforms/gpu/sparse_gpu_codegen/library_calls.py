"""The copies and calls for each product. Their order is mlir-opt's, which users' checks pin."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, bufferization, gpu, linalg, memref, sparse_tensor, tensor
from sparse_opt.formats import levels_of
from sparse_opt.ir import (
    DYNAMIC,
    AffineMap,
    Attributes,
    Builder,
    MemRefType,
    Type,
    TypeAttr,
    Value,
    element_type,
    end_of,
    i8,
    index,
)
from sparse_opt.sparsifier.origins import is_fresh
from sparse_opt.transforms.gpu.sparse_gpu_codegen.matrix_formats import (
    Format,
    block_size,
    format_of,
)
from sparse_opt.transforms.gpu.sparse_gpu_codegen.products import Library, Product, uncompressed
from sparse_opt.transforms.gpu.sparse_gpu_codegen.transfers import Chain, Uploads

_CREATE: dict[Format | None, type[gpu.AsyncOp]] = {
    Format.COO: gpu.CreateCooOp,
    Format.CSR: gpu.CreateCsrOp,
    Format.CSC: gpu.CreateCscOp,
    Format.BSR: gpu.CreateBsrOp,
}


def call_library(b: Builder, op: linalg.GenericOp, product: Product, library: Library) -> Value:
    left, right, output = op.operands
    match product:
        case Product.SPMV | Product.SPMM:
            packs = not library.has_runtime_storage
            return _sparse_times_dense(b, left, right, output, packs=packs)
        case Product.SPMM_2_4:
            return _two_of_four_times_dense(b, uncompressed(left) or left, right, output)
        case Product.SDDMM:
            return _sampled_product(b, left, right, output)
        case Product.SPGEMM:
            result = _sparse_times_sparse(b, left, right, output.type, adopts=library.is_cusparse)
            return result if is_fresh(output) else _added(b, output, result, op)


def _size(b: Builder, operand: Value, dimension: int) -> Value:
    dim = memref.dim if isinstance(operand.type, MemRefType) else tensor.dim
    return b.folded(dim(b, operand, dimension))


def _computing_in(type: Type) -> Attributes:
    return {"computeType": TypeAttr(element_type(type))}


def _arrays(b: Builder, matrix: Value) -> list[Value]:
    is_coo = format_of(matrix.type) is Format.COO
    rows = (
        sparse_tensor.coordinates(b, matrix, 0) if is_coo else sparse_tensor.positions(b, matrix, 1)
    )
    return [rows, sparse_tensor.coordinates(b, matrix, 1), sparse_tensor.values(b, matrix)]


def _upload_dense(b: Builder, uploads: Uploads, operand: Value) -> tuple[Value, Value]:
    """Its buffer on the host, and that on the device."""
    buffer = bufferization.to_buffer(b, operand)
    return buffer, uploads.add(buffer)


def _describe_sparse(
    b: Builder, chain: Chain, type: Type, sizes: Sequence[Value], arrays: Sequence[Value]
) -> Value:
    """`sizes` are the numbers of rows, columns and entries."""
    format = format_of(type)
    if format is Format.BSR:
        size = block_size(levels_of(type).encoding)
        side = arith.index_constant(b, size)
        rows, columns = (arith.divui(b, length, side) for length in sizes[:2])
        blocks = arith.divui(b, sizes[2], arith.index_constant(b, size * size))
        sizes = rows, columns, blocks, side, side
    return chain.then(_CREATE[format], *sizes, *arrays)[0]


def _describe_dense(chain: Chain, buffer: Value, *sizes: Value) -> Value:
    return chain.then(gpu.CreateDnTensorOp, buffer, sizes)[0]


def _destroy(chain: Chain, *handles: Value) -> None:
    for handle in handles:
        is_sparse = handle.type is gpu.SP_MAT_HANDLE
        chain.then(gpu.DestroySpMatOp if is_sparse else gpu.DestroyDnTensorOp, handle)


def _download(chain: Chain, host: Value, device: Value) -> None:
    chain.copy(host, device)
    chain.free(device)
    chain.wait()


def _sparse_times_dense(
    b: Builder, left: Value, right: Value, output: Value, *, packs: bool
) -> Value:
    is_vector = levels_of(right).dim_rank == 1
    entries = sparse_tensor.number_of_entries(b, left)
    m, k = _size(b, left, 0), _size(b, left, 1)
    n = [] if is_vector else [_size(b, right, 1)]
    uploads = Uploads(b, packs=packs)
    arrays = [uploads.add(array) for array in _arrays(b, left)]
    _, factor = _upload_dense(b, uploads, right)
    host, result = _upload_dense(b, uploads, output)
    uploads.wait()
    chain, compute = Chain(b), _computing_in(output.type)
    handles = (
        _describe_sparse(b, chain, left.type, (m, k, entries), arrays),
        _describe_dense(chain, factor, k, *n),
        _describe_dense(chain, result, m, *n),
    )
    measure = gpu.SpMVBufferSizeOp if is_vector else gpu.SpMMBufferSizeOp
    workspace = chain.alloc(i8, *chain.then(measure, *handles, attributes=compute))
    if is_vector:
        chain.then(gpu.SpMVOp, *handles, workspace, attributes=compute)
    else:
        chain.then(gpu.SpMMOp, *handles, [workspace], attributes=compute)
    _destroy(chain, *handles)
    chain.free(*arrays, workspace, factor)
    _download(chain, host, result)
    return bufferization.to_tensor(b, host, output.type)


def _two_of_four_times_dense(b: Builder, left: Value, right: Value, output: Value) -> Value:
    uploads = Uploads(b)
    (_, matrix), (_, factor), (host, result) = (
        _upload_dense(b, uploads, operand) for operand in (left, right, output)
    )
    uploads.wait()
    m, k, n = _size(b, matrix, 0), _size(b, factor, 0), _size(b, result, 1)
    chain, compute = Chain(b), _computing_in(output.type)
    handles = (
        *chain.then(gpu.Create2To4SpMatOp, m, k, matrix),
        _describe_dense(chain, factor, k, n),
        _describe_dense(chain, result, m, n),
    )
    sizes = chain.then(gpu.SpMMBufferSizeOp, *handles, results=[index] * 3, attributes=compute)
    workspaces = [chain.alloc(i8, size) for size in sizes]
    chain.then(gpu.SpMMOp, *handles, workspaces, attributes=compute)
    _destroy(chain, *handles)
    chain.free(*workspaces, matrix, factor)
    _download(chain, host, result)
    return bufferization.to_tensor(b, host, output.type)


def _sampled_product(b: Builder, left: Value, right: Value, output: Value) -> Value:
    entries = sparse_tensor.number_of_entries(b, output)
    m, k, n = _size(b, left, 0), _size(b, left, 1), _size(b, right, 1)
    uploads = Uploads(b)
    factors = [_upload_dense(b, uploads, operand)[1] for operand in (left, right)]
    on_host = _arrays(b, output)
    arrays = [uploads.add(array) for array in on_host]
    uploads.wait()
    chain, compute = Chain(b), _computing_in(output.type)
    handles = (
        _describe_dense(chain, factors[0], m, k),
        _describe_dense(chain, factors[1], k, n),
        _describe_sparse(b, chain, output.type, (m, n, entries), arrays),
    )
    workspace = chain.alloc(i8, *chain.then(gpu.SDDMMBufferSizeOp, *handles, attributes=compute))
    chain.then(gpu.SDDMMOp, *handles, workspace, attributes=compute)
    _destroy(chain, *handles)
    chain.free(workspace, *factors, *arrays[:-1])
    _download(chain, on_host[-1], arrays[-1])
    return sparse_tensor.load(b, output)


def _sparse_times_sparse(
    b: Builder, left: Value, right: Value, type: Type, *, adopts: bool
) -> Value:
    entries = [sparse_tensor.number_of_entries(b, factor) for factor in (left, right)]
    m, k, n = _size(b, left, 0), _size(b, left, 1), _size(b, right, 1)
    uploads = Uploads(b)
    arrays = [uploads.add(array) for array in (*_arrays(b, left), *_arrays(b, right))]
    uploads.wait()
    chain, compute, levels = Chain(b), _computing_in(type), levels_of(type)
    handles = [
        _describe_sparse(b, chain, left.type, (m, k, entries[0]), arrays[:3]),
        _describe_sparse(b, chain, right.type, (k, n, entries[1]), arrays[3:]),
    ]
    zero, one = arith.index_constants(b, (0, 1))
    ends = arith.addi(b, m, one)
    positions = chain.alloc(levels.pos_type, ends)
    # These two are never freed, in mlir-opt either: a buffer of no bytes is a null pointer.
    empty = [chain.alloc(element, zero) for element in (levels.crd_type, levels.element)]
    handles.append(_describe_sparse(b, chain, type, (m, n, zero), [positions, *empty]))
    (state,) = chain.then(gpu.SpGEMMCreateDescrOp)
    workspaces = []
    for phase in gpu.SpGEMMKind.cases:
        step, attributes = (
            gpu.SpGEMMWorkEstimationOrComputeOp,
            {"kind": gpu.SpGEMMKind(phase), **compute},
        )
        (size,) = chain.then(step, state, *handles, zero, empty[1], attributes=attributes)
        workspaces.append(chain.alloc(i8, size))
        chain.then(step, state, *handles, size, workspaces[-1], attributes=attributes)
    *_, count = chain.then(gpu.SpMatGetSizeOp, handles[2])
    result = [positions, chain.alloc(levels.crd_type, count), chain.alloc(levels.element, count)]
    chain.then(gpu.SetCsrPointersOp, handles[2], *result)
    chain.then(gpu.SpGEMMCopyOp, state, *handles, attributes=compute)
    on_host = [
        memref.alloc(b, MemRefType((DYNAMIC,), element_type(array.type)), [length])
        for array, length in zip(result, (ends, count, count), strict=True)
    ]
    chain.then(gpu.SpGEMMDestroyDescrOp, state)
    _destroy(chain, *handles)
    for host, device in zip(on_host, result, strict=True):
        chain.copy(host, device)
    chain.free(*arrays, *result, *workspaces)
    chain.wait()
    if adopts or not levels.type.is_static:
        # An assemble takes no sizes, and leaks these arrays where the runtime library copies them.
        return sparse_tensor.adopt(b, on_host, [m, n], type)
    values = bufferization.to_tensor(b, on_host[2])
    pattern = [bufferization.to_tensor(b, array) for array in on_host[:2]]
    return sparse_tensor.assemble(b, pattern, values, type)


def _added(b: Builder, output: Value, product: Value, original: linalg.GenericOp) -> Value:
    """The library's SpGEMM only replaces its output, so a kernel for the host adds the two."""
    blank = bufferization.alloc_tensor(b, output.type, tensor.dynamic_sizes(b, output))
    maps = [AffineMap.identity(2)] * 3
    kernel = linalg.generic(b, [output, product], [blank], maps, ["parallel"] * 2)
    addition = original.yielded[0].op
    assert addition is not None
    with b.at(end_of(kernel.body)):
        terms: dict[Value, Value] = dict(
            zip(addition.operands, kernel.input_arguments, strict=True)
        )
        linalg.yield_(b, b.clone(addition, terms).results)
    return kernel.result
