"""Decides whether a loop can be vectorized, and if not, why. It changes nothing."""

from __future__ import annotations

from typing import NamedTuple

from sparse_opt.dialects import arith, math, memref, scf, vector
from sparse_opt.formats import levels_of
from sparse_opt.ir import (
    BlockArgument,
    FloatType,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    Op,
    Value,
    i1,
    index,
)
from sparse_opt.ir.effects import is_removable
from sparse_opt.sparsifier.emit.loops import LOOP_TAG

SHIFTS = (arith.ShLIOp, arith.ShRUIOp, arith.ShRSIOp)
DIVISIONS = (arith.DivSIOp, arith.DivUIOp)
_LANEWISE = (
    *(math.AbsFOp, math.AbsIOp, math.CeilOp, math.FloorOp, math.SqrtOp),
    *(math.ExpM1Op, math.Log1pOp, math.SinOp, math.TanhOp, arith.NegFOp),
    *(arith.TruncFOp, arith.ExtFOp, arith.FPToSIOp, arith.FPToUIOp, arith.SIToFPOp),
    *(arith.UIToFPOp, arith.ExtSIOp, arith.ExtUIOp, arith.IndexCastOp, arith.TruncIOp),
    *(arith.BitcastOp, arith.MulFOp, arith.MulIOp, arith.DivFOp, arith.AddFOp, arith.AddIOp),
    *(arith.SubFOp, arith.SubIOp, arith.AndIOp, arith.OrIOp, arith.XOrIOp),
    *DIVISIONS,
    *SHIFTS,
)
_REDUCTIONS: dict[type[Op], str] = {
    **dict.fromkeys((arith.AddFOp, arith.AddIOp, arith.SubFOp, arith.SubIOp), "add"),
    **dict.fromkeys((arith.MulFOp, arith.MulIOp), "mul"),
    arith.AndIOp: "and",
    arith.OrIOp: "or",
    arith.XOrIOp: "xor",
}
# Ops whose result is, or is backed by, memory that belongs to their first operand.
_VIEWS = frozenset(
    [f"memref.{name}" for name in ("cast", "subview", "view", "reinterpret_cast", "reshape")]
    + ["memref.collapse_shape", "memref.expand_shape", "memref.transpose"]
    + ["bufferization.to_buffer", "bufferization.to_tensor", "tensor.cast", "tensor.extract_slice"]
)


class Run(NamedTuple):
    """Consecutive elements, from the loop's index plus an invariant offset."""

    offset: Value | None = None


class VectorPlace(NamedTuple):
    """Where the iterations load or store."""

    buffer: Value
    outer: tuple[Value, ...]
    """The subscripts but the last. They are invariant."""
    last: Run | VectorPlace
    """A `VectorPlace` if the last subscript is itself loaded, which makes a gather or a scatter."""


class Plan(NamedTuple):
    loop: scf.ForOp
    value: Value
    """What each iteration stores or yields."""
    accesses: dict[Op, VectorPlace]
    """For the store, and for the loads that `value` needs."""
    store: memref.StoreOp | None
    reduction: str | None
    """How lanes combine, as a `vector.kind`."""


class Refusal(NamedTuple):
    op: Op
    """What stands in the way."""
    reason: str


class _RefusedError(Exception):
    pass


def analyze(loop: scf.ForOp) -> Plan | Refusal:
    try:
        return _Analysis(loop).plan()
    except _RefusedError as refused:
        return Refusal(*refused.args)


def is_invariant(value: Value, loop: scf.ForOp) -> bool:
    return value.block is not loop.body or value.constant is not None


