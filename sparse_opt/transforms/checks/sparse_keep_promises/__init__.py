"""The sparse-keep-promises pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.ir import Op
from sparse_opt.passes import Pass, option
from sparse_opt.transforms.checks.sparse_keep_promises import explicit_values, insertions, structure


@dataclass(frozen=True)
class SparseKeepPromises(Pass, anchor="builtin.module"):
    """Check the arrays of each assemble and the order of each insertion that the program makes.

    A program that makes a tensor with an explicitVal reads the stored values instead.
    """

    enable_runtime_library: bool = option(False, "Check too what only the library needs.")

    def run(self, op: Op) -> None:
        explicit_values.forget_if_made(op)
        for assemble in op.find_all(st.AssembleOp):
            structure.check_assembly(assemble, for_library=self.enable_runtime_library)
        insertions.distrust(op, for_library=self.enable_runtime_library)
