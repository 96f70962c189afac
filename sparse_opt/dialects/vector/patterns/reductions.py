"""Patterns for reductions that have nothing to reduce."""

from __future__ import annotations

from sparse_opt.dialects import arith, vector
from sparse_opt.dialects.arith.bases import HasFastMath
from sparse_opt.dialects.vector.masks import enclosing_mask
from sparse_opt.ir import Attribute, Builder, Value, VectorType, before, element_type
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in


def combine(b: Builder, kind: str, lhs: Value, rhs: Value, flags: Attribute | None = None) -> Value:
    op = vector.combining_op(kind, element_type(lhs.type))
    attributes = {"fastmath": flags} if issubclass(op, HasFastMath) else None
    return b.value(op, lhs, rhs, type=lhs.type, attributes=attributes)


@pattern(vector.ReductionOp)
def reduction_of_one_lane(op: vector.ReductionOp, rewriter: Rewriter) -> Outcome:
    type, guard = op.vector.typed(VectorType), enclosing_mask(op)
    if type.element_count != 1 or any(type.scalable):
        return NoMatch("there are several lanes")
    if guard and not op.acc:
        return NoMatch("the lane may be masked off")
    rewriter.point, origin = before(guard or op), [0] * type.rank
    is_set = vector.extract(rewriter, guard.operands[0], origin) if guard else None
    lane = vector.extract(rewriter, op.vector, origin)
    if op.acc:
        lane = combine(rewriter, op.kind.value, lane, op.acc, op.fastmath)
        lane = arith.select(rewriter, is_set, lane, op.acc) if is_set else lane
    return rewriter.replace(guard or op, lane)


PATTERNS = patterns_in(__name__)
