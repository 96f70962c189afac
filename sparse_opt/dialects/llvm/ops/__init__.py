"""Functions, instructions and intrinsics. Most are rows of tables, which `named` looks up."""

from sparse_opt.dialects.llvm.ops import arithmetic, intrinsics
from sparse_opt.dialects.llvm.ops import forms as forms
from sparse_opt.dialects.llvm.ops.arithmetic import ConstantOp
from sparse_opt.dialects.llvm.ops.control import (
    BrOp,
    CallOp,
    CondBrOp,
    FuncOp,
    ReturnOp,
    SwitchOp,
    UnreachableOp,
)
from sparse_opt.dialects.llvm.ops.memory import (
    DYNAMIC_INDEX,
    AddressOfOp,
    AllocaOp,
    AtomicCmpXchgOp,
    AtomicRMWOp,
    GEPOp,
    GlobalOp,
    LoadOp,
    StoreOp,
)
from sparse_opt.ir import Op, registry

__all__ = [
    "DYNAMIC_INDEX",
    "AddressOfOp",
    "AllocaOp",
    "AtomicCmpXchgOp",
    "AtomicRMWOp",
    "BrOp",
    "CallOp",
    "CondBrOp",
    "ConstantOp",
    "FuncOp",
    "GEPOp",
    "GlobalOp",
    "LoadOp",
    "ReturnOp",
    "StoreOp",
    "SwitchOp",
    "UnreachableOp",
    "arithmetic",
    "intrinsics",
    "named",
]


def named(mnemonic: str) -> type[Op]:
    """The class of `llvm.<mnemonic>`."""
    return registry.OPS[f"llvm.{mnemonic}"]
