"""Makes a linalg.generic work on levels, and puts its loops in the order of their storage."""

from __future__ import annotations

from typing import NamedTuple

from sparse_opt.dialects import arith, bufferization, linalg, sparse_tensor
from sparse_opt.formats import COMPRESSED, encoding_of, is_sparse, levels_of
from sparse_opt.ir import (
    TRUE,
    AffineBinary,
    AffineConstant,
    AffineDim,
    AffineExpr,
    AffineMap,
    Builder,
    IntegerAttr,
    TensorType,
    Value,
    after,
    before,
)
from sparse_opt.passes.decisions import announce
from sparse_opt.rewrite import REWRITTEN, NoMatch, Outcome, Rewriter, pattern
from sparse_opt.sparsifier.loop_order import Access, IterationGraph, LoopOrder, Strategy
from sparse_opt.transforms.sparse_reinterpret_map.demapping import demap_results, has_map
from sparse_opt.transforms.sparse_reinterpret_map.loop_nest import LoopNest, over_levels

SORTED = "sorted"

_NOT_A_KERNEL = NoMatch("it is not a sparse kernel with one result")
_CONFLICT = NoMatch(
    "its sparse operands need conflicting loop orders, and transposing one input does not settle "
    "that; convert them to one order of levels"
)
_SCATTERED_OUTPUT = NoMatch(
    "its inputs need a reduction loop outside the loops of the sparse output, which can only be "
    "filled in order; transpose an input, or use a dense output"
)


class Demapped(NamedTuple):
    """The kernel is about to get these loops, which run over levels."""

    kernel: linalg.GenericOp
    nest: LoopNest


class Scheduled(NamedTuple):
    """The kernel is about to get this order of loops."""

    kernel: linalg.GenericOp
    graph: IterationGraph
    order: LoopOrder


class Transposed(NamedTuple):
    """An input is about to be replaced with a copy of this type, since the graph has a cycle."""

    kernel: linalg.GenericOp
    graph: IterationGraph
    position: int
    type: TensorType


def _is_kernel(op: linalg.GenericOp) -> bool:
    return len(op.outputs) == len(op.results) == 1 and any(map(is_sparse, op.operand_types))


def _nest_over_levels(op: linalg.GenericOp) -> LoopNest | NoMatch:
    nest = LoopNest.of(op.indexing_maps, op.iterator_types)
    return over_levels(nest, [encoding_of(type) for type in op.operand_types])


def iteration_graph(op: linalg.GenericOp, strategy: Strategy = Strategy.DEFAULT) -> IterationGraph:
    """The graph of a kernel whose operands have no maps left."""
    accesses = [
        Access(subscripts.results, levels_of(type).lvl_types if is_sparse(type) else None)
        for subscripts, type in zip(op.indexing_maps, op.operand_types, strict=True)
    ]
    is_reduction = [kind == linalg.REDUCTION for kind in op.iterator_types]
    return IterationGraph(accesses, is_reduction, strategy)


def why_not_scheduled(op: linalg.GenericOp) -> str | None:
    """What keeps this pass from scheduling a kernel, and what to do; None if nothing does."""
    if not _is_kernel(op):
        return _NOT_A_KERNEL.reason
    if has_map(op):
        nest = _nest_over_levels(op)
        return nest.reason if isinstance(nest, NoMatch) else None
    graph = iteration_graph(op)
    if graph.best_order():
        return None
    if graph.order_for(graph.sparse_operands):
        return _SCATTERED_OUTPUT.reason
    return None if _find_transposition(op, graph) else _CONFLICT.reason


@pattern(linalg.GenericOp)
def demap_kernel(op: linalg.GenericOp, rewriter: Rewriter) -> Outcome:
    if not _is_kernel(op):
        return _NOT_A_KERNEL
    if not has_map(op):
        return NoMatch("its operands have no maps")
    nest = _nest_over_levels(op)
    if isinstance(nest, NoMatch):
        return nest
    announce(Demapped(op, nest))
    op.set_operands([sparse_tensor.demap(rewriter, operand) for operand in op.operands])
    set_loops(op, nest, rewriter)
    return demap_results(op, rewriter)


@pattern(linalg.GenericOp)
def schedule_kernel(op: linalg.GenericOp, rewriter: Rewriter, strategy: Strategy) -> Outcome:
    if SORTED in op.attributes or not _is_kernel(op) or has_map(op):
        return NoMatch("it is not a kernel on levels that waits for an order")
    graph = iteration_graph(op, strategy)
    if order := graph.best_order():
        announce(Scheduled(op, graph, order))
        op.attributes[SORTED] = TRUE
        if order.loops != tuple(range(op.loop_count)):
            nest = LoopNest.of(op.indexing_maps, op.iterator_types)
            set_loops(op, nest.reordered(order.loops), rewriter)
        return rewriter.modified(op)
    if graph.order_for(graph.sparse_operands):
        return _SCATTERED_OUTPUT
    transposition = _find_transposition(op, graph)
    if transposition is None:
        return _CONFLICT
    position, type = transposition
    announce(Transposed(op, graph, position, type))
    copy = sparse_tensor.convert(rewriter, op.operands[position], type)
    op.set_operand(position, copy)
    rewriter.modified(op)
    rewriter.point = after(op)
    bufferization.dealloc_tensor(rewriter, copy)
    return REWRITTEN


def _find_transposition(
    op: linalg.GenericOp, graph: IterationGraph
) -> tuple[int, TensorType] | None:
    """An input without which the other operands agree, and its type in their order."""
    for position, tensor in enumerate(op.inputs):
        loops = op.indexing_maps[position].positions
        if loops is None or not is_sparse(tensor.type):
            continue
        others = [n for n in graph.sparse_operands if n == graph.output or op.operands[n] != tensor]
        order = graph.order_for(others)
        if order is None:
            continue
        depths = [order.loops.index(loop) for loop in loops]
        dim_to_lvl = AffineMap.projection(
            len(loops), sorted(range(len(loops)), key=depths.__getitem__)
        )
        if not dim_to_lvl.is_identity:
            return position, _transposed_type(tensor, dim_to_lvl)
    return None


def _transposed_type(tensor: Value, dim_to_lvl: AffineMap) -> TensorType:
    levels = levels_of(tensor)
    # That a group has at most n entries holds along one dimension only.
    lvl_types = tuple(COMPRESSED if t.is_structured else t for t in levels.lvl_types)
    encoding = levels.encoding.with_map(dim_to_lvl).replace(lvl_types=lvl_types)
    return levels.with_encoding(encoding.widened_for(levels.dim_shape))


def set_loops(op: linalg.GenericOp, nest: LoopNest, rewriter: Rewriter) -> None:
    """Gives the kernel other loops, under which each linalg.index keeps its value."""
    op.indexing_maps, op.iterator_types = nest.maps, nest.kinds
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
