"""Functions, instructions and intrinsics. Most are rows of tables, which `named` looks up."""

from sparse_opt.dialects.llvm.ops import forms as forms
from sparse_opt.dialects.llvm.ops import intrinsics as intrinsics
from sparse_opt.dialects.llvm.ops.arithmetic import *
from sparse_opt.dialects.llvm.ops.control import *
from sparse_opt.dialects.llvm.ops.memory import *
from sparse_opt.ir import Op, registry


def named(mnemonic: str) -> type[Op]:
    """The class of `llvm.<mnemonic>`."""
    return registry.OPS[f"llvm.{mnemonic}"]
