"""Ops that insert entries: one at a time, or a row at a time through a workspace."""

from __future__ import annotations

from sparse_opt.dialects import arith, func, memref, scf, tensor
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import is_sparse, levels_of
from sparse_opt.ir import AffineMap, Block, Op, Value, after, after_definition, element_type
from sparse_opt.ir.traits import TERMINATOR
from sparse_opt.rewrite import ConversionRewriter, NoMatch, Outcome, pattern
from sparse_opt.storage import arrays, insertion
from sparse_opt.transforms.sparse_tensor_codegen.context import PLAIN, Context, descriptor


@pattern(tensor.InsertOp)
def insert(op: tensor.InsertOp, b: ConversionRewriter, context: Context) -> Outcome:
    if not is_sparse(op.dest.type):
        return PLAIN
    if not levels_of(op.dest).is_identity:
        return NoMatch("its indices are those of dimensions, not of levels")
    target = descriptor(b, op.dest)
    insertion.insert(target, b.flattened(op.indices), b.converted_one(op.scalar), context.helpers)
    return b.replace_flattened(op, target.parts)


@pattern(st.LoadOp)
def load(op: st.LoadOp, b: ConversionRewriter, _: Context) -> Outcome:
    target = descriptor(b, op.tensor)
    if op.has_inserts:
        insertion.finish(target)
    return b.replace_flattened(op, target.parts)


@pattern(st.ExpandOp)
def expand(op: st.ExpandOp, b: ConversionRewriter, _: Context) -> Outcome:
    """Makes the workspace once, where the tensor is made. Each compress clears what it used."""
    target = descriptor(b, op.tensor)
    with b.at(after_definition(op.tensor)):
        size = target.lvl_size(target.levels.lvl_rank - 1)
        values, filled, added = (memref.alloc(b, type, [size]) for type in op.result_types[:3])
        count = arith.index_constant(b, 0)
        arrays.fill_with_zeros(b, values)
        arrays.fill_with_zeros(b, filled)
    return b.replace(op, [values, filled, added, count])


@pattern(st.CompressOp)
def compress(op: st.CompressOp, b: ConversionRewriter, context: Context) -> Outcome:
    target = descriptor(b, op.tensor)
    values, filled, added, count = b.flattened(op.operands[:4])
    if element_type(values.type) is not target.levels.element:
        raise op.error(f"needs values of {target.levels.element}, not {values.type}")
    if target.levels.lvl_types[-1].ordered:
        st.sort(b, count, added, [], AffineMap.identity(1), 0, st.HYBRID_QUICK_SORT)
    with scf.for_(b, arith.index_constant(b, 0), count, carry=target.parts) as loop:
        target.parts = loop.carried
        last = memref.load(b, added, [loop.index])
        value = memref.load(b, values, [last])
        insertion.insert(target, [*b.flattened(op.lvl_coords), last], value, context.helpers)
        memref.store(b, arith.zero(b, value.type), values, [last])
        memref.store(b, arith.bool_constant(b, False), filled, [last])
        loop.yield_(*target.parts)
    if op.values not in context.freed_workspaces and (user := _last_user(op, values.block)):
        context.freed_workspaces.add(op.values)
        with b.at(after(user)):
            for array in (values, filled, added):
                memref.dealloc(b, array)
    return b.replace_flattened(op, loop.results)


def _last_user(op: st.CompressOp, home: Block) -> Op | None:
    """The op of `home` after which the workspace can be freed, if it is ours to free."""
    workspace = op.operands[:3]
    if not all(map(_is_handed_over, workspace)):
        return None
    last = None
    for user in (user for array in workspace for user in array.users):
        outer = next((o for o in (user, *user.ancestors()) if o.parent is home), None)
        if outer is None or TERMINATOR in outer.traits:
            return None
        if last is None or last.is_before(outer):
            last = outer
    return last


def _is_handed_over(array: Value) -> bool:
    if array.op is None:
        return isinstance(array.block.parent_op, func.FuncOp)
    return isinstance(array.op, st.ExpandOp)


PATTERNS = [insert, load, expand, compress]
