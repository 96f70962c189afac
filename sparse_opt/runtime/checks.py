"""Lets a failed assertion, a division by zero and the like end a call, and not the process."""

from __future__ import annotations

from sparse_opt.dialects import arith, cf, func, memref, scf
from sparse_opt.ir import (
    DYNAMIC,
    Builder,
    Diagnostic,
    MemRefType,
    Op,
    Value,
    VectorType,
    before,
    i32,
    start_of,
)

FAIL = "sparse_opt.check_failed"

_DIVISIONS = tuple(
    f"arith.{name}"
    for name in ("divsi", "divui", "remsi", "remui", "ceildivsi", "ceildivui", "floordivsi")
)


def insert_checks(module: Op) -> list[Diagnostic]:
    """Each check calls `FAIL` with its number, from 1. Gives the error that each stands for."""
    errors: list[Diagnostic] = []
    fail = None
    for op in module.regions[0].walk():
        b = Builder(before(op), op.loc)
        if not (check := _check_of(b, op)):
            continue
        top = Builder(start_of(module.regions[0].entry), module.loc)
        fail = fail or func.function(top, FAIL, [i32], declaration=True)
        has_failed, message = check
        errors.append(Diagnostic("error", op.loc, message))
        with scf.if_(b, has_failed):
            func.call(b, fail, [arith.int_constant(b, len(errors), i32)])
        if isinstance(op, cf.AssertOp):
            op.erase()
    return errors


def _check_of(b: Builder, op: Op) -> tuple[Value, str] | None:
    """The condition under which `op` fails, and what to say then."""
    if isinstance(op, cf.AssertOp):
        has_failed = arith.xori(b, op.arg, arith.bool_constant(b, True))
        return has_failed, f"the program aborted on a failed assertion: {op.msg.value}"
    if op.name in _DIVISIONS:
        divisor = op.operands[1]
        if not divisor.constant_int and not isinstance(divisor.type, VectorType):
            is_zero = arith.cmpi(b, "eq", divisor, arith.zero(b, divisor.type))
            return is_zero, "the program faulted on an integer division by zero"
    if isinstance(op, memref.LoadOp | memref.StoreOp):
        # LLVM would take such an access for one that never happens.
        for index, size in zip(op.indices, op.memref.typed(MemRefType).shape, strict=True):
            number = index.constant_int
            if number is not None and size != DYNAMIC and not 0 <= number < size:
                message = f"the program faulted: the index {number} is outside {op.memref.type}"
                return arith.bool_constant(b, True), message
    return None
