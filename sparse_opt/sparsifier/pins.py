"""The `schedule` attribute of a linalg op."""

from __future__ import annotations

from sparse_opt.algebra.attribute import as_attribute, as_pins
from sparse_opt.algebra.schedule import UNPINNED, Pins, Schedule
from sparse_opt.dialects import linalg
from sparse_opt.ir.diagnostics import Malformed

SCHEDULE = "schedule"


def read_pins(op: linalg.StructuredOp) -> Pins:
    if SCHEDULE not in op.attributes:
        return UNPINNED
    try:
        return as_pins(op.attributes[SCHEDULE], op.loop_count)
    except Malformed as fault:
        raise op.error(f"has a malformed schedule: {fault.message}") from None


def write_pins(op: linalg.StructuredOp, pins: Pins | Schedule) -> None:
    if pins == UNPINNED:
        op.attributes.pop(SCHEDULE, None)
    else:
        op.attributes[SCHEDULE] = as_attribute(pins)
