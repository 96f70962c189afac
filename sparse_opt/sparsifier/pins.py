"""The `schedule` attribute of a linalg op, and the errors about it."""

from __future__ import annotations

from sparse_opt.algebra.attribute import as_attribute, as_pins
from sparse_opt.algebra.choice import choose
from sparse_opt.algebra.completion import AS_LLVM, Policy
from sparse_opt.algebra.declined import Declined
from sparse_opt.algebra.schedule import UNPINNED, Pins
from sparse_opt.dialects import linalg
from sparse_opt.ir import DictionaryAttr, Op
from sparse_opt.ir.diagnostics import Malformed, SparseOptError, note
from sparse_opt.sparsifier.reader import KernelReader, is_sparse_kernel, why_unreadable


def read_pins(op: linalg.StructuredOp) -> Pins:
    if linalg.SCHEDULE not in op.attributes:
        return UNPINNED
    try:
        return as_pins(op.attributes[linalg.SCHEDULE], op.loop_count)
    except Malformed as fault:
        raise op.error(f"has a malformed schedule: {fault.message}") from None


def write_pins(op: Op, pins: Pins) -> None:
    if pins == UNPINNED:
        op.attributes.pop(linalg.SCHEDULE, None)
    else:
        op.attributes[linalg.SCHEDULE] = as_attribute(pins)


def check_pins(op: linalg.StructuredOp, policy: Policy = AS_LLVM) -> None:
    """Raises an error if it is the pins that keep an op from becoming loops."""
    if (pins := read_pins(op)) == UNPINNED:
        return
    if not is_sparse_kernel(op):
        raise unschedulable(op, "none of its operands is sparse")
    if why_unreadable(op):
        return
    kernel = KernelReader(op).kernel
    found = choose(kernel, pins, policy)
    if isinstance(found, Declined) and (
        found.is_about_pins or not isinstance(choose(kernel, UNPINNED, policy), Declined)
    ):
        raise illegal_pins(op, found, policy)


def unschedulable(op: Op, why: str) -> SparseOptError:
    return _with_note(op, f"cannot take a schedule, since {why}", "remove the schedule")


def illegal_pins(op: linalg.StructuredOp, declined: Declined, policy: Policy) -> SparseOptError:
    from sparse_opt.algebra.nearest import nearest_legal  # noqa: PLC0415 - only errors need it

    pins = read_pins(op)
    if declined.loop is not None:
        declined = declined._replace(detail=f"loop {pins.name(declined.loop)}: {declined.detail}")
    nearest = nearest_legal(KernelReader(op).kernel, pins, policy)
    parts = dict(as_attribute(nearest).mapping)
    parts.pop("loops", None)
    advice = f"the nearest legal one is {DictionaryAttr.of(parts)}"
    return _with_note(op, f"has a schedule that is not legal: {declined.why}", advice)


def _with_note(op: Op, message: str, advice: str) -> SparseOptError:
    return op.error(message, note(op.loc, advice))
