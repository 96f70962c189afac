"""Patterns that move knowledge of sizes into types, and answer `tensor.dim`."""

from __future__ import annotations

from sparse_opt.dialects import arith, tensor
from sparse_opt.dialects.shaped.sizes import dynamic_queried_dim, refined, size_operand
from sparse_opt.dialects.tensor.casts import keeps_encoding
from sparse_opt.ir import DYNAMIC, Op, TensorType, Type, Value, index
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in

_UPDATES_SECOND_OPERAND = (
    "linalg.pack",
    "linalg.unpack",
    "tensor.insert",
    "tensor.insert_slice",
    "vector.transfer_write",
    "bufferization.materialize_in_destination",
)


def replace_with_cast(op: Op, rewriter: Rewriter, value: Value) -> Outcome:
    """Replaces `op` with a value whose type may know more or fewer sizes."""
    return rewriter.replace(op, tensor.cast_if_needed(rewriter, value, op.result.type))


def _known_sizes(*types: Type) -> list[set[int]]:
    """For each dimension, the sizes that any of these types claim."""
    shapes = [type.shape for type in types if isinstance(type, TensorType)]
    if len(set(map(len, shapes))) > 1:
        return [{0, 1}]
    return [set(sizes) - {DYNAMIC} for sizes in zip(*shapes, strict=True)]


@pattern(tensor.CastOp)
def cast_of_cast(op: tensor.CastOp, rewriter: Rewriter) -> Outcome:
    first = op.source.defined_by(tensor.CastOp)
    if first is None:
        return NoMatch("the source is not a cast")
    ends = first.source.type, op.dest.type
    claims = _known_sizes(*ends, op.source.type)
    if claims != _known_sizes(*ends) or any(len(sizes) > 1 for sizes in claims):
        return NoMatch("the type in the middle claims a size of its own")
    return rewriter.replace(op, tensor.cast(rewriter, first.source, op.dest.type))


@pattern(tensor.BitcastOp)
def bitcast_of_bitcast(op: tensor.BitcastOp, rewriter: Rewriter) -> Outcome:
    first = op.source.defined_by(tensor.BitcastOp)
    if first is None or any(len(s) > 1 for s in _known_sizes(first.source.type, op.dest.type)):
        return NoMatch("the source is not a bitcast")
    return rewriter.replace(op, tensor.bitcast(rewriter, first.source, op.dest.type))


@pattern(tensor.CastOp)
def cast_of_empty(op: tensor.CastOp, rewriter: Rewriter) -> Outcome:
    empty = op.source.defined_by(tensor.EmptyOp)
    if empty is None or not tensor.preserves_static_information(op.source.type, op.dest.type):
        return NoMatch("the cast does not add sizes to an empty tensor")
    pairs = zip(op.dest.typed(TensorType).shape, empty.mixed_sizes, strict=True)
    sizes = [given for size, given in pairs if size == DYNAMIC and isinstance(given, Value)]
    return rewriter.replace(op, tensor.empty(rewriter, op.dest.type, sizes))


@pattern(tensor.EmptyOp, tensor.GenerateOp)
def creation_with_constant_sizes(op: Op, rewriter: Rewriter) -> Outcome:
    type, sizes = refined(op.result.typed(TensorType), op.operands)
    if type is op.result.type:
        return NoMatch("no size is a constant")
    regions = [region.take() for region in op.regions]
    return replace_with_cast(
        op, rewriter, rewriter.insert(op.with_parts(sizes, [type], regions)).result
    )


def update_of_cast(op: Op, rewriter: Rewriter) -> Outcome:
    """For an op that updates its second operand, from a first that is no tensor or a like one."""
    old = op.operands[:2]
    source, dest = new = list(map(tensor.uncast, old))
    if new == old or not op.results:
        return NoMatch("no tensor is a cast that forgets sizes")
    if any(len(sizes) > 1 for sizes in _known_sizes(source.type, dest.type)):
        return NoMatch("the sizes contradict each other")
    exact = rewriter.insert(op.with_parts([*new, *op.operands[2:]], [dest.type]))
    return replace_with_cast(op, rewriter, exact.result)


@pattern(tensor.DimOp)
def dim_of_cast(op: tensor.DimOp, rewriter: Rewriter) -> Outcome:
    cast = op.source.defined_by(tensor.CastOp)
    if cast is None or getattr(cast.source.type, "rank", None) == 0:
        return NoMatch("the source is not a cast")
    return rewriter.replace(op, tensor.dim(rewriter, cast.source, op.index))


@pattern(tensor.DimOp)
def dim_of_empty(op: tensor.DimOp, rewriter: Rewriter) -> Outcome:
    empty, dim = op.source.defined_by(tensor.EmptyOp), dynamic_queried_dim(op.source, op.index)
    if empty is None or dim is None:
        return NoMatch("the size is not an operand of tensor.empty")
    return rewriter.replace(op, size_operand(op.source.typed(TensorType), empty.operands, dim))


def destination(value: Value) -> Value | None:
    """The operand that `value` is an updated copy of."""
    op = value.op
    if op is not None and op.dialect == "linalg" and op.name not in _UPDATES_SECOND_OPERAND:
        return op.operands[value.index - len(op.results)]
    return op.operands[1] if op is not None and op.name in _UPDATES_SECOND_OPERAND else None


@pattern(tensor.DimOp)
def dim_of_update(op: tensor.DimOp, rewriter: Rewriter) -> Outcome:
    dest = destination(op.source)
    if dest is None:
        return NoMatch("the source has no destination")
    op.source = dest
    return rewriter.modified(op)


@pattern(tensor.DimOp)
def dim_of_reshape(op: tensor.DimOp, rewriter: Rewriter) -> Outcome:
    reshape = op.source.defined_by(tensor.ReshapeOp)
    if reshape is None:
        return NoMatch("the source is not a reshape")
    size = tensor.extract(rewriter, reshape.shape, [op.index])
    return rewriter.replace(op, arith.cast(rewriter, size, index))


@pattern(tensor.ConcatOp)
def concat_of_one(op: tensor.ConcatOp, rewriter: Rewriter) -> Outcome:
    if len(op.inputs) > 1 or not keeps_encoding(op.inputs[0], op.output):
        return NoMatch("there is something to join or convert")
    return replace_with_cast(op, rewriter, op.inputs[0])


@pattern(tensor.ConcatOp)
def infer_concat_inputs(op: tensor.ConcatOp, rewriter: Rewriter) -> Outcome:
    joined, dim = op.joined_shape, op.dim.value
    inputs = []
    for value, shape in zip(op.inputs, op.input_shapes, strict=True):
        type = value.type.replace(shape=(*joined[:dim], shape[dim], *joined[dim + 1 :]))
        inputs.append(tensor.cast_if_needed(rewriter, value, type))
    if inputs == op.inputs:
        return NoMatch("each input knows the sizes that the others know")
    op.inputs = inputs
    return rewriter.modified(op)


@pattern(tensor.ConcatOp)
def infer_concat_result(op: tensor.ConcatOp, rewriter: Rewriter) -> Outcome:
    type = op.output.type.replace(shape=op.joined_shape)
    if tensor.preserves_static_information(type, op.output.type):
        return NoMatch("the result knows its sizes")
    return replace_with_cast(op, rewriter, tensor.concat(rewriter, op.inputs, op.dim.value, type))


PATTERNS = [*patterns_in(__name__), pattern(tensor.InsertOp)(update_of_cast)]
