"""The sparse-register-tiling pass.

    for p in lo..hi:
      for k in 0..n: out[i, k] += a[p] * x[j[p], k]

loads and stores the row of `out` for every `p`. It becomes

    for k in 0..n step 32:
      tile = out[i, k:k+32]
      for p in lo..hi: tile += a[p] * x[j[p], k:k+32]
      out[i, k:k+32] = tile

with narrower tiles for the columns that are left over. The rows of a small block get a tile each.
Every element sees the same ops in the same order, but that a sum which sparse-widen-outputs has
widened takes its f32 terms in short runs.

Where `out` might overlap what the loops read, a test at run time chooses between the two.
"""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.ir import Op
from sparse_opt.passes import Pass
from sparse_opt.targets import Target, target_option
from sparse_opt.targets._loops.kernels import innermost_loops
from sparse_opt.targets.cpu.passes.sparse_register_tiling.nest import Nest
from sparse_opt.targets.cpu.passes.sparse_register_tiling.tiles import tile


@dataclass(frozen=True)
class SparseRegisterTiling(Pass):
    """Keep the row of a dense result in vector registers while a kernel's loops add to it."""

    target: Target = target_option()

    def run(self, op: Op) -> None:
        for loop in innermost_loops(op):
            if nest := Nest.around(loop):
                tile(nest, self.target)
