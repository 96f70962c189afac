"""Spells out the float instructions that LLVM aborts on, gets wrong or cannot link.

- bf16: some conversions abort or call functions that no library has, and AVX-512's instruction
  flushes subnormals. So bf16 is computed in f32, and converted by its bits.
- An integer is rounded twice on its way to bf16, and one of over 128 bits does not overflow to
  infinity. On aarch64, casts between those and floats abort, and on a GPU from 65 bits on.
- `maximum` and `minimum` abort on f80 and f128.
- The vectorizer aborts on a running `maxnum` or `minnum` beside work that it finds hard to price.
"""

from __future__ import annotations

from functools import cache, reduce

from sparse_opt.ir import (
    FALSE,
    Block,
    FloatType,
    IntegerType,
    Op,
    Type,
    Value,
    VectorType,
    before,
    bf16,
    bit_width,
    element_type,
    f32,
    f64,
    i16,
    i32,
    i64,
    with_element,
)
from sparse_opt.lowering.code import Code
from sparse_opt.lowering.library_names import is_math_function
from sparse_opt.lowering.program import Program

_EXACT_IN_F64, _F64_BIAS = 53, 1023
_WIDEST_IN_LIBRARY, _WIDEST_ON_DEVICE = 128, 64
_EXTREMES = ("intr.maximum", "intr.minimum")
_EXTREMES_OF_NUMBERS = ("intr.maxnum", "intr.minnum")
_ARITHMETIC = ("fadd", "fsub", "fmul", "fdiv", "frem", *_EXTREMES, *_EXTREMES_OF_NUMBERS)
_FROM_INTEGERS, _TO_INTEGERS = ("sitofp", "uitofp"), ("fptosi", "fptoui")
_CHEAP_FUNCTIONS = ("intr.fabs", "intr.fma", "intr.sqrt")
_REDUCTIONS = {
    "intr.vector.reduce.fadd": "fadd",
    "intr.vector.reduce.fmul": "fmul",
    "intr.vector.reduce.fmax": "intr.maxnum",
    "intr.vector.reduce.fmin": "intr.minnum",
    "intr.vector.reduce.fmaximum": "intr.maximum",
    "intr.vector.reduce.fminimum": "intr.minimum",
}


def take_detours(program: Program, code: list[Op]) -> None:
    """`code` is in the llvm dialect."""
    is_plain, is_vectorized = cache(_is_plain), not program.is_device_code
    for op in code:
        if len(op.results) != 1:
            continue
        mnemonic, type = op.name.removeprefix("llvm."), element_type(op.result.type)
        if mnemonic in _TO_INTEGERS and bit_width(type) > _widest_integer(program):
            _replace(op, _to_wide_integer(_before(program, op), type, *op.operands))
        elif isinstance(type, FloatType) and (
            _is_unusual(type)
            or (mnemonic == "fpext" and element_type(op.operands[0].type) is bf16)
            or mnemonic in _FROM_INTEGERS
            or (mnemonic in _EXTREMES_OF_NUMBERS and is_vectorized and not is_plain(op.block))
        ):
            _replace(op, _detour(_before(program, op), mnemonic, type, *op.operands))


def _widest_integer(program: Program) -> int:
    """That LLVM converts to and from floats."""
    return _WIDEST_ON_DEVICE if program.is_device_code else _WIDEST_IN_LIBRARY


def _before(program: Program, op: Op) -> Code:
    return Code.within(program, before(op), op.loc)


def _replace(op: Op, value: Value | None) -> None:
    if value:
        op.result.replace_uses(value)
        op.erase()


def _is_unusual(type: Type) -> bool:
    if isinstance(type, IntegerType):
        return type.width not in (1, 8, 16, 32, 64)
    return isinstance(type, FloatType) and type not in (f32, f64)


def _is_plain(block: Block) -> bool:
    for op in block:
        mnemonic = op.name.removeprefix("llvm.")
        is_costly = _is_math_function(mnemonic) and mnemonic not in _CHEAP_FUNCTIONS
        if is_costly or mnemonic in _FROM_INTEGERS or any(map(_is_unusual, op.result_types)):
            return False
    return True


