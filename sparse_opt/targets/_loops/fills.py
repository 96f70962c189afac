"""Loop nests that store one value throughout a box of a buffer."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from sparse_opt.dialects import memref, scf
from sparse_opt.ir import Op, Value
from sparse_opt.targets._loops.kernels import is_counting


class Range(NamedTuple):
    """The indices from 0 up to `size`."""

    counter: Value
    size: Value


def ranges_of(op: Op) -> list[Range]:
    """Those of a loop that counts up from zero in each dimension; otherwise none."""
    if isinstance(op, scf.ForOp) and is_counting(op) and op.lower_bound.constant_int == 0:
        return [Range(op.induction_var, op.upper_bound)]
    if isinstance(op, scf.ParallelOp):
        starts_and_steps = zip(op.lower_bound, op.step, strict=True)
        if all((a.constant_int, b.constant_int) == (0, 1) for a, b in starts_and_steps):
            return list(map(Range, op.induction_vars, op.upper_bound))
    return []


class Fill(NamedTuple):
    """`buffer[*fixed, :sizes[0], :sizes[1], ...] = value`"""

    nest: Op
    value: Value
    buffer: Value
    fixed: list[Value]
    sizes: list[Value]

    @staticmethod
    def of(nest: Op) -> Fill | None:
        op, ranges = nest, []
        while (found := ranges_of(op)) and not op.results and len(op.children()) == 2:
            ranges += found
            op = op.children()[0]
        if not ranges or not isinstance(op, memref.StoreOp):
            return None
        fixed, counted = list(op.indices[: -len(ranges)]), list(op.indices[-len(ranges) :])
        sizes = [size for _, size in ranges]
        if counted != [index for index, _ in ranges]:
            return None
        if any(map(nest.defines, (op.value, op.memref, *fixed, *sizes))):
            return None
        return Fill(nest, op.value, op.memref, fixed, sizes)


def first_fills(root: Op) -> Iterator[tuple[Fill, Op]]:
    """Each that is the first to touch a new buffer, with the op that is the next."""
    for allocation in root.find_all(memref.AllocOp):
        users = _users_in_order(allocation)
        fill = Fill.of(users[0]) if len(users) > 1 else None
        if fill and fill.buffer is allocation.result and not fill.fixed:
            yield fill, users[1]


def _users_in_order(allocation: memref.AllocOp) -> list[Op]:
    """The first two ops of its block that may touch its elements, or let others do so."""
    holders = {allocation.block.ancestor_of(user): None for user in users_of(allocation.result)}
    first_two: list[Op] = []
    for holder in filter(None, holders):
        first_two.insert(sum(op.is_before(holder) for op in first_two), holder)
        del first_two[2:]
    return first_two


def users_of(buffer: Value) -> Iterator[Op]:
    for user in buffer.users:
        if isinstance(user, memref.CastOp):
            yield from users_of(user.result)
        elif not isinstance(user, memref.DimOp):
            yield user
