"""Sorts a tensor that is a list of coordinates."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import Levels
from sparse_opt.ir import AffineMap, Builder, Value
from sparse_opt.storage.descriptor import COORDINATES, VALUES, Descriptor


def is_interleaved(levels: Levels) -> bool:
    """Whether one array holds all the coordinates of each entry, side by side."""
    return levels.is_coo(unique=False) and not levels.lvl_types[-1].soa


def sort(tensor: Descriptor, count: Value, algorithm: st.SortAlgorithm) -> None:
    b, rank = tensor.b, tensor.levels.lvl_rank
    keys, values = AffineMap.identity(rank), [tensor.array(VALUES)]
    if is_interleaved(tensor.levels):
        st.sort(b, count, tensor.array(COORDINATES, 0), values, keys, 0, algorithm)
        return
    # A sort takes its keys from one array.
    columns = [tensor.array(COORDINATES, level) for level in range(rank)]
    rows = interleave(b, count, columns)
    st.sort(b, count, rows, values, keys, 0, algorithm)
    for column, entry, cell in _cells(b, count, columns):
        memref.store(b, memref.load(b, rows, [cell]), column, [entry])
    memref.dealloc(b, rows)


def interleave(b: Builder, count: Value, columns: Sequence[Value]) -> Value:
    """A new array with the first `count` elements of the columns, side by side."""
    size = arith.muli(b, count, arith.index_constant(b, len(columns)))
    rows = memref.alloc(b, columns[0].type, [size])
    for column, entry, cell in _cells(b, count, columns):
        memref.store(b, memref.load(b, column, [entry]), rows, [cell])
    return rows


def _cells(
    b: Builder, count: Value, columns: Sequence[Value]
) -> Iterator[tuple[Value, Value, Value]]:
    """Inside a loop over the entries: each column, the entry, and its index when interleaved."""
    with scf.for_(b, arith.index_constant(b, 0), count) as loop:
        row = arith.muli(b, loop.index, arith.index_constant(b, len(columns)))
        for offset, column in enumerate(columns):
            yield column, loop.index, arith.addi(b, row, arith.index_constant(b, offset))
