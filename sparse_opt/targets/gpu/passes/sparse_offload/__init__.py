"""The sparse-offload pass.

It first decides where each buffer lives and each op runs, and leaves the device's work as the
outermost scf.parallel loops of `storage.grid`. Then those become launches, and the buffers device
memory. It is one pass because no program in between could run.
"""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.ir import UNIT, Op
from sparse_opt.passes import Pass, option
from sparse_opt.targets.gpu import ON_DEVICE
from sparse_opt.targets.gpu.passes.sparse_offload.launches import MOST_BLOCKS, launch_all
from sparse_opt.targets.gpu.passes.sparse_offload.memory import move_to_device
from sparse_opt.targets.gpu.passes.sparse_offload.normalizing import normalize
from sparse_opt.targets.gpu.passes.sparse_offload.placement import Placement
from sparse_opt.targets.gpu.passes.sparse_offload.program import Program


@dataclass(frozen=True)
class SparseOffload(Pass, anchor="builtin.module"):
    """Move a program on buffers to a GPU: its memory, its parallel loops, and its serial code.

    Public functions then take and give device memory. An argument that one writes must overlap no
    other.
    """

    max_blocks: int = option(MOST_BLOCKS, "A launch of more work than this loops.", minimum=1)

    def run(self, op: Op) -> None:
        if ON_DEVICE in op.attributes:
            return
        normalize(op)
        program = Program(op)
        placement = Placement(program)
        placement.run()
        launch_all(program, placement.launches, min(self.max_blocks, MOST_BLOCKS))
        move_to_device(program, placement.host_ops)
        for function in placement.unused_functions():
            function.erase()
        op.attributes[ON_DEVICE] = UNIT
