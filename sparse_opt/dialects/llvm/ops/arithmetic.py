"""Constants, arithmetic, casts, comparisons, and the lanes of vectors."""

from __future__ import annotations

from typing import ClassVar

from sparse_opt.dialects.llvm.attributes import (
    FLOAT_PREDICATES,
    INTEGER_PREDICATES,
    OVERFLOW_BITS,
    FillerAttr,
)
from sparse_opt.dialects.llvm.ops.bases import (
    DEREFERENCEABLE,
    FLOATS,
    INTEGERS,
    POINTERS,
    Bits,
    HasDereferenceable,
    HasFastMath,
    define,
    keyword_attr,
)
from sparse_opt.dialects.llvm.types import AGGREGATE, VALUE, scalar_count
from sparse_opt.ir import (
    ArrayAttr,
    Attr,
    Attribute,
    ComplexType,
    DenseArrayAttr,
    DenseElementsAttr,
    Flag,
    FloatAttr,
    Folded,
    IntegerAttr,
    Malformed,
    Op,
    Operand,
    Result,
    SparseElementsAttr,
    StringAttr,
    Type,
    VectorType,
    bit_width,
    element_type,
    i1,
    i32,
    with_element,
)
from sparse_opt.ir.constraints import (
    FLOAT,
    INTEGER,
    VECTOR,
    Constraint,
    derived,
    element_of,
    truth_of,
)
from sparse_opt.ir.elements import DenseResourceAttr
from sparse_opt.ir.traits import COMMUTATIVE, CONSTANT_LIKE, ELEMENTWISE, PURE, SAME_TYPES


def fits(value: Attribute, type: Type) -> bool:
    """Whether an attribute can be a constant of an llvm type."""
    if isinstance(value, FillerAttr):
        return True
    if isinstance(value, IntegerAttr):
        return INTEGER.accepts(type)
    if isinstance(value, FloatAttr):
        return (FLOAT | INTEGER).accepts(type) and bit_width(type) == value.type.width
    if isinstance(value, DenseElementsAttr | SparseElementsAttr | DenseResourceAttr):
        parts = 2 if isinstance(value.type.element, ComplexType) else 1
        return scalar_count(type) == value.type.element_count * parts
    return isinstance(value, StringAttr | ArrayAttr) and AGGREGATE.accepts(type)


class ConstantOp(Op, name="llvm.mlir.constant", traits=[CONSTANT_LIKE]):
    syntax = "`(` $value `)` attr-dict `:` type($res)"
    value = Attr(Attribute)
    res = Result(VALUE)

    def verify(self) -> None:
        if not fits(self.value, self.res.type):
            raise self.error(f"cannot give {self.value} the type {self.res.type}")


class _Overflow(Bits):
    rule, bits, separator = "identifiers", OVERFLOW_BITS, ", "


class HasOverflowFlags(Op):
    directives = (_Overflow,)
    overflow_flags = Attr(
        IntegerAttr,
        key="overflowFlags",
        default=IntegerAttr(0, i32),
        clause="(`overflow` `<` overflow($overflow_flags)^ `>`)?",
    )


def _flag(keyword: str, key: str) -> dict[str, Flag]:
    return {keyword: Flag(key=key, clause=f"(`{keyword}` ${keyword}^)?")}


class BinaryOp(Op, traits=[PURE, SAME_TYPES]):
    syntax = "clauses $lhs `,` $rhs attr-dict `:` type($lhs)"
    lhs = Operand(INTEGERS)
    rhs = Operand()
    res = Result()


class _CommutativeOp(BinaryOp, traits=[COMMUTATIVE]):
    pass


class UnaryOp(Op, traits=[PURE, SAME_TYPES]):
    syntax = "$operand attr-dict `:` type($operand)"
    operand = Operand(VALUE)
    res = Result()


_WRAPPING = {"syntax": "$lhs `,` $rhs clauses attr-dict `:` type($lhs)"}
define("add mul", _CommutativeOp, HasOverflowFlags, fields=_WRAPPING)
define("sub shl", BinaryOp, HasOverflowFlags, fields=_WRAPPING)
define("udiv sdiv lshr ashr", BinaryOp, fields=_flag("exact", "isExact"))
define("urem srem and xor", BinaryOp)
define("or", BinaryOp, fields=_flag("disjoint", "isDisjoint"))
define("fadd fsub fmul fdiv frem", BinaryOp, HasFastMath, fields={"lhs": Operand(FLOATS)})
define("fneg", UnaryOp, HasFastMath, fields={"operand": Operand(FLOATS)})
define("freeze", UnaryOp)


class CastOp(Op, traits=[PURE]):
    syntax = "clauses $arg attr-dict `:` type($arg) `to` type($res)"
    arg = Operand(VALUE)
    res = Result(VALUE)


