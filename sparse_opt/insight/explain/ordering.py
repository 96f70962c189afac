"""Words and graphs for the order of a kernel's loops."""

from __future__ import annotations

from collections.abc import Container, Sequence

from sparse_opt.algebra.loop_order import Constraint, IterationGraph
from sparse_opt.insight.explain.document import Edge, Force, Graph, Row, Section
from sparse_opt.insight.explain.notation import subscript
from sparse_opt.ir import AffineDim, AffineMap

_BECAUSE = {
    Force.NEEDED: "{operand} stores its levels in this order",
    Force.PREFERRED: "it goes through {operand} row by row",
    Force.GIVEN_UP: "it would go through {operand} row by row, which is only faster",
}


def level_loops(original: AffineMap, loops: Sequence[str]) -> tuple[list[str], list[Row]]:
    """Names for the loops over levels, given each old loop in their terms; and what was split."""
    names = [f"b{number}" for number in range(original.dim_count)]
    for old, meaning in zip(loops, original.results, strict=True):
        for part, loop in enumerate(sorted(meaning.dims)):
            names[loop] = old if isinstance(meaning, AffineDim) else f"{old}{part}"
    return names, [
        (f"{old} = {subscript(meaning, names)}", "blocks", "a loop over blocks, and one in a block")
        for old, meaning in zip(loops, original.results, strict=True)
        if not isinstance(meaning, AffineDim)
    ]


def _edges(
    graph: IterationGraph,
    kept: Container[Constraint],
    operands: Sequence[str],
    loops: Sequence[str],
) -> list[Edge]:
    def force(constraint: Constraint) -> Force:
        if constraint.operand in graph.sparse_operands:
            return Force.NEEDED
        return Force.PREFERRED if constraint in kept else Force.GIVEN_UP

    edges = (
        Edge(loops[c.outer], loops[c.inner], operands[c.operand], force(c))
        for c in graph.constraints
    )
    return list(dict.fromkeys(edges))


def _row(edge: Edge) -> Row:
    because = _BECAUSE[edge.force].format(operand=edge.operand)
    return f"{edge.outer} outside {edge.inner}", edge.force.value, because


def order_section(
    graph: IterationGraph,
    order: Sequence[int],
    operands: Sequence[str],
    loops: Sequence[str],
    splits: Sequence[Row],
) -> Section:
    depth = order.index
    kept = [c for c in graph.constraints if depth(c.outer) < depth(c.inner)]
    ordered = [loops[loop] for loop in order]
    # A sparse level that is searched asks for no order.
    edges = [
        edge
        for edge in _edges(graph, kept, operands, loops)
        if edge.force is not Force.NEEDED or ordered.index(edge.outer) < ordered.index(edge.inner)
    ]
    lead = ", ".join(f"{loops[n]}{' (reduction)' * graph.is_reduction[n]}" for n in order)
    if len(ordered) < 2:
        return Section("Loop order", lead or "there are no loops")
    figure = Graph("An arrow leads from an outer loop to an inner one", ordered, edges)
    lead += "" if edges else "; no operand asks for an order"
    return Section("Loop order", lead, [*splits, *map(_row, edges)], [figure])


def conflict_section(
    graph: IterationGraph, operands: Sequence[str], loops: Sequence[str], outcome: str
) -> Section:
    """For a graph in which the sparse operands alone form a cycle."""
    edges = [edge for edge in _edges(graph, (), operands, loops) if edge.force is Force.NEEDED]
    lead = f"no order of loops suits all sparse operands{outcome}"
    figure = Graph("The arrows form a cycle", loops, edges)
    return Section("Conflict", lead, [_row(edge) for edge in edges], [figure])
