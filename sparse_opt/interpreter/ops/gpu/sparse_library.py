"""The calls of a sparse library, with the meaning that LLVM's wrappers of cuSPARSE give them."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparse_opt.dialects import gpu
from sparse_opt.interpreter.device import products
from sparse_opt.interpreter.device.descriptors import (
    DenseTensor,
    Format,
    Handle,
    SparseMatrix,
    leading,
)
from sparse_opt.interpreter.device.streams import Work
from sparse_opt.interpreter.elements import cast_array
from sparse_opt.interpreter.faults import Fault
from sparse_opt.interpreter.machine import Frame, Values
from sparse_opt.interpreter.memory import View, spell_shape
from sparse_opt.interpreter.ops.gpu.host import Task, queues
from sparse_opt.ir import Op, element_type

_WORKSPACE_BYTES = 16
"""What each product asks for. A program must not count on this number."""

_FORMATS: dict[type[Op], Format] = {
    gpu.CreateCooOp: "COO",
    gpu.CreateCooAoSOp: "AoS COO",
    gpu.CreateCsrOp: "CSR",
    gpu.CreateCscOp: "CSC",
    gpu.CreateBsrOp: "BSR",
}


@dataclass(eq=False)
class _TwoOfFour(SparseMatrix):
    is_pruned: bool = False
    """Whether the library is to prune it."""


@dataclass(eq=False)
class _SpGEMM(Handle):
    workspaces: list[View] = field(default_factory=list)
    """That of the estimate, and then that of the computation."""
    product: products.Triples | None = None


def _check_alive(*handles: Handle) -> None:
    for handle in handles:
        handle.check_alive()


def _check_sizes(*sizes: int) -> None:
    if min(sizes) < 0:
        raise Fault(f"is given the negative size {min(sizes)}")


def _use_workspace(view: View) -> None:
    size = math.prod(view.shape) * view.buffer.data.itemsize
    if size < _WORKSPACE_BYTES:
        raise Fault(f"has a workspace of {size} bytes, which is less than the library asked for")
    view.writable()


@queues(gpu.CreateDnTensorOp)
def _create_dense(op: gpu.CreateDnTensorOp, frame: Frame) -> Task:
    if len(op.dims) not in (1, 2):
        raise Fault(f"describes a vector or a matrix, not a tensor of rank {len(op.dims)}")

    def create(work: Work, view: View, *shape: int) -> Values:
        _check_sizes(*shape)
        return [DenseTensor(view, element_type(op.memref.type), shape)]

    return create


@queues(gpu.CreateSpMatOp)
def _create_sparse(op: gpu.CreateSpMatOp, frame: Frame) -> Task:
    format, element = _FORMATS[type(op)], element_type(op.operands[-1].type)

    def create(work: Work, rows: int, cols: int, count: int, *rest: Any) -> Values:
        block, (*indices, values) = (rest[:2], rest[2:]) if format == "BSR" else ((1, 1), rest)
        _check_sizes(rows, cols, count)
        if min(block) < 1:
            raise Fault(f"has blocks of {spell_shape(block)}")
        return [SparseMatrix(format, (rows, cols), count, tuple(indices), values, element, block)]

    return create


@queues(gpu.Create2To4SpMatOp)
def _create_two_of_four(op: gpu.Create2To4SpMatOp, frame: Frame) -> Task:
    element, is_pruned = element_type(op.memref.type), op.prune_flag.value != "NONE"

    def create(work: Work, rows: int, cols: int, view: View) -> Values:
        _check_sizes(rows, cols)
        matrix = _TwoOfFour("2:4", (rows, cols), rows * cols, (), view, element, (1, 1), is_pruned)
        return [matrix]

    return create


@queues(gpu.SpGEMMCreateDescrOp)
def _create_descriptor(op: Op, frame: Frame) -> Task:
    return lambda work: [_SpGEMM()]


@queues(gpu.DestroyDnTensorOp, gpu.DestroySpMatOp, gpu.SpGEMMDestroyDescrOp)
def _destroy(op: Op, frame: Frame) -> Task:
    def destroy(work: Work, handle: Handle) -> None:
        handle.check_alive()
        handle.destroyed_by = op

    return destroy


@queues(gpu.SpMatGetSizeOp)
def _get_size(op: Op, frame: Frame) -> Task:
    def sizes(work: Work, matrix: SparseMatrix) -> Values:
        matrix.check_alive()
        return *matrix.shape, matrix.count

    return sizes


def _check_csr(matrix: SparseMatrix) -> None:
    matrix.check_alive()
    if matrix.format != "CSR":
        raise Fault(f"needs a CSR matrix, not one in the format {matrix.format}")


@queues(gpu.SetCsrPointersOp)
def _set_pointers(op: gpu.SetCsrPointersOp, frame: Frame) -> Task:
    def point(work: Work, matrix: SparseMatrix, *arrays: View) -> None:
        _check_csr(matrix)
        matrix.indices, matrix.memory = arrays[:2], arrays[2]

    return point


def _modes(op: gpu.ProductOp) -> tuple[str, str]:
    second = op.mode_b if isinstance(op, gpu.MatrixProductOp) else gpu.NON_TRANSPOSE
    return op.mode_a.value, second.value


def _check_operands(op: gpu.ProductOp, *handles: DenseTensor | SparseMatrix) -> None:
    _check_alive(*handles)
    a, b, c = (h.full_shape if isinstance(h, SparseMatrix) else h.shape for h in handles)
    rank, what = (1, "vectors") if isinstance(op, gpu.SpMVLikeOp) else (2, "matrices")
    if len(b) != rank:
        raise Fault(f"takes dense {what}, not a tensor of {spell_shape(b)}")
    if not isinstance(op, gpu.SpMMLikeOp) and any(isinstance(h, _TwoOfFour) for h in handles):
        raise Fault("cannot take a 2:4 matrix, which is only for gpu.spmm")
    first, second = _modes(op)
    products.check_product(products.oriented(a, first), products.oriented(b, second), c)


def _check_workspace_count(matrix: Handle, count: int) -> None:
    wanted = 3 if isinstance(matrix, _TwoOfFour) else 1
    if count != wanted:
        raise Fault(f"has {count} workspaces, but a product with this matrix has {wanted}")


@queues(gpu.SpMVBufferSizeOp, gpu.SpMMBufferSizeOp, gpu.SDDMMBufferSizeOp)
def _buffer_sizes(op: gpu.ProductOp, frame: Frame) -> Task:
    count = len(op.results) - (op.async_token is not None)

    def sizes(work: Work, a: Any, b: Any, c: Any) -> Values:
        _check_operands(op, a, b, c)
        _check_workspace_count(a, count)
        if isinstance(a, _TwoOfFour) and a.is_pruned:
            products.prune(frame.memory, a, op.mode_a.value)
        return [_WORKSPACE_BYTES] * count

    return sizes


@queues(gpu.SpMVOp, gpu.SpMMOp, gpu.SDDMMOp)
def _product(op: gpu.ProductOp, frame: Frame) -> Task:
    is_sampled = isinstance(op, gpu.SDDMMOp)
    multiply = products.sampled_product if is_sampled else products.sparse_times_dense

    def run(work: Work, a: Any, b: Any, c: Any, *workspaces: View) -> None:
        _check_operands(op, a, b, c)
        _check_workspace_count(a, len(workspaces))
        for workspace in workspaces:
            _use_workspace(workspace)
        multiply(frame.memory, a, b, c, _modes(op))

    return run


@queues(gpu.SpGEMMWorkEstimationOrComputeOp)
def _estimate_or_compute(op: gpu.SpGEMMWorkEstimationOrComputeOp, frame: Frame) -> Task:
    computes = op.kind.value == "COMPUTE"

    def run(
        work: Work, state: _SpGEMM, a: Any, b: Any, c: SparseMatrix, size: int, workspace: View
    ) -> Values:
        state.check_alive()
        _check_operands(op, a, b, c)
        _check_csr(c)
        if computes and not state.workspaces:
            raise Fault("computes before the work was estimated with a workspace")
        if size:  # Else it only asks for the size.
            _use_workspace(leading(workspace, size // workspace.buffer.data.itemsize, "bytes"))
            state.workspaces[int(computes) :] = [workspace]
            state.product = None
            state.workspaces[0].writable()
            if computes:
                state.product = products.sparse_product(frame.memory, a, b, _modes(op))
                c.count = len(state.product.values)
            else:
                a.pattern(), b.pattern()
        return [_WORKSPACE_BYTES]

    return run


@queues(gpu.SpGEMMCopyOp)
def _copy_product(op: gpu.SpGEMMCopyOp, frame: Frame) -> Task:
    def run(work: Work, state: _SpGEMM, a: Any, b: Any, c: SparseMatrix) -> None:
        state.check_alive()
        _check_operands(op, a, b, c)
        _check_csr(c)
        if state.product is None:
            raise Fault("copies a product that was not computed")
        for workspace in state.workspaces:
            workspace.read()
        (rows, cols, values), ends = state.product, np.arange(c.shape[0] + 1)
        leading(c.indices[0], len(ends), "positions").write(np.searchsorted(rows, ends))
        leading(c.indices[1], len(cols), "coordinates").write(cols)
        leading(c.memory, len(values), "values").write(cast_array(values, c.element))

    return run
