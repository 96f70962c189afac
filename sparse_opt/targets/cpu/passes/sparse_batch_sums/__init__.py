"""The sparse-batch-sums pass.

    for p in lo..hi: out[p] = reduce(a[p] * u * v[j[p], :])

spends as long on adding up the lanes of each vector, and on `a`, as on the products. It becomes

    for p in lo..whole step 4:
      out[p:p+4] = a[p:p+4] * reduce_each(u * v[j[p], :], ..., u * v[j[p + 3], :])
    if a result is not finite, or an `a` is huge: the plain loop over lo..whole
    the plain loop over whole..hi

A sum that is scaled afterwards can overflow or underflow where its terms do not. The second line
rules that out.
"""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.dialects import scf
from sparse_opt.ir import Op
from sparse_opt.passes import Pass
from sparse_opt.targets import Target, target_option
from sparse_opt.targets.cpu.passes.sparse_batch_sums.batches import batch
from sparse_opt.targets.cpu.passes.sparse_batch_sums.sums import StoredSum


@dataclass(frozen=True)
class SparseBatchSums(Pass):
    """Add up the vectors of four adjacent results together, and scale them afterwards."""

    target: Target = target_option()

    def run(self, op: Op) -> None:
        for loop in op.find_all(scf.ForOp):
            if stored_sum := StoredSum.in_loop(loop):
                batch(stored_sum, self.target)
