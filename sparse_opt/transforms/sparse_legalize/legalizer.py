"""The rewriter of this pass, which keeps a record of what it adds."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from sparse_opt.algebra.completion import Policy
from sparse_opt.algebra.schedule import Pins
from sparse_opt.dialects import bufferization, linalg, sparse_tensor
from sparse_opt.formats.long_dimensions import ALL_SHORT
from sparse_opt.ir import Location, Op, Type, Value, after, start_of
from sparse_opt.ir.symbols import SymbolTables
from sparse_opt.passes.decisions import announce_addition
from sparse_opt.rewrite import REWRITTEN, Outcome, Rewriter
from sparse_opt.sparsifier.pins import read_pins


class Kind(Enum):
    COPY = "sparse copy"
    WORKSPACE = "workspace"
    SPLIT = "split"
    GUARD = "test for stored entries"
    SEARCH = "search"
    DENSE_LOOP = "dense loop"
    DENSE_COPY = "dense copy"


class Change(NamedTuple):
    """Something that the pass added to make an op compile."""

    kind: Kind
    reason: str
    loc: Location
    """Of the op, and of all ops that took its place."""
    type: Type | None = None
    """Of the copy or workspace."""

    def __str__(self) -> str:
        return f"{self.kind.value}: {self.reason}"


class Goals(NamedTuple):
    """The options of the pass."""

    reorder_products: bool = False
    for_library: bool = False
    follow_entries: bool = False
    widen_sums: bool = False
    avoid_insertion: bool = False


class Legalizer(Rewriter):
    """Each kernel that it builds or changes is looked at again."""

    def __init__(self, root: Op, goals: Goals) -> None:
        super().__init__(start_of(root.regions[0].entry), root.loc)
        self.goals = goals
        fears_long = goals.follow_entries and ALL_SHORT not in root.attributes
        self.policy = Policy(optimize=goals.follow_entries, fears_long_dimensions=fears_long)
        self.inserts_in_place = any(op.has_inserts for op in root.find_all(sparse_tensor.LoadOp))
        self.pending: deque[Op] = deque()
        self.changes: list[Change] = []
        self.symbols = SymbolTables()
        self.arranged: dict[Op, Pins] = {}
        """The kernels whose operands already suit their loops, and the pins that they had."""
        self._remarked: set[Location] = set()

    def _touched(self, op: Op) -> None:
        if isinstance(op, linalg.GenericOp) and op not in self.pending:
            self.pending.append(op)

    def replace_uses(self, old: Value, new: Value, users: Iterable[Op] | None = None) -> Outcome:
        """The users are not looked at again: their turn is yet to come."""
        old.replace_uses(new, users)
        return REWRITTEN

    def pins_of(self, kernel: linalg.StructuredOp) -> Pins:
        """Those that were asked for, without the order that this pass may have chosen."""
        return self.arranged.get(kernel) or read_pins(kernel)

    def record(self, kind: Kind, reason: str, type: Type | None = None) -> None:
        self.changes.append(Change(kind, reason, self.loc, type))
        announce_addition(self, kind.value, reason, type)

    def record_dense(self, op: Op, kind: Kind, reason: str) -> None:
        """For a cost that does not follow the stored entries, of which users hear once."""
        self.record(kind, reason)
        if op.loc not in self._remarked:
            self._remarked.add(op.loc)
            op.remark(reason)

    def converted(self, source: Value, type: Type) -> Value:
        return source if source.type is type else sparse_tensor.convert(self, source, type)

    def free_after(self, op: Op, *temporaries: Value) -> None:
        with self.at(after(op)):
            self.free(*temporaries)

    def free(self, *temporaries: Value) -> None:
        for temporary in temporaries:
            bufferization.dealloc_tensor(self, temporary)
