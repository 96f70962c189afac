"""A transfer as a value, which can be taken apart before any op is built."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sparse_opt.dialects import affine, arith, memref, scf, tensor, vector
from sparse_opt.dialects.vector.transfer_maps import in_bounds_attr
from sparse_opt.ir import (
    AffineDim,
    AffineMap,
    Attributes,
    Builder,
    Op,
    TensorType,
    Value,
    VectorType,
)

_SUM = AffineMap(2, 0, (AffineDim(0) + AffineDim(1),))


def is_masked_by_parent(op: Op) -> bool:
    return op.parent_op is not None and op.parent_op.name == "vector.mask"


def without_outer(type: VectorType, count: int = 1) -> VectorType:
    return VectorType(type.shape[count:], type.element, type.scalable[count:])


class Limits(NamedTuple):
    """Which transfers are split into rows."""

    rank: int
    on_tensors: bool

    def splits(self, type: VectorType) -> bool:
        return type.rank > self.rank and not type.scalable[0]

    def admits(self, op: vector.TransferOp) -> bool:
        return (
            (self.on_tensors or not op.on_tensor)
            and op.base_type.element is op.vector_type.element
            and not is_masked_by_parent(op)
        )


class Transfer(NamedTuple):
    base: Value
    indices: Sequence[Value]
    map: AffineMap
    type: VectorType
    bounded: Sequence[bool]
    mask: Value | None

    @staticmethod
    def of(op: vector.TransferOp) -> Transfer:
        map = op.permutation_map
        return Transfer(op.base, op.indices, map, op.vector_type, op.bounded, op.mask)

    @property
    def _attributes(self) -> Attributes:
        return {"permutation_map": self.map, "in_bounds": in_bounds_attr(self.bounded)}

    @property
    def tensors(self) -> list[Value]:
        """What a write updates and gives: the base if it is a tensor, or else nothing."""
        return [self.base] if isinstance(self.base.type, TensorType) else []

    def onto(self, tensors: Sequence[Value]) -> Transfer:
        return self._replace(base=tensors[0]) if tensors else self

    def read(self, b: Builder, padding: Value) -> Value:
        operands = self.base, self.indices, padding, self.mask
        kind = vector.TransferReadOp
        return b.value(kind, *operands, type=self.type, attributes=self._attributes)

    def write(self, b: Builder, value: Value) -> Sequence[Value]:
        operands, types = (
            (value, self.base, self.indices, self.mask),
            [t.type for t in self.tensors],
        )
        kind = vector.TransferWriteOp
        return b.create(kind, *operands, results=types, attributes=self._attributes).results

    def inner(self, count: int = 1) -> Transfer:
        """Without the outermost dimensions of the vector. The mask is for the caller to mend."""
        return self._replace(
            map=self.map.replace(results=self.map.results[count:]),
            type=without_outer(self.type, count),
            bounded=self.bounded[count:],
        )

    @property
    def outer_dim(self) -> int | None:
        """The dimension of the base that the rows follow; None if they are all the same."""
        first = self.map.results[0]
        return first.position if isinstance(first, AffineDim) else None

    @property
    def mask_picks_rows(self) -> bool:
        """Whether the mask has one bit for each row."""
        has_bits = self.mask is not None and self.mask.typed(VectorType).rank == 1
        return has_bits and self.outer_dim is not None

    def indices_of_row(self, b: Builder, row: Value) -> list[Value]:
        indices = list(self.indices)
        if (dim := self.outer_dim) is not None:
            indices[dim] = affine.apply(b, *affine.Applied(_SUM, [indices[dim], row]).composed())
        return indices

    def row(self, b: Builder, row: Value) -> Transfer:
        """The transfer of one row, without a mask."""
        return self.inner()._replace(indices=self.indices_of_row(b, row), mask=None)

    def if_present(
        self,
        b: Builder,
        row: Value,
        then: Callable[[], Sequence[Value]],
        carried: Sequence[Value] = (),
        otherwise: Callable[[], object] = lambda: None,
    ) -> Sequence[Value]:
        """Runs `then` if the row is inside the base and not masked off; else gives `carried`."""
        tests = []
        if not self.bounded[0] and (dim := self.outer_dim) is not None:
            size = b.folded((tensor if self.tensors else memref).dim(b, self.base, dim))
            tests.append(arith.cmpi(b, "sgt", size, self.indices_of_row(b, row)[dim]))
        if self.mask and self.mask_picks_rows:
            tests.append(vector.extract(b, self.mask, [row]))
        if not tests:
            return then()
        test = arith.andi(b, *tests) if tests[1:] else tests[0]
        branch = scf.if_(b, test, [value.type for value in carried], with_else=True)
        with branch.then():
            branch.yield_(*then())
        with branch.otherwise():
            otherwise()
            branch.yield_(*carried)
        return branch.results


def outer_bounds(b: Builder, length: int, *, scalable: bool = False) -> tuple[Value, Value, Value]:
    """The bounds and the step of a loop over one dimension of a vector."""
    lower, upper = arith.index_constants(b, (0, length))
    if scalable:
        upper = arith.muli(b, upper, vector.vscale(b))
    return lower, upper, arith.index_constant(b, 1)
