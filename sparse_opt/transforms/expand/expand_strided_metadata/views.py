"""Computes where a view lies in memory, from where its source does."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from operator import mul
from typing import NamedTuple

from sparse_opt.dialects import affine, memref
from sparse_opt.dialects.shaped.sizes import Mixed, dynamic_part
from sparse_opt.ir import (
    DYNAMIC,
    AffineConstant,
    AffineExpr,
    AffineMap,
    AffineSymbol,
    Builder,
    MemRefType,
    Value,
)

View = memref.SubViewOp | memref.ExpandShapeOp | memref.CollapseShapeOp

_S0, _S1 = AffineSymbol(0), AffineSymbol(1)


class Metadata(NamedTuple):
    base: Value
    offset: Mixed
    sizes: Sequence[Mixed]
    strides: Sequence[Mixed]

    @property
    def numbers(self) -> list[Mixed]:
        return [self.offset, *self.sizes, *self.strides]


def known_metadata(op: memref.ExtractStridedMetadataOp) -> Metadata:
    """Its results, but numbers for what the type of its source tells."""
    type = op.source.typed(MemRefType)
    layout = memref.strides_of(type)
    pairs = zip((layout.offset, *type.shape, *layout.strides), op.results[1:], strict=True)
    offset, *rest = (value if number == DYNAMIC else number for number, value in pairs)
    return Metadata(op.base_buffer, offset, rest[: type.rank], rest[type.rank :])


def _apply(b: Builder, expr: AffineExpr, *symbols: Mixed) -> Mixed:
    return affine.folded_apply(b, AffineMap(0, len(symbols), (expr,)), symbols)


def product(b: Builder, factors: Sequence[Mixed]) -> Mixed:
    one: AffineExpr = AffineConstant(1)
    return _apply(b, reduce(mul, map(AffineSymbol, range(len(factors))), one), *factors)


def metadata_of_view(b: Builder, op: View) -> Metadata:
    source = known_metadata(memref.extract_strided_metadata(b, op.operands[0]))
    if isinstance(op, memref.SubViewOp):
        return _of_subview(b, op, source)
    if isinstance(op, memref.CollapseShapeOp):
        return _of_collapse(b, op, source)
    return _of_expansion(b, op, source)


def _of_subview(b: Builder, op: memref.SubViewOp, source: Metadata) -> Metadata:
    box, kept = op.box, op.kept_dims or ()
    strides = [product(b, pair) for pair in zip(box.strides, source.strides, strict=True)]
    offset: AffineExpr = _S0
    symbols = [source.offset]
    for pair in zip(box.offsets, source.strides, strict=True):
        offset += AffineSymbol(len(symbols)) * AffineSymbol(len(symbols) + 1)
        symbols += pair
    start = _apply(b, offset, *symbols)
    return Metadata(source.base, start, [box.sizes[n] for n in kept], [strides[n] for n in kept])


def _of_collapse(b: Builder, op: memref.CollapseShapeOp, source: Metadata) -> Metadata:
    stated = memref.strides_of(op.output.typed(MemRefType)).strides
    sizes, strides = [], []
    for group, stride in zip(op.groups, stated, strict=True):
        sizes.append(product(b, [source.sizes[dim] for dim in group]))
        if stepped := [dim for dim in group if source.sizes[dim] != 1]:
            strides.append(source.strides[stepped[-1]])
        elif stride == DYNAMIC:
            # Nothing steps along it, but the type asks for a value.
            strides.append(dynamic_part(source.strides[dim] for dim in group)[0])
        else:
            strides.append(stride)
    return source._replace(sizes=sizes, strides=strides)


def _of_expansion(b: Builder, op: memref.ExpandShapeOp, source: Metadata) -> Metadata:
    shape = op.output.typed(MemRefType).shape
    if not op.groups:
        return source._replace(sizes=shape, strides=shape)
    sizes: list[Mixed] = []
    strides: list[Mixed] = []
    for group, size, stride in zip(op.groups, source.sizes, source.strides, strict=True):
        lengths = [shape[dim] for dim in group]
        if lengths.count(DYNAMIC) > 1:
            given = [op.output_sizes[dim] for dim in group]
            sizes += given
            strides += [product(b, [stride, *given[n + 1 :]]) for n in range(len(group))]
            continue
        # The one dynamic size is what the static ones leave of the whole.
        static = _static_product(lengths)
        sizes += [_apply(b, _S0 // static, size) if n == DYNAMIC else n for n in lengths]
        for inner in (lengths[n + 1 :] for n in range(len(group))):
            if DYNAMIC in inner:
                steps = _S0 * _static_product(inner) // static
                strides.append(_apply(b, steps * _S1, size, stride))
            else:
                strides.append(_apply(b, _S0 * math.prod(inner), stride))
    return source._replace(sizes=sizes, strides=strides)


def _static_product(lengths: Sequence[int]) -> int:
    return math.prod(length for length in lengths if length != DYNAMIC)
