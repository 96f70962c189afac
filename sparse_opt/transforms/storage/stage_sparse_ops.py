"""The stage-sparse-ops pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.dialects import bufferization, sparse_tensor
from sparse_opt.formats import is_sparse
from sparse_opt.ir import Op, after
from sparse_opt.passes import Pass, option
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, apply_patterns, pattern
from sparse_opt.storage.staging import stage_with_sort
from sparse_opt.targets import Target, target_option

_READ_ENTRIES = {
    "func.return",
    "func.call",
    "func.call_indirect",
    "sparse_tensor.positions",
    "sparse_tensor.convert",
    "sparse_tensor.concatenate",
    "sparse_tensor.disassemble",
    "sparse_tensor.out",
}
_INDIFFERENT = {
    "sparse_tensor.coordinates",
    "sparse_tensor.coordinates_buffer",
    "sparse_tensor.values",
    "sparse_tensor.number_of_entries",
    "sparse_tensor.lvl",
    "tensor.dim",
    "bufferization.dealloc_tensor",
}


@dataclass(frozen=True)
class StageSparseOps(Pass, anchor="func.func", title="StageSparseOperations"):
    """Split a convert or concatenate that changes the order of entries into list, sort, insert.

    It also finishes the storage of a new tensor that is read with nothing inserted. A GPU
    sorts within the conversion, so it gets only that.
    """

    widen_sums: bool = option(False, "Add up repeated entries of f16, bf16 and f32 in f64.")
    target: Target = target_option()

    def run(self, op: Op) -> None:
        stages = [] if self.target.is_device else [stage_with_sort.bind(self.widen_sums)]
        apply_patterns(op, [finish_empty_tensor, *stages])


@pattern(bufferization.AllocTensorOp)
def finish_empty_tensor(op: bufferization.AllocTensorOp, rewriter: Rewriter) -> Outcome:
    """Positions are complete only once insertion has ended, even if it never began."""
    users = list(op.tensor.users)
    names = {user.name for user in users} - _INDIFFERENT
    if op.copy or not is_sparse(op.tensor.type) or not names or not names <= _READ_ENTRIES:
        return NoMatch("the tensor is not read while still empty")
    rewriter.point = after(op)
    finished = sparse_tensor.load(rewriter, op.tensor, has_inserts=True)
    return rewriter.replace_uses(op.tensor, finished, users)
