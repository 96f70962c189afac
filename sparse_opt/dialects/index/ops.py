"""The ops of the index dialect."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from sparse_opt.dialects.arith.attributes import INTEGER_PREDICATES
from sparse_opt.ir import Attr, EnumAttr, Folded, IntegerAttr, Op, Operand, Result, Value, i1, index
from sparse_opt.ir.constraints import BOOL, INDEX, INTEGER
from sparse_opt.ir.traits import COMMUTATIVE, CONSTANT_LIKE, NO_EFFECTS, PURE


class ConstantOp(Op, name="index.constant", traits=[CONSTANT_LIKE]):
    syntax = "attr-dict $value"
    value = Attr(IntegerAttr, type=index, where=("an index", lambda a: a.type is index))
    output = Result(INDEX)

    def fold(self) -> Folded:
        return self.value

    def result_names(self) -> Sequence[tuple[Value, str]]:
        return [(self.output, f"idx{self.value.value}")]


class BoolConstantOp(Op, name="index.bool.constant", traits=[CONSTANT_LIKE]):
    syntax = "attr-dict $value"
    value = Attr(IntegerAttr, type=i1, cases=("false", "true"))
    output = Result(BOOL)

    def fold(self) -> Folded:
        return self.value

    def result_names(self) -> Sequence[tuple[Value, str]]:
        return [(self.output, str(self.value))]


class SizeOfOp(Op, name="index.sizeof", traits=[PURE]):
    """The width of `index` in bits."""

    syntax = "attr-dict"
    output = Result(INDEX)


class BinaryOp(Op, traits=[NO_EFFECTS]):
    syntax = "$lhs `,` $rhs attr-dict"
    lhs = Operand(INDEX)
    rhs = Operand(INDEX)
    output = Result(INDEX)

    counterpart: ClassVar[str]
    """The arith op that computes the same."""


class AddOp(BinaryOp, name="index.add", traits=[PURE, COMMUTATIVE]):
    counterpart = "arith.addi"


class SubOp(BinaryOp, name="index.sub", traits=[PURE]):
    counterpart = "arith.subi"


class MulOp(BinaryOp, name="index.mul", traits=[PURE, COMMUTATIVE]):
    counterpart = "arith.muli"


class DivSOp(BinaryOp, name="index.divs"):
    counterpart = "arith.divsi"


class DivUOp(BinaryOp, name="index.divu"):
    counterpart = "arith.divui"


class CeilDivSOp(BinaryOp, name="index.ceildivs"):
    counterpart = "arith.ceildivsi"


class CeilDivUOp(BinaryOp, name="index.ceildivu"):
    counterpart = "arith.ceildivui"


class FloorDivSOp(BinaryOp, name="index.floordivs"):
    counterpart = "arith.floordivsi"


class RemSOp(BinaryOp, name="index.rems"):
    counterpart = "arith.remsi"


class RemUOp(BinaryOp, name="index.remu"):
    counterpart = "arith.remui"


class MaxSOp(BinaryOp, name="index.maxs", traits=[PURE, COMMUTATIVE]):
    counterpart = "arith.maxsi"


class MaxUOp(BinaryOp, name="index.maxu", traits=[PURE, COMMUTATIVE]):
    counterpart = "arith.maxui"


class MinSOp(BinaryOp, name="index.mins", traits=[PURE, COMMUTATIVE]):
    counterpart = "arith.minsi"


class MinUOp(BinaryOp, name="index.minu", traits=[PURE, COMMUTATIVE]):
    counterpart = "arith.minui"


class ShlOp(BinaryOp, name="index.shl", traits=[PURE]):
    counterpart = "arith.shli"


class ShrSOp(BinaryOp, name="index.shrs", traits=[PURE]):
    counterpart = "arith.shrsi"


class ShrUOp(BinaryOp, name="index.shru", traits=[PURE]):
    counterpart = "arith.shrui"


class AndOp(BinaryOp, name="index.and", traits=[PURE, COMMUTATIVE]):
    counterpart = "arith.andi"


class OrOp(BinaryOp, name="index.or", traits=[PURE, COMMUTATIVE]):
    counterpart = "arith.ori"


class XOrOp(BinaryOp, name="index.xor", traits=[PURE, COMMUTATIVE]):
    counterpart = "arith.xori"


class CastOp(Op, traits=[PURE]):
    syntax = "$source attr-dict `:` type($source) `to` type($output)"
    source = Operand(INTEGER | INDEX)
    output = Result(INTEGER | INDEX)

    counterpart: ClassVar[str]

    def verify_signature(self) -> None:
        if (self.source.type is index) == (self.output.type is index):
            raise self.error("must convert an index to an integer, or an integer to an index")


class CastSOp(CastOp, name="index.casts"):
    counterpart = "arith.index_cast"


class CastUOp(CastOp, name="index.castu"):
    counterpart = "arith.index_castui"


class CmpPredicate(EnumAttr, name="index.cmp_predicate"):
    cases = INTEGER_PREDICATES
    bracketed = False


class CmpOp(Op, name="index.cmp", traits=[PURE]):
    syntax = "keyword($pred) `(` $lhs `,` $rhs `)` attr-dict"
    pred = Attr(CmpPredicate)
    lhs = Operand(INDEX)
    rhs = Operand(INDEX)
    output = Result(BOOL)