class _Analysis:
    def __init__(self, loop: scf.ForOp) -> None:
        self.loop = loop
        self.accesses: dict[Op, VectorPlace] = {}

    def plan(self) -> Plan:
        loop = self.loop
        if LOOP_TAG not in loop.attributes:
            raise _RefusedError(loop, "the loop does not come from sparsification")
        if loop.step.constant_int != 1 or loop.step.type is not index:
            raise _RefusedError(loop, "the loop does not count an index in steps of 1")
        end = loop.body.terminator
        store = end.previous if isinstance(end.previous, memref.StoreOp) else None
        self._check_body(None if loop.results else store)
        if loop.results:
            kind = self._reduction_kind()
            self._check_expression(end.operands[0])
            return Plan(loop, end.operands[0], self.accesses, None, kind)
        if store is None:
            raise _RefusedError(loop, "the loop neither ends with a store nor accumulates")
        value, buffer, *subscripts = store.operands
        written = self._access(store, buffer, subscripts)
        self._check_expression(value)
        for load, read in self.accesses.items():
            self._check_independent(load, read, written)
        return Plan(loop, value, {**self.accesses, store: written}, store, None)

    def _check_body(self, store: Op | None) -> None:
        for op in self.loop.body:
            if op.regions:
                raise _RefusedError(op, f"the loop's body has control flow, in {op.name}")
            if op is not store and op.next is not None and not is_removable(op):
                raise _RefusedError(op, f"the effects of this {op.name} must keep their order")

    def _reduction_kind(self) -> str:
        loop = self.loop
        if len(loop.results) > 1:
            raise _RefusedError(loop, f"the loop carries {len(loop.results)} values, not one")
        (carried,), update = loop.region_iter_args, loop.body.terminator.operands[0].op
        if update is None or type(update) not in _REDUCTIONS or carried not in update.operands:
            raise _RefusedError(loop, "the carried value is not a sum, product or bitwise total")
        if isinstance(update, arith.SubFOp | arith.SubIOp) and update.lhs is not carried:
            raise _RefusedError(update, "the carried value is subtracted, so its sign alternates")
        if not carried.has_one_use:
            raise _RefusedError(update, "each term depends on the total so far")
        return _REDUCTIONS[type(update)]

    def _check_expression(self, root: Value) -> None:
        pending, seen = [root], {root}
        while pending:
            value = pending.pop()
            op = value.op
            if not isinstance(value.type, IntegerType | IndexType | FloatType):
                raise _RefusedError(op or self.loop, f"a vector cannot hold {value.type}")
            if op is None or is_invariant(value, self.loop):
                continue
            if isinstance(op, memref.LoadOp):
                self.accesses[op] = self._access(op, op.memref, op.indices)
                continue
            if not isinstance(op, _LANEWISE):
                raise _RefusedError(op, f"{op.name} is not among the ops that are vectorized")
            if isinstance(op, SHIFTS) and not self._is_computed_outside(op.rhs):
                raise _RefusedError(op, "the amount to shift by is not computed before the loop")
            pending += [operand for operand in dict.fromkeys(op.operands) if operand not in seen]
            seen.update(op.operands)

    def _is_computed_outside(self, value: Value) -> bool:
        return not isinstance(value, BlockArgument) and is_invariant(value, self.loop)

    def _access(
        self, op: Op, buffer: Value, subscripts: list[Value], *, indirect: bool = True
    ) -> VectorPlace:
        if not is_invariant(buffer, self.loop):
            raise _RefusedError(op, "the buffer changes from one iteration to the next")
        if not subscripts or is_invariant(subscripts[-1], self.loop):
            raise _RefusedError(op, "the last subscript does not move with the loop")
        *outer, last = subscripts
        if not all(is_invariant(subscript, self.loop) for subscript in outer):
            raise _RefusedError(op, "a subscript other than the last moves with the loop")
        if not vector.has_unit_stride(buffer.type):
            raise _RefusedError(op, f"the elements of {buffer.type} are not next to each other")
        if (run := self._run(last)) is not None:
            if buffer.typed(MemRefType).element is i1:
                raise _RefusedError(op, "an i1 takes a byte in a buffer, but a bit in a vector")
            return VectorPlace(buffer, tuple(outer), run)
        load = _without_widening(last).defined_by(memref.LoadOp)
        if load is None or not indirect or load.parent is not self.loop.body:
            raise _RefusedError(op, "the last subscript is neither consecutive nor a coordinate")
        coordinates = self._access(load, load.memref, load.indices, indirect=False)
        return VectorPlace(buffer, tuple(outer), coordinates)

    def _run(self, subscript: Value) -> Run | None:
        counter = self.loop.induction_var
        if subscript is counter:
            return Run()
        total = subscript.defined_by(arith.AddIOp)
        if total is None or counter not in total.operands:
            return None
        offset = total.lhs if total.rhs is counter else total.rhs
        return Run(offset) if self._is_computed_outside(offset) else None

    def _check_independent(self, load: Op, read: VectorPlace, written: VectorPlace) -> None:
        """Refuses a load that might see what an earlier iteration stored."""
        for access in (read.last, written.last):
            if isinstance(access, VectorPlace) and _may_alias(access.buffer, written.buffer):
                raise _RefusedError(load, "the loop stores to the coordinates that it follows")
        if not _may_alias(read.buffer, written.buffer):
            return
        if not _same_buffer(read.buffer, written.buffer) or read.last != written.last:
            raise _RefusedError(load, "this may load what an earlier iteration stored")
        if isinstance(read.last, VectorPlace) and not self._never_repeats(read.last.buffer):
            raise _RefusedError(load, "two iterations may update the same element")

    def _never_repeats(self, coordinates: Value) -> bool:
        """Whether the loop finds each coordinate at most once in that buffer."""
        source = coordinates.op
        if source is None or source.name != "sparse_tensor.coordinates":
            return False
        level = source.attributes["level"]
        assert isinstance(level, IntegerAttr)
        level_type = levels_of(source.operands[0]).encoding.lvl_types[level.value]
        # Bounds loaded from positions are those of the level above, whose segments repeat ours.
        spans_segments = _without_widening(self.loop.lower_bound).defined_by(memref.LoadOp)
        return level_type.unique and not (level_type.is_branchless and spans_segments)


def _without_widening(subscript: Value) -> Value:
    if cast := subscript.defined_by(arith.IndexCastOp):
        subscript = cast.source
    while extension := subscript.defined_by(arith.ExtUIOp):
        subscript = extension.source
    return subscript


def _owner(buffer: Value) -> object:
    """What stands for the memory behind a buffer. Distinct arguments are taken not to overlap."""
    while buffer.op is not None and buffer.op.name in _VIEWS:
        buffer = buffer.op.operands[0]
    source = buffer.op
    if source is not None and source.name in ("sparse_tensor.values", "memref.get_global"):
        return source.name, *source.operands, *source.attributes.values()
    return buffer


def _may_alias(first: Value, second: Value) -> bool:
    return _owner(first) == _owner(second)


def _same_buffer(first: Value, second: Value) -> bool:
    one, other = first.op, second.op
    if first is second or one is None or other is None:
        return first is second
    whole = one.name in ("bufferization.to_buffer", "sparse_tensor.values")
    return whole and one.name == other.name and one.operands == other.operands
