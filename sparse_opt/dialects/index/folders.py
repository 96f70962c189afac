"""Folds index ops. An answer that depends on whether `index` has 32 or 64 bits is left open."""

from __future__ import annotations

import operator
from collections.abc import Callable

from sparse_opt.dialects.index import ops
from sparse_opt.ir import Folded, IntegerType, Value, bool_attr, i1, index, index_attr
from sparse_opt.ir.attributes import wrap_integer
from sparse_opt.ir.folding import folder

_WIDTHS = (32, 64)


def _view(number: int, width: int, signed: bool) -> int:
    """The low bits of `number`, as a signed or an unsigned integer."""
    half = 1 << (width - 1) if signed else 0
    return (number + half) % (1 << width) - half


def _truncated_quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_Rule = tuple[Callable[[int, int], int], bool]
"""What an op computes, and whether from signed operands."""

_DIVISIONS: dict[type[ops.BinaryOp], _Rule] = {
    ops.DivSOp: (_truncated_quotient, True),
    ops.DivUOp: (operator.floordiv, False),
    ops.CeilDivSOp: (lambda a, b: -(-a // b), True),
    ops.CeilDivUOp: (lambda a, b: -(-a // b), False),
    ops.FloorDivSOp: (operator.floordiv, True),
    ops.RemSOp: (lambda a, b: a - _truncated_quotient(a, b) * b, True),
    ops.RemUOp: (operator.mod, False),
}
_SHIFTS: dict[type[ops.BinaryOp], _Rule] = {
    ops.ShlOp: (operator.lshift, False),
    ops.ShrSOp: (operator.rshift, True),
    ops.ShrUOp: (operator.rshift, False),
}
ASSOCIATIVE: dict[type[ops.BinaryOp], _Rule] = {
    ops.AddOp: (operator.add, True),
    ops.MulOp: (operator.mul, True),
    ops.MaxSOp: (max, True),
    ops.MaxUOp: (max, False),
    ops.MinSOp: (min, True),
    ops.MinUOp: (min, False),
    ops.AndOp: (operator.and_, True),
    ops.OrOp: (operator.or_, True),
    ops.XOrOp: (operator.xor, True),
}
_RULES: dict[type[ops.BinaryOp], _Rule] = {
    ops.SubOp: (operator.sub, True),
    **ASSOCIATIVE,
    **_DIVISIONS,
    **_SHIFTS,
}
_NEUTRAL = {ops.AddOp: 0, ops.SubOp: 0, ops.MulOp: 1}


@folder(ops.BinaryOp)
def fold_binary(op: ops.BinaryOp) -> Folded:
    kind, a, b = type(op), op.lhs.constant_int, op.rhs.constant_int
    if b is None:
        return None
    if a is None:
        if kind is ops.MulOp and b == 0:
            return op.rhs
        return op.lhs if _NEUTRAL.get(kind) == b else None
    if (kind in _DIVISIONS and b % 2**32 == 0) or (kind in _SHIFTS and not 0 <= b < 32):
        return None
    compute, signed = _RULES[kind]
    narrow, wide = (compute(_view(a, n, signed), _view(b, n, signed)) for n in _WIDTHS)
    return None if (narrow - wide) % 2**32 else index_attr(wrap_integer(wide, index))


@folder(ops.CastOp)
def fold_cast(op: ops.CastOp) -> Folded:
    number, source, target = op.source.constant_int, op.source.type, op.output.type
    signed = isinstance(op, ops.CastSOp)
    if number is None:
        return None
    if isinstance(source, IntegerType):
        return index_attr(wrap_integer(_view(number, source.width, signed), index))
    return bool_attr(bool(number & 1)) if target is i1 else None  # The dialect has no others.


def _span(value: Value, width: int, signed: bool) -> tuple[int, int] | None:
    """The least and the greatest that a constant, or an extremum with one, can be."""
    if (number := value.constant_int) is not None:
        return _view(number, width, signed), _view(number, width, signed)
    op = value.op
    if not isinstance(op, ops.MinSOp | ops.MinUOp | ops.MaxSOp | ops.MaxUOp):
        return None
    (pick, is_signed), bound = ASSOCIATIVE[type(op)], op.rhs.constant_int
    if bound is None:
        return None
    least, bound = -(1 << (width - 1)) * is_signed, _view(bound, width, is_signed)
    ends = (least, bound) if pick is min else (bound, least + (1 << width) - 1)
    low, high = (_view(end, width, signed) for end in ends)
    floor = -(1 << (width - 1)) * signed
    return (low, high) if low <= high else (floor, floor + (1 << width) - 1)


def _verdict(op: ops.CmpOp, width: int, signed: bool) -> bool | None:
    span, bound = _span(op.lhs, width, signed), op.rhs.constant_int
    if span is None or bound is None:
        return None
    (low, high), bound = span, _view(bound, width, signed)
    test = getattr(operator, op.pred.value[-2:])
    verdicts = {test(value, bound) for value in (low, high, min(max(bound, low), high))}
    return bool(verdicts.pop()) if len(verdicts) == 1 else None


@folder(ops.CmpOp)
def fold_comparison(op: ops.CmpOp) -> Folded:
    signs = {"s": [True], "u": [False]}.get(op.pred.value[0], [True, False])
    verdicts = {_verdict(op, width, signed) for width in _WIDTHS for signed in signs}
    if verdicts in ({True}, {False}):
        return bool_attr(True in verdicts)
    return bool_attr(op.pred.value[-2:] in ("eq", "le", "ge")) if op.lhs is op.rhs else None
