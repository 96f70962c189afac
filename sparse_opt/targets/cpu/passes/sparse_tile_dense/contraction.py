"""A dense kernel whose subscripts are plain loops."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from sparse_opt.dialects import linalg, memref
from sparse_opt.ir import Builder, MemRefType, Value
from sparse_opt.storage.control import copy_block

Indices = Mapping[int, Value]
"""The value of each loop that has been entered."""


class Contraction(NamedTuple):
    op: linalg.StructuredOp
    inputs: list[tuple[int, ...]]
    """The loops that subscript each."""
    output: tuple[int, ...]
    summed: list[int]
    """The loops that the output lacks, of which there are some."""

    @staticmethod
    def of(op: linalg.StructuredOp) -> Contraction | None:
        found = [map.positions for map in op.indexing_maps]
        *inputs, output = (loops or () for loops in found)
        summed = [loop for loop in range(op.loop_count) if loop not in output]
        if None in found or not summed or any(len({*s}) < len(s) for s in (*inputs, output)):
            return None
        return Contraction(op, inputs, output, summed)

    def strided(self, loop: int) -> list[int]:
        """The inputs in which that loop does not go to an adjacent element."""
        return [number for number, loops in enumerate(self.inputs) if loop in loops[:-1]]

    def sizes(self, b: Builder) -> list[Value]:
        return [b.folded(memref.dim(b, *source)) for source in self.op.loop_sources()]

    def element(self, b: Builder, number: int, at: Indices) -> Value:
        """Of an input."""
        operand = self.op.inputs[number]
        if not isinstance(operand.type, MemRefType):
            return operand
        return memref.load(b, operand, [at[loop] for loop in self.inputs[number]])

    def load(self, b: Builder, at: Indices) -> Value:
        return memref.load(b, self.op.outputs[0], [at[loop] for loop in self.output])

    def store(self, b: Builder, value: Value, at: Indices) -> None:
        memref.store(b, value, self.op.outputs[0], [at[loop] for loop in self.output])

    def updated(self, b: Builder, old: Value, at: Indices, loaded: Mapping[int, Value]) -> Value:
        """Builds the body. `loaded` has the elements of the inputs that are read elsewhere."""
        elements = [loaded.get(n) or self.element(b, n, at) for n in range(len(self.inputs))]
        return copy_block(b, self.op.body, [*elements, old], {})[0]
