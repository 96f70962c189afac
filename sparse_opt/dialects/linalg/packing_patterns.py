"""Canonicalization of `linalg.pack` and `linalg.unpack`."""

from __future__ import annotations

from sparse_opt.dialects import tensor
from sparse_opt.dialects.linalg.builders import fill
from sparse_opt.dialects.linalg.named import FillOp
from sparse_opt.dialects.linalg.packing import PackOp, RelayoutOp, UnPackOp
from sparse_opt.dialects.shaped.sizes import dynamic_part, same_entries, static_part
from sparse_opt.dialects.tensor.patterns.sizes import destination, replace_with_cast
from sparse_opt.ir import DYNAMIC, DenseElementsAttr, TensorType, Value, i64_array
from sparse_opt.ir.types import compatible_shapes
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in


def _padding(op: RelayoutOp) -> Value | None:
    return op.padding_value if isinstance(op, PackOp) else None


def _is_valid_on(op: RelayoutOp, source: TensorType, dest: TensorType) -> bool:
    plain, packed = (source, dest) if isinstance(op, PackOp) else (dest, source)
    tiles = zip(op.inner_dims_pos.values, packed.shape[plain.rank :], strict=True)
    whole = all(DYNAMIC in (n, plain.shape[d]) or (n and plain.shape[d] % n == 0) for d, n in tiles)
    may_pad = isinstance(op, UnPackOp) or _padding(op) is not None
    return (whole or may_pad) and compatible_shapes(op.packed_shape(plain.shape), packed.shape)


def _retyped(op: RelayoutOp, rewriter: Rewriter, source: Value, dest: Value) -> Value:
    return rewriter.insert(op.with_parts([source, dest, *op.operands[2:]], [dest.type])).result


@pattern(RelayoutOp)
def relayout_of_splat(op: RelayoutOp, rewriter: Rewriter) -> Outcome:
    constant, padding = tensor.resized_splat(op.source, op.result), _padding(op)
    if not isinstance(constant, DenseElementsAttr):
        return NoMatch("the source is not one repeated constant")
    if padding and padding.constant is not constant.element(0):
        return NoMatch("the padding differs")
    return rewriter.replace(op, rewriter.constant(constant, op.result.type))


@pattern(PackOp)
def pack_of_fill(op: PackOp, rewriter: Rewriter) -> Outcome:
    filled, padding = op.source.defined_by(FillOp), op.padding_value
    if filled is None or not op.dest.has_one_use:
        return NoMatch("the source is not filled, or the destination has other users")
    if padding and (padding.constant or padding) is not (filled.value.constant or filled.value):
        return NoMatch("the padding differs")
    return rewriter.replace(op, fill(rewriter, filled.value, op.dest))


@pattern(RelayoutOp)
def relayout_and_back(op: RelayoutOp, rewriter: Rewriter) -> Outcome:
    first = op.source.defined_by(UnPackOp if isinstance(op, PackOp) else PackOp)
    if first is None or first.source.type is not op.result.type or _padding(op) or _padding(first):
        return NoMatch("the source is not the opposite op, without padding")
    if first.inner_dims_pos is not op.inner_dims_pos or not same_entries(first.tiles, op.tiles):
        return NoMatch("the tiles differ")
    if list(first.outer_order) != list(op.outer_order):
        return NoMatch("the tiles are in another order")
    return rewriter.replace(op, first.source)


@pattern(PackOp)
def drop_unused_padding(op: PackOp, rewriter: Rewriter) -> Outcome:
    shape, padding = op.plain_type.shape, op.padding_value
    tiles = zip(op.inner_dims_pos.values, op.static_inner_tiles.values, strict=True)
    if padding is None or any(DYNAMIC in (n, shape[d]) or shape[d] % n for d, n in tiles):
        return NoMatch("there is no padding, or a tile may need it")
    op.padding_value = None
    return rewriter.modified(op)


@pattern(UnPackOp)
def unpack_over_result(op: UnPackOp, rewriter: Rewriter) -> Outcome:
    """Every element is overwritten, so only the shape of the destination matters."""
    older = destination(op.dest)
    if older is None or op.dest.op is None or older.type is not op.dest.type:
        return NoMatch("the destination is not an updated tensor")
    rewriter.modified(op.dest.op)
    op.dest = older
    return rewriter.modified(op)


@pattern(UnPackOp)
def unpack_into_slice(op: UnPackOp, rewriter: Rewriter) -> Outcome:
    """An unpack can itself leave out the end of the last tiles."""
    user = next(iter(op.output.users)) if op.output.has_one_use else None
    if not isinstance(user, tensor.ExtractSliceOp) or not user.box.is_prefix:
        return NoMatch("the only user is not a slice from the origin")
    type, packed = user.output.typed(TensorType), op.packed_type
    if type.rank != op.plain_type.rank or not (type.is_static and packed.is_static):
        return NoMatch("the slice drops dimensions, or a size is dynamic")
    if op.packed_shape(type.shape) != packed.shape:
        return NoMatch("the slice leaves out whole tiles")
    dest = tensor.extract_slice(rewriter, op.dest, [0] * type.rank, type.shape, [1] * type.rank)
    rewriter.replace(user, _retyped(op, rewriter, op.source, dest))
    return rewriter.erase(op)


@pattern(RelayoutOp)
def infer_untiled_sizes(op: RelayoutOp, rewriter: Rewriter) -> Outcome:
    plain, packed = list(op.plain_type.shape), list(op.packed_type.shape)
    for outer, dim in enumerate(op.outer_order):
        if dim not in op.inner_dims_pos.values:
            plain[dim] = packed[outer] = max(plain[dim], packed[outer])
    shapes = (plain, packed) if isinstance(op, PackOp) else (packed, plain)
    source, dest = (
        tensor.cast_if_needed(rewriter, value, value.type.replace(shape=tuple(shape)))
        for value, shape in zip(op.operands, shapes, strict=False)
    )
    if source is op.source and dest is op.dest:
        return NoMatch("both tensors know the sizes that either knows")
    return replace_with_cast(op, rewriter, _retyped(op, rewriter, source, dest))


@pattern(RelayoutOp)
def relayout_of_cast(op: RelayoutOp, rewriter: Rewriter) -> Outcome:
    source, dest = tensor.uncast(op.source), tensor.uncast(op.dest)
    if source is op.source and dest is op.dest:
        return NoMatch("no operand is a cast that forgets sizes")
    inner = (dest if isinstance(op, PackOp) else source).typed(TensorType).shape
    sizes = zip(op.tiles, inner[op.plain_type.rank :], strict=True)
    tiles = [tile if size == DYNAMIC else size for tile, size in sizes]
    new = op.with_parts([source, dest, *op.operands[2:]], [dest.type])
    new.static_inner_tiles, new.inner_tiles = i64_array(static_part(tiles)), dynamic_part(tiles)
    if 0 in tiles or not _is_valid_on(new, source.typed(TensorType), dest.typed(TensorType)):
        new.erase()
        return NoMatch("the sizes contradict each other")
    return replace_with_cast(op, rewriter, rewriter.insert(new).result)


PATTERNS = patterns_in(__name__)
