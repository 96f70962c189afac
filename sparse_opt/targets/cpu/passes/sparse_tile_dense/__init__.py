"""The sparse-tile-dense pass.

It only arranges loops, and marks them as a kernel's. The passes that put the rows and sums of
sparse kernels into vector registers then do the same for these.

    out[m, n] += a[m, k] * b[k, n]       in blocks of all three loops, and bands of four rows
    out[m] += a[m, k] * x[k]             with the sum carried through the loop over k

Each element of the result takes its terms in the order that it did.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from sparse_opt.dialects import linalg, scf
from sparse_opt.ir import DYNAMIC, Builder, MemRefType, Op, before
from sparse_opt.ir.effects import is_effect_free
from sparse_opt.passes import Pass, option
from sparse_opt.targets._loops import aliasing
from sparse_opt.targets.cpu.passes.sparse_tile_dense.contraction import Contraction
from sparse_opt.targets.cpu.passes.sparse_tile_dense.nests import Blocks, Dots

_FEWEST_ITERATIONS = 4096


@dataclass(frozen=True)
class SparseTileDense(Pass):
    """Turn dense linalg reductions on memrefs into loops that suit the caches and registers."""

    parallel: bool = option(False, "Make the outermost loop over the result an scf.parallel.")

    def run(self, op: Op) -> None:
        for kernel in filter(_is_candidate, op.find_all(linalg.StructuredOp)):
            self._tile(kernel)

    def _tile(self, op: linalg.StructuredOp) -> None:
        contraction, out = Contraction.of(op), op.outputs[0]
        nest = contraction and (Blocks.of(contraction) or Dots.of(contraction))
        read = [value for value in op.inputs if isinstance(value.type, MemRefType)]
        suspects = aliasing.testable_overlaps(out, read, op)
        if nest is None or suspects is None:
            return
        b = Builder(before(op), op.loc)
        if not suspects:
            nest.build(b, parallel=self.parallel)
            op.erase()
            return
        choice = scf.if_(b, aliasing.test_disjoint(b, out, suspects))
        with choice.then():
            nest.build(b, parallel=self.parallel)
        with choice.otherwise():
            b.insert(op.detach())


def _is_candidate(op: linalg.StructuredOp) -> bool:
    if not op.is_on_buffers or len(op.outputs) != 1 or op.uses_indices:
        return False
    sizes, (*body, _) = op.static_loop_ranges(), op.body
    return (
        (DYNAMIC in sizes or math.prod(sizes) >= _FEWEST_ITERATIONS)
        and aliasing.has_extent(op.outputs[0])
        and op.reads_operand(len(op.inputs))
        and all(not inner.regions and is_effect_free(inner) for inner in body)
    )
