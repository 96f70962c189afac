"""Canonicalization of linalg ops."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import tensor
from sparse_opt.dialects.linalg import builders, fill_patterns
from sparse_opt.dialects.linalg.generic_op import GenericOp
from sparse_opt.dialects.linalg.named import CopyOp
from sparse_opt.dialects.linalg.primitives import BroadcastOp, TransposeOp
from sparse_opt.dialects.linalg.structured import StructuredOp, shape_of
from sparse_opt.dialects.shaped.sizes import dynamic_part, static_part
from sparse_opt.dialects.tensor.casts import preserves_static_information, uncast
from sparse_opt.formats import is_sparse
from sparse_opt.ir import DYNAMIC, MemRefType, TensorType, Type, Value, before
from sparse_opt.ir.types import compatible_shapes
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in


def _retype(op: StructuredOp, operands: Sequence[Value], rewriter: Rewriter) -> StructuredOp:
    """Replaces `op` by one on `operands`, whose results are cast back to the old types."""
    types = [value.type for value in operands[len(op.inputs) :]]
    new = rewriter.insert(op.with_parts(operands, types, [op.region.clone()]))
    for nested in new.body.walk():
        rewriter.modified(nested)
    pairs = zip(new.results, op.result_types, strict=True)
    rewriter.replace(op, [tensor.cast_if_needed(rewriter, value, type) for value, type in pairs])
    return new


@pattern(StructuredOp)
def erase_on_empty_memref(op: StructuredOp, rewriter: Rewriter) -> Outcome:
    if not any(isinstance(type, MemRefType) and 0 in type.shape for type in op.operand_types):
        return NoMatch("no memref is empty")
    return rewriter.erase(op)


@pattern(tensor.CastOp)
def absorb_result_cast(cast: tensor.CastOp, rewriter: Rewriter) -> Outcome:
    op, type = cast.source.defined_by(StructuredOp), cast.dest.type
    if op is None or op.parent is not cast.parent:
        return NoMatch("the source is not a structured op of the same block")
    if not preserves_static_information(cast.source.type, type):
        return NoMatch("the cast forgets sizes")
    rewriter.point, rewriter.loc = before(op), op.loc
    result, operands = cast.source.index, list(op.operands)
    position = len(op.inputs) + result
    operands[position] = tensor.cast(rewriter, operands[position], type)
    return rewriter.replace(cast, _retype(op, operands, rewriter).results[result])


@pattern(StructuredOp)
def infer_static_sizes(op: StructuredOp, rewriter: Rewriter) -> Outcome:
    """Operands that share a loop share its size."""
    if not any(DYNAMIC in shape_of(operand) for operand in op.operands) or not op.is_on_tensors:
        return NoMatch("no tensor has a dynamic size")
    if not all(map.is_projected_permutation for map in op.indexing_maps):
        return NoMatch("a subscript is not a plain loop")
    subscripted = list(zip(op.operands, op.indexing_maps, strict=True))
    sizes: dict[object, int] = {}
    for operand, map in subscripted:
        for loop, size in zip(map.results, shape_of(operand), strict=True):
            if size != DYNAMIC and sizes.setdefault(loop, size) != size:
                return NoMatch("the sizes contradict each other")
    operands = []
    for operand, map in subscripted:
        shape = tuple(sizes.get(loop, DYNAMIC) for loop in map.results)
        known = shape == shape_of(operand)
        operands.append(
            operand if known else tensor.cast(rewriter, operand, operand.type.replace(shape=shape))
        )
    if operands == op.operands:
        return NoMatch("every size that is known is in the types already")
    return rewriter.modified(_retype(op, operands, rewriter))


@pattern(StructuredOp)
def absorb_operand_casts(op: StructuredOp, rewriter: Rewriter) -> Outcome:
    operands = list(map(uncast, op.operands))
    if operands == op.operands:
        return NoMatch("no operand is a cast that forgets sizes")
    return rewriter.modified(_retype(op, operands, rewriter))


def _can_become(source: Type, target: Type) -> bool:
    if not (isinstance(source, TensorType) and isinstance(target, TensorType)):
        return False
    if is_sparse(source) or is_sparse(target):
        return all(b in (a, DYNAMIC) for a, b in zip(source.shape, target.shape, strict=True))
    return compatible_shapes(source.shape, target.shape)


def _converted(rewriter: Rewriter, value: Value, type: Type) -> Value:
    if value.type is type or not (is_sparse(value.type) or is_sparse(type)):
        return tensor.cast_if_needed(rewriter, value, type)
    from sparse_opt.dialects import sparse_tensor  # noqa: PLC0415 - dense programs do without it

    return sparse_tensor.convert(rewriter, value, type)


@pattern(GenericOp, BroadcastOp)
def erase_identity(op: StructuredOp, rewriter: Rewriter) -> Outcome:
    """An op that only copies whole operands."""
    body = op.body
    if op.has_schedule:
        return NoMatch("its schedule asks for loops")
    if body.first is not body.last or any(value.block is not body for value in op.yielded):
        return NoMatch("the body computes something")
    if len(set(op.indexing_maps)) != 1 or not op.indexing_maps[0].is_permutation:
        return NoMatch("elements move, or only some are copied")
    sources = [op.operands[argument.index] for argument in op.yielded]
    if op.is_on_buffers:
        is_idle = len(op.operands) == 2 and op.inputs == op.outputs
        return rewriter.erase(op) if is_idle else NoMatch("it copies between memrefs")
    pairs = list(zip(sources, op.result_types, strict=True))
    if not all(_can_become(source.type, type) for source, type in pairs):
        return NoMatch("an operand cannot take the type of its result")
    return rewriter.replace(op, [_converted(rewriter, source, type) for source, type in pairs])


@pattern(CopyOp)
def erase_self_copy(op: CopyOp, rewriter: Rewriter) -> Outcome:
    if op.inputs != op.outputs:
        return NoMatch("the operands differ")
    return rewriter.replace(op, op.inputs if op.results else [])


@pattern(TransposeOp)
def merge_transposes(op: TransposeOp, rewriter: Rewriter) -> Outcome:
    first = op.input.defined_by(TransposeOp)
    if first is None or op.has_schedule or first.has_schedule:
        return NoMatch("the input is not transposed")
    permutation = [first.permutation.values[n] for n in op.permutation.values]
    return rewriter.replace(op, builders.transpose(rewriter, first.input, op.init, permutation))


@pattern(TransposeOp)
def transpose_before_broadcast(op: TransposeOp, rewriter: Rewriter) -> Outcome:
    """There is less to move before the broadcast."""
    first = op.input.defined_by(BroadcastOp)
    if first is None or not op.input.has_one_use or op.has_schedule or first.has_schedule:
        return NoMatch("the input is not a broadcast for this op alone")
    order, added = op.permutation.values, first.dimensions.values
    kept = [n for n in order if n not in added]
    permutation = list(map(sorted(kept).index, kept))
    old_sizes = tensor.mixed_sizes(rewriter, first.input)
    sizes = [old_sizes[n] for n in permutation]
    type = TensorType(static_part(sizes), first.input.typed(TensorType).element)
    empty = tensor.empty(rewriter, type, dynamic_part(sizes))
    small = builders.transpose(rewriter, first.input, empty, permutation).result
    dimensions = list(map(order.index, added))
    return rewriter.replace(op, builders.broadcast(rewriter, small, op.init, dimensions))


@pattern(BroadcastOp)
def merge_broadcasts(op: BroadcastOp, rewriter: Rewriter) -> Outcome:
    first = op.input.defined_by(BroadcastOp)
    if first is None or op.has_schedule or first.has_schedule:
        return NoMatch("the input is not a broadcast")
    kept = [n for n in range(op.loop_count) if n not in op.dimensions.values]
    dimensions = sorted([*op.dimensions.values, *(kept[n] for n in first.dimensions.values)])
    return rewriter.replace(op, builders.broadcast(rewriter, first.input, op.init, dimensions))


PATTERNS = [*patterns_in(__name__), *fill_patterns.PATTERNS]
ON_DEMAND = {"packing_patterns": ("pack", "unpack"), "softmax_patterns": ("softmax",)}
