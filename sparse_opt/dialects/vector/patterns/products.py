"""Patterns for `vector.contract` and `vector.multi_reduction`."""

from __future__ import annotations

from sparse_opt.dialects import arith, vector
from sparse_opt.dialects.vector.geometry import UNIT_DIMENSION, dimensions
from sparse_opt.dialects.vector.masks import enclosing_mask
from sparse_opt.dialects.vector.patterns.reductions import combine
from sparse_opt.dialects.vector.products import ContractionOp, MultiDimReductionOp
from sparse_opt.ir import Op, Value, VectorType, before, element_type
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in


@pattern(arith.AddIOp, arith.AddFOp)
def contraction_plus_value(op: Op, rewriter: Rewriter) -> Outcome:
    """A contraction adds its terms in any order, so it may start from the value."""
    for product, other in (op.operands, op.operands[::-1]):
        sum = product.defined_by(ContractionOp)
        if sum and sum.kind.value == "add" and sum.acc.constant is arith.number_attr(0, other.type):
            fused = sum.with_parts([sum.lhs, sum.rhs, other], sum.result_types)
            return rewriter.replace(op, rewriter.insert(fused))
    return NoMatch("no operand is a sum of products that starts from zero")


@pattern(MultiDimReductionOp)
def reduction_of_units(op: MultiDimReductionOp, rewriter: Rewriter) -> Outcome:
    sizes, guard, type = dimensions(op.source.type), enclosing_mask(op), op.dest.type
    if any(sizes[dim] != UNIT_DIMENSION for dim in op.reduction_dims.values):
        return NoMatch("there is something to reduce")

    def without_units(value: Value) -> Value:
        if isinstance(type, VectorType):
            narrow = type.replace(element=element_type(value.type))
            return vector.shape_cast(rewriter, value, narrow)
        return vector.extract(rewriter, value, [0] * len(sizes))

    rewriter.point = before(guard or op)
    is_set = without_units(guard.operands[0]) if guard else None
    total = combine(rewriter, op.kind.value, op.acc, without_units(op.source))
    total = arith.select(rewriter, is_set, total, op.acc) if is_set else total
    return rewriter.replace(guard or op, total)


PATTERNS = patterns_in(__name__)
