"""Makes a linalg.generic work on levels, and puts its loops in the order of their storage."""

from __future__ import annotations

from typing import NamedTuple

from sparse_opt.algebra.arrangement import next_step, renumbered
from sparse_opt.algebra.declined import Declined
from sparse_opt.algebra.loop_nest import LoopNest
from sparse_opt.algebra.loop_order import Preference
from sparse_opt.algebra.schedule import Copy
from sparse_opt.dialects import arith, bufferization, linalg, sparse_tensor
from sparse_opt.formats import levels_of
from sparse_opt.ir import (
    TRUE,
    AffineBinary,
    AffineConstant,
    AffineDim,
    AffineExpr,
    Builder,
    IntegerAttr,
    TensorType,
    Value,
    after,
    before,
)
from sparse_opt.passes.decisions import announce
from sparse_opt.rewrite import REWRITTEN, NoMatch, Outcome, Rewriter, pattern
from sparse_opt.sparsifier.pins import check_pins, read_pins, write_pins
from sparse_opt.sparsifier.reader import SORTED, is_sparse_kernel, read_nest
from sparse_opt.transforms.kernels.sparse_reinterpret_map.demapping import demap_results, has_map

_NOT_A_KERNEL = NoMatch("it is not a sparse kernel with one result")


class Demapped(NamedTuple):
    """The kernel is about to get these loops, which run over levels."""

    kernel: linalg.GenericOp
    nest: LoopNest


class Sorted(NamedTuple):
    """The kernel is about to get this order of loops."""

    kernel: linalg.GenericOp
    order: tuple[int, ...]


class Transposed(NamedTuple):
    """An input is about to be replaced with a copy of this type, which suits the loops."""

    kernel: linalg.GenericOp
    position: int
    type: TensorType


def _is_kernel(op: linalg.GenericOp) -> bool:
    return len(op.outputs) == len(op.results) == 1 and is_sparse_kernel(op)


@pattern(linalg.GenericOp)
def demap_kernel(op: linalg.GenericOp, rewriter: Rewriter, preference: Preference) -> Outcome:
    if not _is_kernel(op):
        return _NOT_A_KERNEL
    if not has_map(op) or (pins := read_pins(op)).copies:
        return NoMatch("its operands have no maps, or are to be copied first")
    check_pins(op)
    nest = read_nest(op).over_levels()
    if isinstance(nest, Declined):
        return NoMatch(nest.detail)
    announce(Demapped(op, nest))
    op.set_operands([sparse_tensor.demap(rewriter, operand) for operand in op.operands])
    _set_loops(op, nest, rewriter)
    write_pins(op, renumbered(pins, nest, preference))
    return demap_results(op, rewriter)


@pattern(linalg.GenericOp)
def sort_kernel(op: linalg.GenericOp, rewriter: Rewriter, preference: Preference) -> Outcome:
    if not _is_kernel(op):
        return _NOT_A_KERNEL
    pins = read_pins(op)
    is_sorted = SORTED in op.attributes and pins.order in (None, tuple(range(op.loop_count)))
    if not pins.copies and (is_sorted or has_map(op)):
        return NoMatch("it is not a kernel on levels that waits for an order")
    check_pins(op)
    if pins.copies:
        copy, *later = pins.copies
        if copy.operand not in range(len(op.inputs)):
            return NoMatch("only sparse-legalize copies an output")
        write_pins(op, pins._replace(copies=tuple(later)))
        return _copy_input(op, copy, rewriter)
    nest = read_nest(op)
    step = next_step(nest, pins, preference)
    if isinstance(step, Declined):
        return NoMatch(step.detail)
    if isinstance(step, Copy):
        return _copy_input(op, step, rewriter)
    announce(Sorted(op, step.loops))
    op.attributes[SORTED] = TRUE
    if (reordered := nest.reordered(step.loops)) is not nest:
        _set_loops(op, reordered, rewriter)
        write_pins(op, renumbered(pins, reordered))
    return rewriter.modified(op)


def _copy_input(op: linalg.GenericOp, copy: Copy, rewriter: Rewriter) -> Outcome:
    source = op.operands[copy.operand]
    type = levels_of(source).with_encoding(copy.encoding)
    if type is source.type:
        return rewriter.modified(op)
    announce(Transposed(op, copy.operand, type))
    converted = sparse_tensor.convert(rewriter, source, type)
    op.set_operand(copy.operand, converted)
    rewriter.modified(op)
    rewriter.point = after(op)
    bufferization.dealloc_tensor(rewriter, converted)
    return REWRITTEN


def _set_loops(op: linalg.GenericOp, nest: LoopNest, rewriter: Rewriter) -> None:
    """Gives the kernel other loops, under which each linalg.index keeps its value."""
    op.indexing_maps = [operand.map for operand in nest.operands]
    op.iterator_types = [linalg.REDUCTION if it else linalg.PARALLEL for it in nest.is_reduction]
    for query in [child for child in op.body if isinstance(child, linalg.IndexOp)]:
        meaning = nest.original.results[query.dim.value]
        if isinstance(meaning, AffineDim):
            query.dim = IntegerAttr(meaning.position)
        else:
            with rewriter.at(before(query)):
                rewriter.replace(query, _compute(rewriter, meaning))


def _compute(b: Builder, expr: AffineExpr) -> Value:
    """A sum of multiples of loops, in the ops that sparsification takes in a body."""
    if isinstance(expr, AffineDim):
        return linalg.index(b, expr.position)
    if isinstance(expr, AffineConstant):
        return arith.index_constant(b, expr.value)
    assert isinstance(expr, AffineBinary)
    combine = arith.addi if expr.kind == "+" else arith.muli
    return combine(b, _compute(b, expr.lhs), _compute(b, expr.rhs))
