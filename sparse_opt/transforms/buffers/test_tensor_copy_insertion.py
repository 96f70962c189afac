"""The test-tensor-copy-insertion pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.bufferize.copies import insert_copies
from sparse_opt.bufferize.options import Options, Spaces
from sparse_opt.ir import Op
from sparse_opt.passes import Pass, option


@dataclass(frozen=True)
class TestTensorCopyInsertion(
    Pass, anchor="builtin.module", title="(anonymous namespace)::TestTensorCopyInsertionPass"
):
    """Copy each tensor that an op would overwrite while it is constant or still needed."""

    allow_return_allocs_from_loops: bool = option(False, "Let a loop yield a new buffer.")
    bufferize_function_boundaries: bool = option(False, "Let functions overwrite their arguments.")
    must_infer_memory_space: bool = option(False, "Refuse a copy of unknown memory space.")

    def run(self, op: Op) -> None:
        options = Options(
            function_boundaries=self.bufferize_function_boundaries,
            allow_allocs_from_loops=self.allow_return_allocs_from_loops,
            spaces=Spaces.NONE if self.must_infer_memory_space else Spaces.DEFAULT,
        )
        insert_copies(op, options)
