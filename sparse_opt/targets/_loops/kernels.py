"""The loops of kernels, and the sums that they carry.

A loop that sparsification has tagged promises more than any scf.for: its subscripts are in range
even where an inner loop is empty, and its floating-point sums may be taken in any order.
"""

from __future__ import annotations

from typing import NamedTuple

from sparse_opt.dialects import arith, cf, memref, scf, vector
from sparse_opt.ir import Builder, Op, Type, Value, f32, f64, index
from sparse_opt.ir.traits import NO_EFFECTS
from sparse_opt.sparsifier.emit.loops import is_kernel_loop

WIDE_FLOATS = (f32, f64)
"""In narrower ones, another order of rounding would show."""
_HARMLESS = (scf.ForOp, scf.IfOp, scf.WhileOp, memref.PrefetchOp, cf.AssertOp)


def is_counting(loop: scf.ForOp) -> bool:
    """Whether its index goes up by one, with the usual signed comparison."""
    is_signed = "unsignedCmp" not in loop.attributes
    return is_signed and loop.step.type is index and loop.step.constant_int == 1


def innermost_loops(root: Op) -> list[scf.ForOp]:
    """The counting loops of kernels whose bodies are straight code."""
    return [
        loop
        for loop in root.find_all(scf.ForOp)
        if is_kernel_loop(loop) and is_counting(loop) and not any(op.regions for op in loop.body)
    ]


def body_ops(loop: scf.ForOp) -> list[Op]:
    return list(loop.body)[:-1]


def known_trips(loop: scf.ForOp) -> int | None:
    lower, upper = loop.lower_bound.constant_int, loop.upper_bound.constant_int
    return None if lower is None or upper is None else max(upper - lower, 0)


def trips(b: Builder, loop: scf.ForOp) -> Value:
    lower = loop.lower_bound
    return arith.subi(b, arith.maxsi(b, loop.upper_bound, lower), lower)


def end_of_groups(b: Builder, loop: scf.ForOp, count: Value, size: int) -> Value:
    """The index after all whole groups of `size`, a power of two, in `count` iterations."""
    return arith.addi(b, loop.lower_bound, arith.andi(b, count, arith.index_constant(b, -size)))


def streams(loop: scf.ForOp, op: Op | None) -> bool:
    """Whether `op` loads, in every iteration, the element of an array at the loop's index."""
    return (
        isinstance(op, memref.LoadOp)
        and op.block is loop.body
        and [*op.indices] == [loop.induction_var]
        and not loop.defines(op.memref)
    )


class Accesses(NamedTuple):
    loads: list[Op]
    """The buffer is the first operand of each."""
    stores: list[memref.StoreOp]


def accesses(loop: scf.ForOp) -> Accesses | None:
    """Those anywhere in a loop. None if it has any other effect."""
    found = Accesses([], [])
    for op in loop.walk():
        if isinstance(op, memref.LoadOp | vector.LoadOp | vector.MaskedLoadOp):
            found.loads.append(op)
        elif isinstance(op, memref.StoreOp):
            found.stores.append(op)
        elif NO_EFFECTS not in op.traits and not isinstance(op, _HARMLESS):
            return None
    return found


def coordinate_load(loop: scf.ForOp, value: Value) -> Op | None:
    """The op that streams `value`, but for widening."""
    while isinstance(value.op, arith.IndexCastOp | arith.IndexCastUIOp | arith.ExtUIOp):
        value = value.op.operands[0]
    return value.op if streams(loop, value.op) else None


def is_float_sum(loop: scf.ForOp, number: int) -> bool:
    """Whether that carried value is a number that the body only adds to and subtracts from."""
    value: Value = loop.region_iter_args[number]
    if value.type not in WIDE_FLOATS:
        return False
    while value.has_one_use:
        ((user, position),) = value.uses()
        if user is loop.body.terminator:
            return position == number and value.op is not None
        if not (
            isinstance(user, arith.AddFOp) or (isinstance(user, arith.SubFOp) and not position)
        ):
            return False
        value = user.result
    return False


def empty_sum(b: Builder, type: Type) -> Value:
    """Adding the negative zero changes nothing, not even the sign of a zero."""
    return arith.number(b, -0.0, type)
