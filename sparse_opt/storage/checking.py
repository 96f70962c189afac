"""Builds the assertions that the compiler adds to a program."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial, reduce
from math import prod

from sparse_opt.dialects import arith, cf, vector
from sparse_opt.ir import (
    UNIT,
    Builder,
    ComplexType,
    FloatType,
    IndexType,
    IntegerType,
    Op,
    Type,
    Value,
    VectorType,
    bit_width,
)

OWN_CHECK = "sparse_opt.check"
"""Marks a cf.assert whose message is a whole error, and not the words of the program's author."""
LARGEST_INDEX = 2**63 - 1
_POINTER_BYTES = 8


def require(b: Builder, condition: Value, message: str) -> Op:
    """Stops the program unless the condition holds, in each lane if it is a vector."""
    check = cf.assert_(b, in_all_lanes(b, condition), message)
    check.attributes[OWN_CHECK] = UNIT
    return check


def in_all_lanes(b: Builder, condition: Value) -> Value:
    type = condition.type
    if not isinstance(type, VectorType):
        return condition
    if type.rank == 1:
        return vector.reduction(b, "and", condition)
    rows = [[row] for row in range(type.shape[0])] if type.rank else [[]]
    return all_of(b, [in_all_lanes(b, vector.extract(b, condition, row)) for row in rows])


def all_of(b: Builder, conditions: Iterable[Value]) -> Value:
    """Each is joined to those before it as soon as it is built, as in LLVM's code."""
    tests = iter(conditions)
    return reduce(partial(arith.andi, b), tests, next(tests, None) or arith.bool_constant(b, True))


def any_of(b: Builder, conditions: Iterable[Value]) -> Value:
    tests = iter(conditions)
    return reduce(partial(arith.ori, b), tests, next(tests, None) or arith.bool_constant(b, False))


def negated(b: Builder, condition: Value) -> Value:
    return arith.xori(b, condition, arith.one(b, condition.type))


def element_bytes(type: Type) -> int:
    """What an element takes in an array, padding included."""
    if isinstance(type, ComplexType):
        return 2 * element_bytes(type.element)
    if isinstance(type, VectorType):
        *rows, lanes = type.shape or (1,)
        return prod(rows) * _padded_bytes(lanes * bit_width(type.element))
    is_number = isinstance(type, IntegerType | IndexType | FloatType)
    return _padded_bytes(bit_width(type)) if is_number else _POINTER_BYTES


def _padded_bytes(bits: int) -> int:
    return (1 << (max(bits, 8) - 1).bit_length()) // 8
