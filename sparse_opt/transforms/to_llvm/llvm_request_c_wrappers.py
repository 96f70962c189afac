"""The llvm-request-c-wrappers pass."""

from __future__ import annotations

from sparse_opt.dialects import func
from sparse_opt.ir import UNIT, Op
from sparse_opt.passes import Pass


class LLVMRequestCWrappers(Pass, anchor="func.func", title="LLVMRequestCWrappersPass"):
    """Mark each function so that lowering gives it a C interface, `_mlir_ciface_NAME`."""

    def run(self, op: Op) -> None:
        op.attributes[func.C_INTERFACE] = UNIT
