"""The ops of the nvvm dialect in LLVM IR, where each is a call of an intrinsic."""

from __future__ import annotations

from sparse_opt.dialects import nvvm
from sparse_opt.ir import TRUE, Op, registry
from sparse_opt.lowering.llvm_ir.body import NAMED_SPELLERS, Body, result_type


def _plain(f: Body, op: Op, suffix: str = "") -> str:
    return f"call {result_type(op)} @llvm.{op.name}{suffix}({f.typed(*op.operands)})"


def _register(f: Body, op: nvvm.RegisterOp) -> str:
    bounds = "range(i32 {1}, {2}) ".format(*op.range.values) if op.range else ""
    return f"call {bounds}i32 @llvm.{op.name}()"


def _shuffle(f: Body, op: nvvm.ShuffleOp) -> str:
    return _plain(f, op, f".{op.kind.value}.{op.value.type}{'p' * op.gives_validity}")


def _redux(f: Body, op: nvvm.ReduxOp) -> str:
    return _plain(f, op, f".{op.kind.value}{'.abs' * (op.abs is TRUE)}{'.NaN' * (op.nan is TRUE)}")


NAMED_SPELLERS |= {
    **{name: _register for name, op in registry.OPS.items() if issubclass(op, nvvm.RegisterOp)},
    nvvm.BarrierOp.name: lambda f, op: "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)",
    nvvm.SyncWarpOp.name: _plain,
    nvvm.ExitOp.name: _plain,
    nvvm.ShuffleOp.name: _shuffle,
    nvvm.ReduxOp.name: _redux,
}
