"""The sparse-prefetch pass.

A loop over stored entries is short, but the next one goes on where it stops. So it pays to look
past its end, as the processor cannot:

    for p in lo..hi step 4:
      prefetch values[p + 512]                        each array that an unrolled loop streams,
                                                      and likewise the values of small blocks

    for p in lo..hi:
      prefetch x[coordinates[min(p + 32, last)], :]   the row that a later entry will pick
      ... x[coordinates[p], :] ...

    prefetch u[i + 4, :]                              the rows after one that such a loop holds
    row = u[i, :]
"""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.dialects import arith, memref, scf, vector
from sparse_opt.ir import Builder, MemRefType, Op, Value, before, element_type, index, start_of
from sparse_opt.ir.traits import PURE
from sparse_opt.passes import Pass, option
from sparse_opt.sparsifier.emit.loops import is_kernel_loop
from sparse_opt.storage.arrays import plus, times
from sparse_opt.targets import Target, target_option
from sparse_opt.targets._loops import aliasing
from sparse_opt.targets._loops.kernels import is_counting, streams

_MOST_LINES = 4
_HELD_ROWS_AHEAD = 4
_LARGEST_BLOCK = 64
_LONGEST_SUBSCRIPT = 12

_Load = vector.LoadOp | vector.MaskedLoadOp


@dataclass(frozen=True)
class SparsePrefetch(Pass):
    """Prefetch the entries that a kernel will reach, and the dense rows that they pick."""

    entries: int = option(512, "How far ahead to fetch coordinates and values.", minimum=1)
    rows: int = option(32, "How many entries ahead to fetch a dense row.", minimum=1)
    cache_bytes: int | None = option(
        None, "Rows of a smaller operand are not fetched. By default, a core's cache.", minimum=0
    )
    target: Target = target_option()

    def run(self, op: Op) -> None:
        for loop in op.find_all(scf.ForOp):
            if not is_kernel_loop(loop) or loop.lower_bound.constant is not None:
                continue
            if is_counting(loop):
                self._fetch_blocks(loop)
                for loads in _row_loads(loop):
                    self._fetch_row(loop, loads)
            elif loop.step.type is index and (loop.step.constant_int or 0) > 1:
                self._fetch_streams(loop)
        for load in op.walk():
            if isinstance(load, _Load) and _is_held_row(load):
                self._fetch_next_row(load)

    def _fetch_next_row(self, load: _Load) -> None:
        b, (*outer, row, column) = Builder(before(load), load.loc), load.indices
        later = arith.addi(b, row, arith.index_constant(b, _HELD_ROWS_AHEAD))
        line = self.target.per_line(load.vector_type.element)
        offsets = arith.index_constants(b, range(0, load.vector_type.shape[0], line))
        _fetch(b, load.base, [*outer, later], [arith.addi(b, column, n) for n in offsets])

    def _fetch_streams(self, loop: scf.ForOp) -> None:
        b = Builder(start_of(loop.body), loop.loc)
        if arrays := {op.operands[0]: None for op in loop.body if streams(loop, op)}:
            ahead = arith.addi(b, loop.induction_var, arith.index_constant(b, self.entries))
            for array in arrays:
                memref.prefetch(b, array, [ahead])

    def _fetch_blocks(self, loop: scf.ForOp) -> None:
        b = Builder(start_of(loop.body), loop.loc)
        loads = (load for load in loop.find_all(memref.LoadOp) if len(load.indices) == 1)
        strides = {load.memref: _stride(loop, load.indices[0]) for load in loads}
        for array, stride in strides.items():
            if 1 < stride <= _LARGEST_BLOCK and not loop.defines(array):
                first = times(b, loop.induction_var, stride)
                for offset in range(0, stride, self.target.per_line(element_type(array.type))):
                    memref.prefetch(b, array, [plus(b, first, self.entries + offset)])

    def _fetch_row(self, loop: scf.ForOp, loads: list[_Load]) -> None:
        load = loads[0]
        recipe = _recipe(loop, load)
        if recipe is None:
            return
        b, type = Builder(start_of(loop.body), load.loc), load.base.typed(MemRefType)
        with scf.if_(b, self._is_large(b, load.base)):
            *row, start = self._subscripts_ahead(b, loop, recipe, load)
            line = self.target.per_line(type.element)
            is_whole = not loop.defines(load.indices[-1])
            span = sum(x.vector_type.shape[0] for x in loads) if is_whole else _MOST_LINES * line
            # A row seldom starts a cache line, so its last element is in one more.
            offsets = {**dict.fromkeys(range(0, span, line)), span - 1: None}
            columns = [arith.addi(b, start, arith.index_constant(b, n)) for n in offsets]
            if is_whole and isinstance(load, vector.LoadOp):
                _fetch(b, load.base, row, columns)
            else:
                _fetch_within_row(b, load.base, row, columns)

    def _is_large(self, b: Builder, matrix: Value) -> Value:
        cache = self.target.core_cache_bytes if self.cache_bytes is None else self.cache_bytes
        limit = arith.index_constant(b, cache)
        return arith.cmpi(b, "ugt", aliasing.size_in_bytes(b, matrix), limit)

    def _subscripts_ahead(
        self, b: Builder, loop: scf.ForOp, recipe: list[Value], load: _Load
    ) -> list[Value]:
        ahead = arith.addi(b, loop.induction_var, arith.index_constant(b, self.rows))
        later: dict[Value, Value] = {}
        for value in recipe:
            if value.op is None:
                (first,) = _inputs(loop, value) or []
                later[value] = later.get(first, first)
            elif isinstance(value.op, memref.LoadOp):
                array = value.op.memref
                last = arith.subi(b, memref.dim(b, array, 0), arith.one(b, index))
                later[value] = memref.load(b, array, [arith.minui(b, ahead, last)])
            else:
                b.clone(value.op, later)
        return [later.get(subscript, subscript) for subscript in load.indices]


