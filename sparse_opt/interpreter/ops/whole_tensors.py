"""The linalg ops that are no single nest of loops."""

from __future__ import annotations

from typing import Any

import numpy as np

from sparse_opt.dialects.linalg.packing import PackOp, RelayoutOp, UnPackOp
from sparse_opt.dialects.linalg.whole_ops import SoftmaxOp
from sparse_opt.interpreter.elements import Shape, cast_array
from sparse_opt.interpreter.faults import Fault, Unsupported
from sparse_opt.interpreter.machine import Frame, Function, runs
from sparse_opt.interpreter.memory import spell_shape
from sparse_opt.interpreter.tensors import Tensor, elements_of, from_array
from sparse_opt.ir import FloatType, element_type


@runs(SoftmaxOp)
def _softmax(op: SoftmaxOp, frame: Frame) -> Function:
    axis, element = op.dimension.value, element_type(op.output.type)
    if not isinstance(element, FloatType) or element_type(op.input.type) is not element:
        raise Unsupported("needs one float type for its input and its output")

    def run(input: Tensor, output: Any) -> Tensor | None:
        if input.shape != output.shape:
            raise Fault("has operands of different shapes")
        scores = elements_of(input).astype(np.float64)
        with np.errstate(invalid="ignore"):
            weights = np.exp(scores - scores.max(axis, keepdims=True, initial=-np.inf))
        shares = cast_array(weights / weights.sum(axis, keepdims=True), element)
        if op.results:
            return from_array(frame.memory, op.result.type, shares)
        output.write(shares)
        return None

    return run


def _places(op: RelayoutOp, plain: Shape, packed: Shape, tiles: Shape) -> tuple[Any, ...]:
    """For each element of the plain tensor, its subscripts in the packed one."""
    tile_of = dict(zip(op.inner_dims_pos.values, tiles, strict=True))
    if any(tile <= 0 for tile in tiles):
        raise Fault(f"has tiles of {spell_shape(tiles)} elements")
    wanted = (*(-(-plain[dim] // tile_of.get(dim, 1)) for dim in op.outer_order), *tiles)
    if packed != wanted:
        raise Fault(f"needs the tiles in {spell_shape(wanted)} elements, not {spell_shape(packed)}")
    point = np.indices(plain, sparse=True)
    outer = (point[dim] // tile_of.get(dim, 1) for dim in op.outer_order)
    return (*outer, *(point[dim] % tile for dim, tile in tile_of.items()))


@runs(PackOp)
def _pack(op: PackOp, frame: Frame) -> Function:
    tiles = frame.reader(op.tiles)

    def run(source: Tensor, dest: Tensor, *rest: Any) -> Tensor:
        plain, places = elements_of(source), _places(op, source.shape, dest.shape, tiles())
        if frame.memory.reserve(dest.shape) > plain.size and not op.padding_value:
            raise Fault("needs a padding_value, since its tiles do not divide its source")
        packed = np.full(dest.shape, rest[0] if op.padding_value else 0, plain.dtype)
        packed[places] = plain
        return from_array(frame.memory, op.result.type, packed)

    return run


@runs(UnPackOp)
def _unpack(op: UnPackOp, frame: Frame) -> Function:
    tiles = frame.reader(op.tiles)

    def run(source: Tensor, dest: Tensor, *_: Any) -> Tensor:
        plain = elements_of(source)[_places(op, dest.shape, source.shape, tiles())]
        return from_array(frame.memory, op.result.type, np.asarray(plain))

    return run
