"""How values cross the boundary of a function."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import islice

from sparse_opt.dialects import llvm
from sparse_opt.ir import FALSE, MemRefType, Type, UnrankedMemRefType, Value, i8
from sparse_opt.lowering.code import Code
from sparse_opt.lowering.descriptors import Descriptor
from sparse_opt.lowering.function import Lowered, Lowering
from sparse_opt.lowering.types import WORD, Convention, size_of, static_numbers


def to_arguments(
    c: Code, convention: Convention, types: Sequence[Type], values: Iterable[Lowered]
) -> list[Value]:
    arguments: list[Value] = []
    for type, value in zip(types, values, strict=True):
        if isinstance(value, Descriptor):
            arguments += [_bare(c, value)] if convention.bare_pointers else value.exported(c)
        elif isinstance(type, UnrankedMemRefType):
            arguments += c.member(value, 0), c.member(value, 1)
        else:
            arguments.append(value)
    return arguments


def from_arguments(
    c: Code, convention: Convention, types: Sequence[Type], arguments: Iterable[Value]
) -> list[Lowered]:
    rest = iter(arguments)
    values: list[Lowered] = []
    for type in types:
        parts = list(islice(rest, len(convention.argument_types(type))))
        if not isinstance(type, MemRefType):
            values.append(c.struct(*parts) if isinstance(type, UnrankedMemRefType) else parts[0])
        elif convention.bare_pointers:
            values.append(_from_bare(c, type, *parts))
        else:
            values.append(Descriptor.of(c, type, parts))
    return values


def to_result(c: Code, convention: Convention, type: Type, value: Lowered) -> Value:
    if isinstance(value, Descriptor):
        return _bare(c, value) if convention.bare_pointers else value.pack(c)
    return _move(c, value, to_heap=True) if isinstance(type, UnrankedMemRefType) else value


def from_result(c: Lowering, convention: Convention, type: Type, value: Value) -> Lowered:
    if isinstance(type, UnrankedMemRefType):
        return _move(c, value, to_heap=False)
    if isinstance(type, MemRefType) and convention.bare_pointers:
        return _from_bare(c, type, value)
    return c.unpack(value, type)


def _bare(c: Code, memref: Descriptor) -> Value:
    return c.in_space(memref.aligned, memref.pointer)


def _from_bare(c: Code, type: MemRefType, pointer: Value) -> Descriptor:
    return Descriptor.of(c, type, [pointer, pointer, *static_numbers(type)])


def _move(c: Code, unranked: Value, *, to_heap: bool) -> Value:
    """An unranked memref's descriptor is on the stack, but on the heap while it is returned."""
    rank, old = c.member(unranked, 0), c.member(unranked, 1)
    size = c.word(c.add(c.mul(rank, 2 * size_of(c.index)), 2 * WORD + size_of(c.index)))
    if to_heap:
        (new,) = c.call_library("malloc", size, result=llvm.ptr)
    else:
        new = c.slot(i8, size, alignment=WORD)
    c.do("intr.memcpy", new, old, size, isVolatile=FALSE)
    if not to_heap:
        c.call_library("free", old)
    return c.struct(rank, new)
