"""The builder that rewrites ops on tensors into ops on buffers.

While it works, a `bufferization.to_tensor` stands for each tensor that has become a buffer.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count

from sparse_opt.bufferize.buffer_types import BufferTypes
from sparse_opt.bufferize.options import Options, is_tensor
from sparse_opt.dialects import bufferization, memref
from sparse_opt.ir import (
    Attribute,
    Builder,
    InsertionPoint,
    MemRefType,
    Op,
    SymbolTables,
    Type,
    Value,
    after_definition,
    start_of,
)
from sparse_opt.ir.symbols import nearest_symbol_table


class Constants:
    """The globals that hold constant tensors, one for each value."""

    def __init__(self, alignment: int) -> None:
        self._alignment = alignment
        self._symbols = SymbolTables()
        self._globals: dict[Op, dict[Attribute | None, memref.GlobalOp]] = {}
        self._suffixes = count()

    def global_for(self, constant: Op, type: MemRefType) -> memref.GlobalOp:
        table, contents = nearest_symbol_table(constant), constant.attributes["value"]
        if table is None:
            raise constant.error("must be inside a module to become a global")
        if table not in self._globals:
            self._globals[table] = {
                op.initial_value: op
                for op in table.children()
                if isinstance(op, memref.GlobalOp) and op.constant and self._is_aligned(op)
            }
        known = self._globals[table]
        if contents not in known:
            b = Builder(start_of(table.regions[0].entry), constant.loc)
            name = self._fresh_name(table, type)
            known[contents] = self._symbols.of(table)[name] = memref.global_(
                b, name, type, contents, constant=True, alignment=self._alignment
            )
        return known[contents]

    def _is_aligned(self, op: memref.GlobalOp) -> bool:
        return (op.alignment.value if op.alignment else 0) == self._alignment

    def _fresh_name(self, table: Op, type: MemRefType) -> str:
        name = stem = f"__constant_{'x'.join(map(str, type.shape))}x{type.element}"
        while name in self._symbols.of(table):
            name = f"{stem}_{next(self._suffixes)}"
        return name


class Emitter(Builder):
    def __init__(
        self, point: InsertionPoint, options: Options, types: BufferTypes, constants: Constants
    ) -> None:
        super().__init__(point)
        self.options = options
        self.types = types
        self.constants = constants

    def buffer(self, value: Value, type: Type | None = None) -> Value:
        """The buffer of a tensor, as `type` if that is given; any other value itself."""
        if not is_tensor(value.type):
            return value
        if bridge := value.defined_by(bufferization.ToTensorOp):
            found = bridge.buffer
        else:
            with self.at(after_definition(value)):
                found = bufferization.to_buffer(self, value, self.types[value])
        return memref.cast_or_copy(
            self, found, type or found.type, alignment=self.options.alignment
        )

    def allocate(self, type: Type, sizes: Sequence[Value] = ()) -> Value:
        return memref.alloc(self, type, sizes, alignment=self.options.alignment)

    def contiguous(self, buffer: Value) -> Value:
        """A row-major copy."""
        fresh = self.allocate(buffer.type.replace(layout=None), memref.dynamic_sizes(self, buffer))
        memref.copy(self, buffer, fresh)
        return fresh

    def replace(self, op: Op, values: Sequence[Value]) -> None:
        """Erases `op`. The buffers among `values` stand for its tensors."""
        for result, value in zip(op.results, values, strict=True):
            if is_tensor(result.type):
                result.replace_uses(bufferization.to_tensor(self, value, result.type))
            else:
                result.replace_uses(value)
        self.erase(op)

    def retype(self, value: Value) -> None:
        """Makes a tensor that control flow gives a buffer."""
        if is_tensor(value.type):
            old, users = value.type, list(value.users)
            value.type = self.types[value]
            with self.at(after_definition(value)):
                value.replace_uses(bufferization.to_tensor(self, value, old), users)
