"""Products of vectors, their reductions and scans, and the masks that confine those."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sparse_opt.dialects import vector
from sparse_opt.dialects.vector import masking, products
from sparse_opt.interpreter.combining import combiner, scalar_function
from sparse_opt.interpreter.elements import Array, array_of
from sparse_opt.interpreter.machine import Frame, Function, runs
from sparse_opt.ir import FloatType, Op, Type, VectorType, bit_width, element_type


def mask_around(op: Op, frame: Frame) -> Callable[[], tuple[Array, ...]]:
    """A reader of one mask or none."""
    outer = op.parent_op
    return frame.reader([outer.mask] if isinstance(outer, masking.MaskOp) else [])


@runs(masking.MaskOp, listed=True)
def _mask(op: masking.MaskOp, frame: Frame) -> Function:
    body, masked = frame.body(op.region), op.masked

    def run(mask: Array, *passthru: Array) -> Sequence[Any]:
        results = body(())
        if isinstance(masked, vector.GatherOp):
            passthru = passthru or (np.zeros_like(results[0]),)
        if passthru and isinstance(masked, vector.TransferReadOp):
            dims = [
                result.dims[0] if result.dims else None for result in masked.permutation_map.results
            ]
            used = sorted(dim for dim in dims if dim is not None)
            mask = mask.transpose([used.index(dim) for dim in dims if dim is not None])
            mask = np.expand_dims(mask, [n for n, dim in enumerate(dims) if dim is None])
        return [np.where(mask, results[0], passthru[0])] if passthru else results

    return run


def _item(value: Any, at: Sequence[int]) -> Any:
    return value.item(*at) if isinstance(value, np.ndarray) else value


def _accumulator(
    op: Any, frame: Frame, loops: Sequence[Sequence[int]], step: Callable[..., Any]
) -> Function:
    """`loops` are those of each operand, the accumulator last. `step` gives its next value."""
    type, shape, masks = op.result.type, op.mask_type.shape, mask_around(op, frame)
    result_shape = getattr(type, "shape", ())

    def accumulate(*operands: Any) -> Any:
        totals = {at: _item(operands[-1], at) for at in np.ndindex(*result_shape)}
        frame.memory.spend(int(np.prod(shape)))
        for point in np.ndindex(*shape):
            if all(mask[point] for mask in masks()):
                *places, at = (tuple(point[loop] for loop in own) for own in loops)
                totals[at] = step(*map(_item, operands, places), totals[at])
        if isinstance(type, VectorType):
            return array_of(list(totals.values()), type.element, type.shape)
        return totals[()]

    return accumulate


def _adding_product(kind: str, factor: Type, element: Type) -> Callable[..., Any]:
    combine, multiply = combiner(kind, element), combiner("mul", element)
    sign = -1 if bit_width(factor) == 1 < bit_width(element) else 1  # i1 is held as 0 or 1.
    return lambda lhs, rhs, total: combine(total, multiply(sign * lhs, sign * rhs))


@runs(products.ContractionOp)
def _contract(op: products.ContractionOp, frame: Frame) -> Function:
    step = _adding_product(op.kind.value, element_type(op.lhs.type), element_type(op.acc.type))
    return _accumulator(op, frame, [map.positions or () for map in op.indexing_maps], step)


@runs(products.MultiDimReductionOp)
def _multi_reduction(op: products.MultiDimReductionOp, frame: Frame) -> Function:
    combine, loops = combiner(op.kind.value, element_type(op.acc.type)), range(op.mask_type.rank)
    kept = [loop for loop in loops if loop not in op.reduction_dims.values]
    return _accumulator(op, frame, [loops, kept], lambda term, total: combine(total, term))


@runs(products.OuterProductOp)
def _outer_product(op: products.OuterProductOp, frame: Frame) -> Function:
    type = op.output.typed(VectorType)
    element, loops = type.element, range(type.rank)
    if op.acc is None:
        multiply = combiner("mul", element)
        return lambda lhs, rhs: array_of(
            [multiply(x, y) for x in lhs.tolist() for y in np.ravel(rhs).tolist()],
            element,
            type.shape,
        )
    if op.kind.value == "add" and isinstance(element, FloatType):
        step = scalar_function("math.fma", element, 3)
    else:
        step = _adding_product(op.kind.value, element, element)
    return _accumulator(op, frame, [loops[:1], loops[1:], loops], step)


@runs(products.ScanOp)
def _scan(op: products.ScanOp, frame: Frame) -> Function:
    dim = op.reduction_dim.value
    combine = np.frompyfunc(combiner(op.kind.value, element_type(op.source.type)), 2, 1)

    def scan(source: Array, initial: Array) -> tuple[Array, Array]:
        terms = source
        if not op.inclusive.value:
            terms = np.concatenate([np.expand_dims(initial, dim), np.delete(source, -1, dim)], dim)
        totals = combine.accumulate(terms.astype(object), dim).astype(source.dtype)
        return totals, np.asarray(totals.take(-1, dim), source.dtype)

    return scan
