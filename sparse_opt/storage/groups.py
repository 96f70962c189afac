"""Keeps each group of an n:m level at exactly n entries, since a position is all that finds one.

2:4 with the entries (0, 3) and (2, 1)    coordinates  0 3 | 0 1 | 0 1
                                          values       0 a | 0 0 | 0 b
"""

from __future__ import annotations

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import Value
from sparse_opt.storage import arrays
from sparse_opt.storage.checking import require
from sparse_opt.storage.descriptor import COORDINATES, VALUES, Descriptor


def start_entry(tensor: Descriptor, group: Value) -> None:
    """Completes the groups before `group`, and checks that it has room."""
    b, lvl_type = tensor.b, tensor.levels.lvl_types[-1]
    n = arith.index_constant(b, lvl_type.n)
    start = arith.muli(b, group, n)
    _pad_to(tensor, start)
    has_room = arith.cmpi(b, "ult", tensor.used(VALUES), arith.addi(b, start, n))
    require(b, has_room, f"a group of {lvl_type} has more than {lvl_type.n} entries")


def finish(tensor: Descriptor) -> None:
    total = arith.index_constant(tensor.b, tensor.levels.lvl_types[-1].n)
    for level in range(tensor.levels.lvl_rank - 1):
        total = arith.muli(tensor.b, total, tensor.lvl_size(level))
    _pad_to(tensor, total)


def _pad_to(tensor: Descriptor, size: Value) -> None:
    with scf.for_(tensor.b, tensor.used(VALUES), size, carry=tensor.parts) as loop:
        tensor.parts = loop.carried
        _pad(tensor, loop.index)
        loop.yield_(*tensor.parts)
    tensor.parts = [*loop.results]


def _pad(tensor: Descriptor, end: Value) -> None:
    """Adds a zero to the group that slot `end` is in, at the first coordinate that it lacks."""
    b, level = tensor.b, tensor.levels.lvl_rank - 1
    zero, nothing = arith.index_constant(b, 0), arith.zero(b, tensor.levels.element)
    one, n = arith.index_constant(b, 1), arith.index_constant(b, tensor.levels.lvl_types[-1].n)
    count = arith.remui(b, end, n)
    start = arith.subi(b, end, count)
    tensor.push_back(COORDINATES, level, zero)
    tensor.push_back(VALUES, None, nothing)
    with scf.for_(b, start, end, carry=[zero]) as search:
        (missing,) = search.carried
        stored = arrays.load_index(b, tensor.array(COORDINATES, level), [search.index])
        taken = arith.cmpi(b, "eq", stored, missing)
        search.yield_(arith.select(b, taken, arith.addi(b, missing, one), missing))
    (missing,) = search.results
    with scf.for_(b, zero, arith.subi(b, count, missing)) as shift:
        hole = arith.subi(b, end, shift.index)
        source = arith.subi(b, hole, one)
        for array in tensor.arrays:
            memref.store(b, memref.load(b, array, [source]), array, [hole])
    place = [arith.addi(b, start, missing)]
    tensor.store(missing, COORDINATES, level, place)
    tensor.store(nothing, VALUES, None, place)
