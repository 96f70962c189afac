"""The sparse-fuse-launches pass.

    parallel i: parallel p in row i: w[p] = exp(t[p])
    parallel i: total[i] = sum of w[p] in row i
    parallel i, l: out[i, l] = sums[i, l] / total[i]

are three launches, each of which brings what the one before has written from memory again. But no
iteration needs the work of any other, so one group can do its part of all three.
"""

from __future__ import annotations

from sparse_opt.dialects import func, scf
from sparse_opt.ir import Block, Op
from sparse_opt.passes import Pass
from sparse_opt.targets.gpu.origins import Origins
from sparse_opt.targets.gpu.passes.sparse_fuse_launches.fusion import Fusion
from sparse_opt.targets.gpu.passes.sparse_fuse_launches.hazards import Hazards
from sparse_opt.targets.gpu.passes.sparse_fuse_launches.tables import share_tables
from sparse_opt.targets.gpu.unread import drop_unread_buffers


class SparseFuseLaunches(Pass, anchor="builtin.module"):
    """Join parallel loops for a GPU, where each iteration needs only the same one of another.

    As for sparse-offload, an argument that a public function writes must overlap no other.
    """

    def run(self, op: Op) -> None:
        drop_unread_buffers(op)
        hazards = Hazards(Origins(op))
        for block in _blocks_with_launches(op):
            share_tables(block, hazards)
            Fusion(hazards, are_launches=True).run(block)


def _blocks_with_launches(module: Op) -> list[Block]:
    loops = [loop for f in module.find_all(func.FuncOp) for loop in f.find_all(scf.ParallelOp)]
    return [*dict.fromkeys(loop.block for loop in loops if not loop.enclosing(scf.ParallelOp))]
