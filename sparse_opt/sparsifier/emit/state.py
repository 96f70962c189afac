"""What is known at one place in a kernel's loops. Inner loops get changed copies."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from sparse_opt.algebra.expression import Expr
from sparse_opt.ir import Value
from sparse_opt.levels import Place


class Alternative(NamedTuple):
    applies: Value
    expression: Expr


class Scope(NamedTuple):
    """What flows into loops only."""

    indices: tuple[Value, ...]
    places: Mapping[int, Place]
    """For each operand."""
    hoisted: Mapping[Expr, Value]
    """The elements that an outer loop has loaded."""
    alternatives: Sequence[Alternative] = ()
    """Inside a merge with selects: the first that applies is the body, or else the last."""
    segment_start: Value | None = None
    """How many entries the output had before those of the current parent."""
    slot: Value | None = None
    """The number of the current entry, in the output or its workspace."""

    def enter(self, index: Value, places: Mapping[int, Place]) -> Scope:
        return self._replace(indices=(*self.indices, index), places={**self.places, **places})


class Carried(NamedTuple):
    """What flows through loops and branches. They carry all that is not None."""

    partial: Value | None = None
    """The output's element, during a reduction."""
    touched: Value | None = None
    """Whether that reduction has had an iteration, so that there is an entry to insert."""
    written: tuple[Value, ...] = ()
    """The state of the writer."""
    history: tuple[Value, ...] = ()
    """What merges with selects have learnt about the patterns."""

    @property
    def values(self) -> list[Value]:
        return [*filter(None, (self.partial, self.touched)), *self.written, *self.history]

    def with_values(self, values: Sequence[Value]) -> Carried:
        rest = iter(values)
        partial, touched = (value and next(rest) for value in (self.partial, self.touched))
        return Carried(partial, touched, tuple(islice(rest, len(self.written))), tuple(rest))
