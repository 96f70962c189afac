"""Asks the later passes whether they would take a kernel, by running them on a copy."""

from __future__ import annotations

from typing import NamedTuple

from sparse_opt.dialects import linalg, sparse_tensor, tensor
from sparse_opt.formats import is_sparse, levels_of
from sparse_opt.ir import DYNAMIC, Block, Op, Value, before, end_of, index
from sparse_opt.rewrite import REWRITTEN, Rewriter
from sparse_opt.sparsifier import merging
from sparse_opt.sparsifier.declined import Declined, Reason
from sparse_opt.sparsifier.loop_order import Strategy
from sparse_opt.sparsifier.output import Mode, is_fresh
from sparse_opt.sparsifier.plan import Plan, plan_kernel
from sparse_opt.transforms.sparse_legalize.high_ranks import is_deep
from sparse_opt.transforms.sparse_legalize.parts import is_affordable, sources_of
from sparse_opt.transforms.sparse_reinterpret_map.kernels import demap_kernel, schedule_kernel

_SEARCHED = Declined(Reason.SUBSCRIPT, "a search at every point costs more than a copy")
_UNPADDED_GROUPS = Declined(Reason.OUTPUT_ORDER, "n:m groups have to be filled up")


class Forecast(NamedTuple):
    """What sparsification would make of a kernel that it takes."""

    mode: Mode
    sought: frozenset[int]
    """The positions of the inputs in which it should seek."""
    could_share_loops: bool
    makes_costly_copy: bool


def forecast(kernel: linalg.GenericOp, fears_long_dimensions: bool) -> Forecast | Declined:
    """What sparse-reinterpret-map and sparsification would do with a kernel with one result."""
    scratch = Block()
    b = Rewriter(end_of(scratch), kernel.loc)
    stand_ins: dict[Value, Value] = {}
    copy = b.clone(kernel, {value: _stand_in(b, value, stand_ins) for value in kernel.operands})
    try:
        _schedule(copy, fresh=is_fresh(kernel.outputs[0]))
        plan = plan_kernel(copy)
        return plan if isinstance(plan, Declined) else _judge(plan, fears_long_dimensions)
    finally:
        for op in reversed([*scratch]):
            op.erase()


def _judge(plan: Plan, fears_long_dimensions: bool) -> Forecast | Declined:
    kernel, accesses = plan.kernel, plan.accesses
    if any(access.searched_levels for access in accesses):
        return _SEARCHED
    if plan.output.inserts and any(t.is_structured for t in levels_of(kernel.outputs[0]).lvl_types):
        return _UNPADDED_GROUPS
    stages, count = [*plan.stages()], len(plan.sizes)
    sought = frozenset(n for s in stages for n in merging.seekers(accesses, s.lattice, s.loop))
    shares = any(merging.can_share_loops(accesses, s.lattice, s.loop, count) for s in stages)
    return Forecast(
        plan.output.mode, sought, shares, _makes_costly_copy(kernel, fears_long_dimensions)
    )


def _makes_costly_copy(kernel: linalg.GenericOp, fears_long_dimensions: bool) -> bool:
    """A transposed copy keeps the types of its levels, so a dense one gets another dimension."""
    for position, source in enumerate(sources_of(kernel)):
        view = source.tensor.defined_by(sparse_tensor.ReinterpretMapOp)
        if view and view.operands[0].defined_by(sparse_tensor.ConvertOp):
            dense = filter(source.spans, source.loops)
            fits = all(is_affordable(kernel, loop, ignoring=position) for loop in dense)
            if (fears_long_dimensions and not fits) or is_deep(source.tensor.type):
                return True
    return False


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
