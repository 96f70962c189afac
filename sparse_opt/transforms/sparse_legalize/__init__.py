"""The sparse-legalize pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.algebra.schedule import UNPINNED
from sparse_opt.dialects import linalg, sparse_tensor, tensor
from sparse_opt.formats import is_sparse, levels_of
from sparse_opt.ir import Op, before
from sparse_opt.passes import Pass, option
from sparse_opt.sparsifier.pins import check_pins
from sparse_opt.transforms.sparse_legalize import high_ranks, kernels, tensor_ops
from sparse_opt.transforms.sparse_legalize.legalizer import Change, Goals, Kind, Legalizer
from sparse_opt.transforms.sparse_legalize.lists import fills_on_grid

__all__ = ["Change", "Goals", "Kind", "SparseLegalize", "legalize"]


@dataclass(frozen=True)
class SparseLegalize(Pass, anchor="builtin.module"):
    """Rewrite the sparse kernels and ops that later passes would decline into ones they take.

    It adds reordered copies, sparse temporaries and sorts, so that the cost follows the stored
    entries. A remark marks each kernel that has to visit or store the absent entries too. What
    compiles already is left as it is.
    """

    reorder_products: bool = option(
        False,
        "Also rewrite the products of sparse tensors that compile already, but may pair all rows "
        "of one with all of another, as CSR times CSC does.",
    )
    follow_entries: bool = option(
        False,
        "Also rewrite the kernels that compile already, but step through a whole operand again "
        "and again, allocate by a dimension, or take long to compile at a high rank.",
    )
    enable_runtime_library: bool = option(
        False, "Also rewrite the copies of sparse tensors, which mlir-opt's library route refuses."
    )
    widen_sums: bool = option(
        False, "Also sum repeated entries in f64 before a kernel adds them to narrower floats."
    )
    avoid_insertion: bool = option(
        False,
        "With follow-entries, also fill sparse results as a GPU's threads can, with no insertion.",
    )

    def run(self, op: Op) -> None:
        goals = self.reorder_products, self.enable_runtime_library, self.follow_entries
        legalize(op, Goals(*goals, self.widen_sums, self.avoid_insertion))


def legalize(root: Op, goals: Goals | None = None) -> list[Change]:
    """Runs the pass, and tells what it added and why."""
    b = Legalizer(root, goals or Goals())
    ops = root.walk(post_order=True)
    # Pads come last, since one may stay if only kernels use it in the end.
    for op in sorted(ops, key=lambda op: isinstance(op, tensor.PadOp)):
        b.pending.append(op)
        while b.pending:
            _legalize_op(b.pending.popleft(), b)
    for op in root.find_all(sparse_tensor.ConvertOp) if b.goals.follow_entries else ():
        is_deep = high_ranks.is_deep(op.dest.type) and op.source.type is not op.dest.type
        if is_deep and not fills_on_grid(b, levels_of(op.dest)):
            b.point, b.loc = before(op), op.loc
            high_ranks.convert_through_list(op, b)
    for op in root.find_all(linalg.StructuredOp):
        if b.pins_of(op) != UNPINNED:
            check_pins(op, b.policy)
    return b.changes


def _legalize_op(op: Op, b: Legalizer) -> None:
    if op.erased:
        return
    if isinstance(op, linalg.StructuredOp):
        b.point, b.loc = before(op), op.loc
        kernels.legalize_kernel(op, b)
    elif any(is_sparse(value.type) for value in (*op.operands, *op.results)):
        b.point, b.loc = before(op), op.loc
        tensor_ops.legalize_op(op, b)
    elif tensor_ops.computes_dense_elements(op):
        b.point, b.loc = before(op), op.loc
        tensor_ops.elementwise(op, b)
