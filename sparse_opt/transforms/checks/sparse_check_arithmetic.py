"""The sparse-check-arithmetic pass."""

from __future__ import annotations

from collections.abc import Iterator

from sparse_opt.dialects import affine, arith, cf
from sparse_opt.ir import (
    AffineBinary,
    AffineConstant,
    Builder,
    DenseElementsAttr,
    Op,
    TensorType,
    Value,
    before,
    bit_width,
    element_type,
)
from sparse_opt.passes import Pass
from sparse_opt.storage.checking import require

_SIGNED = (
    "arith.ceildivsi",
    "arith.divsi",
    "arith.floordivsi",
    "arith.remsi",
    "index.ceildivs",
    "index.divs",
    "index.floordivs",
    "index.rems",
    "llvm.sdiv",
    "llvm.srem",
)
_UNSIGNED = (
    *("arith.ceildivui", "arith.divui", "arith.remui"),
    *("index.ceildivu", "index.divu", "index.remu", "llvm.udiv", "llvm.urem"),
)


class SparseCheckArithmetic(Pass, anchor="func.func"):
    """Stop the program before an integer division traps, and turn each guard into a cf.assert.

    It comes after kernels have become loops, when only the divisions that they run are left.
    """

    def run(self, op: Op) -> None:
        for inner in op.walk()[1:]:
            if inner.name in _SIGNED or inner.name in _UNSIGNED:
                if not isinstance(inner.result.type, TensorType):
                    lhs, rhs = inner.operands
                    _check_division(inner, lhs if inner.name in _SIGNED else None, rhs)
            elif isinstance(inner, cf.GuardOp):
                require(Builder(before(inner), inner.loc), inner.condition, inner.msg.value)
                inner.result.replace_uses(inner.value)
                inner.erase()
            elif isinstance(inner, affine.DelinearizeIndexOp):
                _check_basis(inner)
            elif inner.dialect == "affine":
                for applied in _maps_of(inner):
                    _check_map(inner, applied)


def _may_be(value: Value, number: int) -> bool:
    constant, width = value.constant, bit_width(element_type(value.type))
    known = constant.raws if isinstance(constant, DenseElementsAttr) else [value.constant_int]
    return any(raw is None or (raw - number) % 2**width == 0 for raw in known)


def _check_division(op: Op, signed_dividend: Value | None, divisor: Value) -> None:
    b, type = Builder(before(op), op.loc), divisor.type
    if _may_be(divisor, 0):
        is_sound = arith.cmpi(b, "ne", divisor, arith.zero(b, type))
        require(b, is_sound, f"'{op.name}' faulted on an integer division by zero")
    least = -(1 << bit_width(element_type(type)) - 1)
    if signed_dividend and _may_be(divisor, -1) and _may_be(signed_dividend, least):
        pairs = (signed_dividend, least), (divisor, -1)
        differ = [arith.cmpi(b, "ne", value, arith.int_constant(b, n, type)) for value, n in pairs]
        message = f"'{op.name}' faulted on an integer division that overflows: {least} by -1"
        require(b, arith.ori(b, *differ), message)


def _maps_of(op: Op) -> Iterator[affine.Applied]:
    match op:
        case affine.ApplyOp() | affine.MinOp() | affine.MaxOp():
            yield affine.Applied.of(op)
        case affine.LoadOp() | affine.StoreOp():
            yield affine.Applied(op.map, list(op.indices))
        case affine.ForOp():
            yield from (op.lower, op.upper)
        case affine.IfOp():
            yield op.constraints


def _check_map(op: Op, applied: affine.Applied) -> None:
    b = Builder(before(op), op.loc)
    for part in dict.fromkeys(part for result in applied.map.results for part in result.walk()):
        if not isinstance(part, AffineBinary) or part.kind in ("+", "*"):
            continue
        if not isinstance(part.rhs, AffineConstant) or part.rhs.value in (0, -1):
            sides = (applied.with_results([side]) for side in (part.lhs, part.rhs))
            _check_division(op, *(affine.apply(b, *side) for side in sides))


def _check_basis(op: affine.DelinearizeIndexOp) -> None:
    b = Builder(before(op), op.loc)
    for size in op.dynamic_basis:
        is_positive = arith.cmpi(b, "sgt", size, arith.index_constant(b, 0))
        require(b, is_positive, f"'{op.name}' faulted on an integer division by zero or less")
