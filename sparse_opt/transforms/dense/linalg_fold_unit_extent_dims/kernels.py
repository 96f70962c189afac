"""Drops the loops of one iteration from a linalg.generic."""

from __future__ import annotations

from sparse_opt.dialects import arith, linalg, tensor
from sparse_opt.dialects.shaped.sizes import dynamic_part
from sparse_opt.ir import (
    AffineConstant,
    AffineDim,
    AffineExpr,
    AffineMap,
    IntegerAttr,
    MemRefType,
    TensorType,
    Type,
    after_definition,
    before,
)
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern
from sparse_opt.transforms.dense.linalg_fold_unit_extent_dims.ranks import ByReshapes

_ZERO = AffineConstant(0)


def _is_plain(type: Type) -> bool:
    if isinstance(type, MemRefType):
        return type.layout is None
    return isinstance(type, TensorType) and type.encoding is None


@pattern(linalg.GenericOp)
def drop_unit_loops(op: linalg.GenericOp, b: Rewriter, ranks: ByReshapes) -> Outcome:
    if linalg.SCHEDULE in op.attributes:
        return NoMatch("its schedule names the loops")
    loops = [loop for loop, size in enumerate(op.static_loop_ranges()) if size != 1]
    renamed: list[AffineExpr] = [
        AffineDim(loops.index(loop)) if loop in loops else _ZERO for loop in range(op.loop_count)
    ]
    maps, kept = [], []
    for operand, map in zip(op.operands, op.indexing_maps, strict=True):
        subscripts, shape = map.substitute(renamed), linalg.shape_of(operand)
        needed = [size != 1 or e is not _ZERO for size, e in zip(shape, subscripts, strict=True)]
        if not (all(needed) or _is_plain(operand.type)):
            return NoMatch("an operand with an encoding or a layout would have to be reshaped")
        kept.append([dim for dim, is_needed in enumerate(needed) if is_needed])
        maps.append(AffineMap(len(loops), 0, tuple(subscripts[dim] for dim in kept[-1])))
    if tuple(maps) == op.indexing_maps:
        return NoMatch("no loop or dimension has the size 1")

    operands = [
        value if len(dims) == len(linalg.shape_of(value)) else ranks.drop(b, value, dims)
        for value, dims in zip(op.operands, kept, strict=True)
    ]
    count, kinds = len(op.inputs), [op.iterator_types[loop] for loop in loops]
    new = linalg.generic(
        b, operands[:count], operands[count:], maps, kinds, region=op.region.take()
    )
    _renumber_indices(b, new, loops)
    results = [
        result if result.type is old.type else ranks.restore(b, result, dims, type, old)
        for result, old, dims in zip(new.results, op.outputs, kept[count:], strict=False)
        if isinstance(type := old.type, TensorType)
    ]
    return b.replace(op, results)


def _renumber_indices(b: Rewriter, op: linalg.GenericOp, loops: list[int]) -> None:
    for query in op.body:
        if not isinstance(query, linalg.IndexOp):
            continue
        if query.dim.value in loops:
            query.dim = IntegerAttr(loops.index(query.dim.value))
        else:
            with b.at(before(query)):
                b.replace(query, arith.index_constant(b, 0))


@pattern(linalg.GenericOp)
def read_outputs_as_inputs(op: linalg.GenericOp, b: Rewriter) -> Outcome:
    """What is left of a reduction over one element is elementwise, and may then be fused."""
    if not op.is_on_tensors or op.has_reduction:
        return NoMatch("the op accumulates, or works in place")
    count, maps = len(op.inputs), list(op.indexing_maps)
    read = [
        n
        for n in range(count, len(op.operands))
        if op.reads_operand(n) and _is_plain(op.operands[n].type) and maps[n].is_permutation
    ]
    if not read:
        return NoMatch("no output that is all overwritten is read")
    operands, arguments = list(op.operands), list(op.body.arguments)
    for number, n in enumerate(read, count):
        old = op.body.add_argument(arguments[n].type, arguments[n].loc, number)
        b.replace_uses(arguments[n], old)
        with b.at(after_definition(operands[n])):
            sizes = dynamic_part(tensor.mixed_sizes(b, operands[n]))
            operands[n] = tensor.empty(b, operands[n].type, sizes)
    inputs = [*op.inputs, *(op.operands[n] for n in read)]
    maps[count:count] = [maps[n] for n in read]
    parts = inputs, operands[count:], maps, op.iterator_types
    new = linalg.generic(b, *parts, region=op.region.take(), attributes=op.discardable_attributes)
    return b.replace(op, new)
