"""Ops that insert entries: one at a time, or a row at a time through a workspace."""

from __future__ import annotations

from sparse_opt.dialects import arith, memref, scf, tensor
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import is_sparse, levels_of
from sparse_opt.ir import AffineMap, after_definition, element_type
from sparse_opt.rewrite import ConversionRewriter, NoMatch, Outcome, pattern
from sparse_opt.storage import insertion, workspaces
from sparse_opt.transforms.storage.sparse_tensor_codegen.context import PLAIN, Context, descriptor
from sparse_opt.transforms.storage.sparse_tensor_codegen.order import check_insertion


@pattern(tensor.InsertOp)
def insert(op: tensor.InsertOp, b: ConversionRewriter, context: Context) -> Outcome:
    if not is_sparse(op.dest.type):
        return PLAIN
    if not levels_of(op.dest).is_identity:
        return NoMatch("its indices are those of dimensions, not of levels")
    target, at = descriptor(b, op.dest), b.flattened(op.indices)
    check_insertion(op, op.dest, target, at, context)
    insertion.insert(target, at, b.converted_one(op.scalar), context.helpers)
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
        workspace = workspaces.allocate(b, op, size)
    return b.replace(op, workspace)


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
        value, at = memref.load(b, values, [last]), [*b.flattened(op.lvl_coords), last]
        check_insertion(op, op.tensor, target, at, context)
        insertion.insert(target, at, value, context.helpers)
        workspaces.clear_entry(b, values, filled, last)
        loop.yield_(*target.parts)
    workspaces.free_once(b, op, [values, filled, added], context.freed_workspaces)
    return b.replace_flattened(op, loop.results)


PATTERNS = [insert, load, expand, compress]
