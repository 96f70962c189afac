"""The numbers by which LLVM's runtime library knows types, levels and maps, and its limits."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum

from sparse_opt.dialects import arith, memref
from sparse_opt.formats import Levels, LevelType, dim_part, is_sparse, levels_of
from sparse_opt.ir import (
    DYNAMIC,
    Builder,
    ComplexType,
    MemRefType,
    Op,
    Type,
    Value,
    f32,
    f64,
    index,
)
from sparse_opt.storage.runtime_calls import VALUE_SUFFIXES

USE_CODEGEN = "use enable-runtime-library=false, or --sparse-tensor-codegen"


class Action(IntEnum):
    """What `newSparseTensor` does with its last argument."""

    EMPTY = 0
    FROM_READER = 1
    ASSEMBLE = 2
    SORT_IN_PLACE = 3


WIDTH_CODES = {0: 0, 64: 1, 32: 2, 16: 3, 8: 4}
VALUE_CODES = {type: code for code, type in enumerate(VALUE_SUFFIXES, 1)}
_PART_CODES = {"floordiv": 1 << 60, "mod": 2 << 60}
_BLOCKED_DIM_CODE = 3 << 60


def level_code(level: LevelType) -> int:
    assert level.library_code is not None
    properties = (not level.unique) | (not level.ordered) << 1 | level.soa << 2
    sizes = sum(size << 32 + 8 * n for n, size in enumerate(level.sizes))
    return properties | level.library_code << 16 | sizes


def map_codes(tensor: Levels) -> tuple[list[int], list[int]]:
    """How each level follows from the dimensions, and each dimension from the levels."""
    to_lvl, to_dim = [], [0] * tensor.dim_rank
    for level, expr in enumerate(tensor.dim_to_lvl.results):
        part = dim_part(expr)
        assert part is not None
        block = 0 if part.kind == "whole" else part.block << 20
        to_lvl.append(_PART_CODES.get(part.kind, 0) | block | part.dim)
        to_dim[part.dim] |= (
            _BLOCKED_DIM_CODE | block | level << 40 if part.kind == "floordiv" else level
        )
    return to_lvl, to_dim


def array_of(element: Type) -> MemRefType:
    return MemRefType((DYNAMIC,), element)


def stack_array(b: Builder, length: int, element: Type = index) -> Value:
    return memref.alloca(b, array_of(element), [arith.index_constant(b, length)])


def store_all(b: Builder, values: Sequence[Value], array: Value) -> Value:
    for position, value in enumerate(values):
        memref.store(b, value, array, [arith.index_constant(b, position)])
    return array


def on_stack(b: Builder, values: Sequence[Value], element: Type = index) -> Value:
    return store_all(b, values, stack_array(b, len(values), element))


def _limitation(tensor: Levels) -> str | None:
    if tensor.element not in VALUE_SUFFIXES:
        return f"elements of type {tensor.element}"
    if unknown := [type for type in tensor.lvl_types if type.library_code is None]:
        return f"{unknown[0].keyword} levels"
    if tensor.encoding.lvl_to_dim is None:
        return "maps with symbols"
    return "slices" if tensor.encoding.is_slice else None


def _refusal(op: Op, need: str) -> Exception:
    return op.error(f"needs {need}, which the runtime library lacks; {USE_CODEGEN}")


def check_supported(root: Op) -> None:
    """Refuses the tensors that the library would abort on, or get wrong."""
    checked: set[Type] = set()
    for op in root.walk():
        for value in (*op.operands, *op.results):
            if value.type not in checked:
                checked.add(value.type)
                if is_sparse(value.type) and (limitation := _limitation(levels_of(value))):
                    raise _refusal(op, limitation)


def levels_to_make(op: Op) -> Levels:
    """Those of the result of `op`. The library makes fewer mixes of widths than it can read."""
    tensor = levels_of(op.result)
    widths = {tensor.encoding.pos_width or 64, tensor.encoding.crd_width or 64}
    if isinstance(tensor.element, ComplexType) and widths != {64}:
        raise _refusal(op, "complex elements with narrow positions or coordinates")
    if tensor.element not in (f32, f64) and len(widths) > 1:
        raise _refusal(
            op, f"{tensor.element} elements with positions and coordinates of different widths"
        )
    return tensor
