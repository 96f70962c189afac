"""The expand-realloc pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.dialects.shaped.sizes import Mixed, as_value, dynamic_part
from sparse_opt.ir import DYNAMIC, MemRefType, Op
from sparse_opt.passes import Pass, option
from sparse_opt.rewrite import Outcome, Rewriter, pattern
from sparse_opt.transforms._expansion import expand_ops


@dataclass(frozen=True)
class ExpandRealloc(Pass, title="ExpandReallocPass"):
    """Turn memref.realloc into an allocation and a copy where it grows, and else a view."""

    emit_deallocs: bool = option(True, "Free the old buffer once it is copied.")

    def run(self, op: Op) -> None:
        expand_ops(
            op,
            [_grow_or_view.bind(self.emit_deallocs)],
            into=("arith", "scf", "memref"),
            expands=lambda op: isinstance(op, memref.ReallocOp),
        )


@pattern(memref.ReallocOp)
def _grow_or_view(op: memref.ReallocOp, b: Rewriter, free_source: bool) -> Outcome:
    source, type = op.source, op.memref.typed(MemRefType)
    (length,) = source.typed(MemRefType).shape
    old: Mixed = memref.dim(b, source, 0) if length == DYNAMIC else length
    new: Mixed = op.dynamic_result_size or type.shape[0]
    branch = scf.if_(b, arith.cmpi(b, "ult", as_value(b, old), as_value(b, new)), [type])
    with branch.then():
        alignment = op.alignment.value if op.alignment else None
        grown = memref.alloc(b, type, dynamic_part([new]), alignment=alignment)
        memref.copy(b, source, memref.subview(b, grown, [0], [old], [1]))
        if free_source:
            memref.dealloc(b, source)
        branch.yield_(grown)
    with branch.otherwise():
        branch.yield_(memref.reinterpret_cast(b, source, 0, [new], [1], type))
    return b.replace(op, branch.results)
