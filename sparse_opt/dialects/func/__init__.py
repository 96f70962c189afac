"""The func dialect."""

from sparse_opt.dialects.func import forms as forms
from sparse_opt.dialects.func.builders import call, function, return_
from sparse_opt.dialects.func.ops import (
    C_INTERFACE,
    CallIndirectOp,
    CallOp,
    ConstantOp,
    FuncOp,
    ReturnOp,
)

__all__ = [
    "C_INTERFACE",
    "CallIndirectOp",
    "CallOp",
    "ConstantOp",
    "FuncOp",
    "ReturnOp",
    "call",
    "function",
    "return_",
]
