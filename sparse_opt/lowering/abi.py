"""How values cross the boundary of a function."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import islice

from sparse_opt.dialects import llvm
from sparse_opt.ir import FALSE, MemRefType, Type, UnrankedMemRefType, Value, i64
from sparse_opt.lowering.code import Code
from sparse_opt.lowering.descriptors import Descriptor
from sparse_opt.lowering.function import Lowered
from sparse_opt.lowering.types import WORD, argument_types


def to_arguments(c: Code, types: Sequence[Type], values: Iterable[Lowered]) -> list[Value]:
    arguments: list[Value] = []
    for type, value in zip(types, values, strict=True):
        if isinstance(value, Descriptor):
            arguments += map(c.word, value.fields)
        elif isinstance(type, UnrankedMemRefType):
            arguments += c.member(value, 0), c.member(value, 1)
        else:
            arguments.append(value)
    return arguments


def from_arguments(c: Code, types: Sequence[Type], arguments: Iterable[Value]) -> list[Lowered]:
    rest = iter(arguments)
    values: list[Lowered] = []
    for type in types:
        parts = list(islice(rest, len(argument_types(type))))
        if isinstance(type, MemRefType):
            values.append(Descriptor.of(type, parts))
        else:
            values.append(c.struct(*parts) if isinstance(type, UnrankedMemRefType) else parts[0])
    return values


def move_descriptor(c: Code, unranked: Value, *, to_heap: bool) -> Value:
    """An unranked memref's descriptor is on the stack, but on the heap while it is returned."""
    rank, old = c.member(unranked, 0), c.member(unranked, 1)
    words = c.add(c.mul(rank, 2), 3)
    size = c.word(c.mul(words, WORD))
    new = c.call_library("malloc", size, result=llvm.ptr)[0] if to_heap else c.slot(i64, words)
    c.do("intr.memcpy", new, old, size, isVolatile=FALSE)
    if not to_heap:
        c.call_library("free", old)
    return c.struct(rank, new)
