"""The cf dialect: branches between blocks."""

from sparse_opt.dialects.cf import forms as forms
from sparse_opt.dialects.cf.builders import assert_, br, guard
from sparse_opt.dialects.cf.ops import AssertOp, BranchOp, CondBranchOp, GuardOp, SwitchOp

__all__ = ["AssertOp", "BranchOp", "CondBranchOp", "GuardOp", "SwitchOp", "assert_", "br", "guard"]
