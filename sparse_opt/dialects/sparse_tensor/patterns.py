"""Canonicalization of the sparse_tensor dialect."""

from __future__ import annotations

from sparse_opt.dialects.sparse_tensor.loop_ops import IterateOp
from sparse_opt.dialects.sparse_tensor.types import bit_set
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in


@pattern(IterateOp)
def drop_unused_coordinates(op: IterateOp, rewriter: Rewriter) -> Outcome:
    coordinates = dict(zip(op.used_levels, op.coordinates(op.region), strict=True))
    unused = [coordinate for coordinate in coordinates.values() if not coordinate.users]
    if not unused:
        return NoMatch("every coordinate is used")
    op.crd_used_lvls = bit_set(level for level, value in coordinates.items() if value.users)
    for coordinate in unused:
        op.region.entry.erase_argument(coordinate.index)
    return rewriter.modified(op)


PATTERNS = patterns_in(__name__)
