"""The values that stand for a sparse tensor in generated code: its arrays and its specifier."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, memref
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import (
    FieldKind,
    Levels,
    StorageField,
    field_index,
    is_sparse,
    levels_of,
    storage_fields,
)
from sparse_opt.ir import Builder, Type, Value, element_type
from sparse_opt.levels import level_storage
from sparse_opt.storage import checking, widths

POSITIONS, COORDINATES, VALUES = FieldKind.POSITIONS, FieldKind.COORDINATES, FieldKind.VALUES

SIZE_KINDS = {POSITIONS: st.POS_MEM_SIZE, COORDINATES: st.CRD_MEM_SIZE, VALUES: st.VAL_MEM_SIZE}
"""The field of a specifier that tells how much of each kind of array is in use."""


def storage_types(type: Type) -> list[Type] | None:
    """What a sparse tensor type becomes; None for any other type."""
    if not is_sparse(type):
        return None
    levels = levels_of(type)
    arrays = [levels.buffer_type(f.element(levels)) for f in storage_fields(levels.encoding)]
    return [*arrays, st.StorageSpecifierType(levels.encoding)]


class Descriptor:
    """Its methods build with `b`, and those that change the tensor update `parts`."""

    def __init__(self, b: Builder, levels: Levels, parts: Sequence[Value]) -> None:
        self.b = b
        self.levels = levels
        self.fields = storage_fields(levels.encoding)
        self.parts = list(parts)

    @property
    def arrays(self) -> list[Value]:
        return self.parts[:-1]

    @property
    def specifier(self) -> Value:
        return self.parts[-1]

    @property
    def types(self) -> list[Type]:
        return [part.type for part in self.parts]

    def slot(self, kind: FieldKind, level: int | None = None) -> int:
        return field_index(self.levels.encoding, kind, level)

    def field(self, kind: FieldKind, level: int | None = None) -> StorageField:
        return self.fields[self.slot(kind, level)]

    def array(self, kind: FieldKind, level: int | None = None) -> Value:
        return self.parts[self.slot(kind, level)]

    def get(self, kind: st.SpecifierKind, level: int | None) -> Value:
        return st.specifier_get(self.b, self.specifier, kind, level)

    def set(self, kind: st.SpecifierKind, level: int | None, value: Value) -> None:
        self.parts[-1] = st.specifier_set(self.b, self.specifier, kind, level, value)

    def lvl_size(self, level: int) -> Value:
        return self.get(st.LVL_SIZE, level)

    def used(self, kind: FieldKind, level: int | None = None) -> Value:
        """How many elements of an array are in use."""
        return self.get(SIZE_KINDS[kind], level)

    def entry_count(self, level: int) -> Value:
        columns = arith.index_constant(self.b, self.field(COORDINATES, level).stride)
        return arith.divui(self.b, self.used(COORDINATES, level), columns)

    def set_used(self, kind: FieldKind, level: int | None, size: Value) -> None:
        self.set(SIZE_KINDS[kind], level, size)

    def push_back(
        self, kind: FieldKind, level: int | None, value: Value, count: Value | None = None
    ) -> None:
        slot, size = self.slot(kind, level), self.used(kind, level)
        array = self.parts[slot]
        element = arith.cast(self.b, value, element_type(array.type))
        self.parts[slot], size = st.push_back(self.b, size, array, element, count).results
        self.set_used(kind, level, size)

    def store(
        self, value: Value, kind: FieldKind, level: int | None, indices: Sequence[Value]
    ) -> None:
        array = self.array(kind, level)
        memref.store(self.b, arith.cast(self.b, value, element_type(array.type)), array, indices)

    def append_coordinate(self, level: int, coordinate: Value) -> None:
        self.check_fits(coordinate, COORDINATES, level)
        self.push_back(COORDINATES, level, coordinate)

    def open_entry(self, start: int, known_sizes: Sequence[int | None]) -> None:
        """Appends the zeros for a new entry of the level before `start`.

        They go through the dense levels from `start` on, into the next positions or the values.
        """
        count: Value | None = arith.index_constant(self.b, 1)
        for level in range(start, self.levels.lvl_rank):
            count = count and level_storage(self, level).allocate(count, known_sizes[level])
        if count:
            self.push_back(VALUES, None, arith.zero(self.b, self.levels.element), count)

    def to_index(self, stored: Value, kind: FieldKind, level: int) -> Value:
        return widths.to_index(self.b, stored, self.levels, kind, level)

    def check_fits(self, value: Value, kind: FieldKind, level: int) -> None:
        widths.check_fits(self.b, value, self.levels, kind, level)

    def require(self, condition: Value, message: str) -> None:
        checking.require(self.b, condition, message)
