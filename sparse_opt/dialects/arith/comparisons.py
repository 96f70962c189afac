"""The ops that compare and choose."""

from __future__ import annotations

import math

from sparse_opt.dialects.arith.attributes import FLOAT_PREDICATES, INTEGER_PREDICATES
from sparse_opt.dialects.arith.bases import (
    BOOL_LIKE,
    FLOAT_LIKE,
    INTEGER_LIKE,
    HasFastMath,
    ScalarOp,
)
from sparse_opt.dialects.arith.casts import IntegerExtensionOp
from sparse_opt.dialects.arith.constants import folded_number
from sparse_opt.dialects.arith.matching import is_integer, is_poison
from sparse_opt.ir import (
    IN_PLACE,
    Attr,
    DenseElementsAttr,
    FloatAttr,
    Folded,
    IntegerAttr,
    Operand,
    Result,
    Type,
    Value,
    bool_attr,
    element_type,
    i1,
    with_element,
)
from sparse_opt.ir.constraints import truth_of
from sparse_opt.ir.traits import ELEMENTWISE, PURE
from sparse_opt.syntax import Directive, Printer, Reader, Tree

_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


class CmpIOp(ScalarOp, name="arith.cmpi", traits=[PURE, ELEMENTWISE]):
    syntax = "$number `,` $lhs `,` $rhs clauses attr-dict `:` type($lhs)"
    number = Attr(IntegerAttr, key="predicate", cases=INTEGER_PREDICATES)
    lhs = Operand(INTEGER_LIKE)
    rhs = Operand(INTEGER_LIKE, type="lhs")
    output = Result(BOOL_LIKE, type=truth_of("lhs"))

    @property
    def predicate(self) -> str:
        return INTEGER_PREDICATES[self.number.value]

    def fold(self) -> Folded:
        lhs, rhs = self.operands
        predicate = self.predicate
        if lhs is rhs:
            return folded_number(predicate[-2:] in ("eq", "le", "ge"), self.result.type)
        if rhs.constant is not None:
            if (truth := self._tested_truth()) is not None:
                return truth
            return (
                None if lhs.constant is None or is_poison(lhs.constant) else self.fold_constants()
            )
        if lhs.constant is None:
            return None
        mirrored = predicate[:-2] + _MIRRORED[predicate[-2:]]
        self.number = IntegerAttr(INTEGER_PREDICATES.index(mirrored))
        self.set_operands((rhs, lhs))
        return IN_PLACE

    def _tested_truth(self) -> Value | None:
        """The i1 that this op only tests for being true."""
        lhs, rhs = self.operands
        if self.predicate == "ne" and is_integer(rhs, 0):
            extension = lhs.defined_by(IntegerExtensionOp)
            tested = extension.source if extension else lhs
        elif self.predicate == "eq" and is_integer(rhs, 1):
            tested = lhs
        else:
            return None
        return tested if element_type(tested.type) is i1 else None


class CmpFOp(ScalarOp, HasFastMath, name="arith.cmpf", traits=[PURE, ELEMENTWISE]):
    syntax = "$number `,` $lhs `,` $rhs clauses attr-dict `:` type($lhs)"
    number = Attr(IntegerAttr, key="predicate", cases=FLOAT_PREDICATES)
    lhs = Operand(FLOAT_LIKE)
    rhs = Operand(FLOAT_LIKE, type="lhs")
    output = Result(BOOL_LIKE, type=truth_of("lhs"))

    @property
    def predicate(self) -> str:
        return FLOAT_PREDICATES[self.number.value]

    def fold(self) -> Folded:
        constants = [c for value in self.operands if isinstance(c := value.constant, FloatAttr)]
        if any(math.isnan(constant.value) for constant in constants):
            return bool_attr(self.predicate == "true" or self.predicate.startswith("u"))
        return self.fold_constants() if len(constants) == 2 else None


class _SelectTypes(Directive):
    """The type of the condition is written only if it is not i1."""

    rule = 'TYPE ["," TYPE]'
    takes_types = True

    def read(self, r: Reader, types: Tree) -> tuple[Type, Type]:
        return (types[0], types[1]) if types[1] else (i1, types[0])

    def write(self, p: Printer, condition: Type, output: Type) -> str:
        return p(output) if condition is i1 else p.join([condition, output])


class SelectOp(ScalarOp, name="arith.select", traits=[PURE, ELEMENTWISE]):
    syntax = (
        "$condition `,` $true_value `,` $false_value"
        " attr-dict `:` select-types($condition, $output)"
    )
    directives = (_SelectTypes,)
    condition = Operand(BOOL_LIKE)
    true_value = Operand(type="output")
    false_value = Operand(type="output")
    output = Result()

    def verify_signature(self) -> None:
        type = self.result.type
        if self.condition.type not in (i1, with_element(type, i1)):
            raise self.error(f"needs a condition that is i1, or i1 in the shape of {type}")

    def fold(self) -> Folded:
        condition, if_true, if_false = self.operands
        if if_true is if_false or is_integer(condition, 1):
            return if_true
        if is_integer(condition, 0) or is_poison(if_true.constant):
            return if_false
        if is_poison(if_false.constant):
            return if_true
        if self.result.type is i1 and is_integer(if_true, 1) and is_integer(if_false, 0):
            return condition
        test = condition.defined_by(CmpIOp)
        if (
            test
            and test.predicate in ("eq", "ne")
            and test.operands in ([if_true, if_false], [if_false, if_true])
        ):
            return if_true if test.predicate == "ne" else if_false
        return self._choose_elements()

    def _choose_elements(self) -> DenseElementsAttr | None:
        dense = [c for value in self.operands if isinstance(c := value.constant, DenseElementsAttr)]
        if len(dense) < 3:
            return None
        rows = zip(*[constant.all_raws for constant in dense], strict=True)
        return DenseElementsAttr(dense[1].type, tuple(a if test else b for test, a, b in rows))
