"""Makes the ops other than kernels work on levels, between casts that take the map off and on."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, bufferization, sparse_tensor, tensor
from sparse_opt.dialects.sparse_tensor import DIM_TO_LVL, LVL_TO_DIM
from sparse_opt.formats import Levels, encoding_of, levels_of
from sparse_opt.ir import (
    DYNAMIC,
    Builder,
    Op,
    SparseElementsAttr,
    Value,
    after,
    before,
    index,
    start_of,
)
from sparse_opt.rewrite import REWRITTEN, NoMatch, Outcome, Rewriter, pattern
from sparse_opt.storage import allocation
from sparse_opt.storage.advice import refuse_symbols

_NO_MAP = NoMatch("its tensors have no maps")


def is_mapped(value: Value) -> bool:
    encoding = encoding_of(value.type)
    return encoding is not None and not encoding.is_identity


def has_map(op: Op) -> bool:
    return any(map(is_mapped, op.operands)) or any(map(is_mapped, op.results))


def _needs_demapping(op: Op) -> bool:
    """`has_map`, which refuses the maps that cannot be taken off."""
    refuse_symbols(op)
    return has_map(op)


def _retype(value: Value, rewriter: Rewriter) -> None:
    """Takes the map off the type of `value`, whose users get a cast that puts it on again."""
    if is_mapped(value):
        users, mapped = [*reversed(value.users)], value.type
        value.type = levels_of(value).demapped_type
        rewriter.replace_uses(value, sparse_tensor.remap(rewriter, value, mapped), users)


def demap_results(op: Op, rewriter: Rewriter) -> Outcome:
    rewriter.modified(op)
    rewriter.point = after(op)
    for result in op.results:
        _retype(result, rewriter)
    return REWRITTEN


def _dynamic_level_sizes(b: Builder, levels: Levels, dim_sizes: Sequence[Value]) -> list[Value]:
    """Each is one more than the level's coordinate of the tensor's last element."""
    dynamic = (dim for dim, size in enumerate(levels.dim_shape) if size == DYNAMIC)
    given = dict(zip(dynamic, dim_sizes, strict=True))
    allocation.check_whole_blocks(b, levels, given)
    last = [
        arith.subi(b, given[dim], arith.index_constant(b, 1))
        if size == DYNAMIC
        else arith.index_constant(b, size - 1)
        for dim, size in enumerate(levels.dim_shape)
    ]
    coordinates = sparse_tensor.crd_translate(b, last, DIM_TO_LVL, levels.encoding)
    return [
        arith.addi(b, coordinate, arith.index_constant(b, 1))
        for coordinate, size in zip(coordinates, levels.lvl_shape, strict=True)
        if size == DYNAMIC
    ]


@pattern(bufferization.AllocTensorOp, tensor.EmptyOp)
def demap_allocation(
    op: bufferization.AllocTensorOp | tensor.EmptyOp, rewriter: Rewriter
) -> Outcome:
    if not _needs_demapping(op):
        return _NO_MAP
    if isinstance(op, bufferization.AllocTensorOp) and op.copy is not None:
        op.copy = sparse_tensor.demap(rewriter, op.copy)
    else:
        op.dynamic_sizes = _dynamic_level_sizes(rewriter, levels_of(op.result), op.dynamic_sizes)
    return demap_results(op, rewriter)


@pattern(sparse_tensor.AssembleOp)
def demap_assemble(op: sparse_tensor.AssembleOp, rewriter: Rewriter) -> Outcome:
    return demap_results(op, rewriter) if _needs_demapping(op) else _NO_MAP


@pattern(sparse_tensor.DisassembleOp)
def demap_disassemble(op: sparse_tensor.DisassembleOp, rewriter: Rewriter) -> Outcome:
    if not (_needs_demapping(op) and is_mapped(op.tensor)):
        return _NO_MAP
    op.tensor = sparse_tensor.demap(rewriter, op.tensor)
    return rewriter.modified(op)


@pattern(tensor.InsertOp)
def demap_insert(op: tensor.InsertOp, rewriter: Rewriter) -> Outcome:
    if not _needs_demapping(op):
        return _NO_MAP
    dest, encoding = sparse_tensor.demap(rewriter, op.dest), levels_of(op.dest).encoding
    coordinates = sparse_tensor.crd_translate(rewriter, op.indices, DIM_TO_LVL, encoding)
    inserted = tensor.insert(rewriter, op.scalar, dest, coordinates)
    return rewriter.replace(op, sparse_tensor.remap(rewriter, inserted, op.result.type))


@pattern(sparse_tensor.ForeachOp)
def demap_foreach(op: sparse_tensor.ForeachOp, rewriter: Rewriter) -> Outcome:
    if not _needs_demapping(op):
        return _NO_MAP
    if isinstance(op.tensor.constant, SparseElementsAttr):
        return NoMatch("a loop over a sparse constant is unrolled instead")
    source, body = levels_of(op.tensor), op.region.entry
    op.set_operands([sparse_tensor.demap(rewriter, operand) for operand in op.operands])
    rewriter.point = start_of(body)
    if source.has_encoding:
        _take_level_coordinates(op, source, rewriter)
    for carried in body.arguments[source.lvl_rank + 1 :]:
        _retype(carried, rewriter)
    yield_ = body.terminator
    rewriter.point = before(yield_)
    yield_.set_operands([sparse_tensor.demap(rewriter, value) for value in yield_.operands])
    return demap_results(op, rewriter)


def _take_level_coordinates(
    op: sparse_tensor.ForeachOp, source: Levels, rewriter: Rewriter
) -> None:
    body = op.region.entry
    old = body.arguments[: source.dim_rank]
    new = [body.add_argument(index, op.loc, level) for level in range(source.lvl_rank)]
    translated = sparse_tensor.crd_translate(rewriter, new, LVL_TO_DIM, source.encoding)
    for coordinate, replacement in zip(old, translated, strict=True):
        rewriter.replace_uses(coordinate, replacement)
        body.erase_argument(coordinate.index)


PATTERNS = [demap_allocation, demap_assemble, demap_disassemble, demap_insert, demap_foreach]
