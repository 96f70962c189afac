"""Copies the outputs that a pass is about to overwrite in place, where they are read later."""

from __future__ import annotations

from collections.abc import Callable

from sparse_opt.dialects import func, linalg
from sparse_opt.ir import Op, Value
from sparse_opt.rewrite.constants import gather_constants
from sparse_opt.sparsifier.origins import is_fresh


def protect_outputs(
    root: Op, may_write: Callable[[Op], bool], will_write: Callable[[linalg.StructuredOp], bool]
) -> None:
    """Both tell the pass's kernels: `may_write` at a glance, and `will_write` exactly."""
    ops = root.walk()
    has_calls = any(isinstance(op, func.CallOp) for op in ops)
    if all(_is_private(op.operands[-1], op, has_calls) for op in ops if may_write(op)):
        return
    from sparse_opt.bufferize.copies import insert_copies  # noqa: PLC0415 - start-up
    from sparse_opt.bufferize.options import BEFORE_KERNELS  # noqa: PLC0415 - start-up

    gather_constants(root)  # The patterns would, and so make equal outputs one.
    insert_copies(
        root, BEFORE_KERNELS, lambda op: not isinstance(op, linalg.StructuredOp) or will_write(op)
    )


def _is_private(output: Value, kernel: Op, has_calls: bool) -> bool:
    """Whether it is plain at a glance that nothing else sees the output."""
    if not output.has_one_use or output.block is not kernel.block:
        return False
    owner = output.block.parent_op
    if output.op is None and isinstance(owner, func.FuncOp) and output.block is owner.body.entry:
        return not has_calls
    return is_fresh(output)
