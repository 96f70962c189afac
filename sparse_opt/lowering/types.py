"""The llvm type of each builtin type, and its size in memory on a 64-bit target."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import llvm
from sparse_opt.ir import (
    ComplexType,
    FloatType,
    FunctionType,
    IndexType,
    IntegerType,
    MemRefType,
    TensorType,
    Type,
    UnrankedMemRefType,
    UnrankedTensorType,
    VectorType,
    bit_width,
    i64,
)
from sparse_opt.ir.memos import remembered

FLOAT_NAMES = {
    "f16": "half",
    "bf16": "bfloat",
    "f32": "float",
    "f64": "double",
    "f80": "x86_fp80",
    "f128": "fp128",
}
UNRANKED = llvm.StructType((i64, llvm.ptr))
"""The rank, and a pointer to the descriptor."""
WORD = 8


class UnlowerableError(Exception):
    """Its text continues a sentence that starts with the name of the op being lowered."""


@remembered
def llvm_type(type: Type) -> Type:
    match type:
        case IntegerType() | IndexType():
            return IntegerType(type.width)
        case FloatType() if type.name in FLOAT_NAMES:
            return type
        case ComplexType():
            return llvm.StructType((llvm_type(type.element),) * 2)
        case VectorType() if not any(type.scalable[:-1]):
            return _nested_rows(type)
        case MemRefType():
            return descriptor_type(type.rank)
        case UnrankedMemRefType():
            return UNRANKED
        case FunctionType():
            return llvm.ptr
        case llvm.LLVMType():
            return type
        case TensorType() | UnrankedTensorType():
            raise UnlowerableError(
                f"still works on {type}; run --sparsification-and-bufferization first"
            )
        case _ if getattr(type, "name", "") == "sparse_tensor.storage_specifier":
            raise UnlowerableError(
                "still works on a storage specifier; run --sparse-storage-specifier-to-llvm first"
            )
    raise UnlowerableError(f"works on {type}, which LLVM has no type for")


def _nested_rows(type: VectorType) -> Type:
    """Arrays, around a vector for the last dimension."""
    nested: Type = VectorType(type.shape[-1:] or (1,), llvm_type(type.element), type.scalable[-1:])
    for size in reversed(type.shape[:-1]):
        nested = llvm.ArrayType(size, nested)
    return nested


def descriptor_type(rank: int) -> llvm.StructType:
    """The allocated and the aligned pointer, the offset, the sizes and the strides."""
    lists = (llvm.ArrayType(rank, i64),) * 2 if rank else ()
    return llvm.StructType((llvm.ptr, llvm.ptr, i64, *lists))


def argument_types(type: Type) -> list[Type]:
    """The arguments that one argument of a func.func becomes."""
    if isinstance(type, MemRefType):
        return [llvm.ptr, llvm.ptr, *[i64] * (1 + 2 * type.rank)]
    return list(UNRANKED.members) if isinstance(type, UnrankedMemRefType) else [llvm_type(type)]


def result_type(types: Sequence[Type]) -> Type:
    if len(types) > 1:
        return llvm.StructType(tuple(map(llvm_type, types)))
    return llvm_type(types[0]) if types else llvm.void


def function_type(type: FunctionType) -> llvm.FunctionType:
    inputs = tuple(part for input in type.inputs for part in argument_types(input))
    return llvm.FunctionType(result_type(type.results), inputs)


def _padded(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


@remembered
def alignment_of(type: Type) -> int:
    if isinstance(type, llvm.ArrayType):
        return alignment_of(type.element)
    if isinstance(type, llvm.StructType):
        return 1 if type.packed else max(map(alignment_of, type.members), default=1)
    return size_of(type) if isinstance(type, VectorType) else min(size_of(type), 16)


@remembered
def size_of(type: Type) -> int:
    """The bytes from one value of an llvm type to the next in an array."""
    if isinstance(type, llvm.ArrayType):
        return type.count * size_of(type.element)
    if isinstance(type, llvm.StructType):
        size = 0
        for member in type.members:
            size = _padded(size, 1 if type.packed else alignment_of(member)) + size_of(member)
        return _padded(size, alignment_of(type))
    lanes, scalar = (type.shape[0], type.element) if isinstance(type, VectorType) else (1, type)
    bits = lanes * (8 * WORD if isinstance(scalar, llvm.PointerType) else bit_width(scalar))
    size = 1 << (max(bits, 8) - 1).bit_length() - 3
    return _padded(-(-bits // 8), 16) if size > 16 and isinstance(type, IntegerType) else size
