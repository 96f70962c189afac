"""What is known at one place in a kernel's loops. Inner loops get changed copies."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sparse_opt.algebra.expression import Expr
from sparse_opt.dialects import sparse_tensor
from sparse_opt.ir import Value
from sparse_opt.levels import Place


class Scope(NamedTuple):
    """What flows into loops only."""

    indices: tuple[Value, ...]
    places: Mapping[int, Place]
    """For each operand."""
    hoisted: Mapping[Expr, Value]
    """The elements that an outer loop has loaded."""
    workspace: sparse_tensor.ExpandOp | None = None

    def enter(self, index: Value, places: Mapping[int, Place]) -> Scope:
        return self._replace(indices=(*self.indices, index), places={**self.places, **places})


class Carried(NamedTuple):
    """What flows through loops and branches. They carry the fields that are not None."""

    partial: Value | None = None
    """The output's element, during a reduction."""
    touched: Value | None = None
    """Whether that reduction has had an iteration, so that there is an entry to insert."""
    filled: Value | None = None
    """How many entries the workspace has."""
    tensor: Value | None = None
    """The sparse output, with what has been inserted so far."""

    @property
    def values(self) -> list[Value]:
        return [value for value in self if value is not None]

    def with_values(self, values: Sequence[Value]) -> Carried:
        remaining = iter(values)
        return Carried(*(None if value is None else next(remaining) for value in self))
