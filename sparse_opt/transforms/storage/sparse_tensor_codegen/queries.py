"""Ops that read a tensor's sizes and arrays."""

from __future__ import annotations

from sparse_opt.dialects import arith, memref
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import FieldKind, has_field
from sparse_opt.ir import Op, Value
from sparse_opt.rewrite import ConversionRewriter, Outcome, pattern
from sparse_opt.storage import arrays
from sparse_opt.storage.descriptor import COORDINATES, POSITIONS, VALUES, Descriptor
from sparse_opt.transforms.storage.sparse_tensor_codegen.context import Context, descriptor


@pattern(st.LvlOp)
def level_size(op: st.LvlOp, b: ConversionRewriter, _: Context) -> Outcome:
    source, wanted = descriptor(b, op.source), b.converted_one(op.index)
    levels, known = range(source.levels.lvl_rank), wanted.constant_int
    if known is not None and known in levels:
        return b.replace(op, source.lvl_size(known))
    size = source.lvl_size(0)
    for level in levels[1:]:
        asked = arith.cmpi(b, "eq", wanted, arith.index_constant(b, level))
        size = arith.select(b, asked, source.lvl_size(level), size)
    return b.replace(op, size)


@pattern(st.NumberOfEntriesOp)
def entry_count(op: st.NumberOfEntriesOp, b: ConversionRewriter, _: Context) -> Outcome:
    return b.replace(op, descriptor(b, op.tensor).used(VALUES))


@pattern(st.SliceQueryOp)
def slice_field(op: st.SliceQueryOp, b: ConversionRewriter, _: Context) -> Outcome:
    source = descriptor(b, op.slice)
    kind = st.DIM_OFFSET if isinstance(op, st.ToSliceOffsetOp) else st.DIM_STRIDE
    return b.replace(op, source.get(kind, source.levels.lvl_of(op.dim.value)))


def _used_part(source: Descriptor, kind: FieldKind, level: int | None = None) -> Value:
    """Rows of batches come whole, since their type cannot describe a part of each."""
    array, used = source.array(kind, level), source.used(kind, level)
    return array if source.levels.batch_rank else arrays.prefix(source.b, array, used)


@pattern(st.LevelArrayOp)
def level_array(op: st.LevelArrayOp, b: ConversionRewriter, _: Context) -> Outcome:
    source, level = descriptor(b, op.tensor), op.level.value
    kind = POSITIONS if isinstance(op, st.ToPositionsOp) else COORDINATES
    encoding = source.levels.encoding
    if not has_field(encoding, kind, level):
        format = encoding.lvl_types[level].keyword
        raise op.error(f"asks for the {kind.value} of level {level}, but a {format} level has none")
    region = encoding.aos_region(level) if kind is COORDINATES else None
    array = _column(source, region.start, level) if region else _used_part(source, kind, level)
    return b.replace(op, memref.cast_if_needed(b, array, op.array.type))


def _column(source: Descriptor, start: int, level: int) -> Value:
    """The coordinates of `level` among those that are interleaved from `start` on."""
    b, array, batch = source.b, source.array(COORDINATES, start), range(source.levels.batch_rank)
    stride = arith.index_constant(b, source.field(COORDINATES, start).stride)
    count = arith.divui(b, source.used(COORDINATES, start), stride)
    return memref.subview(
        b,
        array,
        arith.index_constants(b, [*(0 for _ in batch), level - start]),
        [*arrays.row_counts(b, array), count],
        [*(1 for _ in batch), stride],
    )


@pattern(st.ToCoordinatesBufferOp)
def interleaved(op: st.ToCoordinatesBufferOp, b: ConversionRewriter, _: Context) -> Outcome:
    source = descriptor(b, op.tensor)
    return b.replace(op, _used_part(source, COORDINATES, source.levels.encoding.aos_coo_start))


@pattern(st.ToValuesOp)
def values(op: st.ToValuesOp, b: ConversionRewriter, _: Context) -> Outcome:
    return b.replace(op, _used_part(descriptor(b, op.tensor), VALUES))


@pattern(st.HasRuntimeLibraryOp)
def has_library(op: Op, b: ConversionRewriter, _: Context) -> Outcome:
    return b.replace(op, arith.bool_constant(b, False))


PATTERNS = [level_size, entry_count, slice_field, level_array, interleaved, values, has_library]
