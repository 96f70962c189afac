"""Structured ops whose name implies their maps, loops and body."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.linalg import forms
from sparse_opt.dialects.linalg.attributes import PARALLEL
from sparse_opt.dialects.linalg.structured import StructuredOp, YieldOp, scalar_type, shape_of
from sparse_opt.ir import AffineMap, Block, Builder, Value, end_of


class NamedOp(StructuredOp):
    syntax = forms.Named()

    def compute(self, b: Builder, elements: Sequence[Value]) -> Value:
        """Builds the new output element from one element of each operand."""
        raise NotImplementedError

    def add_body(self) -> None:
        """Fills the region of a new op. Raises `Malformed` if the operands do not suit."""
        body = self.region.insert(Block(map(scalar_type, self.operands), self.loc))
        b = Builder(end_of(body), self.loc)
        b.create(YieldOp, self.compute(b, body.arguments))


class FillOp(NamedOp, name="linalg.fill"):
    @property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        return AffineMap(self.loop_count, 0, ()), AffineMap.identity(self.loop_count)

    @property
    def iterator_types(self) -> tuple[str, ...]:
        return (PARALLEL,) * len(shape_of(self.operands[-1]))

    def compute(self, b: Builder, elements: Sequence[Value]) -> Value:
        return elements[0]
