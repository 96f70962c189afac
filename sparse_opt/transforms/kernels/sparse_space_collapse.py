"""The sparse-space-collapse pass."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sparse_opt.dialects import sparse_tensor
from sparse_opt.dialects.sparse_tensor import ExtractIterSpaceOp, IterateOp
from sparse_opt.ir import Op, end_of
from sparse_opt.passes import Pass
from sparse_opt.rewrite import Rewriter


class SparseSpaceCollapse(Pass, anchor="func.func"):
    """Merge perfectly nested sparse_tensor.iterate ops over one tensor into a single one."""

    def run(self, op: Op) -> None:
        for space in op.find_all(ExtractIterSpaceOp):
            if not space.erased and (outermost := _loop_over(space)):
                nest = [outermost]
                while inner := _only_child(nest[-1]):
                    nest.append(inner)
                if len(nest) > 1:
                    _collapse(nest)


class _Loop(NamedTuple):
    space: ExtractIterSpaceOp
    op: IterateOp


def _loop_over(space: ExtractIterSpaceOp) -> _Loop | None:
    user = next(iter(space.result.users), None)
    return _Loop(space, user) if space.result.has_one_use and isinstance(user, IterateOp) else None


def _only_child(outer: _Loop) -> _Loop | None:
    """The loop over the next levels, if `outer` does nothing else but hand its values through."""
    body = outer.op.region.entry
    space, *rest = body
    if not isinstance(space, ExtractIterSpaceOp) or space.tensor is not outer.space.tensor:
        return None
    inner = _loop_over(space)
    if inner is None or rest[:-1] != [inner.op] or space.parent_iter is not outer.op.iterator:
        return None
    carried = outer.op.carried(outer.op.region)
    hands_through = inner.op.init_args == carried and body.terminator.operands == [
        *inner.op.results
    ]
    used_once = all(value.has_one_use for value in (*carried, outer.op.iterator))
    return inner if hands_through and used_once else None


def _collapse(nest: Sequence[_Loop]) -> None:
    outermost, innermost = nest[0], nest[-1]
    root, first = outermost.space, outermost.space.lo_lvl.value
    b = Rewriter.before(outermost.op)
    space = sparse_tensor.extract_iteration_space(
        b, root.tensor, root.parent_iter, first, innermost.space.hi_lvl.value
    )
    coordinates = {
        loop.space.lo_lvl.value - first + level: coordinate
        for loop in nest
        for level, coordinate in zip(
            loop.op.used_levels, loop.op.coordinates(loop.op.region), strict=True
        )
    }
    merged = sparse_tensor.iterate(b, space, outermost.op.init_args, [*coordinates])
    merged.attributes.update(innermost.op.discardable_attributes)
    for old, new in zip(coordinates.values(), merged.coordinates(merged.region), strict=True):
        old.replace_uses(new)
    own = merged.coordinates(merged.region)[len(coordinates) - len(innermost.op.used_levels) :]
    arguments = [*merged.carried(merged.region), *own, merged.iterator]
    b.inline_block(innermost.op.region.entry, end_of(merged.region.entry), arguments)
    b.replace(outermost.op, merged)
    b.erase(root)
