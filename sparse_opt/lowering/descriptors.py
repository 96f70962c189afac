"""A ranked memref as its separate fields. It becomes a struct only where the ABI needs one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sparse_opt.dialects import llvm
from sparse_opt.dialects.shaped.sizes import Mixed
from sparse_opt.ir import DYNAMIC, MemRefType, Type, Value
from sparse_opt.lowering.code import Code
from sparse_opt.lowering.types import descriptor_type, pointer_type, static_numbers


class Descriptor(NamedTuple):
    """Its pointers are in the default address space; `pointer` is their type to the outside."""

    element: Type
    pointer: Type
    allocated: Value
    aligned: Value
    offset: Mixed
    sizes: Sequence[Mixed]
    strides: Sequence[Mixed]

    @staticmethod
    def of(c: Code, type: MemRefType, fields: Sequence[Mixed]) -> Descriptor:
        """From all fields, in order. What the type knows takes their place."""
        allocated, aligned, *given = fields
        assert isinstance(allocated, Value) and isinstance(aligned, Value)
        pairs = zip(given, static_numbers(type), strict=True)
        offset, *rest = (field if static == DYNAMIC else static for field, static in pairs)
        sizes, strides = rest[: type.rank], rest[type.rank :]
        allocated, aligned = c.in_space(allocated, llvm.ptr), c.in_space(aligned, llvm.ptr)
        element, pointer = c.llvm_type(type.element), pointer_type(type)
        return Descriptor(element, pointer, allocated, aligned, offset, sizes, strides)

    @staticmethod
    def unpack(c: Code, struct: Value, type: MemRefType) -> Descriptor:
        pairs = zip(_positions(type.rank), (DYNAMIC, DYNAMIC, *static_numbers(type)), strict=True)
        return Descriptor.of(
            c, type, [c.member(struct, *at) if n == DYNAMIC else n for at, n in pairs]
        )

    @property
    def fields(self) -> list[Mixed]:
        return [self.allocated, self.aligned, self.offset, *self.sizes, *self.strides]

    def exported(self, c: Code) -> list[Value]:
        """The fields as other functions and other passes know them."""
        pointers = (c.in_space(pointer, self.pointer) for pointer in (self.allocated, self.aligned))
        return [*pointers, *map(c.word, self.fields[2:])]

    def pack(self, c: Code) -> Value:
        rank = len(self.sizes)
        members = zip(_positions(rank), self.exported(c), strict=True)
        return c.assemble(descriptor_type(rank, self.pointer, c.index), members)

    def position(self, c: Code, subscripts: Iterable[Mixed]) -> Mixed:
        """In elements from the aligned pointer. Subscripts left out at the end are 0."""
        position = self.offset
        for subscript, stride in zip(subscripts, self.strides, strict=False):
            position = c.add(position, c.mul(subscript, stride))
        return position

    def address(self, c: Code, subscripts: Iterable[Mixed] = (), *, inside: bool = False) -> Value:
        return c.address(self.aligned, self.element, self.position(c, subscripts), inside=inside)


def row_major(c: Code, sizes: Sequence[Mixed]) -> list[Mixed]:
    """The strides of contiguous memory."""
    strides: list[Mixed] = [1] * len(sizes)
    for dim in reversed(range(len(sizes) - 1)):
        strides[dim] = c.mul(strides[dim + 1], sizes[dim + 1])
    return strides


def _positions(rank: int) -> list[tuple[int, ...]]:
    return [(0,), (1,), (2,), *((field, dim) for field in (3, 4) for dim in range(rank))]
