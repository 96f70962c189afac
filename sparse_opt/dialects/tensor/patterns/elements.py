"""Patterns that take an element from where it was computed."""

from __future__ import annotations

from sparse_opt.dialects import arith, tensor
from sparse_opt.ir import TensorType, Value
from sparse_opt.ir.effects import is_effect_free
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in


@pattern(tensor.ExtractOp)
def extract_of_cast(op: tensor.ExtractOp, rewriter: Rewriter) -> Outcome:
    cast = op.tensor.defined_by(tensor.CastOp)
    if cast is None or not isinstance(cast.source.type, TensorType):
        return NoMatch("the tensor is not a cast of a ranked one")
    return rewriter.replace(op, tensor.extract(rewriter, cast.source, op.indices))


@pattern(tensor.ExtractOp)
def extract_of_generate(op: tensor.ExtractOp, rewriter: Rewriter) -> Outcome:
    generate = op.tensor.defined_by(tensor.GenerateOp)
    if generate is None or not is_effect_free(generate):
        return NoMatch("the tensor is not generated without side effects")
    block = generate.body.entry
    mapping: dict[Value, Value] = dict(zip(block.arguments, op.indices, strict=True))
    *steps, last = block
    for step in steps:
        rewriter.clone(step, mapping)
    return rewriter.replace(op, mapping.get(last.operands[0], last.operands[0]))


@pattern(tensor.ExtractOp)
def extract_of_index_cast(op: tensor.ExtractOp, rewriter: Rewriter) -> Outcome:
    cast = op.tensor.defined_by(arith.IndexCastOp)
    if cast is None:
        return NoMatch("the tensor is not an index cast")
    element = tensor.extract(rewriter, cast.operands[0], op.indices)
    return rewriter.replace(op, arith.index_cast(rewriter, element, op.element.type))


PATTERNS = patterns_in(__name__)
