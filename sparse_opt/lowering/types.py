"""The llvm type of each builtin type, and its size in memory on a 64-bit target."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sparse_opt.dialects import llvm
from sparse_opt.dialects.memref.layouts import strided_layout
from sparse_opt.ir import (
    DYNAMIC,
    ComplexType,
    FloatType,
    FunctionType,
    IndexType,
    IntegerAttr,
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
WORD = 8


class UnlowerableError(Exception):
    """Its text continues a sentence that starts with the name of the op being lowered."""


class ConflictError(UnlowerableError):
    """The program is at odds with its lowering, so that no later pass could do better."""


@remembered
def llvm_type(type: Type, index: IntegerType = i64) -> Type:
    match type:
        case IndexType():
            return index
        case IntegerType():
            return IntegerType(type.width)
        case FloatType() if type.name in FLOAT_NAMES:
            return type
        case ComplexType():
            return llvm.StructType((llvm_type(type.element),) * 2)
        case VectorType() if not any(type.scalable[:-1]):
            return _nested_rows(type, llvm_type(type.element, index))
        case MemRefType():
            return descriptor_type(type.rank, pointer_type(type), index)
        case UnrankedMemRefType():
            return llvm.StructType((index, llvm.ptr))  # The rank, and where the descriptor is.
        case FunctionType():
            return llvm.ptr
        case llvm.LLVMType():
            return type
        case TensorType() | UnrankedTensorType():
            raise UnlowerableError(
                f"still works on {type}; run --sparsification-and-bufferization first"
            )
        case _ if getattr(type, "name", "").startswith(("gpu.async.", "gpu.sparse.")):
            return llvm.ptr  # A stream, or a handle of the library.
        case _ if getattr(type, "name", "") == "sparse_tensor.storage_specifier":
            raise UnlowerableError(
                "still works on a storage specifier; run --sparse-storage-specifier-to-llvm first"
            )
    raise UnlowerableError(f"works on {type}, which LLVM has no type for")


def _nested_rows(type: VectorType, element: Type) -> Type:
    """Arrays, around a vector for the last dimension."""
    nested: Type = VectorType(type.shape[-1:] or (1,), element, type.scalable[-1:])
    for size in reversed(type.shape[:-1]):
        nested = llvm.ArrayType(size, nested)
    return nested


def pointer_type(type: MemRefType) -> llvm.PointerType:
    """A memory space that is no number means nothing on a CPU, and LLVM infers it on a GPU."""
    space = type.memory_space
    return llvm.PointerType(space.value) if isinstance(space, IntegerAttr) else llvm.ptr


def descriptor_type(rank: int, pointer: Type, index: IntegerType) -> llvm.StructType:
    """The allocated and the aligned pointer, the offset, the sizes and the strides."""
    lists = (llvm.ArrayType(rank, index),) * 2 if rank else ()
    return llvm.StructType((pointer, pointer, index, *lists))


class Convention(NamedTuple):
    """The types in which a func.func takes its arguments and gives its results."""

    index_type: IntegerType = i64
    bare_pointers: bool = False
    """Whether a memref travels as its aligned pointer alone."""

    def value_type(self, type: Type) -> Type:
        if not self.bare_pointers or not isinstance(type, MemRefType | UnrankedMemRefType):
            return llvm_type(type, self.index_type)
        if not isinstance(type, MemRefType) or DYNAMIC in static_numbers(type):
            raise ConflictError(f"cannot pass {type} as a bare pointer; give it a static layout")
        return pointer_type(type)

    def argument_types(self, type: Type) -> list[Type]:
        """The arguments that one argument becomes."""
        whole = self.value_type(type)
        if isinstance(type, MemRefType) and not self.bare_pointers:
            return [*[pointer_type(type)] * 2, *[self.index_type] * (1 + 2 * type.rank)]
        return [self.index_type, llvm.ptr] if isinstance(type, UnrankedMemRefType) else [whole]

    def result_type(self, types: Sequence[Type]) -> Type:
        if len(types) > 1:
            return llvm.StructType(tuple(map(self.value_type, types)))
        return self.value_type(types[0]) if types else llvm.void

    def function_type(self, type: FunctionType) -> llvm.FunctionType:
        inputs = tuple(part for input in type.inputs for part in self.argument_types(input))
        return llvm.FunctionType(self.result_type(type.results), inputs)


@remembered
def static_numbers(type: MemRefType) -> tuple[int, ...]:
    """The offset, sizes and strides, as far as the type knows them."""
    layout = strided_layout(type)
    if layout is None:
        raise UnlowerableError(f"works on {type}, whose layout cannot be put as strides")
    return layout.offset, *type.shape, *layout.strides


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
