"""The yield that ends the dialect's regions, and the check that they share."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.ir import Op, Operands, Region, Type
from sparse_opt.ir.diagnostics import parenthesized
from sparse_opt.ir.traits import PURE, TERMINATOR, has_parent

_YIELDING = ("binary", "unary", "reduce", "select", "foreach", "iterate", "coiterate")


class YieldOp(
    Op,
    name="sparse_tensor.yield",
    traits=[PURE, TERMINATOR, has_parent(*(f"sparse_tensor.{name}" for name in _YIELDING))],
):
    syntax = "($values^)? attr-dict (`:` type($values)^)?"
    values = Operands()


def check_region(
    op: Op, name: str, region: Region, takes: Sequence[Type], yields: Sequence[Type]
) -> None:
    """Holds a region, unless it is empty, to the types of its arguments and of its yield."""
    if not region.blocks:
        return
    block = region.entry
    if block.argument_types != list(takes):
        found = parenthesized(block.argument_types)
        raise op.error(f"needs its {name} region to take {parenthesized(takes)}, not {found}")
    if not isinstance(block.last, YieldOp):
        raise op.error(f"needs its {name} region to end in sparse_tensor.yield")
    if block.last.operand_types != list(yields):
        found = parenthesized(block.last.operand_types)
        raise op.error(f"needs its {name} region to yield {parenthesized(yields)}, not {found}")
