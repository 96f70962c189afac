"""Structured ops whose name implies their maps, loops and body. Most are in `catalogue`."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.linalg.attributes import PARALLEL, TypeFn
from sparse_opt.dialects.linalg.structured import StructuredOp, YieldOp, scalar_type, shape_of
from sparse_opt.ir import AffineMap, Block, Builder, Malformed, OptionalAttr, Value, end_of
from sparse_opt.ir.diagnostics import plural


class NamedOp(StructuredOp):
    """Has one output, and a body that only the generic form shows."""

    @property
    def input_count(self) -> int:
        return 1

    @property
    def default_maps(self) -> tuple[AffineMap, ...] | None:
        """What an op that takes `indexing_maps` has if they are left out."""
        return None

    def compute(self, b: Builder, elements: Sequence[Value]) -> Value:
        """Builds the new output element from one element of each operand."""
        raise NotImplementedError

    def add_body(self) -> None:
        """Fills the region of a new op. Raises `Malformed` if the operands do not suit."""
        if fault := self._operand_count_fault():
            raise Malformed(f"'{self.name}' {fault}")
        body = self.region.insert(Block(map(scalar_type, self.operands), self.loc))
        b = Builder(end_of(body), self.loc)
        b.create(YieldOp, self.compute(b, body.arguments))

    def _operand_count_fault(self) -> str:
        if (len(self.inputs), len(self.outputs)) == (self.input_count, 1):
            return ""
        return f"takes {plural(self.input_count, 'input')} and one output"

    def verify_signature(self) -> None:
        if fault := self._operand_count_fault():
            raise self.error(fault)
        super().verify_signature()


class PointwiseOp(NamedOp):
    """Has a parallel loop for each dimension of its output, and broadcasts scalar inputs."""

    @property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        loops = self.loop_count
        scalar, whole = AffineMap(loops, 0, ()), AffineMap.identity(loops)
        return tuple(whole if shape_of(operand) else scalar for operand in self.operands)

    @property
    def iterator_types(self) -> tuple[str, ...]:
        return (PARALLEL,) * len(shape_of(self.operands[-1]))


class Casting(NamedOp):
    """Converts its inputs to the output's element type, as its `cast` says."""

    cast = OptionalAttr(TypeFn)

    @property
    def is_unsigned(self) -> bool:
        return self.attributes.get("cast") is TypeFn("cast_unsigned")


class FillOp(PointwiseOp, name="linalg.fill"):
    @property
    def value(self) -> Value:
        return self.operands[0]

    @property
    def output(self) -> Value:
        return self.operands[1]

    def compute(self, b: Builder, elements: Sequence[Value]) -> Value:
        return elements[0]

    def verify_signature(self) -> None:
        super().verify_signature()
        if self.value.type is not (element := scalar_type(self.output)):
            raise self.error(f"needs a value of type {element}, not {self.value.type}")


class CopyOp(PointwiseOp, Casting, name="linalg.copy"):
    def compute(self, b: Builder, elements: Sequence[Value]) -> Value:
        from sparse_opt.dialects.linalg.scalars import convert  # noqa: PLC0415 - for start-up time

        return convert(b, elements[0], elements[1].type, unsigned=self.is_unsigned)
