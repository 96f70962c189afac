"""A first look at a function: whether it leaves the planner any choice."""

from __future__ import annotations

from sparse_opt.dialects import func, linalg
from sparse_opt.formats import has_sparse_level
from sparse_opt.ir import TensorType


def has_choices(function: func.FuncOp) -> bool:
    """Whether statistics can change what the pass does."""
    kernels = [op for op in function.find_all(linalg.StructuredOp) if _is_open(op)]
    return len(kernels) > 1 or any(map(_can_be_split, kernels))


def _tensors(op: linalg.StructuredOp) -> list[int]:
    return [n for n, input in enumerate(op.inputs) if isinstance(input.type, TensorType)]


def _is_open(op: linalg.StructuredOp) -> bool:
    return op.is_on_tensors and not op.has_schedule and bool(_tensors(op))


def _can_be_split(op: linalg.StructuredOp) -> bool:
    maps = op.indexing_maps
    *loops, output = ({d for r in maps[n].results for d in r.dims} for n in (*_tensors(op), -1))
    if len(loops) != 2:
        return len(loops) > 2
    if (loops[0] ^ loops[1]) - output:
        return True
    joins_rows = loops[0] - loops[1] and loops[1] - loops[0] and (loops[0] & loops[1]) - output
    is_sparse = all(has_sparse_level(op.inputs[n].type) for n in _tensors(op))
    return bool(joins_rows and is_sparse) or _has_slow_op(op)


def _has_slow_op(op: linalg.StructuredOp) -> bool:
    """Which might be computed ahead for the smaller operand."""
    is_slow = (inner.dialect == "math" or inner.name == "arith.divf" for inner in op.body)
    return any(is_slow) and len({len(op.indexing_maps[n].results) for n in _tensors(op)}) > 1
