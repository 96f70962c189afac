"""The ops that compare and choose."""

from __future__ import annotations

from sparse_opt.dialects.arith.attributes import FLOAT_PREDICATES, INTEGER_PREDICATES
from sparse_opt.dialects.arith.bases import (
    BOOL_LIKE,
    FLOAT_LIKE,
    INTEGER_LIKE,
    PREDICATE,
    HasFastMath,
    ScalarOp,
    numbers_keyword,
)
from sparse_opt.dialects.arith.forms import Comparison, Select
from sparse_opt.ir import Attr, IntegerAttr, Operand, Result, i1, i64, with_element
from sparse_opt.ir.traits import ELEMENTWISE, PURE


class CmpIOp(ScalarOp, name="arith.cmpi", traits=[PURE, ELEMENTWISE, PREDICATE]):
    syntax = Comparison(INTEGER_PREDICATES)
    number = Attr(IntegerAttr, key="predicate", where=numbers_keyword(INTEGER_PREDICATES, i64))
    lhs = Operand(INTEGER_LIKE)
    rhs = Operand(INTEGER_LIKE)
    output = Result(BOOL_LIKE)

    @property
    def predicate(self) -> str:
        return INTEGER_PREDICATES[self.number.value]


class CmpFOp(ScalarOp, HasFastMath, name="arith.cmpf", traits=[PURE, ELEMENTWISE, PREDICATE]):
    syntax = Comparison(FLOAT_PREDICATES)
    number = Attr(IntegerAttr, key="predicate", where=numbers_keyword(FLOAT_PREDICATES, i64))
    lhs = Operand(FLOAT_LIKE)
    rhs = Operand(FLOAT_LIKE)
    output = Result(BOOL_LIKE)

    @property
    def predicate(self) -> str:
        return FLOAT_PREDICATES[self.number.value]


class SelectOp(ScalarOp, name="arith.select", traits=[PURE, ELEMENTWISE]):
    syntax = Select()
    condition = Operand(BOOL_LIKE)
    true_value = Operand()
    false_value = Operand()
    output = Result()

    def verify(self) -> None:
        type = self.result.type
        for choice in (self.true_value, self.false_value):
            if choice.type is not type:
                raise self.error(f"gives {type}, but one of its choices is {choice.type}")
        if self.condition.type not in (i1, with_element(type, i1)):
            raise self.error(f"needs a condition that is i1, or i1 in the shape of {type}")
