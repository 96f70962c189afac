"""map, reduce, transpose and broadcast, which work on any rank."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

from sparse_opt.dialects.linalg.attributes import PARALLEL, REDUCTION
from sparse_opt.dialects.linalg.named import PointwiseOp
from sparse_opt.dialects.linalg.structured import StructuredOp, shape_of
from sparse_opt.ir import AffineMap, Attr, Builder, DenseArrayAttr, Folded, Operands, Value, i64
from sparse_opt.ir.constraints import MEMREF, TENSOR

_I64: tuple[str, Callable[[DenseArrayAttr], bool]] = ("an array of i64", lambda a: a.element is i64)


class _OneOperand(Operands):
    """Reads as a list, like the field that it overrides, but needs no segment sizes."""

    arity = "one"  # type: ignore[assignment]


def _without(rank: int, dropped: Sequence[int]) -> AffineMap:
    return AffineMap.projection(rank, (n for n in range(rank) if n not in dropped))


def _verify_same_shape(op: StructuredOp, values: Sequence[Value], what: str) -> None:
    if len({shape_of(value) for value in values}) > 1:
        raise op.error(f"needs the same shape for {what}")


def _verify_shape(op: StructuredOp, value: Value, map: AffineMap, whole: Value) -> None:
    if shape_of(value) != map.evaluate(shape_of(whole)):
        raise op.error(f"cannot get between {value.type} and {whole.type} with these dimensions")


class _WithBody(StructuredOp):
    def argument_names(self, region: object) -> Sequence[tuple[Value, str]]:
        inputs = len(self.inputs)
        return [(a, "in" if a.index < inputs else "init") for a in self.body.arguments]


class MapOp(_WithBody, name="linalg.map"):
    inputs = Operands(TENSOR | MEMREF)
    outputs = _OneOperand(TENSOR | MEMREF)

    @property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        return (AffineMap.identity(self.loop_count),) * len(self.operands)

    @property
    def iterator_types(self) -> tuple[str, ...]:
        return (PARALLEL,) * len(shape_of(self.operands[-1]))

    def result_names(self) -> Sequence[tuple[Value, str]]:
        return [(self.results[0], "mapped")]

    def verify_signature(self) -> None:
        _verify_same_shape(self, self.operands, "all operands")
        super().verify_signature()


class ReduceOp(_WithBody, name="linalg.reduce"):
    even_operands = True
    inputs = Operands(TENSOR | MEMREF)
    dimensions = Attr(DenseArrayAttr, where=_I64)

    @property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        loops, pairs = self.loop_count, len(self.inputs)
        kept = _without(loops, self.dimensions.values)
        return (AffineMap.identity(loops),) * pairs + (kept,) * pairs

    @property
    def iterator_types(self) -> tuple[str, ...]:
        loops = range(len(shape_of(self.operands[0])))
        return tuple(REDUCTION if n in self.dimensions.values else PARALLEL for n in loops)

    def result_names(self) -> Sequence[tuple[Value, str]]:
        return [(self.results[0], "reduced")]

    def verify_signature(self) -> None:
        if not self.operands or len(self.operands) % 2:
            raise self.error("needs one output for each input")
        _verify_same_shape(self, self.inputs, "all inputs")
        _verify_same_shape(self, self.outputs, "all outputs")
        if any(a >= b for a, b in pairwise((-1, *self.dimensions.values, self.loop_count))):
            raise self.error(f"needs rising dimensions from 0 to {self.loop_count - 1}")
        _verify_shape(self, self.outputs[0], self.indexing_maps[-1], self.inputs[0])
        super().verify_signature()


class _Rearrangement(PointwiseOp):
    inputs = _OneOperand(TENSOR | MEMREF)
    outputs = _OneOperand(TENSOR | MEMREF)

    @property
    def input(self) -> Value:
        return self.operands[0]

    @property
    def init(self) -> Value:
        return self.operands[1]

    def compute(self, b: Builder, elements: Sequence[Value]) -> Value:
        return elements[0]


class TransposeOp(_Rearrangement, name="linalg.transpose"):
    """Dimension n of the output is dimension `permutation[n]` of the input."""

    permutation = Attr(DenseArrayAttr, where=_I64)

    @property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        loops = self.loop_count
        inverse = map(self.permutation.values.index, range(loops))
        return AffineMap.projection(loops, inverse), AffineMap.identity(loops)

    def result_names(self) -> Sequence[tuple[Value, str]]:
        return [(self.results[0], "transposed")]

    def verify_signature(self) -> None:
        if sorted(self.permutation.values) != list(range(self.loop_count)):
            raise self.error(f"needs a permutation of the {self.loop_count} dimensions")
        _verify_shape(self, self.input, self.indexing_maps[0], self.init)
        super().verify_signature()

    def fold(self) -> Folded:
        unchanged = self.result_types == [self.input.type] and self.indexing_maps[0].is_identity
        return self.input if unchanged else None


class BroadcastOp(_Rearrangement, name="linalg.broadcast"):
    """`dimensions` are those of the output that the input lacks."""

    dimensions = Attr(DenseArrayAttr, where=_I64)

    @property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        loops = self.loop_count
        return _without(loops, self.dimensions.values), AffineMap.identity(loops)

    def result_names(self) -> Sequence[tuple[Value, str]]:
        return [(self.results[0], "broadcasted")]

    def verify_signature(self) -> None:
        added = self.dimensions.values
        if len(set(added) & set(range(self.loop_count))) != len(added):
            raise self.error(f"needs distinct dimensions from 0 to {self.loop_count - 1}")
        _verify_shape(self, self.input, self.indexing_maps[0], self.init)
        super().verify_signature()
