"""The sparse-copies-to-conversions pass.

As a kernel, `B[j, i] = A[i, j]` needs a converted copy of `A`, and then copies that. It becomes

    sparse_tensor.convert (sparse_tensor.reinterpret_map %A)
"""

from __future__ import annotations

from sparse_opt.dialects import linalg, sparse_tensor
from sparse_opt.dialects.linalg.attributes import SCHEDULE
from sparse_opt.formats import Levels, has_sparse_level, levels_of
from sparse_opt.formats.tiers import tiers_of
from sparse_opt.ir import DYNAMIC, AffineMap, Op, TensorType
from sparse_opt.passes import Pass
from sparse_opt.rewrite import Rewriter
from sparse_opt.sparsifier.origins import is_fresh


class SparseCopiesToConversions(Pass, anchor="func.func"):
    """Turn a kernel that only copies or transposes into another sparse format into a convert."""

    def run(self, op: Op) -> None:
        for kernel in op.find_all(linalg.GenericOp):
            if _is_sparse_copy(kernel) and (view := _view(kernel)):
                b, (source, empty) = Rewriter.before(kernel), kernel.operands
                viewed = sparse_tensor.remap(b, source, view.type)
                b.replace(kernel, sparse_tensor.convert(b, viewed, empty.type))
                if empty.op and not empty.users:
                    empty.op.erase()


def _is_sparse_copy(kernel: linalg.GenericOp) -> bool:
    return (
        len(kernel.operands) == 2
        and len(kernel.children()) == 1
        and [*kernel.yielded] == [*kernel.input_arguments]
        and all(has_sparse_level(operand.type) for operand in kernel.operands)
        and all(map.is_permutation for map in kernel.indexing_maps)
        and is_fresh(kernel.outputs[0])
        and SCHEDULE not in kernel.attributes
    )


def _view(kernel: linalg.GenericOp) -> Levels | None:
    """The input with the dimensions of the output, if converting that does what the kernel does."""
    old, new = map(levels_of, kernel.operands)
    if old.batch_rank or old.encoding.is_slice or old.dim_to_lvl.symbol_count:
        return None
    if not (tiers_of(new.lvl_types) and new.is_all_ordered and new.lvl_types[-1].unique):
        return None
    read, written = (map.positions or () for map in kernel.indexing_maps)
    shape = tuple(old.dim_shape[read.index(loop)] for loop in written)
    to_levels = old.dim_to_lvl.compose(AffineMap.projection(len(shape), map(written.index, read)))
    if any(size not in (DYNAMIC, own) for size, own in zip(new.dim_shape, shape, strict=True)):
        return None
    if (to_levels, old.lvl_types) == (new.dim_to_lvl, new.lvl_types):
        return None  # That would neither copy nor sum repeated entries.
    return levels_of(TensorType(shape, old.element, old.encoding.replace(dim_to_lvl=to_levels)))
