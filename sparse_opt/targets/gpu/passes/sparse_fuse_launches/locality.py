"""Whether two loops over the same range meet in memory only within each of their iterations."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from sparse_opt.dialects import memref, scf
from sparse_opt.ir import Op, Value
from sparse_opt.ir.traits import NO_EFFECTS
from sparse_opt.rewrite.equivalence import op_shape
from sparse_opt.targets.gpu.origins import ELEMENT_ACCESSES
from sparse_opt.targets.gpu.passes.sparse_fuse_launches.hazards import Hazards, Touch, base_of
from sparse_opt.targets.gpu.passes.sparse_offload.loops import ranges_of


class Locality:
    """The loops have their first `rank` dimensions in common."""

    def __init__(self, first: scf.ParallelOp, second: scf.ParallelOp, rank: int, hazards: Hazards):
        self._first, self._rank, self._hazards = first, rank, hazards
        self._touches = hazards.touches(first), hazards.touches(second)
        self._numbers: dict[Hashable, int] = {}
        self._known: dict[Value, int] = {}
        """Equal for the values that take the same course in an iteration of either loop."""
        self._counters: dict[Value, frozenset[Value]] = {}
        """The induction variables that each depends on."""
        for loop in first, second:
            for op in loop.walk():
                self._number_counters(op, loop)
                self._number_results(op)

    def holds(self) -> bool:
        pairs = self._hazards.between(*self._touches)
        return all(self._stays_within(earlier, later) for earlier, later in pairs)

    def _stays_within(self, earlier: Touch, later: Touch) -> bool:
        one, other = earlier.op, later.op
        if not isinstance(one, ELEMENT_ACCESSES) or not isinstance(other, ELEMENT_ACCESSES):
            return False
        if base_of(one.memref) is not base_of(other.memref):
            return False
        pairs = zip(map(self._of, one.indices), map(self._of, other.indices), strict=True)
        agreed = [mine for mine, theirs in pairs if mine == theirs]
        if all(self._number("shared", n) in agreed for n in range(self._rank)):
            return True
        # Iterations of a parallel loop store to different elements, such as the entries of a row.
        is_read_back = len(agreed) == len(one.indices) and not later.writes
        return is_read_back and isinstance(one, memref.StoreOp) and self._is_certain(one)

    def _is_certain(self, store: memref.StoreOp) -> bool:
        """Whether each iteration stores to every element that the subscripts can name."""
        varied = frozenset[Value]().union(*(self._counters.get(n, ()) for n in store.indices))
        for holder in store.ancestors():
            counters = [counter for counter, _ in _ranges(holder)]
            if holder is self._first:
                return varied.issuperset(counters[self._rank :])
            if not counters or not varied.issuperset(counters):
                break
        return False

    def _number(self, *parts: Hashable) -> int:
        return self._numbers.setdefault(parts, len(self._numbers))

    def _of(self, value: Value) -> int:
        return self._known[value] if value in self._known else self._number(value)

    def _record(self, value: Value, operands: Sequence[Value], *parts: Hashable) -> None:
        self._known[value] = self._number(*parts, *map(self._of, operands))
        self._counters[value] = frozenset[Value]().union(
            *(self._counters.get(operand, ()) for operand in operands)
        )

    def _number_counters(self, op: Op, outermost: Op) -> None:
        taken = [c for holder in op.ancestors() for c, _ in _ranges(holder) if c in self._known]
        for position, (counter, bounds) in enumerate(_ranges(op)):
            if op is outermost and position < self._rank:
                self._record(counter, (), "shared", position)
                continue
            # Nested loops over the same range still count apart.
            for twins in range(len(taken) + 1):
                self._record(counter, bounds, "counter", op.attributes.get("unsignedCmp"), twins)
                if all(self._known[other] != self._known[counter] for other in taken):
                    break
            self._counters[counter] |= {counter}
            taken.append(counter)

    def _number_results(self, op: Op) -> None:
        if isinstance(op, memref.LoadOp):
            if not any(self._hazards.may_change(each, op.memref) for each in self._touches):
                self._record(op.result, [base_of(op.memref), *op.indices], "load")
        elif NO_EFFECTS in op.traits and not op.regions:
            for result in op.results:
                self._record(result, op.operands, op_shape(op), result.index)


def _ranges(op: Op) -> list[tuple[Value, tuple[Value, Value, Value]]]:
    """Each induction variable, with its bounds and step."""
    if isinstance(op, scf.ForOp):
        return [(op.induction_var, (op.lower_bound, op.upper_bound, op.step))]
    if isinstance(op, scf.ParallelOp):
        return [*zip(op.induction_vars, ranges_of(op), strict=True)]
    return []
