"""The scalar ops that tell stored entries from absent ones. An empty region gives an absent one."""

from __future__ import annotations

from typing import Any

from sparse_opt.dialects import linalg
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.interpreter.absence import Absent, absent, stored
from sparse_opt.interpreter.machine import Frame, Function, runs
from sparse_opt.ir import Op, Region


def _case(op: Op, frame: Frame, region: Region, *, is_identity: bool = False) -> Function:
    if not region.blocks:
        nothing = absent(op.result.type)
        return stored if is_identity else lambda *_: nothing
    body = frame.body(region)
    return lambda *values: stored(body(values)[0])


@runs(st.UnaryOp)
def _unary(op: st.UnaryOp, frame: Frame) -> Function:
    present, missing = (_case(op, frame, region) for region in op.regions)
    return lambda x: missing() if isinstance(x, Absent) else present(x)


@runs(st.BinaryOp)
def _binary(op: st.BinaryOp, frame: Frame) -> Function:
    both, nothing = _case(op, frame, op.overlap_region), absent(op.result.type)
    left = _case(op, frame, op.left_region, is_identity=op.left_identity)
    right = _case(op, frame, op.right_region, is_identity=op.right_identity)

    def apply(x: Any, y: Any) -> Any:
        if isinstance(x, Absent):
            return nothing if isinstance(y, Absent) else right(y)
        return left(x) if isinstance(y, Absent) else both(x, y)

    return apply


@runs(st.SelectOp)
def _select(op: st.SelectOp, frame: Frame) -> Function:
    keeps, nothing = _case(op, frame, op.region), absent(op.result.type)
    return lambda x: x if not isinstance(x, Absent) and keeps(x) else nothing


@runs(st.ReduceOp)
def _reduce(op: st.ReduceOp, frame: Frame) -> Function:
    combine, nothing, kernel = _case(op, frame, op.region), absent(op.result.type), op.parent_op
    outputs = kernel.output_arguments if isinstance(kernel, linalg.StructuredOp) else []
    total = next((n for n in (1, 0) if op.operands[n] in outputs), None)

    def apply(x: Any, y: Any, identity: Any) -> Any:
        pair = [x, y]
        if total is None:
            return nothing if isinstance(x, Absent) or isinstance(y, Absent) else combine(x, y)
        if isinstance(pair[1 - total], Absent):
            return pair[total]
        if isinstance(pair[total], Absent):
            pair[total] = identity
        return combine(*pair)

    return apply