def _is_math_function(mnemonic: str) -> bool:
    family, _, name = mnemonic.partition(".")
    return family == "intr" and is_math_function(name)


def _detour(c: Code, mnemonic: str, type: FloatType, *operands: Value) -> Value | None:
    """What stands for an instruction that gives `type`, unless LLVM can be left to it."""
    if mnemonic == "fpext" and element_type(operands[0].type) is bf16:
        return c.resize(_from_bf16(c, *operands), type, "fpext")
    if mnemonic == "fptrunc" and type is bf16:
        return _to_bf16(c, *operands)
    if mnemonic in _FROM_INTEGERS:
        return _from_integer(c, mnemonic, type, *operands)
    if mnemonic in _REDUCTIONS and (type is bf16 or type.width > f64.width):
        return _lane_by_lane(c, _REDUCTIONS[mnemonic], type, *operands)
    is_arithmetic = mnemonic in _ARITHMETIC or _is_math_function(mnemonic)
    if is_arithmetic and all(element_type(operand.type) is bf16 for operand in operands):
        wide = [_from_bf16(c, operand) for operand in operands]
        return _to_bf16(c, _instruction(c, mnemonic, f32, *wide))
    if mnemonic in _EXTREMES and type.width > f64.width:
        return _extreme(c, mnemonic, *operands)
    if mnemonic in _EXTREMES_OF_NUMBERS:
        lhs, rhs = operands
        wins = c.compare_floats("ogt" if "max" in mnemonic else "olt", rhs, lhs)
        return c.select(c.op("or", wins, c.compare_floats("uno", lhs, lhs)), rhs, lhs)
    return None


def _instruction(c: Code, mnemonic: str, type: FloatType, *operands: Value) -> Value:
    return _detour(c, mnemonic, type, *operands) or c.op(mnemonic, *operands)


def _lane_by_lane(c: Code, mnemonic: str, type: FloatType, *operands: Value) -> Value | None:
    *start, vector = operands
    if any((shaped := vector.typed(VectorType)).scalable):
        return None
    lanes = [c.lane(vector, lane) for lane in range(shaped.shape[0])]
    return reduce(lambda lhs, rhs: _instruction(c, mnemonic, type, lhs, rhs), [*start, *lanes])


def _extreme(c: Code, mnemonic: str, lhs: Value, rhs: Value) -> Value:
    """NaN wins, and -0 is less than 0."""
    is_maximum = "max" in mnemonic
    bits = c.convert("bitcast", lhs, IntegerType(bit_width(element_type(lhs.type))))
    loses_tie = c.compare("slt" if is_maximum else "sge", bits, 0)
    loses = c.compare_floats("olt" if is_maximum else "ogt", lhs, rhs)
    loses = c.select(c.compare_floats("oeq", lhs, rhs), loses_tie, loses)
    return c.select(c.op("or", loses, c.compare_floats("uno", rhs, rhs)), rhs, lhs)


def _with_number(c: Code, mnemonic: str, bits: Value, number: int) -> Value:
    return c.op(mnemonic, bits, c.number(number, bits.type))


def _to_wide_integer(c: Code, type: Type, value: Value) -> Value:
    """A word at a time, from the highest. Each step is exact."""
    if element_type(value.type) is bf16:
        value = _from_bf16(c, value)
    wide = max(f64, element_type(value.type), key=bit_width)
    value = c.resize(value, wide, "fpext")
    bits = min(bit_width(type), _F64_BIAS + 1) if wide is f64 else bit_width(type)
    units = [c.number(1, value.type)]
    while len(units) * i64.width < bits:
        units.append(c.op("fmul", units[-1], c.number(2.0**i64.width, value.type)))
    rest = c.op("intr.fabs", value)
    size = zero = c.number(0, with_element(value.type, type))
    for unit in reversed(units):
        word = c.convert("fptoui", c.op("fdiv", rest, unit), i64)
        rest = c.op("fsub", rest, c.op("fmul", c.convert("uitofp", word, wide), unit))
        size = c.op("or", _with_number(c, "shl", size, i64.width), c.convert("zext", word, type))
    return c.select(c.compare_floats("olt", value, 0), c.op("sub", zero, size), size)


