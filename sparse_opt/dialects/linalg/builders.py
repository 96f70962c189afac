"""Builds linalg ops."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from sparse_opt import ir
from sparse_opt.dialects.linalg.attributes import SCHEDULE, IteratorType
from sparse_opt.dialects.linalg.generic_op import GenericOp
from sparse_opt.dialects.linalg.named import FillOp, NamedOp
from sparse_opt.dialects.linalg.primitives import BroadcastOp, TransposeOp
from sparse_opt.dialects.linalg.structured import IndexOp, YieldOp, scalar_type
from sparse_opt.ir import (
    AffineMap,
    ArrayAttr,
    Attributes,
    Block,
    Builder,
    IntegerAttr,
    Region,
    TensorType,
    Type,
    Value,
    i64_array,
)

NamedT = TypeVar("NamedT", bound=NamedOp)


def _result_types(outputs: Sequence[Value]) -> list[Type]:
    return [output.type for output in outputs if isinstance(output.type, TensorType)]


def generic(
    b: Builder,
    inputs: Sequence[Value],
    outputs: Sequence[Value],
    indexing_maps: Sequence[AffineMap],
    iterator_types: Sequence[str],
    *,
    region: Region | None = None,
    attributes: Attributes | None = None,
) -> GenericOp:
    """Without a `region`, the op's `body` has its arguments and is for the caller to fill."""
    return b.create(
        GenericOp,
        inputs,
        outputs,
        results=_result_types(outputs),
        attributes={
            **(attributes or {}),
            "indexing_maps": ArrayAttr(tuple(indexing_maps)),
            "iterator_types": ArrayAttr(tuple(map(IteratorType, iterator_types))),
        },
        regions=[region or Region(Block(map(scalar_type, [*inputs, *outputs]), b.loc))],
    )


def yield_(b: Builder, values: Sequence[Value]) -> YieldOp:
    return b.create(YieldOp, values)


def index(b: Builder, loop: int) -> Value:
    return b.value(IndexOp, type=ir.index, attributes={"dim": IntegerAttr(loop)})


def _named(
    b: Builder,
    kind: type[NamedT],
    input: Value,
    output: Value,
    attributes: Attributes | None = None,
) -> NamedT:
    results = _result_types([output])
    op = kind.create(input, output, results=results, attributes=attributes, loc=b.loc)
    op.add_body()
    return b.insert(op)


def fill(b: Builder, value: Value, output: Value) -> Value:
    """Gives the filled tensor, or the memref itself."""
    op = _named(b, FillOp, value, output)
    return op.result if op.results else output


def transpose(b: Builder, input: Value, output: Value, permutation: Sequence[int]) -> TransposeOp:
    return _named(b, TransposeOp, input, output, {"permutation": i64_array(permutation)})


def broadcast(b: Builder, input: Value, output: Value, dimensions: Sequence[int]) -> BroadcastOp:
    return _named(b, BroadcastOp, input, output, {"dimensions": i64_array(dimensions)})


def copy_schedule(old: ir.Op, new: ir.Op) -> None:
    """For an op that takes the place of another, with the same loops."""
    if SCHEDULE in old.attributes:
        new.attributes[SCHEDULE] = old.attributes[SCHEDULE]
