"""The sparse-sink-fills pass.

    out = alloc; out[:, :] = 0
    for i in 0..n: ... out[i, k] += ...

passes over the whole of `out` twice. It becomes

    out = alloc
    for i in 0..n: out[i, :] = 0; ... out[i, k] += ...

A row that is one element, and is then overwritten, is not filled at all.
"""

from __future__ import annotations

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import Builder, Op, Value, before, start_of
from sparse_opt.passes import Pass
from sparse_opt.sparsifier.emit.loops import is_kernel_loop
from sparse_opt.targets._loops.fills import Fill, Range, first_fills, ranges_of, users_of

_LoadOrStore = memref.LoadOp | memref.StoreOp


class SparseSinkFills(Pass):
    """Fill each row of a new buffer just before the iteration of a kernel that computes it."""

    def run(self, op: Op) -> None:
        for fill, user in first_fills(op):
            _try_to_sink(fill, user)


def _try_to_sink(fill: Fill, loop: Op) -> None:
    ranges = ranges_of(loop)
    if not is_kernel_loop(loop) or len(ranges) != 1:
        return
    accesses = [user for user in users_of(fill.buffer) if loop.contains(user)]
    heights = [_height(access, fill.buffer, ranges[0].counter) for access in accesses]
    height = heights[0]
    if height is None or heights.count(height) != len(heights):
        return
    if height == 1 and ranges[0].size is fill.sizes[0]:
        b = Builder(start_of(ranges[0].counter.block), fill.nest.loc)
        _forward(_fill_box(b, fill, [ranges[0].counter]), accesses)
    elif height == 1 or len(fill.sizes) > 1:
        _sink_bands(fill, loop, ranges[0], height)
    else:
        return  # A few elements of a vector are not worth a loop of their own.
    fill.nest.erase()


def _height(access: Op, buffer: Value, index: Value) -> int | None:
    """The `h` for which `access` stays within the rows from `index * h` to `index * h + h`."""
    if not isinstance(access, _LoadOrStore) or access.memref is not buffer:
        return None
    row = access.indices[0]
    if row is index:
        return 1
    if total := row.defined_by(arith.AddIOp):
        for band, within in (total.operands, total.operands[::-1]):
            product, loop = band.defined_by(arith.MulIOp), within.block.parent_op
            if product and product.lhs is index and loop and product.rhs.constant_int:
                is_within = Range(within, product.rhs) in ranges_of(loop)
                return product.rhs.constant_int if is_within else None
    return None


def _fill_box(b: Builder, fill: Fill, fixed: list[Value]) -> Op:
    """Fills all that the subscripts `fixed` leave open."""
    if len(fixed) == len(fill.sizes):
        return memref.store(b, fill.value, fill.buffer, fixed)
    size = fill.sizes[len(fixed)]
    with scf.for_(b, arith.zero(b, size.type), size) as loop:
        _fill_box(b, fill, [*fixed, loop.index])
    return loop.op


def _sink_bands(fill: Fill, loop: Op, bands: Range, height: int) -> None:
    """The rows past the last band are filled ahead of the loop."""
    b, rows = Builder(before(loop), fill.nest.loc), fill.sizes[0]
    step = arith.index_constant(b, height)
    covered = arith.muli(b, arith.maxsi(b, bands.size, arith.index_constant(b, 0)), step)
    with scf.for_(b, covered, rows) as row:
        _fill_box(b, fill, [row.index])
    b.point = start_of(bands.counter.block)
    first = arith.muli(b, bands.counter, step)
    with scf.for_(b, first, arith.minsi(b, arith.addi(b, first, step), rows)) as row:
        _fill_box(b, fill, [row.index])


def _forward(store: Op, accesses: list[Op]) -> None:
    """Hands a stored element to the loads that follow, and drops it if it is overwritten."""
    if not isinstance(store, memref.StoreOp):
        return
    holders = {store.block.ancestor_of(access): access for access in accesses}
    for op in store.block:
        if op not in holders:
            continue
        if not isinstance(op, memref.LoadOp):
            if isinstance(op, memref.StoreOp):
                store.erase()
            return
        op.result.replace_uses(store.value)
        op.erase()
