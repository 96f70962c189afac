"""Takes the size of a result from the operands of its op, which may leave that op unused."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import affine, linalg, tensor
from sparse_opt.dialects.shaped.sizes import (
    Mixed,
    as_value,
    dynamic_dims,
    queried_dim,
    size_operand,
)
from sparse_opt.dialects.shaped.slices import kept_dims
from sparse_opt.ir import AffineDim, AffineExpr, AffineMap, AffineSymbol, Builder, TensorType, Value
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern


def _apply(b: Builder, expr: AffineExpr, symbols: Sequence[Mixed]) -> Mixed:
    return affine.folded_apply(b, AffineMap(0, len(symbols), (expr,)), symbols)


def _size_from_operands(b: Builder, value: Value, dim: int) -> Mixed | None:
    op, type = value.op, value.typed(TensorType)
    if dim not in dynamic_dims(type):
        return type.shape[dim]
    match op:
        case linalg.StructuredOp():
            subscript = op.indexing_maps[len(op.inputs) + value.index].results[dim]
            if isinstance(subscript, AffineDim):
                return tensor.mixed_size(b, *op.loop_sources()[subscript.position])
        case tensor.EmptyOp():
            return size_operand(type, op.dynamic_sizes, dim)
        case tensor.ExpandShapeOp():
            return op.output_sizes[dim]
        case tensor.CollapseShapeOp():
            factors = [tensor.mixed_size(b, op.src, n) for n in op.groups[dim]]
            product: AffineExpr = AffineSymbol(0)
            for n in range(1, len(factors)):
                product *= AffineSymbol(n)
            return _apply(b, product, factors)
        case tensor.PadOp():
            terms = [tensor.mixed_size(b, op.source, dim), op.mixed_low[dim], op.mixed_high[dim]]
            return _apply(b, AffineSymbol(0) + AffineSymbol(1) + AffineSymbol(2), terms)
        case tensor.ExtractSliceOp():
            return op.box.sizes[kept_dims(op.static_sizes.values, type.shape)[dim]]
        case tensor.InsertSliceOp():
            return tensor.mixed_size(b, op.dest, dim)
    return None


@pattern(tensor.DimOp)
def _dim_of_result(op: tensor.DimOp, b: Rewriter) -> Outcome:
    dim = queried_dim(op.source, op.index)
    size = None if dim is None else _size_from_operands(b, op.source, dim)
    if size is None:
        return NoMatch("the operands of the producer do not tell this size")
    return b.replace(op, as_value(b, size))


@pattern(tensor.ExtractSliceOp, tensor.ExpandShapeOp, tensor.CollapseShapeOp)
def _view_of_empty(
    op: tensor.ExtractSliceOp | tensor.ExpandShapeOp | tensor.CollapseShapeOp, b: Rewriter
) -> Outcome:
    if not op.operands[0].defined_by(tensor.EmptyOp):
        return NoMatch("the source has contents")
    type = op.output.typed(TensorType)
    sizes = [_size_from_operands(b, op.output, dim) for dim in dynamic_dims(type)]
    return b.replace(op, tensor.empty(b, type, [as_value(b, n) for n in sizes if n is not None]))


PATTERNS = [_view_of_empty, _dim_of_result]
