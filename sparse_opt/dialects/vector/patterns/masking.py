"""Patterns for a `vector.mask` that guards nothing, or lets everything through."""

from __future__ import annotations

from sparse_opt.dialects import arith
from sparse_opt.dialects.vector.masking import MaskOp
from sparse_opt.dialects.vector.masks import uniform_mask
from sparse_opt.ir import VectorType, i1
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in


@pattern(MaskOp)
def mask_without_effect(op: MaskOp, rewriter: Rewriter) -> Outcome:
    if not uniform_mask(op.mask) and (op.masked or op.passthru):
        return NoMatch("the mask matters")
    return rewriter.replace_with_block(op, op.body)


@pattern(MaskOp)
def mask_that_selects(op: MaskOp, rewriter: Rewriter) -> Outcome:
    values, other = op.body.terminator.operands, op.passthru
    if op.masked or other is None or [value.type for value in values] != [other.type]:
        return NoMatch("it does more than choose between two vectors")
    if not isinstance(other.type, VectorType) or other.type.replace(element=i1) is not op.mask.type:
        return NoMatch("the mask has another shape")
    return rewriter.replace(op, arith.select(rewriter, op.mask, values[0], other))


PATTERNS = patterns_in(__name__)
