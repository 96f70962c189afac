"""Ops that merge or split runs of adjacent dimensions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from sparse_opt.dialects.shaped.sizes import Mixed, mix, product, verify_mixed, verify_same_element
from sparse_opt.ir import (
    DYNAMIC,
    ArrayAttr,
    Attr,
    DenseArrayAttr,
    DenseElementsAttr,
    Folded,
    IntegerAttr,
    MemRefType,
    Op,
    ShapedType,
    Value,
)

Groups: TypeAlias = Sequence[Sequence[int]]
"""For each dimension of the collapsed shape, those of the expanded shape that make it up."""


def groups_attr(groups: Iterable[Iterable[int]]) -> ArrayAttr:
    return ArrayAttr(tuple(ArrayAttr(tuple(map(IntegerAttr, group))) for group in groups))


def collapsed_shape(shape: Sequence[int], groups: Groups) -> tuple[int, ...]:
    runs = [[shape[dim] for dim in group] for group in groups]
    return tuple(DYNAMIC if DYNAMIC in run else product(run) for run in runs)


def _is_nested_integers(array: ArrayAttr) -> bool:
    return all(
        isinstance(group, ArrayAttr) and all(isinstance(dim, IntegerAttr) for dim in group)
        for group in array
    )


class ReassociativeOp(Op):
    """Its first operand is the source."""

    syntax = "$src $reassociation attr-dict `:` type($src) `into` type($output)"
    reassociation = Attr(ArrayAttr, where=("lists of dimensions", _is_nested_integers))

    @property
    def groups(self) -> list[list[int]]:
        return [
            [dim.value for dim in group if isinstance(dim, IntegerAttr)]
            for group in self.reassociation
            if isinstance(group, ArrayAttr)
        ]

    def verify_groups(self, expanded: Value, collapsed: Value) -> None:
        wide, narrow = expanded.typed(ShapedType), collapsed.typed(ShapedType)
        groups = self.groups
        verify_same_element(self, self.operands[0], self.result)
        if len(groups) != narrow.rank:
            raise self.error(f"needs one group of dimensions for each dimension of {narrow}")
        if not groups:
            if any(size not in (1, DYNAMIC) for size in wide.shape):
                raise self.error(f"cannot match {wide} with rank 0: all its sizes must be 1")
        elif not all(groups) or [d for group in groups for d in group] != list(range(wide.rank)):
            raise self.error(f"needs groups that list each dimension of {wide} once, in order")
        if (shape := collapsed_shape(wide.shape, groups)) != narrow.shape:
            merged = narrow.replace(shape=shape)
            raise self.error(f"has groups that make {merged} of {wide}, not {narrow}")

    def fold(self) -> Folded:
        source, type = self.operands[0], self.result.typed(ShapedType)
        if source.type is type:
            return source
        constant = source.constant
        if isinstance(constant, DenseElementsAttr) and not getattr(type, "encoding", None):
            return DenseElementsAttr(type, constant.raws)
        inverse = source.defined_by(ReassociativeOp)
        if inverse is None or inverse.operands[0].type is not type:
            return None
        if type.shape.count(DYNAMIC) < 2:
            return inverse.operands[0]
        if inverse.reassociation is not self.reassociation:
            return None
        collapses = type.rank < source.typed(ShapedType).rank
        if collapses or all([type.shape[d] for d in g].count(DYNAMIC) < 2 for g in self.groups):
            return inverse.operands[0]
        return None


class ExpandingOp(ReassociativeOp):
    """Its other operands are the dynamic sizes of the result."""

    syntax = (
        "$src $reassociation `output_shape` ` ` `[` mixed($output_shape, $static_output_shape) `]`"
        " attr-dict `:` type($src) `into` type($output)"
    )
    static_output_shape = Attr(DenseArrayAttr)

    @property
    def output_sizes(self) -> list[Mixed]:
        """Where `output_shape` contradicts a tensor's type, as mlir-opt allows, the type wins."""
        given = mix(self.static_output_shape.values, self.operands[1:])
        shape = self.result.typed(ShapedType).shape
        return [
            entry if size == DYNAMIC else size for entry, size in zip(given, shape, strict=True)
        ]

    def verify_signature(self) -> None:
        type, sizes = self.result.typed(ShapedType), self.static_output_shape
        verify_mixed(self, "output size", sizes, self.operands[1:], type.rank)
        self.verify_groups(self.result, self.operands[0])
        pairs = zip(type.shape, sizes.values, strict=True)
        if isinstance(type, MemRefType) and any(a not in (DYNAMIC, b) for a, b in pairs):
            raise self.error(f"has an output_shape that is not the shape of {type}")


class CollapsingOp(ReassociativeOp):
    def verify_signature(self) -> None:
        self.verify_groups(self.operands[0], self.result)


def verify_reshape(op: Op, source: Value, shape: Value) -> None:
    """For a reshape whose sizes are the elements of `shape`."""
    verify_same_element(op, source, op.result)
    target, (length,) = op.result.type, shape.typed(ShapedType).shape
    if isinstance(target, ShapedType) and length != target.rank:
        raise op.error(f"needs a shape of {target.rank} sizes to give {target}, not {shape.type}")
