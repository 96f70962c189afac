"""The sparsification pass."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from sparse_opt.algebra.completion import AS_LLVM, Policy, plan_kernel
from sparse_opt.algebra.declined import Declined
from sparse_opt.algebra.parallel import Strategy
from sparse_opt.algebra.plan import Plan
from sparse_opt.algebra.schedule import Assembly
from sparse_opt.dialects import linalg, scf
from sparse_opt.dialects.scf import flow_patterns
from sparse_opt.dialects.scf.loop_patterns import carry_exact_tensor_type, remove_trivial_loop
from sparse_opt.ir import Op
from sparse_opt.ir.diagnostics import note
from sparse_opt.ir.effects import is_trivially_dead
from sparse_opt.passes import Pass, option
from sparse_opt.passes.decisions import announce
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, apply_patterns, pattern
from sparse_opt.sparsifier.emit.kernel import EmitStrategy, emit_kernel
from sparse_opt.sparsifier.pins import check_pins, illegal_pins, read_pins
from sparse_opt.sparsifier.reader import KernelReader, is_sparse_kernel, why_unreadable
from sparse_opt.targets import Target, target_option
from sparse_opt.transforms._outputs import protect_outputs

_FOR_PATTERNS = [
    remove_trivial_loop,
    carry_exact_tensor_type,
    *(pattern(scf.ForOp)(flow.rewrite) for flow in flow_patterns.PATTERNS),
]
"""Of the new ops, only scf.for is canonicalized."""


class Sparsified(NamedTuple):
    reader: KernelReader
    plan: Plan
    strategy: Strategy
    previous: Op | None
    """The new ops are those between this one and the kernel."""


class NotSparsified(NamedTuple):
    kernel: linalg.StructuredOp
    declined: Declined
    culprit: Op | None
    """The op of the body that is at fault, if one is."""


@dataclass(frozen=True)
class Sparsification(Pass, anchor="builtin.module", title="SparsificationPass"):
    """Turn each linalg.generic on sparse tensors into loops over the stored entries.

    The loops of a kernel have to be scheduled by sparse-reinterpret-map first. Its `schedule`
    attribute overrides the options. A kernel that is left as it is gets a warning that says why.
    An output that is read later is copied first.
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
    target: Target = target_option()

    def run(self, op: Op) -> None:
        protect_outputs(op, is_sparse_kernel, _will_write)
        declined: dict[Op, NotSparsified] = {}
        apply_patterns(op, [sparsify.bind(self, declined), *_FOR_PATTERNS])
        for kernel in op.walk() if declined else ():
            if kernel in declined:
                _warn(*declined[kernel])


def _will_write(op: linalg.StructuredOp) -> bool:
    return not isinstance(_plan(KernelReader(op)), Declined)


def _plan(reader: KernelReader, policy: Policy = AS_LLVM) -> Plan | Declined:
    op = reader.op
    return why_unreadable(op) or plan_kernel(reader.kernel, read_pins(op), policy)


@pattern(linalg.StructuredOp)
def sparsify(
    op: linalg.StructuredOp,
    rewriter: Rewriter,
    options: Sparsification,
    declined: dict[Op, NotSparsified],
) -> Outcome:
    if not is_sparse_kernel(op):
        check_pins(op)
        return NoMatch("no operand is sparse")
    reader, policy = KernelReader(op), Policy(options.parallelization_strategy)
    plan = _plan(reader, policy)
    if isinstance(plan, Declined):
        if plan.is_about_pins:
            raise illegal_pins(op, plan, policy)
        culprit = None if plan.site is None else reader.sites[plan.site].op
        declined[op] = NotSparsified(op, plan, culprit)
        announce(declined[op])
        return NoMatch(str(plan))
    previous, strategy = op.previous, options.sparse_emit_strategy
    if strategy is EmitStrategy.SPARSE_ITERATOR and read_pins(op).parallel:
        strategy = EmitStrategy.FUNCTIONAL  # Iterate ops have no parallel form.
    result = emit_kernel(rewriter, reader, plan, strategy, options.target.threads)
    announce(Sparsified(reader, plan, policy.parallelization, previous))
    output, outcome = op.operands[-1], rewriter.replace(op, result)
    has_own_arrays = plan.schedule.assembly not in (Assembly.STORE, Assembly.INSERT)
    if has_own_arrays and output.op and all(map(is_trivially_dead, output.users)):
        for unused in dict.fromkeys([*output.users, output.op]):
            rewriter.erase(unused)  # Or else its positions would be allocated and cleared.
    return outcome


def _warn(kernel: Op, declined: Declined, culprit: Op | None) -> None:
    notes = [note(culprit.loc, f"'{culprit.name}' is here")] if culprit else []
    kernel.warn(f"'{kernel.name}' is not sparsified: {declined}", *notes)