def _from_integer(c: Code, mnemonic: str, type: FloatType, value: Value) -> Value | None:
    width, wide = bit_width(element_type(value.type)), max(f64, type, key=bit_width)
    if type is not bf16 and width <= _widest_integer(c.program):
        return None
    if wide is not f64 and width > _F64_BIAS:  # The scale would not fit in an f64.
        return None
    if width <= _EXACT_IN_F64:
        return _to_bf16(c, c.convert(mnemonic, value, f64))
    # A narrower type rounds once more, so the f64 before it must be exact.
    kept = _EXACT_IN_F64 if type is not wide else type.width - 1
    if mnemonic == "uitofp":
        near = _leading_bits(c, value, kept, wide)
    else:
        is_negative = c.compare("slt", value, 0)
        size = c.select(is_negative, c.op("sub", c.number(0, value.type), value), value)
        near = _leading_bits(c, size, kept, wide)
        near = c.select(is_negative, c.op("fneg", near), near)
    return _to_bf16(c, near) if type is bf16 else c.resize(near, type, "fpext")


def _leading_bits(c: Code, size: Value, kept: int, type: Type) -> Value:
    """An unsigned integer as a float, after rounding it to odd at `kept` bits."""
    word = IntegerType(bit_width(type))
    most = c.number(bit_width(element_type(size.type)) - kept, size.type)
    zeros = c.op("intr.ctlz", size, type=None, is_zero_poison=FALSE)
    dropped = c.op("sub", most, c.op("intr.umin", zeros, most))
    top = c.op("lshr", size, dropped)
    is_inexact = c.compare("ne", c.op("shl", top, dropped), size)
    odd = c.op("or", c.resize(top, word, "zext"), c.convert("zext", is_inexact, word))
    exponent = _with_number(c, "intr.umin", c.resize(dropped, i64, "zext"), _F64_BIAS)
    bits = _with_number(c, "shl", _with_number(c, "add", exponent, _F64_BIAS), _EXACT_IN_F64 - 1)
    scale = c.resize(c.convert("bitcast", bits, f64), type, "fpext")
    return c.op("fmul", c.convert("sitofp", odd, type), scale)


def _from_bf16(c: Code, value: Value) -> Value:
    bits = c.convert("zext", c.convert("bitcast", value, i16), i32)
    return c.convert("bitcast", _with_number(c, "shl", bits, 16), f32)


def _to_bf16(c: Code, value: Value) -> Value:
    """To the nearest, and ties to even."""
    bits = _rounded_to_odd(c, value)
    high = _with_number(c, "lshr", bits, 16)
    bias = _with_number(c, "add", _with_number(c, "and", high, 1), 0x7FFF)
    rounded = _with_number(c, "lshr", c.op("add", bits, bias), 16)
    quiet = _with_number(c, "or", high, 0x40)
    chosen = c.select(c.compare_floats("uno", value, value), quiet, rounded)
    return c.convert("bitcast", c.convert("trunc", chosen, i16), bf16)


def _rounded_to_odd(c: Code, value: Value) -> Value:
    """The bits of an f32. Rounding that to fewer bits gives what rounding `value` once would."""
    near = c.resize(value, f32, "fpext")
    bits = c.convert("bitcast", near, i32)
    if near is value:
        return bits
    back = c.convert("fpext", near, element_type(value.type))
    went_up = c.compare_floats("ogt", c.op("intr.fabs", back), c.op("intr.fabs", value))
    truncated = c.op("sub", bits, c.convert("zext", went_up, i32))
    return c.op("or", truncated, c.convert("zext", c.compare_floats("one", back, value), i32))
