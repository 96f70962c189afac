"""The sparsification pass."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from sparse_opt.dialects import func, linalg, scf
from sparse_opt.dialects.scf import flow_patterns
from sparse_opt.dialects.scf.loop_patterns import carry_exact_tensor_type, remove_trivial_loop
from sparse_opt.ir import Op, Value
from sparse_opt.ir.diagnostics import note
from sparse_opt.passes import Pass, option
from sparse_opt.passes.decisions import announce
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, apply_patterns, pattern
from sparse_opt.rewrite.constants import gather_constants
from sparse_opt.sparsifier.declined import Declined
from sparse_opt.sparsifier.emit.kernel import EmitStrategy, emit_kernel
from sparse_opt.sparsifier.output import is_fresh
from sparse_opt.sparsifier.parallel import Strategy
from sparse_opt.sparsifier.plan import Plan, is_sparse_kernel, plan_kernel

_FOR_PATTERNS = [
    remove_trivial_loop,
    carry_exact_tensor_type,
    *(pattern(scf.ForOp)(flow.rewrite) for flow in flow_patterns.PATTERNS),
]
"""Of the new ops, only scf.for is canonicalized."""


class Sparsified(NamedTuple):
    plan: Plan
    previous: Op | None
    """The new ops are those between this one and the kernel."""


class NotSparsified(NamedTuple):
    kernel: linalg.StructuredOp
    declined: Declined


@dataclass(frozen=True)
class Sparsification(Pass, anchor="builtin.module", title="SparsificationPass"):
    """Turn each linalg.generic on sparse tensors into loops over the stored entries.

    The loops of a kernel have to be scheduled by sparse-reinterpret-map first. A kernel that is
    left as it is gets a warning that says why. An output that is read later is copied first.
    """

    parallelization_strategy: Strategy = option(
        Strategy.NONE, "Which loops become scf.parallel, unless their iterations would race."
    )
    sparse_emit_strategy: EmitStrategy = option(
        EmitStrategy.FUNCTIONAL,
        "What loops are made of: scf ops, sparse_tensor.iterate ops, or ops that only name each"
        " step of an iterator.",
    )
    enable_runtime_library: bool = option(True, "Accepted as mlir-opt does; it changes nothing.")

    def run(self, op: Op) -> None:
        _protect_outputs(op)
        declined: dict[Op, Declined] = {}
        apply_patterns(op, [sparsify.bind(self, declined), *_FOR_PATTERNS])
        for kernel in op.walk() if declined else ():
            if kernel in declined:
                _warn(kernel, declined[kernel])


def _protect_outputs(root: Op) -> None:
    """The loops will write each output in place, so one that is read later is copied."""
    ops = root.walk()
    has_calls = any(isinstance(op, func.CallOp) for op in ops)
    if all(_is_private(op.operands[-1], op, has_calls) for op in ops if is_sparse_kernel(op)):
        return
    from sparse_opt.bufferize import BEFORE_KERNELS, insert_copies  # noqa: PLC0415 - start-up

    gather_constants(root)  # The patterns would, and so make equal outputs one.
    insert_copies(root, BEFORE_KERNELS, _will_write)


def _is_private(output: Value, kernel: Op, has_calls: bool) -> bool:
    """Whether it is plain at a glance that nothing else sees the output."""
    if not output.has_one_use or output.block is not kernel.block:
        return False
    owner = output.block.parent_op
    if output.op is None and isinstance(owner, func.FuncOp) and output.block is owner.body.entry:
        return not has_calls
    return is_fresh(output)


def _will_write(op: Op) -> bool:
    return not (isinstance(op, linalg.StructuredOp) and isinstance(plan_kernel(op), Declined))


@pattern(linalg.StructuredOp)
def sparsify(
    op: linalg.StructuredOp,
    rewriter: Rewriter,
    options: Sparsification,
    declined: dict[Op, Declined],
) -> Outcome:
    if not is_sparse_kernel(op):
        return NoMatch("no operand is sparse")
    plan = plan_kernel(op, options.parallelization_strategy)
    if isinstance(plan, Declined):
        declined[op] = plan
        announce(NotSparsified(op, plan))
        return NoMatch(str(plan))
    previous = op.previous
    result = emit_kernel(rewriter, plan, options.sparse_emit_strategy)
    announce(Sparsified(plan, previous))
    return rewriter.replace(op, result)


def _warn(kernel: Op, declined: Declined) -> None:
    notes = [note(declined.op.loc, f"'{declined.op.name}' is here")] if declined.op else []
    kernel.warn(f"'{kernel.name}' is not sparsified: {declined}", *notes)
