"""Inserts entries, which come in the order of the levels, and finishes a tensor afterwards."""

from __future__ import annotations

import re
from collections.abc import Sequence

from sparse_opt.dialects import arith
from sparse_opt.formats import Levels
from sparse_opt.ir import Value
from sparse_opt.levels import level_storage
from sparse_opt.storage import batches, widths
from sparse_opt.storage.descriptor import VALUES, Descriptor
from sparse_opt.storage.helpers import Helpers


def insert(
    tensor: Descriptor, coordinates: Sequence[Value], value: Value, helpers: Helpers
) -> None:
    """Calls the function that inserts into tensors of this type."""
    b, levels, count = tensor.b, tensor.levels, len(tensor.parts)

    def define(arguments: Sequence[Value]) -> list[Value]:
        inner = Descriptor(b, levels, arguments[:count])
        build = batches.insert if levels.batch_rank else _insert
        build(inner, arguments[count:-1], arguments[-1])
        return inner.parts

    name, operands = function_name("_insert", levels), [*tensor.parts, *coordinates, value]
    tensor.parts = [*helpers.call(b, name, operands, tensor.types, define)]


def function_name(stem: str, levels: Levels) -> str:
    formats = [re.sub(r"\(|, ", "_", str(t)).removesuffix(")") for t in levels.lvl_types]
    map = [] if levels.is_identity else [levels.dim_to_lvl]
    bits = [levels.encoding.crd_width, levels.encoding.pos_width]
    return "_".join(
        str(word) for word in [stem, *formats, *levels.dim_shape, *map, levels.element, *bits]
    )


def _insert(tensor: Descriptor, coordinates: Sequence[Value], value: Value) -> None:
    position = arith.index_constant(tensor.b, 0)
    for level in range(tensor.levels.lvl_rank):
        position = level_storage(tensor, level).insert(position, coordinates)
    if tensor.levels.lvl_types[-1].is_sparse:
        tensor.push_back(VALUES, None, value)
    else:
        tensor.store(value, VALUES, None, [position])


def finish(tensor: Descriptor) -> None:
    widths.check_filled(tensor, tensor.levels)
    if tensor.levels.batch_rank:
        batches.finish(tensor)
        return
    for level in range(tensor.levels.lvl_rank):
        level_storage(tensor, level).finish()
