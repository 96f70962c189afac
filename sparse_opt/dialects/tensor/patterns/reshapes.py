"""Patterns for `tensor.expand_shape` and `tensor.collapse_shape`."""

from __future__ import annotations

from sparse_opt.dialects import tensor
from sparse_opt.dialects.shaped.reshape_patterns import reshape_patterns
from sparse_opt.dialects.shaped.reshapes import ReassociativeOp, collapsed_shape
from sparse_opt.dialects.shaped.sizes import static_part, with_constants
from sparse_opt.dialects.tensor.patterns.sizes import replace_with_cast
from sparse_opt.ir import DYNAMIC, TensorType
from sparse_opt.ir.types import compatible_shapes
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern


@pattern(tensor.ExpandShapeOp, tensor.CollapseShapeOp)
def reshape_of_listed_elements(op: ReassociativeOp, rewriter: Rewriter) -> Outcome:
    maker, type = op.operands[0].op, op.result.typed(TensorType)
    if not isinstance(maker, tensor.SplatOp | tensor.FromElementsOp):
        return NoMatch("the source is not made from scalars")
    if not type.is_static or type.encoding or not maker.result.typed(TensorType).is_static:
        return NoMatch("the result is not static and dense")
    return rewriter.replace(op, rewriter.insert(maker.with_parts(maker.operands, [type])))


@pattern(tensor.CollapseShapeOp)
def collapse_of_cast(op: tensor.CollapseShapeOp, rewriter: Rewriter) -> Outcome:
    source = tensor.uncast(op.src)
    if source is op.src:
        return NoMatch("the source is not a cast that forgets sizes")
    type = op.output.type.replace(shape=collapsed_shape(source.typed(TensorType).shape, op.groups))
    return replace_with_cast(op, rewriter, tensor.collapse_shape(rewriter, source, op.groups, type))


@pattern(tensor.ExpandShapeOp)
def expand_of_cast(op: tensor.ExpandShapeOp, rewriter: Rewriter) -> Outcome:
    source_shape = tensor.uncast(op.src).typed(TensorType).shape
    sizes, constants = op.output_sizes, with_constants(op.output_sizes, 0)
    for size, group in zip(source_shape, op.groups, strict=True):
        for dim in group if size != DYNAMIC else ():
            sizes[dim] = constants[dim]
    shape = collapsed_shape(static_part(sizes), op.groups)
    if sizes == op.output_sizes or not compatible_shapes(shape, source_shape):
        return NoMatch("no constant size splits a known one")
    source = tensor.cast(rewriter, op.src, op.src.type.replace(shape=shape))
    type = op.output.type.replace(shape=static_part(sizes))
    expanded = tensor.expand_shape(rewriter, source, op.groups, sizes, type)
    return replace_with_cast(op, rewriter, expanded)


PATTERNS = [*reshape_patterns(tensor), expand_of_cast, reshape_of_listed_elements, collapse_of_cast]
