"""The cf dialect: branches between blocks."""

from sparse_opt.dialects.cf.builders import assert_, br
from sparse_opt.dialects.cf.ops import AssertOp, BranchOp, CondBranchOp, SwitchOp

__all__ = ["AssertOp", "BranchOp", "CondBranchOp", "SwitchOp", "assert_", "br"]
