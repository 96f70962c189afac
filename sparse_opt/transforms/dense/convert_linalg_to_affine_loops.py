"""The convert-linalg-to-affine-loops pass."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import affine, linalg
from sparse_opt.dialects.affine.patterns import compose_map
from sparse_opt.dialects.affine.scope import is_symbol
from sparse_opt.dialects.linalg.loops import build_iteration, loop_bounds
from sparse_opt.ir import (
    AffineConstant,
    AffineMap,
    AffineSymbol,
    Block,
    Builder,
    Op,
    Region,
    Value,
    before,
    element_type,
    index,
    index_attr,
)
from sparse_opt.passes import Pass
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, apply_patterns, pattern


class ConvertLinalgToAffineLoops(Pass, title="ConvertLinalgToAffineLoopsPass"):
    """Turn linalg ops on memrefs into nests of affine.for with affine loads and stores."""

    def run(self, op: Op) -> None:
        apply_patterns(op, [_to_affine_loops, compose_map])


@pattern(linalg.StructuredOp)
def _to_affine_loops(op: linalg.StructuredOp, b: Rewriter) -> Outcome:
    if not op.is_on_buffers:
        return NoMatch("the op is not on memrefs")
    sizes = [upper for _, upper, _ in loop_bounds(b, op)]
    if not all(map(is_symbol, sizes)):
        raise op.error(
            "has a size that varies within its function, so it cannot bound an affine.for; "
            "use --convert-linalg-to-loops"
        )
    build_iteration(b, op, [_enter_loop(b, size) for size in sizes], _load, _store)
    return b.erase(op)


def _enter_loop(b: Builder, size: Value) -> Value:
    bounds = {
        "lowerBoundMap": AffineMap(0, 0, (AffineConstant(0),)),
        "upperBoundMap": AffineMap(0, 1, (AffineSymbol(0),)),
        "step": index_attr(1),
    }
    body = Block([index], b.loc)
    end = body.insert(affine.YieldOp.create(loc=b.loc))
    b.create(affine.ForOp, (), [size], attributes=bounds, regions=[Region(body)])
    b.point = before(end)
    return body.arguments[0]


def _load(b: Builder, buffer: Value, indices: Sequence[Value]) -> Value:
    map = {"map": AffineMap.identity(len(indices))}
    return b.value(affine.LoadOp, buffer, indices, type=element_type(buffer.type), attributes=map)


def _store(b: Builder, value: Value, buffer: Value, indices: Sequence[Value]) -> Op:
    map = {"map": AffineMap.identity(len(indices))}
    return b.create(affine.StoreOp, value, buffer, indices, attributes=map)
