"""Builds a nest anew for each tile of its row."""

from __future__ import annotations

from sparse_opt.dialects import arith, scf
from sparse_opt.ir import Builder, Op, Value, before, f32
from sparse_opt.targets import Target
from sparse_opt.targets._loops import aliasing, kernels
from sparse_opt.targets.cpu.lanes import Lanes, row_width
from sparse_opt.targets.cpu.passes.sparse_register_tiling.nest import Nest
from sparse_opt.targets.cpu.passes.sparse_register_tiling.runs import Runs


def tile(nest: Nest, target: Target) -> None:
    b, fill = Builder(before(nest.outer), nest.outer.loc), nest.fill()
    tiler = _Tiler(b, nest, target, fill.value if fill else None)
    if nest.suspects:
        choice = scf.if_(b, aliasing.test_disjoint(b, nest.store.memref, nest.suspects))
        with choice.then():
            tiler.build()
        with choice.otherwise():
            b.clone(nest.outer)
    else:
        tiler.build()
    nest.outer.erase()
    if fill:
        fill.nest.erase()


class _Tiler:
    def __init__(self, b: Builder, nest: Nest, target: Target, initial: Value | None) -> None:
        self.b = b
        self.nest = nest
        self.target = target
        self.runs = Runs.of(nest)
        self.initial = initial
        """What the row holds throughout at first, if that is known."""

    def build(self) -> None:
        b, inner, target = self.b, self.nest.inner, self.target
        element, height = self.nest.store.value.type, self.nest.band.height if self.nest.band else 1
        register, width = target.lanes(element), row_width(target, element)
        while width > register and height * width > register * target.vector_registers // 2:
            width //= 2
        count = kernels.trips(b, inner)
        start = kernels.end_of_groups(b, inner, count, width)
        with scf.for_(b, inner.lower_bound, start, arith.index_constant(b, width)) as tiles:
            self._tile(self._lanes(width), tiles.index)
        known = kernels.known_trips(inner)
        if known is not None:
            if known % width:
                self._tile(self._lanes(known % width), start)
            return
        while width > register:
            width //= 2
            end = kernels.end_of_groups(b, inner, count, width)
            with scf.if_(b, arith.cmpi(b, "slt", start, end)):
                self._tile(self._lanes(width), start)
            start = end
        with scf.if_(b, arith.cmpi(b, "slt", start, inner.upper_bound)):
            lanes = self._lanes(register)
            lanes.keep_first(arith.subi(b, inner.upper_bound, start))
            self._tile(lanes, start)

    def _lanes(self, width: int) -> Lanes:
        return Lanes(self.b, self.nest.kinds, width)

    def _tile(self, lanes: Lanes, start: Value) -> None:
        nest, buffer = self.nest, self.nest.store.memref
        lanes.values[nest.inner.induction_var] = start
        column = arith.addi(self.b, start, nest.offset) if nest.offset else start
        places = [[*row, column] for row in self._rows()]
        tiles = [
            lanes.vector(self.initial) if self.initial else lanes.load(buffer, place)
            for place in places
        ]
        for tile, place in zip(self._copy(lanes, nest.outer, tiles), places, strict=True):
            lanes.store(tile, buffer, place)

    def _rows(self) -> list[list[Value]]:
        b, band, row = self.b, self.nest.band, list(self.nest.store.indices[:-1])
        if band is None:
            return [row]
        sums = (arith.addi(b, band.first, arith.index_constant(b, n)) for n in range(band.height))
        return [[total if value is band.row else value for value in row] for total in sums]

    def _copy(self, lanes: Lanes, op: Op, tiles: list[Value]) -> list[Value]:
        """Builds `op` of the nest with the rows that it updates in `tiles`. Gives them after it."""
        nest, runs = self.nest, self.runs
        if op is nest.inner:
            return self._copy_body(lanes, nest.inner, tiles)
        if nest.band and op is nest.band.loop:
            return self._unroll(lanes, nest.band.loop, tiles)
        if runs and op is runs.loop:
            return self._copy_in_runs(lanes, runs, tiles)
        if isinstance(op, scf.ForOp):
            return self._copy_loop(lanes, op, list(map(lanes.scalar, op.operands)), tiles)
        if op is nest.store:
            return [lanes.vector(nest.store.value)]
        if nest.reads_row(op):
            (lanes.values[op.result],) = tiles
        elif runs and op is runs.addition:
            term = lanes.vector(runs.widening.source)
            lanes.values[op.result] = arith.addf(self.b, tiles[0], term)
        elif not (runs and op is runs.widening):
            lanes.build(op)
        return tiles

    def _copy_loop(
        self, lanes: Lanes, op: scf.ForOp, bounds: list[Value], tiles: list[Value]
    ) -> list[Value]:
        lower, upper, step = bounds
        with scf.for_(self.b, lower, upper, step, carry=tiles, attributes=op.attributes) as loop:
            lanes.values[op.induction_var] = loop.index
            loop.yield_(*self._copy_body(lanes, op, loop.carried))
        return [*loop.results]

    def _copy_in_runs(self, lanes: Lanes, runs: Runs, tiles: list[Value]) -> list[Value]:
        b, (lower, upper, step) = self.b, map(lanes.scalar, runs.loop.operands)
        length = arith.index_constant(b, runs.length)
        empty = [kernels.empty_sum(b, lanes.type_of(f32))] * len(tiles)
        with scf.for_(b, lower, upper, length, carry=tiles) as run:
            end = arith.minsi(b, arith.addi(b, run.index, length), upper)
            sums = self._copy_loop(lanes, runs.loop, [run.index, end, step], empty)
            pairs = zip(run.carried, sums, strict=True)
            run.yield_(*(arith.addf(b, tile, arith.extf(b, s, tile.type)) for tile, s in pairs))
        return [*run.results]

    def _unroll(self, lanes: Lanes, band: scf.ForOp, tiles: list[Value]) -> list[Value]:
        updated = []
        for number, tile in enumerate(tiles):
            lanes.values[band.induction_var] = arith.index_constant(self.b, number)
            updated += self._copy_body(lanes, band, [tile])
        return updated

    def _copy_body(self, lanes: Lanes, loop: scf.ForOp, tiles: list[Value]) -> list[Value]:
        for op in kernels.body_ops(loop):
            tiles = self._copy(lanes, op, tiles)
        return tiles
