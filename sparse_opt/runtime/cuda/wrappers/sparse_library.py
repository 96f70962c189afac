"""The library ops.

A handle stands for a plain value, and the libraries hear of it only for a product. That may first
widen indices or pad matrices, which changes its workspace. So it takes its workspace from the
pool, and the program is told that it needs next to none.
"""

from __future__ import annotations

import ctypes
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

from sparse_opt.runtime.cuda.calls import Call
from sparse_opt.runtime.cuda.cusparse import SDDMM, SpGEMM, SpMM, SpMV
from sparse_opt.runtime.cuda.cusparselt import SpMM24
from sparse_opt.runtime.cuda.driver import device_error
from sparse_opt.runtime.cuda.libraries import Operation
from sparse_opt.runtime.cuda.matrices import (
    AS_IS,
    ELEMENTS,
    INDEX_TYPES,
    Dense,
    Element,
    Format,
    Indices,
    Sparse,
)
from sparse_opt.runtime.cuda.products import Factor
from sparse_opt.runtime.cuda.wrappers.table import wrapper

_WORKSPACE = 1
"""Not 0, which in a step of SpGEMM asks for the size."""
_INDEX_SIZES = {int(code): size for size, code in INDEX_TYPES.items()}
_T = TypeVar("_T")


@dataclass
class _Matrix24:
    """The op that multiplies is not told what the op that asks for sizes was."""

    dense: Dense
    modes: tuple[Operation, Operation] = (AS_IS, AS_IS)
    prunes: bool = False


class _SpGEMMDescriptor:
    pass


def _held(call: Call, handle: int, kind: type[_T]) -> _T:
    value = call.handles.get(handle)
    if not isinstance(value, kind):
        raise device_error("the program faulted: it uses a library handle that it has destroyed")
    return value


def _dense(call: Call, handle: int, rank: int) -> Dense:
    dense = _held(call, handle, Dense)
    if len(dense.shape) != rank:
        raise device_error(f"a product needs a {('vector', 'matrix')[rank - 1]}, not {dense}")
    return dense


def _element(code: int) -> Element:
    if code not in ELEMENTS:
        raise device_error(f"cuSPARSE has no element type with the number {code}")
    return ELEMENTS[code]


def _indices(address: int, code: int) -> Indices:
    if code not in _INDEX_SIZES:
        raise device_error(f"cuSPARSE has no index type with the number {code}")
    return Indices(address, _INDEX_SIZES[code])


@wrapper("mgpuCreateSparseEnv", "mgpuDestroySparseEnv")
@wrapper("mgpuCreateSparseLtEnv", "mgpuDestroySparseLtEnv")
def _environment(call: Call) -> None:
    """Programs for LLVM's wrappers call these themselves. Here each product sees to it."""


@wrapper("mgpuCreateDnVec")
def _vector(call: Call, size: int, values: int, element: int, stream: int) -> int:
    return call.hold(Dense(values, (size,), _element(element)))


@wrapper("mgpuCreateDnMat")
def _matrix(call: Call, rows: int, cols: int, values: int, element: int, stream: int) -> int:
    return call.hold(Dense(values, (rows, cols), _element(element)))


@wrapper("mgpuCreateCoo")
def _coo(
    call: Call,
    rows: int,
    cols: int,
    nnz: int,
    row_coordinates: int,
    col_coordinates: int,
    values: int,
    index: int,
    element: int,
    stream: int,
) -> int:
    coordinates = _indices(row_coordinates, index), _indices(col_coordinates, index)
    return call.hold(Sparse(Format.COO, rows, cols, nnz, *coordinates, values, _element(element)))


@wrapper("mgpuCreateCooAoS")
def _coo_of_pairs(
    call: Call,
    rows: int,
    cols: int,
    nnz: int,
    pairs: int,
    values: int,
    index: int,
    element: int,
    stream: int,
) -> int:
    first = _indices(pairs, index)._replace(stride=2)
    second = first._replace(address=pairs + first.size)
    return call.hold(Sparse(Format.COO, rows, cols, nnz, first, second, values, _element(element)))


