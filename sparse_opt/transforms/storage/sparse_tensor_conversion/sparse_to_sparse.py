"""Lowers the copies and conversions of sparse tensors that earlier passes left to loops."""

from __future__ import annotations

from sparse_opt.dialects import bufferization, tensor
from sparse_opt.dialects.sparse_tensor import ConvertOp
from sparse_opt.formats import is_sparse, levels_of
from sparse_opt.ir import Op
from sparse_opt.passes.registry import named_pass
from sparse_opt.rewrite import Outcome, Rewriter, apply_patterns, pattern
from sparse_opt.storage import staging
from sparse_opt.storage.sinks import Manner
from sparse_opt.transforms.sparse_legalize.lists import copy_by_entries
from sparse_opt.transforms.storage.lower_sparse_ops_to_foreach import copies, sizes

THROUGH_COO, DIRECT = 1, 2


@pattern(ConvertOp)
def _copy(op: ConvertOp, rewriter: Rewriter) -> Outcome:
    if staging.needs_sort(op):
        return staging.replace_with_stages(op, rewriter)
    return copies.insert_directly(op, rewriter, Manner())


def lower_conversions(root: Op, strategy: int) -> None:
    needs_loops = False
    for copy in root.find_all(bufferization.AllocTensorOp):
        if copy.copy and is_sparse(copy.copy.type):  # The library has no call for this.
            rewriter, needs_loops = Rewriter.before(copy), True
            rewriter.replace(copy, copy_by_entries(rewriter, copy.copy))
    for op in root.find_all(ConvertOp):
        if not (is_sparse(op.source.type) and is_sparse(op.dest.type)):
            continue
        old, new, rewriter = levels_of(op.source), levels_of(op.dest), Rewriter.before(op)
        if old.encoding is new.encoding and old.element is new.element:
            rewriter.replace(op, tensor.cast_if_needed(rewriter, op.source, new.type))
            continue
        needs_loops = True
        if strategy == THROUGH_COO:
            staging.replace_with_stages(op, rewriter)
        elif strategy == DIRECT and staging.needs_sort(op):
            raise op.error(
                "cannot insert directly, since the source gives its entries in another order than "
                "the result stores them; use s2s-strategy=1, or 0"
            )
    if needs_loops:
        apply_patterns(root, [_copy, sizes.dim_from_levels])
        named_pass("sparse-reinterpret-map", scope="except-generic").run(root)
        named_pass("lower-sparse-foreach-to-scf").run(root)
