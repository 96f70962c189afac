"""Converts between a linear index and the indices into a shape, its basis.

The basis may leave out its outermost size, which neither direction needs.
"""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.shaped.sizes import mix
from sparse_opt.ir import (
    DYNAMIC,
    IN_PLACE,
    Attr,
    DenseArrayAttr,
    Flag,
    Folded,
    Op,
    Operand,
    Operands,
    Result,
    Results,
    Value,
    i64_array,
    index_attr,
)
from sparse_opt.ir.constraints import INDEX
from sparse_opt.ir.traits import PURE


def basis(op: LinearizeIndexOp | DelinearizeIndexOp) -> list[Value | int]:
    return mix(op.static_basis.values, op.dynamic_basis)


def _verify_basis(op: LinearizeIndexOp | DelinearizeIndexOp, rank: int) -> None:
    sizes = op.static_basis.values
    if rank - len(sizes) not in (0, 1):
        raise op.error(f"has {rank} indices, so its basis needs as many sizes or one fewer")
    if sizes.count(DYNAMIC) != len(op.dynamic_basis):
        raise op.error("needs one operand for each dynamic size of its basis")
    if any(size <= 0 and size != DYNAMIC for size in sizes):
        raise op.error("needs positive sizes in its basis")


def _absorb_constant_sizes(op: LinearizeIndexOp | DelinearizeIndexOp) -> bool:
    sizes = [
        size if isinstance(size, int) or (size.constant_int or 0) <= 0 else size.constant_int
        for size in basis(op)
    ]
    dynamic = [size for size in sizes if isinstance(size, Value)]
    if len(dynamic) == len(op.dynamic_basis):
        return False
    op.static_basis = i64_array([size if isinstance(size, int) else DYNAMIC for size in sizes])
    op.dynamic_basis = dynamic
    return True


def _inner_sizes(op: LinearizeIndexOp | DelinearizeIndexOp, rank: int) -> Sequence[int]:
    sizes = op.static_basis.values
    return sizes[len(sizes) - rank + 1 :]


class LinearizeIndexOp(Op, name="affine.linearize_index", traits=[PURE]):
    syntax = (
        "(`disjoint` $disjoint^)? ` ` `[` $multi_index `]` `by` ` ` `(` mixed($dynamic_basis,"
        " $static_basis) `)` attr-dict `:` type($linear_index)"
    )
    static_basis = Attr(DenseArrayAttr)
    disjoint = Flag(shows_false=True)
    multi_index = Operands(INDEX)
    dynamic_basis = Operands(INDEX)
    linear_index = Result(INDEX)

    def verify(self) -> None:
        _verify_basis(self, len(self.multi_index))

    def fold(self) -> Folded:
        if _absorb_constant_sizes(self):
            return IN_PLACE
        indices = self.multi_index
        if len(indices) < 2:
            return indices[0] if indices else index_attr(0)
        known = [value.constant_int for value in indices]
        if None in known or self.dynamic_basis:
            return None
        total = 0
        for position, size in zip(known, [1, *_inner_sizes(self, len(indices))], strict=True):
            total = total * size + (position or 0)
        return index_attr(total)


class DelinearizeIndexOp(Op, name="affine.delinearize_index", traits=[PURE]):
    syntax = (
        "$linear_index `into` ` ` `(` mixed($dynamic_basis, $static_basis) `)`"
        " attr-dict `:` type($multi_index)"
    )
    static_basis = Attr(DenseArrayAttr)
    linear_index = Operand(INDEX)
    dynamic_basis = Operands(INDEX)
    multi_index = Results(INDEX)

    def verify(self) -> None:
        if not self.results:
            raise self.error("needs at least one result")
        _verify_basis(self, len(self.results))

    def fold(self) -> Folded:
        if _absorb_constant_sizes(self):
            return IN_PLACE
        if len(self.results) == 1:
            return self.linear_index
        rest = self.linear_index.constant_int
        if rest is None or self.dynamic_basis:
            return None
        positions = []
        for size in reversed(_inner_sizes(self, len(self.results))):
            rest, position = divmod(rest, size)
            positions.append(position)
        return [index_attr(position) for position in (rest, *reversed(positions))]
