"""The convert-linalg-to-loops pass."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from itertools import groupby

from sparse_opt.dialects import affine, arith, linalg, memref, scf
from sparse_opt.dialects.affine.maps import Applied
from sparse_opt.dialects.affine.patterns import compose_map
from sparse_opt.dialects.shaped.sizes import Mixed, as_value
from sparse_opt.ir import (
    DYNAMIC,
    AffineDim,
    AffineExpr,
    AffineMap,
    Builder,
    MemRefType,
    Op,
    Value,
    start_of,
)
from sparse_opt.passes import Pass
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, apply_patterns, pattern


class ConvertLinalgToLoops(Pass, title="ConvertLinalgToLoopsPass"):
    """Turn linalg ops on memrefs into nests of scf.for with loads and stores."""

    def run(self, op: Op) -> None:
        apply_patterns(op, [to_loops, compose_map])


@pattern(linalg.StructuredOp)
def to_loops(op: linalg.StructuredOp, rewriter: Rewriter) -> Outcome:
    return expand(op, rewriter)


def expand(op: linalg.StructuredOp, rewriter: Rewriter, parallel: Container[int] = ()) -> Outcome:
    """Each run of the loops that are in `parallel` becomes one scf.parallel."""
    if not op.is_on_buffers:
        return NoMatch("the op is not on memrefs")
    return replace_with_body(op, rewriter, _enter_loops(rewriter, op, parallel))


def replace_with_body(
    op: linalg.StructuredOp,
    rewriter: Rewriter,
    loops: Sequence[Value],
    load: Callable[[Builder, Value, Sequence[Value]], Value] = memref.load,
    store: Callable[[Builder, Value, Value, Sequence[Value]], Op] = memref.store,
) -> Outcome:
    """Builds one iteration of `op`, at these induction variables."""
    mapping: dict[Value, Value] = {}
    for operand, map, argument in zip(
        op.operands, op.indexing_maps, op.body.arguments, strict=True
    ):
        if isinstance(operand.type, MemRefType):
            mapping[argument] = load(rewriter, operand, _subscripts(rewriter, map, loops))
        else:
            mapping[argument] = operand
    output_maps = op.indexing_maps[len(op.inputs) :]
    places = [_subscripts(rewriter, map, loops) for map in output_maps]
    for inner in list(op.body)[:-1]:
        if isinstance(inner, linalg.IndexOp):
            mapping[inner.result] = loops[inner.dim.value]
        else:
            rewriter.clone(inner, mapping)
    for value, output, place in zip(op.yielded, op.outputs, places, strict=True):
        store(rewriter, mapping.get(value, value), output, place)
    return rewriter.erase(op)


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


def _enter_loops(b: Builder, op: linalg.StructuredOp, parallel: Container[int]) -> list[Value]:
    """Builds the nest, moves into its innermost loop, and gives the induction variables."""
    bounds = loop_bounds(b, op)
    loops: list[Value] = []
    for is_parallel, numbers in groupby(range(len(bounds)), parallel.__contains__):
        run = [bounds[number] for number in numbers]
        if is_parallel:
            with scf.parallel(b, *zip(*run, strict=True)) as nest:
                loops += nest.op.induction_vars
            b.point = start_of(nest.op.body)
            continue
        for lower, upper, step in run:
            with scf.for_(b, lower, upper, step) as loop:
                loops.append(loop.index)
            b.point = start_of(loop.index.block)
    return loops


def _subscripts(b: Builder, map: AffineMap, loops: Sequence[Value]) -> list[Value]:
    subscripts = []
    for result in map.results:
        if isinstance(result, AffineDim):
            subscripts.append(loops[result.position])
        else:
            applied = Applied.join([result], list(loops), []).canonical()
            subscripts.append(affine.apply(b, *applied))
    return subscripts