def _fetch(b: Builder, matrix: Value, row: list[Value], columns: list[Value]) -> None:
    for column in columns:
        memref.prefetch(b, matrix, [*row, column])


def _fetch_within_row(b: Builder, matrix: Value, row: list[Value], columns: list[Value]) -> None:
    """A row that is long enough gets a branch of its own, since each bound takes a register."""
    last = arith.subi(b, memref.dim(b, matrix, len(row)), arith.one(b, index))
    choice = scf.if_(b, arith.cmpi(b, "sle", columns[-1], last))
    with choice.then():
        _fetch(b, matrix, row, columns)
    with choice.otherwise():
        _fetch(b, matrix, row, [arith.minsi(b, column, last) for column in columns])


def _row_loads(loop: scf.ForOp) -> list[list[_Load]]:
    """Those of one row of each matrix, outside branches and the loops over entries further in."""
    loads: dict[Value, dict[Value, _Load]] = {}
    pending = loop.children()[::-1]
    while pending:
        op = pending.pop()
        if isinstance(op, scf.ForOp) and not any(streams(op, inner) for inner in op.body):
            pending += op.children()[::-1]
        elif isinstance(op, _Load) and _reads_row(op) and not loop.defines(op.base):
            pieces = loads.setdefault(op.base, {})
            if all(op.indices[:-1] == piece.indices[:-1] for piece in pieces.values()):
                pieces.setdefault(op.indices[-1], op)
    return [list(pieces.values()) for pieces in loads.values()]


def _reads_row(load: _Load) -> bool:
    is_flat = load.vector_type.rank == 1 and load.vector_type.element is element_type(
        load.base.type
    )
    return is_flat and len(load.indices) > 1


def _stride(loop: scf.ForOp, subscript: Value, depth: int = _LONGEST_SUBSCRIPT) -> int:
    """How far it moves in each iteration, as far as sums and constant factors tell."""
    op = subscript.op
    if op is None or not depth or not loop.contains(op):
        return int(subscript is loop.induction_var)
    if isinstance(op, arith.AddIOp):
        return sum(_stride(loop, term, depth - 1) for term in op.operands)
    if isinstance(op, arith.MulIOp):
        return _stride(loop, op.lhs, depth - 1) * (op.rhs.constant_int or 0)
    return 0


def _is_held_row(load: _Load) -> bool:
    """Whether it loads a new row each time, for a loop that follows."""
    if not _reads_row(load) or not any(map(is_kernel_loop, load.ancestors())):
        return False
    holders = (load.block.ancestor_of(user) for user in load.result.users)
    return load.indices[-2].constant is None and any(map(is_kernel_loop, holders))


def _inputs(loop: scf.ForOp, value: Value) -> list[Value] | None:
    """What it takes to compute a value of the loop ahead of time. None if nothing does.

    The index of an inner loop stands for its first value.
    """
    op, owner = value.op, value.block.parent_op
    if op is None:
        is_index = isinstance(owner, scf.ForOp) and value is owner.induction_var
        return [owner.operands[0]] if owner and is_index and owner is not loop else None
    if streams(loop, op):
        return []
    return [*op.operands] if PURE in op.traits and op.is_speculatable() else None


def _recipe(loop: scf.ForOp, load: _Load) -> list[Value] | None:
    """The values that lead from coordinates to the subscripts of `load`, each after its inputs."""
    done: dict[Value, None] = {}
    pending = [*load.indices]
    while pending:
        if not loop.defines(pending[-1]) or pending[-1] in done:
            pending.pop()
            continue
        inputs = _inputs(loop, pending[-1])
        if inputs is None or len(done) > _LONGEST_SUBSCRIPT:
            return None
        missing = [value for value in inputs if loop.defines(value) and value not in done]
        pending += missing
        if not missing:
            done[pending.pop()] = None
    return list(done) if any(streams(loop, value.op) for value in done) else None