def _compressed(format: Format, name: str) -> None:
    @wrapper(name)
    def create(
        call: Call,
        rows: int,
        cols: int,
        nnz: int,
        positions: int,
        coordinates: int,
        values: int,
        position: int,
        coordinate: int,
        element: int,
        stream: int,
    ) -> int:
        indices = _indices(positions, position), _indices(coordinates, coordinate)
        return call.hold(Sparse(format, rows, cols, nnz, *indices, values, _element(element)))


_compressed(Format.CSR, "mgpuCreateCsr")
_compressed(Format.CSC, "mgpuCreateCsc")


@wrapper("mgpuCreateBsr")
def _bsr(
    call: Call,
    rows: int,
    cols: int,
    nnz: int,
    block_rows: int,
    block_cols: int,
    positions: int,
    coordinates: int,
    values: int,
    position: int,
    coordinate: int,
    element: int,
    stream: int,
) -> int:
    arrays = _indices(positions, position), _indices(coordinates, coordinate), values
    block = block_rows, block_cols
    return call.hold(Sparse(Format.BSR, rows, cols, nnz, *arrays, _element(element), block))


@wrapper("mgpuDestroyDnVec", "mgpuDestroyDnMat", "mgpuDestroySpMat", "mgpuSpGEMMDestroyDescr")
@wrapper("mgpuDestroyCuSparseLtDnMat", "mgpuDestroyCuSparseLtSpMat")
def _destroy(call: Call, handle: int, stream: int) -> None:
    if call.handles.pop(handle, None) is None:
        raise device_error("the program faulted: it destroys a library handle twice")
    _drop_product(call, handle)


def _drop_product(call: Call, descriptor: int) -> None:
    if product := call.resources.pop(descriptor, None):
        product.close()


@wrapper("mgpuSpMatGetSize")
def _get_size(call: Call, handle: int, rows: int, cols: int, nnz: int, stream: int) -> None:
    matrix = _held(call, handle, Sparse)
    for place, size in (rows, matrix.rows), (cols, matrix.cols), (nnz, matrix.nnz):
        ctypes.c_int64.from_address(place).value = size


@wrapper("mgpuSetCsrPointers")
def _set_pointers(
    call: Call, handle: int, positions: int, coordinates: int, values: int, stream: int
) -> None:
    old = _held(call, handle, Sparse)
    outer, inner = old.outer._replace(address=positions), old.inner._replace(address=coordinates)
    call.handles[handle] = old._replace(outer=outer, inner=inner, values=values)


@wrapper("mgpuSpMVBufferSize")
def _vector_workspace(
    call: Call, mode: int, a: int, x: int, y: int, compute: int, stream: int
) -> int:
    return _WORKSPACE


@wrapper("mgpuSpMMBufferSize", "mgpuSDDMMBufferSize")
def _matrix_workspace(
    call: Call, mode_a: int, mode_b: int, a: int, b: int, c: int, compute: int, stream: int
) -> int:
    return _WORKSPACE


def _run(product: SpMV | SpMM | SDDMM) -> None:
    with closing(product):
        product.run()


@wrapper("mgpuSpMV")
def _spmv(
    call: Call, mode: int, a: int, x: int, y: int, compute: int, buffer: int, stream: int
) -> None:
    operands = Factor(_held(call, a, Sparse), Operation(mode)), _dense(call, x, 1)
    _run(SpMV(call.device, call.stream, *operands, _dense(call, y, 1), _element(compute)))


@wrapper("mgpuSpMM")
def _spmm(
    call: Call,
    mode_a: int,
    mode_b: int,
    a: int,
    b: int,
    c: int,
    compute: int,
    buffer: int,
    stream: int,
) -> None:
    left = Factor(_held(call, a, Sparse), Operation(mode_a))
    right = Factor(_dense(call, b, 2), Operation(mode_b))
    _run(SpMM(call.device, call.stream, left, right, _dense(call, c, 2), _element(compute)))


