"""The rows of the ops that take integers."""

from __future__ import annotations

import operator
from collections.abc import Callable

from sparse_opt.dialects.arith.attributes import INTEGER_PREDICATES
from sparse_opt.dialects.scalar_table.rows import (
    Function,
    Row,
    Undefined,
    bitcast,
    fitted,
    fitter,
    keyword,
    width_of,
)
from sparse_opt.ir import Op
from sparse_opt.ir.attributes import wrap_signed

RELATIONS: dict[str, Function] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}


def wrap_unsigned(value: int, width: int) -> int:
    return value % (1 << width)


def _reading(read: Callable[[int, int], int], function: Function) -> Row:
    """The row of `function(width, *operands)`, with each operand read as signed or unsigned."""

    def row(op: Op) -> Function:
        width = width_of(op.operands[0])
        fit, *others = [fitter(type) for type in op.result_types]

        def evaluate(*operands: int) -> object:
            exact = function(width, *[read(operand, width) for operand in operands])
            return (fit(exact[0]), others[0](exact[1])) if others else fit(exact)

        return evaluate

    return row


def _signed(function: Function) -> Row:
    return _reading(wrap_signed, function)


def _unsigned(function: Function) -> Row:
    return _reading(wrap_unsigned, function)


def _divisor(value: int) -> int:
    if value == 0:
        raise Undefined("division by zero", traps=True)
    return value


def _floor_quotient(width: int, a: int, b: int) -> int:
    if b == -1 and a == -(1 << width - 1):
        raise Undefined("signed division overflows", traps=True)
    return a // _divisor(b)


def _ceiling_quotient(width: int, a: int, b: int) -> int:
    return _floor_quotient(width, a, b) + (a % b != 0)


def _truncated_quotient(width: int, a: int, b: int) -> int:
    return (_floor_quotient if (a < 0) == (b < 0) else _ceiling_quotient)(width, a, b)


def _remainder(_: int, a: int, b: int) -> int:
    rest = abs(a) % abs(_divisor(b))
    return -rest if a < 0 else rest


def _shift(width: int, amount: int) -> int:
    if not 0 <= amount < width:
        raise Undefined(f"shift of {width} bits by {wrap_unsigned(amount, width)}")
    return amount


def _power(width: int, base: int, exponent: int) -> int:
    if exponent >= 0:
        return pow(base, exponent, 1 << width)
    return pow(base, -exponent, 1 << width) if abs(_divisor(base)) == 1 else 0


def _halves(width: int, exact: int) -> tuple[int, int]:
    return exact, exact >> width


def _compare(op: Op) -> Function:
    predicate = keyword(op, "predicate", INTEGER_PREDICATES)
    relation = RELATIONS[predicate[-2:]]
    if width_of(op.operands[0]) > 1 and not predicate.startswith("u"):
        return lambda a, b: int(relation(a, b))
    if predicate.startswith("u"):
        size = 1 << width_of(op.operands[0])
        return lambda a, b: int(relation(a % size, b % size))
    return _signed(lambda _, a, b: relation(a, b))(op)


ROWS: dict[str, Row] = {
    "arith.addi": fitted(operator.add),
    "arith.subi": fitted(operator.sub),
    "arith.muli": fitted(operator.mul),
    "arith.andi": fitted(operator.and_),
    "arith.ori": fitted(operator.or_),
    "arith.xori": fitted(operator.xor),
    "arith.divsi": _signed(_truncated_quotient),
    "arith.divui": _unsigned(_floor_quotient),
    "arith.ceildivsi": _signed(_ceiling_quotient),
    "arith.ceildivui": _unsigned(_ceiling_quotient),
    "arith.floordivsi": _signed(_floor_quotient),
    "arith.remsi": _signed(_remainder),
    "arith.remui": _unsigned(_remainder),
    "arith.shli": _unsigned(lambda width, a, b: a << _shift(width, b)),
    "arith.shrsi": _signed(lambda width, a, b: a >> _shift(width, b)),
    "arith.shrui": _unsigned(lambda width, a, b: a >> _shift(width, b)),
    "arith.maxsi": _signed(lambda _, a, b: max(a, b)),
    "arith.maxui": _unsigned(lambda _, a, b: max(a, b)),
    "arith.minsi": _signed(lambda _, a, b: min(a, b)),
    "arith.minui": _unsigned(lambda _, a, b: min(a, b)),
    "arith.addui_extended": _unsigned(lambda width, a, b: _halves(width, a + b)),
    "arith.mulsi_extended": _signed(lambda width, a, b: _halves(width, a * b)),
    "arith.mului_extended": _unsigned(lambda width, a, b: _halves(width, a * b)),
    "arith.cmpi": _compare,
    "arith.select": lambda _: lambda condition, a, b: a if condition else b,
    "arith.extsi": _signed(lambda _, a: a),
    "arith.extui": _unsigned(lambda _, a: a),
    "arith.trunci": _unsigned(lambda _, a: a),
    "arith.index_cast": _signed(lambda _, a: a),
    "arith.index_castui": _unsigned(lambda _, a: a),
    "arith.sitofp": _signed(lambda _, a: a),
    "arith.uitofp": _unsigned(lambda _, a: a),
    "arith.bitcast": bitcast,
    "math.absi": _signed(lambda _, a: abs(a)),
    "math.ctlz": _unsigned(lambda width, a: width - a.bit_length()),
    "math.cttz": _unsigned(lambda width, a: (a & -a).bit_length() - 1 if a else width),
    "math.ctpop": _unsigned(lambda _, a: a.bit_count()),
    "math.ipowi": _signed(_power),
}
