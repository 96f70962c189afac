"""Opens a tensor file with LLVM's runtime library, and tells it how dimensions become levels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sparse_opt.dialects import arith, llvm, memref
from sparse_opt.formats import Levels, dim_part
from sparse_opt.ir import DYNAMIC, Builder, Value, i32, index
from sparse_opt.storage import abi
from sparse_opt.storage.runtime_calls import RuntimeCalls


class OpenFile(NamedTuple):
    reader: Value
    dim_sizes: list[Value]
    dim_sizes_array: Value


class MapDescription(NamedTuple):
    to_lvl: Value
    to_dim: Value
    lvl_sizes_array: Value
    lvl_sizes: Sequence[Value]


def open_reader(b: Builder, runtime: RuntimeCalls, path: Value, type: Levels) -> OpenFile:
    # To the reader, a size of 0 means any.
    sizes = arith.index_constants(b, [0 if size == DYNAMIC else size for size in type.dim_shape])
    array = abi.on_stack(b, sizes)
    arguments = [path, array, arith.int_constant(b, abi.VALUE_CODES[type.element], i32)]
    (reader,) = runtime.call(
        b, "createCheckedSparseTensorReader", arguments, [llvm.ptr], c_interface=True
    )
    if not type.type.is_static:
        (array,) = runtime.call(
            b, "getSparseTensorReaderDimSizes", [reader], [abi.array_of(index)], c_interface=True
        )
        for dim, size in enumerate(type.dim_shape):
            if size == DYNAMIC:
                sizes[dim] = memref.load(b, array, arith.index_constants(b, [dim]))
    return OpenFile(reader, sizes, array)


def describe_map(
    b: Builder, type: Levels, dim_sizes: Sequence[Value], dim_sizes_array: Value
) -> MapDescription:
    if type.is_identity:
        identity = abi.on_stack(b, arith.index_constants(b, range(type.lvl_rank)))
        return MapDescription(identity, identity, dim_sizes_array, dim_sizes)
    forward, backward = abi.map_codes(type)
    codes, sizes = [], []
    for level, code in enumerate(forward):
        codes.append(arith.index_constant(b, code))
        sizes.append(level_size(b, type, level, dim_sizes))
    inverse = arith.index_constants(b, backward)
    to_lvl, to_dim = abi.on_stack(b, codes), abi.on_stack(b, inverse)
    return MapDescription(to_lvl, to_dim, abi.on_stack(b, sizes), sizes)


def level_size(b: Builder, type: Levels, level: int, dim_sizes: Sequence[Value]) -> Value:
    part = dim_part(type.dim_to_lvl.results[level])
    assert part is not None
    if part.kind == "whole":
        return dim_sizes[part.dim]
    block = arith.index_constant(b, part.block)
    return block if part.kind == "mod" else arith.divui(b, dim_sizes[part.dim], block)
