"""Builds the loops that check the arrays of a sparse tensor: lengths, ranges and order."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from sparse_opt.dialects import arith, memref, scf, tensor
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.dialects.shaped.sizes import as_value
from sparse_opt.formats import FieldKind, Levels, field_index, levels_of, storage_fields
from sparse_opt.ir import Builder, Op, ShapedType, TensorType, Value, after, before, index
from sparse_opt.levels.base import zero_extend
from sparse_opt.storage import arrays
from sparse_opt.storage.arrays import plus, times
from sparse_opt.storage.checking import all_of, any_of, negated, require

POSITIONS, COORDINATES, VALUES = FieldKind
_SCRAMBLER = 0x2545F4914F6CDD1D
"""Odd, so that multiplying by it spreads evenly spaced coordinates over a table."""


def check_assembly(op: st.AssembleOp, *, for_library: bool) -> None:
    b, levels = Builder(before(op), op.loc), levels_of(op.result)
    shapes = [array.typed(TensorType) for array in op.operands]
    if any(shape.rank <= levels.batch_rank or shape.encoding for shape in shapes):
        return  # Storage lowering refuses these.
    sizes = arith.index_constants(b, levels.lvl_shape)
    for array in op.operands:
        for dim, size in enumerate(sizes[: levels.batch_rank]):
            fits = arith.cmpi(b, "eq", tensor.dim(b, array, dim), size)
            require(b, fits, f"'{op.name}' needs arrays with one row for each batch")
    _check(b, op, op.operands, sizes, for_library=for_library)


def check_loaded(op: st.LoadOp) -> None:
    b, levels = Builder(after(op), op.loc), levels_of(op.result)
    stored = st.demap(b, op.result)
    given = [st.field_array(b, stored, field) for field in storage_fields(levels.encoding)]
    sizes = [st.lvl(b, stored, level) for level in range(levels.lvl_rank)]
    _check(b, op, given, sizes, for_library=False)


def _check(
    b: Builder, op: Op, given: Sequence[Value], sizes: Sequence[Value], *, for_library: bool
) -> None:
    levels = levels_of(op.result)

    def check_batch(batch: Sequence[Value], _: Sequence[Value]) -> list[Value]:
        checker = _Checker(b, op, given, sizes, batch)
        checker.check_lengths(for_library=for_library)
        checker.check_under(levels.batch_rank, arith.index_constant(b, 0))
        return []

    arrays.for_each_index(b, sizes[: levels.batch_rank], check_batch)


class _Checker:
    """For one batch of the arrays of the result of `op`, which are tensors or memrefs."""

    def __init__(
        self,
        b: Builder,
        op: Op,
        given: Sequence[Value],
        sizes: Sequence[Value],
        batch: Sequence[Value],
    ) -> None:
        self.b, self.op, self.given, self.sizes, self.batch = b, op, given, sizes, batch
        self.levels: Levels = levels_of(op.result)
        self._may_repeat = not all(lvl_type.unique for lvl_type in self.levels.lvl_types)
        self._counts: dict[int, Value] = {}

    def _require(self, condition: Value, kind: FieldKind, level: int | None, fault: str) -> None:
        array = kind.value if level is None else f"{kind.value} of level {level}"
        require(self.b, condition, f"'{self.op.name}' has {array} that {fault}")

    def _array(self, kind: FieldKind, level: int | None) -> tuple[Value, list[Value]]:
        """With the sizes of one batch of it."""
        array = self.given[field_index(self.levels.encoding, kind, level)]
        dim = tensor.dim if isinstance(array.type, TensorType) else memref.dim
        dims = range(len(self.batch), array.typed(ShapedType).rank)
        return array, [dim(self.b, array, n) for n in dims]

    def _read(self, kind: FieldKind, level: int, place: Value) -> Value:
        b, (array, sizes), at = self.b, self._array(kind, level), list[Value]()
        for size in reversed(sizes[1:]):
            at.insert(0, arith.remui(b, place, size))
            place = arith.divui(b, place, size)
        load = tensor.extract if isinstance(array.type, TensorType) else memref.load
        return zero_extend(b, load(b, array, [*self.batch, place, *at]), index)

    def _coordinate(self, level: int, position: Value) -> Value:
        region = self.levels.encoding.aos_region(level)
        if region:
            row = times(self.b, position, region.end - region.start)
            position = plus(self.b, row, level - region.start)
        return self._read(COORDINATES, level, position)

    def _require_length(self, kind: FieldKind, level: int | None, needed: Value) -> None:
        length = reduce(partial(arith.muli, self.b), self._array(kind, level)[1])
        is_enough = arith.cmpi(self.b, "ule", needed, length)
        self._require(is_enough, kind, level, "are too few for its shape and its positions")

    def _scaled(self, count: Value, factor: Value | int) -> Value:
        """The product, or more than any array holds if that overflows."""
        return arrays.capped_product(self.b, count, as_value(self.b, factor))

    def check_lengths(self, *, for_library: bool) -> None:
        b, levels = self.b, self.levels
        zero, count = arith.index_constant(b, 0), arith.index_constant(b, 1)
        for level, lvl_type in enumerate(levels.lvl_types[levels.batch_rank :], levels.batch_rank):
            if lvl_type.has_offsets:
                self._require_length(POSITIONS, level, plus(b, self._scaled(count, 1), 1))
                starts = arith.cmpi(b, "eq", self._read(POSITIONS, level, zero), zero)
                self._require(starts, POSITIONS, level, "do not start at zero")
                count = self._read(POSITIONS, level, count)
            elif lvl_type.has_positions:
                count = self._loose_count(level, self._scaled(count, 2), for_library=for_library)
            elif not lvl_type.is_branchless:
                count = self._scaled(count, self._width(level))
            if lvl_type.is_sparse:
                self._counts[level] = count
                region = levels.encoding.aos_region(level)
                columns = region.end - region.start if region else 1
                self._require_length(COORDINATES, level, self._scaled(count, columns))
        self._require_length(VALUES, None, count)

    def _width(self, level: int) -> Value:
        """How many entries each parent has, in a level without positions."""
        type = self.levels.lvl_types[level]
        return arith.index_constant(self.b, type.width) if type.is_sparse else self.sizes[level]

    def _loose_count(self, level: int, slots: Value, *, for_library: bool) -> Value:
        b, (zero, one, two) = self.b, arith.index_constants(self.b, range(3))
        self._require_length(POSITIONS, level, slots)
        with scf.for_(b, one, slots, two, carry=[zero, zero]) as loop:
            end = self._read(POSITIONS, level, loop.index)
            loop.yield_(arith.maxui(b, loop.carried[0], end), end)
        if for_library:
            fault = "do not end in the greatest, as the runtime library needs"
            self._require(arith.cmpi(b, "eq", *loop.results), POSITIONS, level, fault)
        return loop.results[0]

    def check_under(self, level: int, parent: Value) -> None:
        b, lvl_types = self.b, self.levels.lvl_types
        if not any(lvl_type.is_sparse for lvl_type in lvl_types[level:]):
            return
        start, end = self._range(level, parent)
        stop = self.levels.region_end(level) if lvl_types[level].has_positions else level + 1
        with scf.for_(b, start, end) as loop:
            if lvl_types[level].is_sparse:
                self._check_entry(range(level, stop), loop.index, start)
            self.check_under(stop, loop.index)
        if not (lvl_types[level].ordered or self._may_repeat):
            self._check_distinct(level, start, end)

    def _range(self, level: int, parent: Value) -> tuple[Value, Value]:
        b, lvl_type = self.b, self.levels.lvl_types[level]
        if not lvl_type.has_positions:
            size = self._width(level)
            start = arith.muli(b, parent, size)
            return start, arith.addi(b, start, size)
        slot = times(b, parent, lvl_type.slots_per_parent)
        start, end = (self._read(POSITIONS, level, plus(b, slot, n)) for n in (0, 1))
        rises = [arith.cmpi(b, "ule", *pair) for pair in ((start, end), (end, self._counts[level]))]
        self._require(all_of(b, rises), POSITIONS, level, "descend")
        return start, end

    def _check_entry(self, together: range, position: Value, start: Value) -> None:
        b = self.b
        ties = arith.cmpi(b, "ne", position, start)
        previous = arith.select(b, ties, plus(b, position, -1), position)
        for level in together:
            own = self._coordinate(level, position)
            is_inside = arith.cmpi(b, "ult", own, self.sizes[level])
            self._require(is_inside, COORDINATES, level, "are out of bounds")
            earlier = self._coordinate(level, previous)
            if self.levels.lvl_types[level].ordered:
                rises = arith.cmpi(b, "uge" if self._may_repeat else "ugt", own, earlier)
                fault = "are out of order" + ("" if self._may_repeat else ", or repeated")
                self._require(any_of(b, [negated(b, ties), rises]), COORDINATES, level, fault)
            ties = arith.andi(b, ties, arith.cmpi(b, "eq", own, earlier))

    def _check_distinct(self, level: int, start: Value, end: Value) -> None:
        """With a hash table, in which a slot holds one more than a coordinate."""
        b = self.b
        size = plus(b, times(b, arith.subi(b, end, start), 2), 1)
        table = arrays.zeros(b, index, size)
        with scf.for_(b, start, end) as loop:
            key = plus(b, self._coordinate(level, loop.index), 1)
            probing = scf.while_(b, [times(b, key, _SCRAMBLER)])
            with probing.before() as (wanted,):
                slot = arith.remui(b, wanted, size)
                held = memref.load(b, table, [slot])
                self._require(arith.cmpi(b, "ne", held, key), COORDINATES, level, "are repeated")
                probing.condition(arith.is_nonzero(b, held), [slot])
            with probing.after() as (taken,):
                probing.yield_(plus(b, taken, 1))
            memref.store(b, key, table, probing.results)
        memref.dealloc(b, table)
