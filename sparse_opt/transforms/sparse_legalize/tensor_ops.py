"""Rewrites the ops other than kernels that later passes do not take on sparse tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sparse_opt.dialects import arith, bufferization, tensor
from sparse_opt.formats import encoding_of, levels_of
from sparse_opt.ir import Op, TensorType
from sparse_opt.ir.traits import ELEMENTWISE
from sparse_opt.storage.advice import refuse_symbols
from sparse_opt.storage.control import either
from sparse_opt.transforms.dense.convert_elementwise_to_linalg import replace_with_generic
from sparse_opt.transforms.kernels.pre_sparsification_rewrite.views import sparse_cast
from sparse_opt.transforms.sparse_legalize import dense, slices
from sparse_opt.transforms.sparse_legalize.legalizer import Kind, Legalizer
from sparse_opt.transforms.sparse_legalize.lists import copy_by_entries
from sparse_opt.transforms.sparse_legalize.search import element_at


def _extract(op: tensor.ExtractOp, b: Legalizer) -> None:
    b.record(Kind.SEARCH, "an element is looked up level by level")
    b.replace(op, element_at(b, op.tensor, op.indices))


def _dim(op: tensor.DimOp, b: Legalizer) -> None:
    """Only the size of a dimension that is known can be told from the levels."""
    if op.index.constant_int is None:
        size = tensor.dim(b, op.source, 0)
        for dim in range(1, levels_of(op.source).dim_rank):
            is_asked = arith.cmpi(b, "eq", op.index, arith.index_constant(b, dim))
            size = arith.select(b, is_asked, tensor.dim(b, op.source, dim), size)
        b.replace(op, size)


def _rank(op: tensor.RankOp, b: Legalizer) -> None:
    b.replace(op, arith.index_constant(b, levels_of(op.tensor).dim_rank))


def _cast(op: tensor.CastOp, b: Legalizer) -> None:
    if not all(isinstance(value.type, TensorType) for value in (op.source, op.dest)):
        raise op.error(
            "cannot be lowered, since a tensor of unknown rank has no sparse storage; "
            "convert it to a dense tensor first"
        )
    if encoding_of(op.source.type) is not encoding_of(op.dest.type):
        sparse_cast.rewrite(op, b)


def _allocation(op: bufferization.AllocTensorOp, b: Legalizer) -> None:
    if op.copy is not None and b.goals.for_library:
        b.record(Kind.COPY, "the runtime library copies only entry by entry", op.result.type)
        b.replace(op, copy_by_entries(b, op.copy))


def _materialize(op: bufferization.MaterializeInDestinationOp, b: Legalizer) -> None:
    """Sparse storage is made anew whatever the destination."""
    if not op.results:
        _on_dense_copies(op, b)
    elif op.source.type is op.result.type:
        b.replace(op, copy_by_entries(b, op.source))
    else:
        b.replace(op, b.converted(op.source, op.result.type))


def _constant(op: arith.ConstantOp, b: Legalizer) -> None:
    value, type = op.result.constant, levels_of(op.result).with_encoding(None)
    assert value is not None
    b.replace(op, b.converted(arith.constant(b, value.replace(type=type)), op.result.type))


def computes_dense_elements(op: Op) -> bool:
    """Whether it is a scalar op on plain tensors, and no choice of one whole tensor."""
    return ELEMENTWISE in op.traits and isinstance(op.operands[0].type, TensorType)


def elementwise(op: Op, b: Legalizer) -> None:
    """A sparse output that had entries would keep them, so each is a new one."""
    replace_with_generic(op, b, fresh_outputs=True)


def _select(op: arith.SelectOp, b: Legalizer) -> None:
    condition, chosen, other = op.operands
    if isinstance(condition.type, TensorType):
        elementwise(op, b)
        return
    b.replace(op, either(b, condition, other.type, chosen, other))


def _made_densely(op: Op, b: Legalizer) -> None:
    """For an op that gives every element anyway. What may fold to a constant cannot be freed."""
    may_fold = not op.regions and all(operand.constant for operand in op.operands)
    dense.convert_results(op, b)
    if not may_fold:
        b.free_after(next(iter(op.result.users)), op.result)


def _on_dense_copies(op: Op, b: Legalizer) -> None:
    b.record_dense(op, Kind.DENSE_COPY, "runs on dense copies, since it has no sparse form")
    copies = dense.copy_operands(op, b)
    if not any(isinstance(type, TensorType) for type in op.result_types):
        b.free_after(op, *copies)
    dense.convert_results(op, b)


_REWRITES: dict[str, Callable[[Any, Legalizer], None]] = {
    "arith.constant": _constant,
    "arith.select": _select,
    "bufferization.alloc_tensor": _allocation,
    "bufferization.materialize_in_destination": _materialize,
    "tensor.cast": _cast,
    "tensor.concat": slices.concat,
    "tensor.dim": _dim,
    "tensor.extract": _extract,
    "tensor.extract_slice": slices.extract_slice,
    "tensor.insert": slices.insert,
    "tensor.insert_slice": slices.insert_slice,
    "tensor.pad": slices.pad,
    "tensor.rank": _rank,
    **dict.fromkeys(["tensor.from_elements", "tensor.generate", "tensor.splat"], _made_densely),
    **dict.fromkeys(["tensor.bitcast", "tensor.gather", "tensor.scatter"], _on_dense_copies),
    **dict.fromkeys(["vector.transfer_read", "vector.transfer_write"], _on_dense_copies),
    "vector.gather": _on_dense_copies,
}


def legalize_op(op: Op, b: Legalizer) -> None:
    """For an op with a sparse operand or result."""
    if rewrite := _REWRITES.get(op.name, elementwise if ELEMENTWISE in op.traits else None):
        refuse_symbols(op)
        rewrite(op, b)
