"""Copies the ops that are in the llvm dialect already."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.ir import Op, Value
from sparse_opt.lowering.function import RULES, Lowering
from sparse_opt.lowering.types import UnlowerableError


def copy(c: Lowering, op: Op) -> Sequence[Value]:
    if op.regions:
        raise UnlowerableError("must stand directly in a module")
    copy = op.with_parts(c.all(op.operands), op.result_types)
    copy.set_successors([c.blocks[block] for block in op.successors])
    return c.insert(copy).results


RULES["llvm"] = copy
