"""Which points of a large kernel need to be visited, so that its cost follows the stored entries.

A small kernel visits them all, and gives the same result.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence

from sparse_opt.dialects import linalg
from sparse_opt.interpreter.absence import PRODUCTS, SUMS, may_give_nothing
from sparse_opt.interpreter.elements import Shape
from sparse_opt.interpreter.memory import Memory
from sparse_opt.ir import Op, Value
from sparse_opt.ir.effects import is_effect_free

_KEEP_ZERO = (
    *("arith.negf", "arith.extf", "arith.truncf", "arith.extsi", "arith.extui", "arith.trunci"),
    *("arith.sitofp", "arith.uitofp", "math.absf", "math.absi", "math.sqrt", "math.tanh"),
    "sparse_tensor.select",
)


def _gives_absent(op: Op, absent: Sequence[bool]) -> bool:
    if op.name in PRODUCTS:
        return any(absent)
    if op.name == "sparse_tensor.unary":
        return absent[0] and not op.regions[1].blocks
    if op.name == "sparse_tensor.binary":
        has_side = [
            bool(region.blocks) or f"{side}_identity" in op.attributes
            for side, region in zip(("left", "right"), op.regions[1:], strict=True)
        ]
        return any(absent) and all(a or not side for a, side in zip(absent, has_side, strict=True))
    return (op.name in SUMS or op.name in _KEEP_ZERO) and all(absent)


def _is_idle(op: linalg.StructuredOp, missing: Iterable[int], *, overwrites: bool) -> bool:
    """Whether a point changes nothing if those operands store nothing there."""
    absent: set[Value] = {op.body.arguments[position] for position in missing}
    (output,), (yielded,) = op.output_arguments, op.yielded
    for inner in op.body:
        if _gives_absent(inner, [operand in absent for operand in inner.operands]):
            absent.update(inner.results)
    if overwrites or may_give_nothing(yielded):
        return yielded in absent
    last = yielded.op
    if last is None or not (last.name in SUMS or last.name == "sparse_tensor.reduce"):
        return False
    left, right = last.operands[:2]
    commutes = "sub" not in last.name
    return (left is output and right in absent) or (commutes and right is output and left in absent)


def overwrites_output(op: linalg.StructuredOp) -> bool:
    """Whether the only output gets each of its elements once, whatever it held."""
    is_read = op.reads_operand(len(op.operands) - 1)
    return len(op.outputs) == 1 and op.indexing_maps[-1].is_permutation and not is_read


def active_points(
    memory: Memory, op: linalg.StructuredOp, ranges: Shape, stored: Mapping[int, Collection[Shape]]
) -> list[Shape] | None:
    """In order; None if any point may matter. `stored` has the entries of the sparse inputs.

    An output that is overwritten is absent at the points left out. Any other stays as it is.
    """
    if len(op.outputs) != 1 or not all(map(is_effect_free, op.body)):
        return None
    maps, overwrites = op.indexing_maps, overwrites_output(op)
    plain = [n for n in stored if maps[n].is_projected_permutation]
    needed = [n for n in plain if _is_idle(op, [n], overwrites=overwrites)]
    if not needed and not (plain and _is_idle(op, plain, overwrites=overwrites)):
        return None
    points: set[Shape] = set()
    for together in [needed] if needed else [[n] for n in plain]:
        tables = [(maps[n].positions or (), stored[n]) for n in together]
        points.update(_join(memory, ranges, tables))
    return sorted(points)


def _join(
    memory: Memory, ranges: Shape, tables: Sequence[tuple[Shape, Collection[Shape]]]
) -> list[Shape]:
    """The points that agree with a row of each table. A table names the loop of each column."""
    bound: list[int] = []
    rows: list[Shape] = [()]
    covered = {loop for loops, _ in tables for loop in loops}
    free = [
        ((n,), [(i,) for i in range(size)]) for n, size in enumerate(ranges) if n not in covered
    ]
    for loops, table in itertools.chain(tables, free):
        shared = [loop in bound for loop in loops]
        fresh = [not known for known in shared]
        by_key: dict[Shape, list[Shape]] = {}
        for entry in table:
            key, rest = (tuple(itertools.compress(entry, mask)) for mask in (shared, fresh))
            by_key.setdefault(key, []).append(rest)
        columns = [bound.index(loop) for loop in loops if loop in bound]
        matches = [by_key.get(tuple(row[column] for column in columns), []) for row in rows]
        memory.spend(sum(map(len, matches)))
        rows = [row + rest for row, found in zip(rows, matches, strict=True) for rest in found]
        bound += itertools.compress(loops, fresh)
    order = [bound.index(loop) for loop in range(len(ranges))]
    return [tuple(row[column] for column in order) for row in rows]
