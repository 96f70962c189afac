"""Builds the dialect's ops, with their result types worked out."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.sparse_tensor import loop_ops, storage_ops, tensor_ops, terminator
from sparse_opt.dialects.sparse_tensor.types import (
    DIM_TO_LVL,
    Direction,
    IterSpaceType,
    SortAlgorithm,
    SpecifierKind,
    StorageSpecifierType,
    bit_set,
)
from sparse_opt.formats import Encoding, FieldKind, StorageField, encoding_of, levels_of
from sparse_opt.ir import (
    DYNAMIC,
    UNIT,
    AffineMap,
    ArrayAttr,
    Attributes,
    Block,
    Builder,
    MemRefType,
    Region,
    TensorType,
    Type,
    Value,
    i1,
    index,
    index_attr,
)


def new(b: Builder, source: Value, type: Type) -> Value:
    return b.value(tensor_ops.NewOp, source, type=type)


def assemble(b: Builder, levels: Sequence[Value], values: Value, type: Type) -> Value:
    return b.value(tensor_ops.AssembleOp, levels, values, type=type)


def adopt(
    b: Builder,
    arrays: Sequence[Value],
    lvl_sizes: Sequence[Value],
    type: Type,
    used_sizes: Sequence[Value] = (),
) -> Value:
    """A `type` with a map gets it from a reinterpret_map."""
    parts, demapped = [*arrays, *lvl_sizes, *used_sizes], levels_of(type).demapped_type
    return remap(b, b.value(tensor_ops.AdoptOp, parts, type=demapped), type)


def disassemble(
    b: Builder, tensor: Value, out_levels: Sequence[Value], out_values: Value
) -> tensor_ops.DisassembleOp:
    arrays = [buffer.type for buffer in (*out_levels, out_values)]
    results = [*arrays, *[index] * len(arrays)]
    return b.create(tensor_ops.DisassembleOp, tensor, out_levels, out_values, results=results)


def convert(b: Builder, source: Value, type: Type) -> Value:
    return b.value(tensor_ops.ConvertOp, source, type=type)


def reinterpret_map(b: Builder, source: Value, type: Type) -> Value:
    return b.value(tensor_ops.ReinterpretMapOp, source, type=type)


def demap(b: Builder, value: Value) -> Value:
    """A tensor with its levels as dimensions. Any value that has no map stays itself."""
    encoding = encoding_of(value.type)
    if encoding is None or encoding.is_identity:
        return value
    return reinterpret_map(b, value, levels_of(value).demapped_type)


def remap(b: Builder, value: Value, type: Type) -> Value:
    """Undoes `demap`: gives the value its `type` again."""
    return value if value.type is type else reinterpret_map(b, value, type)


def reorder_coo(b: Builder, coo: Value, type: Type, algorithm: SortAlgorithm) -> Value:
    return b.value(tensor_ops.ReorderCOOOp, coo, type=type, attributes={"algorithm": algorithm})


def concatenate(b: Builder, inputs: Sequence[Value], dimension: int, type: Type) -> Value:
    attributes = {"dimension": index_attr(dimension)}
    return b.value(tensor_ops.ConcatenateOp, inputs, type=type, attributes=attributes)


def load(b: Builder, tensor: Value, *, has_inserts: bool = False) -> Value:
    attributes = {"hasInserts": UNIT if has_inserts else None}
    return b.value(tensor_ops.LoadOp, tensor, type=tensor.type, attributes=attributes)


def number_of_entries(b: Builder, tensor: Value) -> Value:
    return b.value(tensor_ops.NumberOfEntriesOp, tensor, type=index)


def lvl(b: Builder, tensor: Value, level: Value | int) -> Value:
    if isinstance(level, int):
        level = b.constant(index_attr(level), index)
    return b.value(tensor_ops.LvlOp, tensor, level, type=index)


def crd_translate(
    b: Builder, crds: Sequence[Value], direction: Direction, encoding: Encoding
) -> tuple[Value, ...]:
    count = encoding.lvl_rank if direction is DIM_TO_LVL else encoding.dim_rank
    attributes = {"direction": direction, "encoder": encoding}
    op = b.create(tensor_ops.CrdTranslateOp, crds, results=[index] * count, attributes=attributes)
    return op.results


def positions(b: Builder, tensor: Value, level: int) -> Value:
    levels = levels_of(tensor)
    type, attributes = levels.buffer_type(levels.pos_type), {"level": index_attr(level)}
    return b.value(storage_ops.ToPositionsOp, tensor, type=type, attributes=attributes)


def coordinates(b: Builder, tensor: Value, level: int) -> Value:
    type, attributes = levels_of(tensor).coordinates_type(level), {"level": index_attr(level)}
    return b.value(storage_ops.ToCoordinatesOp, tensor, type=type, attributes=attributes)


def coordinates_buffer(b: Builder, tensor: Value) -> Value:
    levels = levels_of(tensor)
    type = levels.buffer_type(levels.crd_type)
    return b.value(storage_ops.ToCoordinatesBufferOp, tensor, type=type)


def values(b: Builder, tensor: Value) -> Value:
    levels = levels_of(tensor)
    return b.value(storage_ops.ToValuesOp, tensor, type=levels.buffer_type(levels.element))


def field_array(b: Builder, tensor: Value, field: StorageField) -> Value:
    """One whole array of the storage."""
    if field.level is None:
        return values(b, tensor)
    if field.kind is FieldKind.POSITIONS:
        return positions(b, tensor, field.level)
    interleaved = field.stride > 1
    return coordinates_buffer(b, tensor) if interleaved else coordinates(b, tensor, field.level)


def slice_offset(b: Builder, slice: Value, dim: int) -> Value:
    attributes = {"dim": index_attr(dim)}
    return b.value(storage_ops.ToSliceOffsetOp, slice, type=index, attributes=attributes)


def slice_stride(b: Builder, slice: Value, dim: int) -> Value:
    attributes = {"dim": index_attr(dim)}
    return b.value(storage_ops.ToSliceStrideOp, slice, type=index, attributes=attributes)


def specifier_init(b: Builder, encoding: Encoding, source: Value | None = None) -> Value:
    return b.value(storage_ops.StorageSpecifierInitOp, source, type=StorageSpecifierType(encoding))


def _specifier_field(kind: SpecifierKind, level: int | None) -> Attributes:
    return {"specifierKind": kind, "level": None if level is None else index_attr(level)}


def specifier_get(b: Builder, specifier: Value, kind: SpecifierKind, level: int | None) -> Value:
    field = _specifier_field(kind, level)
    return b.value(storage_ops.GetStorageSpecifierOp, specifier, type=index, attributes=field)


def specifier_set(
    b: Builder, specifier: Value, kind: SpecifierKind, level: int | None, value: Value
) -> Value:
    field = _specifier_field(kind, level)
    return b.value(
        storage_ops.SetStorageSpecifierOp, specifier, value, type=specifier.type, attributes=field
    )


def push_back(
    b: Builder, size: Value, buffer: Value, value: Value, n: Value | None = None
) -> storage_ops.PushBackOp:
    return b.create(storage_ops.PushBackOp, size, buffer, value, n, results=[buffer.type, index])


def expand(b: Builder, tensor: Value) -> storage_ops.ExpandOp:
    elements = (tensor.typed(TensorType).element, i1, index)
    arrays = [MemRefType((DYNAMIC,), element) for element in elements]
    return b.create(storage_ops.ExpandOp, tensor, results=[*arrays, index])


def compress(
    b: Builder,
    values: Value,
    filled: Value,
    added: Value,
    count: Value,
    tensor: Value,
    lvl_coords: Sequence[Value],
) -> Value:
    operands = (values, filled, added, count, tensor, lvl_coords)
    return b.value(storage_ops.CompressOp, *operands, type=tensor.type)


def sort(
    b: Builder,
    n: Value,
    xy: Value,
    ys: Sequence[Value],
    perm_map: AffineMap,
    ny: int,
    algorithm: SortAlgorithm,
) -> storage_ops.SortOp:
    attributes = {"perm_map": perm_map, "ny": index_attr(ny), "algorithm": algorithm}
    return b.create(storage_ops.SortOp, n, xy, ys, attributes=attributes)


def yield_(b: Builder, *yielded: Value) -> terminator.YieldOp:
    return b.create(terminator.YieldOp, yielded)


def foreach(
    b: Builder, tensor: Value, init_args: Sequence[Value] = (), order: AffineMap | None = None
) -> loop_ops.ForeachOp:
    """A loop whose block is still empty: fill it, and end it with `yield_`."""
    type, carried = tensor.typed(TensorType), [value.type for value in init_args]
    body = Block([*[index] * type.rank, type.element, *carried], b.loc)
    return b.create(
        loop_ops.ForeachOp,
        tensor,
        init_args,
        results=carried,
        attributes={"order": order},
        regions=[Region(body)],
    )


def extract_iteration_space(
    b: Builder, tensor: Value, parent: Value | None, lo_lvl: int, hi_lvl: int | None = None
) -> Value:
    """The space of the levels from `lo_lvl` up to `hi_lvl`, by default of that one level."""
    hi_lvl = lo_lvl + 1 if hi_lvl is None else hi_lvl
    type = IterSpaceType(levels_of(tensor).encoding, lo_lvl, hi_lvl)
    attributes = {"loLvl": index_attr(lo_lvl), "hiLvl": index_attr(hi_lvl)}
    return b.value(loop_ops.ExtractIterSpaceOp, tensor, parent, type=type, attributes=attributes)


def extract_value(b: Builder, tensor: Value, iterator: Value) -> Value:
    return b.value(loop_ops.ExtractValOp, tensor, iterator, type=tensor.typed(TensorType).element)


def _loop_region(
    b: Builder, carried: Sequence[Type], coordinate_count: int, spaces: Sequence[Value]
) -> Region:
    iterators = [space.typed(IterSpaceType).iterator_type for space in spaces]
    return Region(Block([*carried, *[index] * coordinate_count, *iterators], b.loc))


def iterate(
    b: Builder,
    space: Value,
    init_args: Sequence[Value] = (),
    used_levels: Sequence[int] | None = None,
) -> loop_ops.IterateOp:
    """A loop whose block is still empty. By default it takes the coordinates of all levels."""
    if used_levels is None:
        used_levels = range(space.typed(IterSpaceType).space_dim)
    carried = [value.type for value in init_args]
    return b.create(
        loop_ops.IterateOp,
        space,
        init_args,
        results=carried,
        attributes={"crdUsedLvls": bit_set(used_levels)},
        regions=[_loop_region(b, carried, len(used_levels), [space])],
    )


def coiterate(
    b: Builder, spaces: Sequence[Value], init_args: Sequence[Value], cases: Sequence[Sequence[int]]
) -> loop_ops.CoIterateOp:
    """A loop with an empty block for each case, which lists the numbers of its spaces."""
    rank, carried = spaces[0].typed(IterSpaceType).space_dim, [value.type for value in init_args]
    return b.create(
        loop_ops.CoIterateOp,
        spaces,
        init_args,
        results=carried,
        attributes={
            "crdUsedLvls": bit_set(range(rank)),
            "cases": ArrayAttr(tuple(map(bit_set, cases))),
        },
        regions=[
            _loop_region(b, carried, rank, [spaces[n] for n in sorted(case)]) for case in cases
        ],
    )