@wrapper("mgpuSDDMM")
def _sddmm(
    call: Call,
    mode_a: int,
    mode_b: int,
    a: int,
    b: int,
    c: int,
    compute: int,
    buffer: int,
    stream: int,
) -> None:
    left = Factor(_dense(call, a, 2), Operation(mode_a))
    right = Factor(_dense(call, b, 2), Operation(mode_b))
    result = _held(call, c, Sparse)
    _run(SDDMM(call.device, call.stream, left, right, result, _element(compute)))


@wrapper("mgpuSpGEMMCreateDescr")
def _spgemm_descriptor(call: Call, stream: int) -> int:
    return call.hold(_SpGEMMDescriptor())


@wrapper("mgpuSpGEMMWorkEstimation")
def _estimate(
    call: Call,
    descriptor: int,
    mode_a: int,
    mode_b: int,
    a: int,
    b: int,
    c: int,
    compute: int,
    size: int,
    buffer: int,
    stream: int,
) -> int:
    return _WORKSPACE


@wrapper("mgpuSpGEMMCompute")
def _compute(
    call: Call,
    descriptor: int,
    mode_a: int,
    mode_b: int,
    a: int,
    b: int,
    c: int,
    compute: int,
    size: int,
    buffer: int,
    stream: int,
) -> int:
    _held(call, descriptor, _SpGEMMDescriptor)
    if size:
        _drop_product(call, descriptor)
        left = Factor(_held(call, a, Sparse), Operation(mode_a))
        right = Factor(_held(call, b, Sparse), Operation(mode_b))
        result = _held(call, c, Sparse)
        product = SpGEMM(call.device, call.stream, left, right, result, _element(compute))
        call.resources[descriptor] = product
        call.handles[c] = result._replace(nnz=product.nnz)
    return _WORKSPACE


@wrapper("mgpuSpGEMMCopy")
def _copy(
    call: Call,
    descriptor: int,
    mode_a: int,
    mode_b: int,
    a: int,
    b: int,
    c: int,
    compute: int,
    stream: int,
) -> None:
    product = call.resources.get(descriptor)
    if not isinstance(product, SpGEMM):
        raise device_error("the program faulted: it copies a SpGEMM that it has not computed")
    product.copy_to(_held(call, c, Sparse))


# The handles of cuSPARSELt are the addresses of room that the program provides.


@wrapper("mgpuCreateCuSparseLtDnMat")
def _matrix_in_place(
    call: Call, handle: int, rows: int, cols: int, values: int, element: int, stream: int
) -> None:
    call.handles[handle] = Dense(values, (rows, cols), _element(element))


@wrapper("mgpuCusparseLtCreate2To4SpMat")
def _matrix24(
    call: Call, handle: int, rows: int, cols: int, values: int, element: int, stream: int
) -> None:
    call.handles[handle] = _Matrix24(Dense(values, (rows, cols), _element(element)))


@wrapper("mgpuCuSparseLtSpMMBufferSize")
def _workspaces24(
    call: Call,
    sizes: int,
    mode_a: int,
    mode_b: int,
    a: int,
    b: int,
    c: int,
    compute: int,
    prune_flag: int,
    stream: int,
) -> None:
    matrix = _held(call, a, _Matrix24)
    matrix.modes, matrix.prunes = (Operation(mode_a), Operation(mode_b)), bool(prune_flag)
    (ctypes.c_int64 * 3).from_address(sizes)[:] = [_WORKSPACE] * 3


@wrapper("mgpuCuSparseLtSpMM")
def _spmm24(
    call: Call, a: int, b: int, c: int, workspace: int, compressed: int, scratch: int, stream: int
) -> None:
    matrix = _held(call, a, _Matrix24)
    factors = Factor(matrix.dense, matrix.modes[0]), Factor(_dense(call, b, 2), matrix.modes[1])
    SpMM24(call.device, call.stream, *factors, _dense(call, c, 2), prunes=matrix.prunes).close()
