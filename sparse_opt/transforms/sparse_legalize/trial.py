"""Asks the later passes whether they would take a kernel, by running them on a copy."""

from __future__ import annotations

from sparse_opt.dialects import linalg, sparse_tensor, tensor
from sparse_opt.formats import is_sparse, levels_of
from sparse_opt.ir import DYNAMIC, Block, Op, Value, before, end_of, index
from sparse_opt.rewrite import REWRITTEN, Rewriter
from sparse_opt.sparsifier.declined import Declined, Reason
from sparse_opt.sparsifier.loop_order import Strategy
from sparse_opt.sparsifier.output import is_fresh
from sparse_opt.sparsifier.plan import plan_kernel
from sparse_opt.transforms.sparse_reinterpret_map.kernels import demap_kernel, schedule_kernel

_SEARCHED = Declined(Reason.SUBSCRIPT, "a search at every point costs more than a copy")
_UNPADDED_GROUPS = Declined(Reason.OUTPUT_ORDER, "n:m groups have to be filled up")


def obstacle(kernel: linalg.GenericOp) -> Declined | None:
    """Why sparse-reinterpret-map and sparsification would not compile the kernel."""
    if len(kernel.outputs) != 1:
        return Declined(Reason.SEVERAL_RESULTS)
    scratch = Block()
    b = Rewriter(end_of(scratch), kernel.loc)
    stand_ins: dict[Value, Value] = {}
    copy = b.clone(kernel, {value: _stand_in(b, value, stand_ins) for value in kernel.operands})
    try:
        _schedule(copy, fresh=is_fresh(kernel.outputs[0]))
        plan = plan_kernel(copy)
    finally:
        for op in reversed([*scratch]):
            op.erase()
    if isinstance(plan, Declined):
        return plan
    if any(access.searched_levels for access in plan.accesses):
        return _SEARCHED
    fills_groups = any(t.is_structured for t in levels_of(kernel.outputs[0]).lvl_types)
    return _UNPADDED_GROUPS if plan.output.inserts and fills_groups else None


def _stand_in(b: Rewriter, value: Value, known: dict[Value, Value]) -> Value:
    """A value about which the analyses find out as much as about `value`."""
    if value not in known:
        op = value.op
        if op and (value.constant or is_fresh(value) or _is_seen_through(op)):
            mapping = {operand: _stand_in(b, operand, known) for operand in op.operands}
            known[value] = b.clone(op, mapping).results[value.index]
        else:
            known[value] = b.block.add_argument(value.type)
    return known[value]


def _is_seen_through(op: Op) -> bool:
    is_slice = isinstance(op, tensor.ExtractSliceOp) and is_sparse(op.result.type)
    return is_slice or isinstance(op, linalg.FillOp)


def _schedule(kernel: linalg.GenericOp, *, fresh: bool) -> None:
    b = Rewriter.before(kernel)
    for _ in range(2 * len(kernel.operands) + 2):
        b.point = before(kernel)
        if demap_kernel.rewrite(kernel, b) is REWRITTEN:
            continue
        if schedule_kernel.rewrite(kernel, b, Strategy.DEFAULT) is not REWRITTEN:
            break
    output = kernel.outputs[0]
    if fresh and isinstance(output.op, sparse_tensor.ReinterpretMapOp):
        b.point = before(kernel)
        count = levels_of(output).dim_shape.count(DYNAMIC)
        sizes = [b.block.add_argument(index) for _ in range(count)]
        kernel.outputs = [tensor.empty(b, output.type, sizes)]
