"""Lowers arith."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, llvm
from sparse_opt.dialects.arith.attributes import ROUNDING_MODES
from sparse_opt.dialects.llvm.attributes import OVERFLOW_BITS
from sparse_opt.ir import (
    Attribute,
    FlagsAttr,
    FloatType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    Op,
    Type,
    Value,
    VectorType,
    bit_width,
    element_type,
    f64,
    i1,
    i32,
    i64,
    with_element,
)
from sparse_opt.lowering.code import Code
from sparse_opt.lowering.elements import spelled_out
from sparse_opt.lowering.function import Lowered, Lowering, lowers
from sparse_opt.lowering.rows import by_rows, lanewise
from sparse_opt.lowering.types import UnlowerableError

INSTRUCTIONS = {
    "arith.addi": "add",
    "arith.subi": "sub",
    "arith.muli": "mul",
    "arith.divsi": "sdiv",
    "arith.divui": "udiv",
    "arith.remsi": "srem",
    "arith.remui": "urem",
    "arith.andi": "and",
    "arith.ori": "or",
    "arith.xori": "xor",
    "arith.shli": "shl",
    "arith.shrsi": "ashr",
    "arith.shrui": "lshr",
    "arith.maxsi": "intr.smax",
    "arith.maxui": "intr.umax",
    "arith.minsi": "intr.smin",
    "arith.minui": "intr.umin",
    "arith.negf": "fneg",
    "arith.addf": "fadd",
    "arith.subf": "fsub",
    "arith.mulf": "fmul",
    "arith.divf": "fdiv",
    "arith.remf": "frem",
    "arith.maximumf": "intr.maximum",
    "arith.minimumf": "intr.minimum",
    "arith.maxnumf": "intr.maxnum",
    "arith.minnumf": "intr.minnum",
}
_CASTS = {
    "arith.extsi": "sext",
    "arith.extui": "zext",
    "arith.trunci": "trunc",
    "arith.extf": "fpext",
    "arith.sitofp": "sitofp",
    "arith.uitofp": "uitofp",
    "arith.fptosi": "fptosi",
    "arith.fptoui": "fptoui",
    "arith.bitcast": "bitcast",
}


def fastmath(op: Op) -> dict[str, Attribute | None]:
    """The op's fast-math flags, as an llvm op's attribute."""
    given = op.attributes.get("fastmath")
    if not isinstance(given, FlagsAttr) or not given.flags:
        return {}
    return {"fastmathFlags": llvm.FastMathFlags(given.flags)}


def _flags(op: Op) -> dict[str, Attribute | None]:
    overflow = op.attributes.get("overflowFlags")
    if isinstance(overflow, FlagsAttr) and overflow.flags:
        bits = sum(OVERFLOW_BITS[flag] for flag in overflow.flags)
        return {"overflowFlags": IntegerAttr(bits, i32)}
    return fastmath(op) or {"isExact": op.attributes.get("isExact")}


def _target(c: Code, op: Op) -> Type:
    if isinstance(op.result.type, MemRefType):
        raise UnlowerableError("cannot be lowered for whole memrefs; cast each element")
    return c.llvm_type(element_type(op.result.type))


@lowers(arith.ConstantOp)
def _constant(c: Lowering, op: arith.ConstantOp) -> Value:
    value, type = op.value, c.llvm_type(op.result.type)
    if isinstance(op.result.type, VectorType):
        shaped = op.result.type.replace(shape=op.result.type.shape or (1,), element=_target(c, op))
        value = spelled_out(value, op, shaped)
    elif isinstance(value, IntegerAttr) and isinstance(type, IntegerType):
        value = IntegerAttr(value.value, type)
    return c.constant(value, type)


@lanewise(*INSTRUCTIONS)
def _instruction(c: Lowering, op: Op, *operands: Value) -> Value:
    return c.op(INSTRUCTIONS[op.name], *operands, type=None, **_flags(op))


@lanewise(*_CASTS)
def _cast(c: Lowering, op: Op, value: Value) -> Value:
    return c.convert(_CASTS[op.name], value, _target(c, op))


@lanewise("arith.index_cast", "arith.index_castui")
def _index_cast(c: Lowering, op: Op, value: Value) -> Value:
    return c.resize(value, _target(c, op), "sext" if isinstance(op, arith.IndexCastOp) else "zext")


@lanewise("arith.truncf")
def _truncate_float(c: Lowering, op: arith.TruncFOp | arith.ScalingTruncFOp, value: Value) -> Value:
    """Other rounding modes start from the nearest float, and step its bits by one."""
    nearest = c.convert("fptrunc", value, _target(c, op))
    mode = ROUNDING_MODES[op.roundingmode.value if op.roundingmode else 0]
    if mode == "to_nearest_even":
        return nearest
    wide, integer = element_type(value.type), IntegerType(bit_width(_target(c, op)))

    def size(bits: Value) -> Value:
        return c.op(
            "intr.fabs", c.convert("fpext", c.convert("bitcast", bits, _target(c, op)), wide)
        )

    def step(mnemonic: str, bits: Value, condition: Value) -> Value:
        return c.op(mnemonic, bits, c.convert("zext", condition, integer))

    exact, bits = c.op("intr.fabs", value), c.convert("bitcast", nearest, integer)
    inward = step("sub", bits, c.compare_floats("ogt", size(bits), exact))
    outward = step("add", bits, c.compare_floats("olt", size(bits), exact))
    if mode == "to_nearest_away":
        gaps = c.op("fsub", exact, size(inward)), c.op("fsub", size(outward), exact)
        bits = c.select(c.compare_floats("oeq", *gaps), outward, bits)
    elif mode == "toward_zero":
        bits = inward
    else:
        away = c.compare_floats("olt" if mode == "downward" else "ogt", value, 0.0)
        bits = c.select(away, outward, inward)
    return c.convert("bitcast", bits, _target(c, op))


def _scaled(c: Lowering, mnemonic: str, value: Value, scale: Value) -> Value:
    """A scale counts only for its power of two. The result is an f64."""
    if not all(isinstance(element_type(v.type), FloatType) for v in (value, scale)):
        raise UnlowerableError("cannot be lowered for floats that LLVM lacks; use 16 bits or more")
    scale = c.resize(scale, f64, "fpext")
    bits = c.convert("bitcast", scale, i64)
    power = c.convert("bitcast", c.op("and", bits, c.number(0x7FF << 52, bits.type)), f64)
    power = c.select(c.compare_floats("uno", scale, scale), scale, power)
    return c.op(mnemonic, c.resize(value, f64, "fpext"), power)


@lanewise("arith.scaling_extf")
def _scale_up(c: Lowering, op: Op, value: Value, scale: Value) -> Value:
    return c.resize(_scaled(c, "fmul", value, scale), _target(c, op), "fpext")


@lanewise("arith.scaling_truncf")
def _scale_down(
    c: Lowering, op: arith.ScalingTruncFOp, value: Value, scale: Value
) -> Value | Sequence[Value]:
    quotient = c.resize(_scaled(c, "fdiv", value, scale), element_type(value.type), "fpext")
    return _truncate_float(c, op, quotient)


@lanewise("arith.cmpi", "arith.cmpf")
def _compare(c: Lowering, op: arith.CmpIOp | arith.CmpFOp, lhs: Value, rhs: Value) -> Value:
    mnemonic = "icmp" if isinstance(op, arith.CmpIOp) else "fcmp"
    type = with_element(lhs.type, i1)
    return c.op(mnemonic, lhs, rhs, type=type, predicate=op.number, **fastmath(op))


@lowers(arith.SelectOp)
def _select(c: Lowering, op: arith.SelectOp) -> Sequence[Lowered]:
    condition, type = c[op.condition], op.condition.type
    if isinstance(type, VectorType):
        whole = c.all(op.operands)
        result = op.result.typed(VectorType)
        return [by_rows(c, result, lambda at: c.select(*(c.member(v, *at) for v in whole)))]
    pairs = zip(c.flat([op.true_value]), c.flat([op.false_value]), strict=True)
    return c.unflatten(op.results, [c.select(condition, *pair) for pair in pairs])


def _rounded_quotient(c: Code, lhs: Value, rhs: Value, *, up: bool) -> Value:
    """Signed division that rounds up or down, rather than toward zero."""
    quotient, rest = c.op("sdiv", lhs, rhs), c.op("srem", lhs, rhs)
    positive = c.compare("sge" if up else "slt", c.op("xor", lhs, rhs), 0)
    adjust = c.op("and", c.compare("ne", rest, 0), positive)
    return c.op("add" if up else "sub", quotient, c.resize(adjust, element_type(lhs.type), "zext"))


@lanewise("arith.ceildivsi", "arith.floordivsi")
def _rounded_division(c: Lowering, op: Op, lhs: Value, rhs: Value) -> Value:
    return _rounded_quotient(c, lhs, rhs, up=isinstance(op, arith.CeilDivSIOp))


@lanewise("arith.ceildivui")
def _unsigned_ceiling(c: Lowering, op: Op, lhs: Value, rhs: Value) -> Value:
    inexact = c.compare("ne", c.op("urem", lhs, rhs), 0)
    return c.op("add", c.op("udiv", lhs, rhs), c.resize(inexact, _target(c, op), "zext"))


@lanewise("arith.addui_extended")
def _add_with_carry(c: Lowering, op: Op, lhs: Value, rhs: Value) -> list[Value]:
    total = c.op("add", lhs, rhs)
    return [total, c.compare("ult", total, lhs)]


@lanewise("arith.mulsi_extended", "arith.mului_extended")
def _full_product(c: Lowering, op: Op, lhs: Value, rhs: Value) -> list[Value]:
    narrow = element_type(lhs.type)
    width, widening = bit_width(narrow), "sext" if isinstance(op, arith.MulSIExtendedOp) else "zext"
    # Unoptimised, NVPTX aborts on the high half of an i2.
    wide = i32 if width == 1 and c.program.is_device_code else IntegerType(2 * width)
    product = c.op("mul", *(c.convert(widening, v, wide) for v in (lhs, rhs)))
    high = c.op("lshr", product, c.number(width, product.type))
    return [c.resize(product, narrow), c.resize(high, narrow)]
