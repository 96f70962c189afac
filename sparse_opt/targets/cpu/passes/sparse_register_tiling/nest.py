"""Finds the loops that update one row of a buffer again and again."""

from __future__ import annotations

from typing import NamedTuple

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import DYNAMIC, MemRefType, Op, Value
from sparse_opt.ir.effects import is_effect_free
from sparse_opt.sparsifier.emit.loops import is_kernel_loop
from sparse_opt.targets._loops import aliasing
from sparse_opt.targets._loops.fills import Fill, ranges_of
from sparse_opt.targets._loops.kernels import body_ops, is_counting, known_trips
from sparse_opt.targets.cpu.lanes import Kinds, classify

_HIGHEST_BAND = 8


class Band(NamedTuple):
    """A short loop over adjacent rows, as in a block, each of which gets its own registers."""

    loop: scf.ForOp
    height: int
    row: Value
    """The subscript that is `first` plus the loop's index."""
    first: Value


class Nest(NamedTuple):
    outer: scf.ForOp
    inner: scf.ForOp
    """Goes along the row. Between the two are only loops, loads and pure ops."""
    band: Band | None
    kinds: Kinds
    store: memref.StoreOp
    offset: Value | None
    """What the last subscript adds to the inner loop's index."""
    suspects: list[Value]
    """The buffers that it reads and that may overlap the row."""

    @staticmethod
    def around(inner: scf.ForOp) -> Nest | None:
        stores = inner.find_all(memref.StoreOp)
        kinds = classify(inner) if len(stores) == 1 and not inner.results else None
        if kinds is None:
            return None
        (store,) = stores
        *row, column = store.indices
        total = column.defined_by(arith.AddIOp)
        terms = total.operands if total else [column]
        offsets = [term for term in terms if term is not inner.induction_var]
        fixed = [store.memref, *row, *offsets, inner.lower_bound, inner.upper_bound]
        outer = _outermost(inner, fixed)
        if band := _band(outer, row):
            fixed = [band.first if value is band.row else value for value in fixed]
            widest = _outermost(outer, fixed)
            outer, band = (outer, None) if widest in (outer, band.loop) else (widest, band)
        suspects = None if outer is inner else _suspects(outer, store)
        if suspects is None:
            return None
        return Nest(outer, inner, band, kinds, store, offsets[0] if offsets else None, suspects)

    def reads_row(self, op: Op) -> bool:
        return _reads_place(op, self.store)

    def fill(self) -> Fill | None:
        """The loop that has just filled the very same rows, if nothing can have seen them since."""
        if self.suspects or self.offset or self.inner.lower_bound.constant_int != 0:
            return None
        buffer, op = self.store.memref, self.outer.previous
        while op and (is_effect_free(op) or _reads_elsewhere(op, buffer)):
            op = op.previous
        fill, fixed = Fill.of(op) if op else None, list(self.store.indices[:-1])
        if self.band:
            if not isinstance(op, scf.ForOp) or not _runs_over(op, self.band, buffer):
                return None
            fill = Fill.of(body_ops(op)[-1])
            fill = fill._replace(nest=op) if fill and not op.defines(fill.value) else None
            fixed = [op.induction_var if value is self.band.row else value for value in fixed]
        row = buffer, fixed, [self.inner.upper_bound]
        return fill if fill and (fill.buffer, fill.fixed, fill.sizes) == row else None


def _runs_over(loop: scf.ForOp, band: Band, buffer: Value) -> bool:
    """Whether it does one thing for each row of the band, up to the last row of a new buffer."""
    start, first = (value.defined_by(arith.MulIOp) for value in (loop.lower_bound, band.first))
    end, allocation = loop.upper_bound.defined_by(arith.MinSIOp), buffer.defined_by(memref.AllocOp)
    whole = end.lhs.defined_by(arith.AddIOp) if end else None
    if not (start and first and end and whole and allocation) or not body_ops(loop):
        return False
    rows = buffer.typed(MemRefType).shape[0]
    return (
        is_counting(loop)
        and all(map(is_effect_free, body_ops(loop)[:-1]))
        and start.lhs is first.lhs
        and all(op.rhs.constant_int == band.height for op in (start, first, whole))
        and whole.lhs is loop.lower_bound
        and (end.rhs is allocation.operands[0] if rows == DYNAMIC else end.rhs.constant_int == rows)
    )


def _outermost(loop: scf.ForOp, fixed: list[Value]) -> scf.ForOp:
    """The outermost loop that changes none of `fixed`, and has no other effect than `loop`."""
    while isinstance(parent := loop.parent_op, scf.ForOp) and is_kernel_loop(parent):
        others = [op for op in body_ops(parent) if op is not loop]
        if parent.results or any(map(parent.defines, fixed)) or not all(map(_only_reads, others)):
            break
        loop = parent
    return loop


def _band(nest: scf.ForOp, row: list[Value]) -> Band | None:
    loop = nest.parent_op
    if not isinstance(loop, scf.ForOp) or not ranges_of(loop):
        return None
    height = known_trips(loop)
    if not height or height > _HIGHEST_BAND:
        return None
    for subscript in row:
        total = subscript.defined_by(arith.AddIOp)
        if total and loop.induction_var in total.operands:
            first = total.rhs if total.lhs is loop.induction_var else total.lhs
            return Band(loop, height, subscript, first)
    return None


def _only_reads(op: Op) -> bool:
    return isinstance(op, memref.LoadOp) or (not op.regions and is_effect_free(op))


def _reads_place(op: Op, store: memref.StoreOp) -> bool:
    return isinstance(op, memref.LoadOp) and op.operands == store.operands[1:]


def _reads_elsewhere(op: Op, buffer: Value) -> bool:
    return isinstance(op, memref.LoadOp) and aliasing.are_disjoint(op.memref, buffer)


def _suspects(outer: scf.ForOp, store: memref.StoreOp) -> list[Value] | None:
    """None if not even a test at run time would do."""
    loads = (load for load in outer.find_all(memref.LoadOp) if not _reads_place(load, store))
    return aliasing.testable_overlaps(store.memref, (load.memref for load in loads), outer)
