"""What all workspaces have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable

from sparse_opt.ir import Value
from sparse_opt.storage.stateful import Stateful


class CoordinateSet(Stateful, ABC):
    """The coordinates that a row has so far. Each has a slot, which numbers its values."""

    def find(self, coordinate: Value) -> Value:
        """The slot that it has, or will have if it is the next to be added."""
        return coordinate

    @abstractmethod
    def add(self, coordinate: Value, slot: Value) -> None: ...

    @abstractmethod
    def free(self) -> None: ...


class Tally(CoordinateSet):
    @abstractmethod
    def clear(self) -> Value:
        """Gives how many coordinates it had."""


class Accumulator(CoordinateSet):
    @property
    @abstractmethod
    def values(self) -> Value:
        """A block for each slot. Those that are not in use are zero, and must be left so."""

    @property
    @abstractmethod
    def most(self) -> Value:
        """It has no more coordinates than this."""

    @abstractmethod
    def contains(self, slot: Value) -> Value: ...

    @abstractmethod
    def drain(self, carrier: Stateful, take: Callable[[Value, Value], None]) -> None:
        """Hands over each coordinate and its slot, in order, and keeps none.

        `take` may change the state of `carrier`.
        """
