"""Folds constant inputs into kernels."""

from __future__ import annotations

from itertools import product

from sparse_opt.dialects import arith, linalg
from sparse_opt.formats import is_sparse
from sparse_opt.ir import Attribute, DenseElementsAttr, FloatAttr, IntegerAttr, TensorType, Value
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern
from sparse_opt.transforms.dense.linalg_fuse_elementwise_ops.operands import replace_without
from sparse_opt.transforms.dense.linalg_fuse_elementwise_ops.rules import (
    bound_all_loops,
    sees_stored_entries,
)


def _values_are_all(op: linalg.GenericOp, input: Value) -> bool:
    """Whether the kernel learns nothing from `input` but the values of its elements."""
    sees_more = is_sparse(input.type) and sees_stored_entries(op)
    return op.is_on_tensors and not (sees_more or op.has_schedule)


@pattern(linalg.GenericOp)
def inline_fills(op: linalg.GenericOp, rewriter: Rewriter) -> Outcome:
    outcome: Outcome = NoMatch("no input that is read is filled")
    for input, argument in zip(op.inputs, op.input_arguments, strict=True):
        fill = input.defined_by(linalg.FillOp)
        if fill and argument.users and _values_are_all(op, input):
            outcome = rewriter.replace_uses(argument, fill.value)
    return outcome


def _scalar_of(value: Value) -> Attribute | None:
    constant = value.constant
    if (
        isinstance(constant, DenseElementsAttr)
        and constant.is_splat
        and linalg.scalar_type(value) is not value.type
    ):
        constant = constant.element(0)
    return constant if isinstance(constant, IntegerAttr | FloatAttr) else None


@pattern(linalg.GenericOp)
def inline_splat(op: linalg.GenericOp, rewriter: Rewriter) -> Outcome:
    for position, input in enumerate(op.inputs):
        scalar = _scalar_of(input)
        if scalar is None or not _values_are_all(op, input):
            continue
        if bound_all_loops(
            (m for n, m in enumerate(op.indexing_maps) if n != position), op.loop_count
        ):
            rewriter.replace_uses(op.body.arguments[position], arith.constant(rewriter, scalar))
            return replace_without(op, {position: None}, rewriter, attributes={})
    return NoMatch("no input is a single constant")


@pattern(linalg.StructuredOp)
def transpose_constant(op: linalg.StructuredOp, rewriter: Rewriter) -> Outcome:
    if len(op.inputs) != 1 or len(op.results) != 1 or op.body.first is not op.body.last:
        return NoMatch("the kernel does not just move elements")
    (input,), type = op.inputs, op.result.typed(TensorType)
    constant = input.constant
    if not isinstance(constant, DenseElementsAttr) or op.yielded != op.input_arguments:
        return NoMatch("the kernel does not copy a constant")
    source, target = op.indexing_maps
    to_loops = target.inverse_permutation()
    if not (source.is_permutation and target.is_permutation and to_loops and input.has_one_use):
        return NoMatch("the kernel is not the constant's one use, or no transposition")
    if not type.is_static or type.encoding or op.has_reduction:
        return NoMatch("the result cannot be a dense constant")
    # How far apart, in the constant, the neighbours along each dimension of the result are.
    steps, step = [0] * type.rank, 1
    order = source.compose(to_loops).positions or ()
    for dimension, size in zip(order[::-1], constant.type.shape[::-1], strict=True):
        steps[dimension], step = step, step * size
    raws = constant.raws
    if not constant.is_splat:
        axes = [range(0, size * gap, gap or 1) for size, gap in zip(type.shape, steps, strict=True)]
        raws = tuple(raws[sum(offsets)] for offsets in product(*axes))
    return rewriter.replace(op, arith.constant(rewriter, DenseElementsAttr(type, raws)))
