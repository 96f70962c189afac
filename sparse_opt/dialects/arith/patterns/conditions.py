"""Patterns on comparisons and selections."""

from __future__ import annotations

import math

from sparse_opt.dialects import arith
from sparse_opt.ir import TRUE, FloatAttr, IntegerType, Value, i1
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in

_OPPOSITE = {"eq": "ne", "ne": "eq", "lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}


def _negate(rewriter: Rewriter, condition: Value) -> Value:
    return arith.xori(rewriter, condition, arith.one(rewriter, condition.type))


@pattern(arith.XOrIOp)
def negated_comparison(op: arith.XOrIOp, rewriter: Rewriter) -> Outcome:
    test = op.lhs.defined_by(arith.CmpIOp)
    if test is None or op.rhs.constant is not TRUE:
        return NoMatch("it does not negate a comparison")
    opposite = test.predicate[:-2] + _OPPOSITE[test.predicate[-2:]]
    return rewriter.replace(op, arith.cmpi(rewriter, opposite, test.lhs, test.rhs))


@pattern(arith.SelectOp)
def nested_select(op: arith.SelectOp, rewriter: Rewriter) -> Outcome:
    """A choice that selects on the same condition again is already decided."""
    for side in (2, 1):
        inner = op.operands[side].defined_by(arith.SelectOp)
        if inner and inner.condition is op.condition:
            operands = op.operands.copy()
            operands[side] = inner.operands[side]
            return rewriter.replace(op, arith.select(rewriter, *operands))
    return NoMatch("neither choice selects on the same condition")


@pattern(arith.SelectOp)
def select_on_negation(op: arith.SelectOp, rewriter: Rewriter) -> Outcome:
    flip = op.condition.defined_by(arith.XOrIOp)
    if flip is None or flip.rhs.constant is not TRUE:
        return NoMatch("the condition is not negated")
    return rewriter.replace(op, arith.select(rewriter, flip.lhs, op.false_value, op.true_value))


@pattern(arith.SelectOp)
def select_of_zero_and_one(op: arith.SelectOp, rewriter: Rewriter) -> Outcome:
    """Choosing between 1 and 0 is the condition, or its negation, as a number."""
    type, choices = op.result.type, (op.true_value.constant_int, op.false_value.constant_int)
    if not isinstance(type, IntegerType) or choices not in ((1, 0), (0, 1)):
        return NoMatch("the choices are not the integers 0 and 1")
    truth = op.condition if choices[0] else _negate(rewriter, op.condition)
    return rewriter.replace(op, truth if type is i1 else arith.extui(rewriter, truth, type))


@pattern(arith.CmpFOp)
def compare_before_conversion(op: arith.CmpFOp, rewriter: Rewriter) -> Outcome:
    """An integer that is converted only to be compared with a constant need not be."""
    cast, bound = op.lhs.defined_by(arith.IntegerToFloatOp), op.rhs.constant
    if (
        cast is None
        or not isinstance(bound, FloatAttr)
        or math.isnan(bound.value)
        or cast.width > 64
    ):
        return NoMatch("it does not compare a converted integer with a number")
    signed = isinstance(cast, arith.SIToFPOp)
    value_bits = cast.source_width - signed
    if _rounding_matters(bound, cast.source_width, value_bits):
        return NoMatch("the conversion may round to the other side of the constant")
    integers = range(-(1 << value_bits) if signed else 0, 1 << value_bits)
    relation = _integer_relation(op.predicate, bound.value, integers)
    if isinstance(relation, bool):
        return rewriter.replace(op, arith.bool_constant(rewriter, relation))
    predicate = relation if relation in ("eq", "ne") else ("s" if signed else "u") + relation
    whole = arith.int_constant(rewriter, int(bound.value), cast.source.type)
    return rewriter.replace(op, arith.cmpi(rewriter, predicate, cast.source, whole))


def _rounding_matters(bound: FloatAttr, width: int, value_bits: int) -> bool:
    form = bound.type.format
    if width <= form.precision:
        return False
    if math.isinf(bound.value):
        return form.bias < value_bits
    return form.precision <= math.frexp(bound.value)[1] - 1 <= value_bits


def _integer_relation(predicate: str, bound: float, integers: range) -> str | bool:
    """The relation to `int(bound)` that holds of `integers` just where `predicate` does to `bound`.

    A bool if it holds of all or of none.
    """
    relation = predicate[1:]
    if relation not in _OPPOSITE:
        return predicate in ("true", "ord")
    if bound > integers[-1]:
        return relation in ("ne", "lt", "le")
    if bound < integers[0]:
        return relation in ("ne", "gt", "ge")
    if bound == int(bound):
        return relation
    if relation in ("eq", "ne"):
        return relation == "ne"
    below, above = ("lt", "ge") if bound < 0 else ("le", "gt")
    return below if relation in ("lt", "le") else above


PATTERNS = patterns_in(__name__)
