"""The pieces from which passes build the loops of a linalg op on memrefs."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sparse_opt.dialects import affine, arith, linalg, memref
from sparse_opt.dialects.affine.maps import Applied
from sparse_opt.dialects.shaped.sizes import Mixed, as_value
from sparse_opt.ir import (
    DYNAMIC,
    AffineDim,
    AffineExpr,
    AffineMap,
    Builder,
    MemRefType,
    Value,
)
from sparse_opt.ir.effects import READ, all_effects


def build_iteration(
    b: Builder,
    op: linalg.StructuredOp,
    loops: Sequence[Value],
    load: Callable[[Builder, Value, Sequence[Value]], Value] = memref.load,
    store: Callable[[Builder, Value, Value, Sequence[Value]], object] = memref.store,
) -> None:
    """Builds the body of `op`, at these induction variables."""
    mapping: dict[Value, Value] = {}
    for operand, map, argument in zip(
        op.operands, op.indexing_maps, op.body.arguments, strict=True
    ):
        if isinstance(operand.type, MemRefType):
            mapping[argument] = load(b, operand, _subscripts(b, map, loops))
        else:
            mapping[argument] = operand
    output_maps = op.indexing_maps[len(op.inputs) :]
    places = [_subscripts(b, map, loops) for map in output_maps]
    for inner in list(op.body)[:-1]:
        if isinstance(inner, linalg.IndexOp):
            mapping[inner.result] = loops[inner.dim.value]
        else:
            b.clone(inner, mapping)
    for value, output, place in zip(op.yielded, op.outputs, places, strict=True):
        store(b, mapping.get(value, value), output, place)


def loop_bounds(b: Builder, op: linalg.StructuredOp) -> list[tuple[Value, Value, Value]]:
    sizes: dict[AffineExpr, Mixed] = {}
    for operand, map in zip(op.operands, op.indexing_maps, strict=True):
        for dimension, size in enumerate(linalg.shape_of(operand)):
            known = b.folded(memref.dim(b, operand, dimension)) if size == DYNAMIC else size
            sizes.setdefault(map.results[dimension], known)
    return [
        (arith.index_constant(b, 0), as_value(b, sizes[loop]), arith.index_constant(b, 1))
        for loop in AffineMap.identity(op.loop_count).results
    ]


def only_reads(op: linalg.StructuredOp) -> bool:
    """Whether the body has no other effects."""
    effects = map(all_effects, op.body)
    return all(own is not None and all(kind is READ for kind, _ in own) for own in effects)


def independent_loops(op: linalg.StructuredOp) -> list[int]:
    """The loops that are called parallel, and whose iterations do write different elements."""
    if not only_reads(op):
        return []
    output_maps = op.indexing_maps[len(op.inputs) :]
    return [
        loop
        for loop, kind in enumerate(op.iterator_types)
        if kind == linalg.PARALLEL and all(AffineDim(loop) in map.results for map in output_maps)
    ]


def _subscripts(b: Builder, map: AffineMap, loops: Sequence[Value]) -> list[Value]:
    subscripts = []
    for result in map.results:
        if isinstance(result, AffineDim):
            subscripts.append(loops[result.position])
        else:
            applied = Applied.join([result], list(loops), []).canonical()
            subscripts.append(affine.apply(b, *applied))
    return subscripts
