"""Where control may go from a terminator or a structured op, and the values that go with it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sparse_opt.dialects import cf, scf
from sparse_opt.ir import Block, Op, Region, Value

Lookup = Callable[[Value], int | None]
"""The integer that a value is on every path so far."""

STRUCTURED = frozenset(
    {
        "affine.for",
        "affine.if",
        "memref.alloca_scope",
        "scf.execute_region",
        "scf.for",
        "scf.if",
        "scf.index_switch",
        "scf.while",
    }
)
"""The ops through whose regions values are followed."""


class Edge(NamedTuple):
    target: Block | Op
    """A block to enter, or the op whose results are given."""
    values: Sequence[Value] | None
    """They go to the last arguments or results; nothing is known of the others."""


def branch_edges(op: Op, known: Lookup) -> list[Edge]:
    taken: Sequence[int] = range(len(op.successors))
    if isinstance(op, cf.TwoWayOp) and (truth := known(op.condition)) is not None:
        taken = [0 if truth else 1]
    elif isinstance(op, cf.MultiWayOp) and (flag := known(op.flag)) is not None:
        taken = [next((n for n, case in enumerate(op.cases, 1) if case.value == flag), 0)]
    return [Edge(op.successors[n], op.successor_operands(n)) for n in taken]


def _loop(op: Op) -> tuple[Sequence[Value], int | None] | None:
    """The initial values of a counted loop, and its number of iterations if that is known."""
    if isinstance(op, scf.ForOp):
        return op.init_args, None  # As in mlir-opt, its bounds are not looked at.
    if op.name == "affine.for":
        indices = getattr(op, "indices", None)
        trips = None if indices is None else len(indices[:2])
        return op.operands[len(op.operands) - len(op.results) :], trips
    return None


def entry_edges(op: Op, known: Lookup) -> list[Edge]:
    if loop := _loop(op):
        initial, trips = loop
        body, past = Edge(op.regions[0].entry, initial), Edge(op, initial)
        return [body, past] if trips is None else [body] if trips else [past]
    if isinstance(op, scf.WhileOp):
        return [Edge(op.before.entry, op.inits)]
    regions: Sequence[Region] = op.regions
    if isinstance(op, scf.IfOp) and (truth := known(op.condition)) is not None:
        regions = [op.then_region if truth else op.else_region]
    elif isinstance(op, scf.IndexSwitchOp) and (number := known(op.arg)) is not None:
        cases = dict(zip(op.cases.values, op.case_regions, strict=True))
        regions = [cases.get(number, op.default_region)]
    return [Edge(region.entry, ()) for region in regions if region.blocks]


def exit_edges(op: Op, last: Op, known: Lookup) -> list[Edge]:
    """From `last`, which ends a region of `op`."""
    if isinstance(op, scf.WhileOp):
        if not isinstance(last, scf.ConditionOp):
            return [Edge(op.before.entry, last.operands)]
        onward, out = Edge(op.after.entry, last.args), Edge(op, last.args)
        truth = known(last.condition)
        return [onward, out] if truth is None else [onward] if truth else [out]
    loop = _loop(op)
    again = [Edge(op.regions[0].entry, last.operands)] if loop and loop[1] != 1 else []
    return [*again, Edge(op, last.operands if len(last.operands) == len(op.results) else None)]
