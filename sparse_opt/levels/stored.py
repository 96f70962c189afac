"""A level of a tensor that codegen has turned into arrays and a specifier."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

from sparse_opt.ir import Value

if TYPE_CHECKING:
    from sparse_opt.storage.descriptor import Descriptor


class LevelStorage(ABC):
    """Its methods build with the tensor's builder, and update the tensor's parts."""

    def __init__(self, tensor: Descriptor, level: int) -> None:
        self.tensor, self.level, self.b = tensor, level, tensor.b
        self.type = tensor.levels.lvl_types[level]

    def allocate(self, parents: Value, known_size: int | None) -> Value | None:
        """Makes room under new parents. Gives how many positions that adds, if it adds any."""
        return None

    @abstractmethod
    def insert(self, parent: Value, coordinates: Sequence[Value]) -> Value:
        """Finds or appends this level's part of an entry. Gives its position."""

    def finish(self) -> None:  # noqa: B027 - most levels are complete as they are
        """After the last insertion."""

    @abstractmethod
    def measure(self, parents: Value, size: Value, batch: Sequence[Value], one: Value) -> Value:
        """How many positions assembled arrays have here. Notes the used part of its own positions.

        All levels share the constant `one`, as in LLVM's code.
        """