class ConversionOp(CastOp, traits=[ELEMENTWISE]):
    growth: ClassVar[int] = 0
    """Positive if the result must be wider, negative if narrower."""

    def verify(self) -> None:
        if self.growth:
            old, new = (bit_width(element_type(value.type)) for value in (self.arg, self.res))
            if (new - old) * self.growth <= 0:
                raise self.error(f"must give a {'wider' if self.growth > 0 else 'narrower'} type")


class BitcastOp(CastOp, name="llvm.bitcast"):
    def fold(self) -> Folded:
        return self.arg if self.arg.type is self.res.type else None


def _converting(source: Constraint, target: Constraint, growth: int = 0) -> dict[str, object]:
    return {"arg": Operand(source), "res": Result(target), "growth": growth}


_NON_NEGATIVE = _flag("nneg", "nonNeg")
_TRUNCATING = {"syntax": "$arg clauses attr-dict `:` type($arg) `to` type($res)"}
define(
    "trunc",
    ConversionOp,
    HasOverflowFlags,
    fields=_converting(INTEGERS, INTEGERS, -1) | _TRUNCATING,
)
define("sext", ConversionOp, fields=_converting(INTEGERS, INTEGERS, 1))
define("zext", ConversionOp, fields=_converting(INTEGERS, INTEGERS, 1) | _NON_NEGATIVE)
define("fptrunc", ConversionOp, fields=_converting(FLOATS, FLOATS, -1))
define("fpext", ConversionOp, fields=_converting(FLOATS, FLOATS, 1))
define("fptosi fptoui", ConversionOp, fields=_converting(FLOATS, INTEGERS))
define("sitofp", ConversionOp, fields=_converting(INTEGERS, FLOATS))
define("uitofp", ConversionOp, fields=_converting(INTEGERS, FLOATS) | _NON_NEGATIVE)
_POINTING = {"syntax": f"$arg {DEREFERENCEABLE} attr-dict `:` type($arg) `to` type($res)"}
define(
    "inttoptr", ConversionOp, HasDereferenceable, fields=_converting(INTEGERS, POINTERS) | _POINTING
)
define("ptrtoint", ConversionOp, fields=_converting(POINTERS, INTEGERS))
define("addrspacecast", ConversionOp, fields=_converting(POINTERS, POINTERS))


class ComparisonOp(Op, traits=[PURE]):
    syntax = "quoted($predicate) $lhs `,` $rhs attr-dict `:` type($lhs)"
    predicates: ClassVar[tuple[str, ...]]
    predicate = keyword_attr(INTEGER_PREDICATES)
    lhs = Operand(INTEGERS | POINTERS)
    rhs = Operand(type="lhs")
    res = Result(type=truth_of("lhs"))


class ICmpOp(ComparisonOp, name="llvm.icmp"):
    predicates = INTEGER_PREDICATES


class FCmpOp(ComparisonOp, HasFastMath, name="llvm.fcmp"):
    predicates = FLOAT_PREDICATES
    predicate = keyword_attr(FLOAT_PREDICATES)
    lhs = Operand(FLOATS)


class SelectOp(HasFastMath, name="llvm.select", traits=[PURE]):
    syntax = (
        "$condition `,` $true_value `,` $false_value attr-dict `:` type($condition) `,` type($res)"
    )
    condition = Operand(INTEGERS)
    true_value = Operand(type="res")
    false_value = Operand(type="res")
    res = Result(VALUE)

    def verify(self) -> None:
        type = self.res.type
        if self.condition.type not in (i1, with_element(type, i1)):
            raise self.error("needs an i1, or one for each lane, as its condition")


class ExtractElementOp(Op, name="llvm.extractelement", traits=[PURE]):
    syntax = "$vector `[` $position `:` type($position) `]` attr-dict `:` type($vector)"
    vector = Operand(VECTOR)
    position = Operand(INTEGER)
    res = Result(type=element_of("vector"))


class InsertElementOp(Op, name="llvm.insertelement", traits=[PURE]):
    syntax = "$value `,` $vector `[` $position `:` type($position) `]` attr-dict `:` type($vector)"
    vector = Operand(VECTOR)
    value = Operand(type=element_of("vector"))
    position = Operand(INTEGER)
    res = Result(type="vector")


def _shuffled(source: VectorType, mask: DenseArrayAttr) -> VectorType:
    if source.rank != 1 or not mask.values:
        raise Malformed("expected a one-dimensional vector type, and lanes to pick")
    return source.replace(shape=(len(mask.values),))


class ShuffleVectorOp(Op, name="llvm.shufflevector", traits=[PURE]):
    syntax = "$v1 `,` $v2 $mask attr-dict `:` type($v1) ` `"
    mask = Attr(DenseArrayAttr, type=i32)
    v1 = Operand(VECTOR)
    v2 = Operand(VECTOR, type="v1")
    res = Result(type=derived(_shuffled, "v1", "mask"))

    def verify(self) -> None:
        type, picks = self.v1.typed(VectorType), self.mask.values
        if not all(-1 <= pick < 2 * type.element_count for pick in picks):
            raise self.error(f"can pick only lanes below {2 * type.element_count}, or -1")
