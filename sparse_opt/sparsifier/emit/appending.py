"""Writers that drive the levels of the result themselves, and never ask their kind."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from sparse_opt.algebra import assembly
from sparse_opt.algebra.plan import Plan
from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import Attribute, Value, index
from sparse_opt.sparsifier.emit.state import Scope
from sparse_opt.sparsifier.emit.workspaces.base import Accumulator, CoordinateSet, Tally
from sparse_opt.sparsifier.emit.writers import EntryWriter, Writer
from sparse_opt.storage.appending import Appender, Counter
from sparse_opt.storage.checking import require

CHECKS_ASCENT = "sparse_opt.checks_ascent"
"""On a kernel: the coordinates that it appends are not known to ascend within the last sparse
level. The assertions that they do get the same attribute."""


class TierWriter(Writer):
    """Hangs the entries of each segment of the last tier under their parents."""

    def __init__(self, plan: Plan, output: Counter) -> None:
        super().__init__(output.b, plan)
        self.output = output
        self.key = output.tiers[-1].listed[-1]
        """The last sparse level."""
        self.has_whole_blocks = assembly.fills_whole_blocks(plan)
        self._loops = [s.dims[0] for s in plan.accesses[plan.output.tensor].subscripts]

    def changing(self) -> Sequence[list[Value]]:
        return self.output.changing()

    def coordinates(self, scope: Scope) -> list[Value]:
        """Of the first levels, as far as they are known."""
        known = (n for n, loop in enumerate(self._loops) if loop >= len(scope.indices))
        return [scope.indices[loop] for loop in self._loops[: next(known, None)]]

    def is_at_entry(self, scope: Scope) -> bool:
        return len(scope.indices) == self._loops[self.key] + 1

    def enter_stage(self, loop: int, scope: Scope) -> Scope:
        is_segment = loop == self.output.tiers[-1].listed.start
        return scope._replace(segment_start=self.output.count) if is_segment else scope

    def leave_stage(self, loop: int, scope: Scope) -> None:
        if loop == self.output.tiers[-1].listed.start:
            assert scope.segment_start is not None
            self.output.hang_any(scope.indices, scope.segment_start)


class Appending(TierWriter, EntryWriter):
    """For entries that come in order. Within a block, elements may come in any."""

    def __init__(self, plan: Plan, output: Counter, ascent: Attribute | None = None) -> None:
        super().__init__(plan, output)
        self._accumulates = plan.output.workspace_loop is not None
        self._merges = any(s.loop == self.key and len(s.cases) > 1 for s in plan.stages())
        self._has_room = False
        self._ascent, self._previous = ascent, list[Value]()

    def changing(self) -> Sequence[list[Value]]:
        return *super().changing(), self._previous

    def enter_stage(self, loop: int, scope: Scope) -> Scope:
        if self._ascent and loop == self.key:
            self._previous.append(arith.index_constant(self.b, -1))
        return super().enter_stage(loop, scope)

    def expect(self, loop: int, most: Callable[[], Value | None]) -> None:
        # Room for a block that is never used would cost too much.
        if loop == self.key and self.output.grows and not self.output.block:
            self._has_room = (entries := most()) is not None
            if entries:
                self.output.reserve(entries)

    def leave_stage(self, loop: int, scope: Scope) -> None:
        if self._ascent and loop == self.key:
            self._require_less(self._previous.pop(), self.output.sizes[loop])
        super().leave_stage(loop, scope)

    def _require_less(self, first: Value, second: Value) -> None:
        assert self._ascent
        check = require(self.b, arith.cmpi(self.b, "slt", first, second), "coordinates must ascend")
        check.attributes[CHECKS_ASCENT] = self._ascent

    def arrive(self, scope: Scope) -> Scope:
        if not self.is_at_entry(scope):
            return scope
        scope = scope._replace(slot=self.output.count)
        if self.has_whole_blocks:
            self._add(scope)
        return scope

    def _add(self, scope: Scope) -> None:
        output = self.output
        if self._ascent:
            self._require_less(self._previous[0], scope.indices[self.key])
            self._previous[0] = scope.indices[self.key]
        if not self._has_room:
            output.reserve(arith.one(self.b, index))
        if self._merges:
            output.prefetch()
        output.add(scope.indices)
        if self._accumulates or not self.has_whole_blocks:
            output.clear_block()

    def _ensure_entry(self, scope: Scope) -> None:
        if not self.output.block:
            self._add(scope)
        elif not self.has_whole_blocks:
            assert scope.slot is not None
            is_missing = arith.cmpi(self.b, "eq", self.output.count, scope.slot)
            self.when(is_missing, partial(self._add, scope))

    def read(self, scope: Scope, identity: Value | None) -> Value:
        b, output = self.b, self.output
        if not (self._accumulates and isinstance(output, Appender)):
            return super().read(scope, identity)
        assert scope.slot is not None
        has_entry = scf.if_(b, arith.cmpi(b, "ne", output.count, scope.slot), [self.element])
        with has_entry.then():
            place = output.place_of(self.coordinates(scope))
            has_entry.yield_(memref.load(b, output.values, [place]))
        with has_entry.otherwise():
            has_entry.yield_(arith.zero(b, self.element))
        return has_entry.results[0]

    def write(self, scope: Scope, value: Value, touched: Value | None = None) -> None:
        if self._accumulates:
            self.insert(scope, value)
        else:
            super().write(scope, value, touched)

    def write_if(self, scope: Scope, keeps: Value, value: Value) -> None:
        kind = Writer if self._accumulates else EntryWriter
        kind.write_if(self, scope, keeps, value)

    def insert(self, scope: Scope, value: Value) -> None:
        self._ensure_entry(scope)
        if isinstance(self.output, Appender):
            place = self.output.place_of(self.coordinates(scope))
            memref.store(self.b, value, self.output.values, [place])


class _WorkspaceWriter(TierWriter):
    def __init__(self, plan: Plan, output: Counter, space: CoordinateSet) -> None:
        super().__init__(plan, output)
        self.space = space

    def changing(self) -> Sequence[list[Value]]:
        return *super().changing(), *self.space.changing()

    def arrive(self, scope: Scope) -> Scope:
        if not self.is_at_entry(scope):
            return scope
        scope = scope._replace(slot=self.space.find(scope.indices[-1]))
        if self.has_whole_blocks:
            self._add(scope)
        return scope

    def _add(self, scope: Scope) -> None:
        assert scope.slot is not None
        self.space.add(self.coordinates(scope)[self.key], scope.slot)

    def write(self, scope: Scope, value: Value, touched: Value | None = None) -> None:
        if not self.has_whole_blocks:
            self._add(scope)


class Tallying(_WorkspaceWriter):
    """Counts the entries that `Gathering` would make. Nothing uses the values, so none is left."""

    space: Tally

    def leave_stage(self, loop: int, scope: Scope) -> None:
        if loop == self.key:
            self.output.count = arith.addi(self.b, self.output.count, self.space.clear())
        super().leave_stage(loop, scope)


class Gathering(_WorkspaceWriter):
    """The entries of a row come in any order, so they are gathered in a workspace first."""

    output: Appender
    space: Accumulator

    def _place(self, scope: Scope) -> list[Value]:
        assert scope.slot is not None
        return [self.output.locate(scope.slot, self.output.block, self.coordinates(scope))]

    def read(self, scope: Scope, identity: Value | None) -> Value:
        assert scope.slot is not None
        stored = memref.load(self.b, self.space.values, self._place(scope))
        if identity is None:
            return stored
        return arith.select(self.b, self.space.contains(scope.slot), stored, identity)

    def write(self, scope: Scope, value: Value, touched: Value | None = None) -> None:
        super().write(scope, value)
        memref.store(self.b, value, self.space.values, self._place(scope))

    def leave_stage(self, loop: int, scope: Scope) -> None:
        if loop == self.key:
            self.output.reserve(self.space.most)
            self.space.drain(self.output, partial(self._move, scope))
        super().leave_stage(loop, scope)

    def _move(self, scope: Scope, coordinate: Value, slot: Value) -> None:
        b, output = self.b, self.output
        old, new = (output.spread(n, output.block) for n in (slot, output.count))
        output.prefetch()
        output.add([*scope.indices, coordinate])
        size = output.spread(arith.one(b, index), output.block)
        with scf.for_(b, arith.zero(b, index), size) as element:
            source, target = ([arith.addi(b, start, element.index)] for start in (old, new))
            memref.store(b, memref.load(b, self.space.values, source), output.values, target)
            memref.store(b, arith.zero(b, self.element), self.space.values, source)


class Sharing(Writer):
    """Each entry goes to the position that it has in an input, so they may come in any order."""

    def __init__(self, plan: Plan, output: Appender, source: int) -> None:
        super().__init__(output.b, plan)
        self._output, self._source = output, source

    def _position(self, scope: Scope) -> Value:
        return scope.places[self._source].position_or_zero(self.b)

    def depart(self, scope: Scope) -> None:
        for number, tier in enumerate(self._output.tiers):
            if len(scope.indices) == tier.listed.stop:
                self._output.store_coordinates(number, self._position(scope), scope.indices)

    def write(self, scope: Scope, value: Value, touched: Value | None = None) -> None:
        memref.store(self.b, value, self._output.values, [self._position(scope)])
