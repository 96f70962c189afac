"""The llvm dialect: its types, and the few ops that sparse storage needs.

The other ops are in `llvm.ops`, which loads only when one of them is mentioned.
"""

from sparse_opt.dialects.llvm.attributes import FastMathFlags, Linkage
from sparse_opt.dialects.llvm.types import (
    ArrayType,
    FunctionType,
    LLVMType,
    PointerType,
    StructType,
    VoidType,
    member_type,
    ptr,
    void,
)
from sparse_opt.dialects.llvm.values import (
    ExtractValueOp,
    FillerOp,
    InsertValueOp,
    MemberOp,
    PoisonOp,
    UndefOp,
    ZeroOp,
    extractvalue,
    insertvalue,
    inttoptr,
    poison,
    zero,
)

__all__ = [
    "ArrayType",
    "ExtractValueOp",
    "FastMathFlags",
    "FillerOp",
    "FunctionType",
    "InsertValueOp",
    "LLVMType",
    "Linkage",
    "MemberOp",
    "PointerType",
    "PoisonOp",
    "StructType",
    "UndefOp",
    "VoidType",
    "ZeroOp",
    "extractvalue",
    "insertvalue",
    "inttoptr",
    "member_type",
    "poison",
    "ptr",
    "void",
    "zero",
]
