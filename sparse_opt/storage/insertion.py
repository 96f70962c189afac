"""Inserts entries, which come in the order of the levels, and finishes a tensor afterwards.

Until `finish`, the positions of a parent without entries are zero:

    inserting (0, 1) (0, 3) (3, 2) into a CSR of 5 rows    positions  0 2 0 2 3 0
    after `finish`                                         positions  0 2 2 2 3 3
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial, reduce

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.formats import Levels
from sparse_opt.ir import Value, i1, index
from sparse_opt.storage import batches, groups, widths
from sparse_opt.storage.allocation import open_entry
from sparse_opt.storage.checking import require
from sparse_opt.storage.descriptor import COORDINATES, POSITIONS, VALUES, Descriptor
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
    b, levels = tensor.b, tensor.levels
    position = arith.index_constant(b, 0)
    for level, lvl_type in enumerate(levels.lvl_types):
        if lvl_type.has_positions:
            if lvl_type.is_loose_compressed:
                position = arith.muli(b, position, arith.index_constant(b, 2))
            position = _find_or_append(tensor, level, position, coordinates)
        elif lvl_type.is_dense:
            start = arith.muli(b, tensor.lvl_size(level), position)
            position = arith.addi(b, start, coordinates[level])
        elif lvl_type.is_structured:
            groups.start_entry(tensor, position)
            _append_coordinate(tensor, level, coordinates[level])
        elif levels.region_end(level) == levels.lvl_rank:
            _append_coordinate(tensor, level, coordinates[level])
    if levels.lvl_types[-1].is_dense:
        tensor.store(value, VALUES, None, [position])
    else:
        tensor.push_back(VALUES, None, value)


def _append_coordinate(tensor: Descriptor, level: int, coordinate: Value) -> None:
    widths.check_fits(tensor.b, coordinate, tensor.levels, COORDINATES, level)
    tensor.push_back(COORDINATES, level, coordinate)


def _find_or_append(
    tensor: Descriptor, level: int, lo_slot: Value, coordinates: Sequence[Value]
) -> Value:
    """The position of the entry in a compressed level: the last one if it matches, or a new one.

    `lo_slot` and the slot after it hold the range of the parent's entries.
    """
    b, levels = tensor.b, tensor.levels
    # The singletons of a COO region that has levels under it are found or appended as one.
    end = levels.region_end(level)
    together = range(level, end if end < levels.lvl_rank else level + 1)
    one = arith.index_constant(b, 1)
    hi_slot = arith.addi(b, lo_slot, one)
    lo, hi = (memref.load(b, tensor.array(POSITIONS, level), [at]) for at in (lo_slot, hi_slot))
    count, width = tensor.used(COORDINATES, level), tensor.field(COORDINATES, level).stride
    stride = arith.index_constant(b, width) if width > 1 else None
    if stride:
        count = arith.divui(b, count, stride)
    last = arith.subi(b, widths.to_index(b, hi, levels, POSITIONS, level), one)

    started = scf.if_(b, arith.cmpi(b, "ult", lo, hi), [i1])
    with started.then():
        row = arith.muli(b, last, stride) if stride else last
        started.yield_(_matches(tensor, together, row, coordinates))
    with started.otherwise():
        if level > 0:
            tensor.store(count, POSITIONS, level, [lo_slot])
        started.yield_(arith.bool_constant(b, False))
    # A second entry above a dense level would store all coordinates under it twice.
    is_filled = any(t.is_dense or t.is_structured for t in levels.lvl_types[end:])
    unique = is_filled or levels.lvl_types[together[-1]].unique
    present = started.results[0] if unique else arith.bool_constant(b, False)
    if unique and together.stop < end:
        is_new = arith.xori(b, present, arith.bool_constant(b, True))
        require(b, is_new, f"level {level} needs 'nonunique' for the singletons under it")

    found = scf.if_(b, present, [*tensor.types, index])
    with found.then():
        found.yield_(*tensor.parts, last)
    with found.otherwise():
        grown = arith.addi(b, count, one)
        widths.check_fits(b, grown, levels, POSITIONS, level)
        tensor.store(grown, POSITIONS, level, [hi_slot])
        for member in together:
            _append_coordinate(tensor, member, coordinates[member])
        if together.stop < levels.lvl_rank:
            open_entry(tensor, together.stop, levels.lvl_shape)
        found.yield_(*tensor.parts, count)
    *tensor.parts, position = found.results
    return position


def _matches(
    tensor: Descriptor, together: range, row: Value, coordinates: Sequence[Value]
) -> Value:
    """Whether the entry whose coordinates start at `row` has those of the new one."""
    b, tests = tensor.b, []
    for column, level in enumerate(together):
        interleaved = column and tensor.field(COORDINATES, level).stride > 1
        at = arith.addi(b, row, arith.index_constant(b, column)) if interleaved else row
        stored = memref.load(b, tensor.array(COORDINATES, level), [at])
        stored = widths.to_index(b, stored, tensor.levels, COORDINATES, level)
        tests.append(arith.cmpi(b, "eq", stored, coordinates[level]))
    return reduce(partial(arith.andi, b), tests)


def finish(tensor: Descriptor) -> None:
    """Gives each parent without entries an empty range where the one before it ends."""
    widths.check_filled(tensor, tensor.levels)
    if tensor.levels.batch_rank:
        batches.finish(tensor)
        return
    for level, lvl_type in enumerate(tensor.levels.lvl_types):
        if lvl_type.is_compressed and level > 0:
            _close_gaps(tensor, level)
        elif lvl_type.is_structured:
            groups.finish(tensor)


def _close_gaps(tensor: Descriptor, level: int) -> None:
    b, type = tensor.b, tensor.levels.pos_type
    positions, size = tensor.array(POSITIONS, level), tensor.used(POSITIONS, level)
    zero, one = arith.index_constant(b, 0), arith.index_constant(b, 1)
    with scf.for_(b, one, size, carry=[memref.load(b, positions, [zero])]) as loop:
        (previous,) = loop.carried
        stored = memref.load(b, positions, [loop.index])
        gap = scf.if_(b, arith.cmpi(b, "eq", stored, arith.zero(b, type)), [type])
        with gap.then():
            memref.store(b, previous, positions, [loop.index])
            gap.yield_(previous)
        with gap.otherwise():
            gap.yield_(stored)
        loop.yield_(*gap.results)
