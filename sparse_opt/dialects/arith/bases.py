"""What the ops of arith, math and complex have in common."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from sparse_opt.dialects.arith.attributes import (
    NO_FASTMATH,
    NO_OVERFLOW,
    FastMathFlags,
    OverflowFlags,
)
from sparse_opt.dialects.arith.matching import is_float, is_integer, is_poison
from sparse_opt.ir import (
    Attr,
    Attribute,
    Flag,
    Folded,
    Op,
    Operand,
    Result,
)
from sparse_opt.ir.constraints import BOOL, FLOAT, INDEX, SIGNLESS_INTEGER, like
from sparse_opt.ir.traits import ELEMENTWISE, PURE, SAME_TYPES

INTEGER_LIKE = like(SIGNLESS_INTEGER | INDEX)
FLOAT_LIKE = like(FLOAT)
BOOL_LIKE = like(BOOL)

UNARY = "$operand clauses attr-dict `:` type($operand)"
BINARY = "$lhs `,` $rhs clauses attr-dict `:` type($lhs)"
INTEGER_POWER = f"{BINARY} `,` type($rhs)"
CAST = "$source clauses attr-dict `:` type($source) `to` type($output)"
FASTMATH_CLAUSE = "(`fastmath` `` $fastmath^)?"


class ScalarOp(Op):
    """An op whose value is in the scalar table."""

    folds_constants: ClassVar[bool] = True
    """False for the ops that mlir-opt leaves as they are even on constants."""

    def simplify(self) -> Folded:
        """Folds by an algebraic law."""
        return None

    def can_fold(self, *operands: Any) -> bool:
        """Whether to compute the op now, on these numbers."""
        return True

    def fold(self) -> Folded:
        simpler = self.simplify()
        if simpler is not None or not self.folds_constants:
            return simpler
        return self.fold_constants()

    def fold_constants(self) -> Sequence[Attribute] | None:
        all_constant = True
        for operand in self.operands:
            constant = operand.constant
            if constant is None:
                all_constant = False
            elif is_poison(constant):
                return [constant] * len(self.results)
        if not all_constant:
            return None
        from sparse_opt.dialects.arith import folding  # noqa: PLC0415 - start-up time counts

        return folding.fold_constants(self, self.can_fold)


class HasFastMath(Op):
    fastmath = Attr(FastMathFlags, default=NO_FASTMATH, clause=FASTMATH_CLAUSE)


class HasOverflowFlags(Op):
    overflow_flags = Attr(
        OverflowFlags,
        key="overflowFlags",
        default=NO_OVERFLOW,
        clause="(`overflow` `` $overflow_flags^)?",
    )


class HasExactFlag(Op):
    is_exact = Flag(key="isExact", clause="(`exact` $is_exact^)?")


class IntegerUnaryOp(ScalarOp, traits=[PURE, SAME_TYPES, ELEMENTWISE]):
    syntax = UNARY
    operand = Operand(INTEGER_LIKE)
    output = Result(INTEGER_LIKE)


class IntegerBinaryOp(ScalarOp, traits=[PURE, SAME_TYPES, ELEMENTWISE]):
    syntax = BINARY
    lhs = Operand(INTEGER_LIKE)
    rhs = Operand(INTEGER_LIKE)
    output = Result(INTEGER_LIKE)

    neutral: ClassVar[int | None] = None
    """The right operand for which the result is the left one."""
    absorbing: ClassVar[int | None] = None
    """The right operand that is also the result."""
    idempotent: ClassVar[bool] = False

    def simplify(self) -> Folded:
        lhs, rhs = self.operands
        if rhs.constant is not None:
            if self.neutral is not None and is_integer(rhs, self.neutral):
                return lhs
            if self.absorbing is not None and is_integer(rhs, self.absorbing):
                return rhs
        return lhs if self.idempotent and lhs is rhs else None


class FloatUnaryOp(ScalarOp, HasFastMath, traits=[PURE, SAME_TYPES, ELEMENTWISE]):
    syntax = UNARY
    operand = Operand(FLOAT_LIKE)
    output = Result(FLOAT_LIKE)


class FloatBinaryOp(ScalarOp, HasFastMath, traits=[PURE, SAME_TYPES, ELEMENTWISE]):
    syntax = BINARY
    lhs = Operand(FLOAT_LIKE)
    rhs = Operand(FLOAT_LIKE)
    output = Result(FLOAT_LIKE)

    neutral: ClassVar[float | None] = None
    """The right operand for which the result is the left one."""
    idempotent: ClassVar[bool] = False

    def simplify(self) -> Folded:
        lhs, rhs = self.operands
        if (self.idempotent and lhs is rhs) or (
            self.neutral is not None and is_float(rhs, self.neutral)
        ):
            return lhs
        return None
