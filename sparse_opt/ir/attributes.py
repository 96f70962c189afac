"""The builtin attributes, but for elements, affine maps and locations."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from sparse_opt.ir.float_text import spell_float
from sparse_opt.ir.spelling import Attribute, Speller, Type, dialect_symbol, name_or_string, quote
from sparse_opt.ir.types import (
    FloatType,
    IndexType,
    IntegerType,
    NoneType,
    f64,
    i1,
    i32,
    i64,
    index,
    spell_size,
)


def wrap_signed(value: int, width: int) -> int:
    """`value` as a two's complement number of `width` bits."""
    half = 1 << width >> 1
    return (value + half) % (1 << width) - half


def wrap_integer(value: int, type: IntegerType | IndexType) -> int:
    """`value` as attributes hold it: signed, but for unsigned types and i1."""
    if type is i1 or (isinstance(type, IntegerType) and type.sign == "u"):
        return value % (1 << type.width)
    return wrap_signed(value, type.width)


def spell_scalar(raw: int, type: Type) -> str:
    """An integer's value or a float's bits as a literal."""
    if isinstance(type, FloatType):
        return spell_float(raw, type.format)
    if type is i1:
        return "true" if raw else "false"
    return str(raw)


class IntegerAttr(Attribute):
    """`value` wraps to the type: see `wrap_integer`."""

    value: int
    type: IntegerType | IndexType = i64

    @classmethod
    def _canonical(cls, value: int, type: IntegerType | IndexType) -> tuple[Any, ...]:
        return wrap_integer(int(value), type), type

    @property
    def signed(self) -> int:
        return wrap_signed(self.value, self.type.width)

    @property
    def unsigned(self) -> int:
        return self.value % (1 << self.type.width)

    def spell(self, sp: Speller) -> str:
        literal = spell_scalar(self.value, self.type)
        return literal if self.type is i1 else f"{literal} : {sp(self.type)}"

    def spell_short(self, sp: Speller) -> str:
        return str(self.value) if self.type is i64 else sp(self)


class FloatAttr(Attribute):
    """Holds bits, so that zeros and NaNs stay distinct. Make one from a number with `of`."""

    bits: int
    type: FloatType

    @staticmethod
    def of(value: float, type: FloatType = f64) -> FloatAttr:
        return FloatAttr(type.format.encode(value), type)

    @cached_property
    def value(self) -> float:
        return self.type.format.decode(self.bits)

    def spell(self, sp: Speller) -> str:
        return f"{spell_scalar(self.bits, self.type)} : {sp(self.type)}"

    def spell_short(self, sp: Speller) -> str:
        literal = spell_scalar(self.bits, self.type)
        return literal if self.type is f64 and not literal.startswith("0x") else sp(self)


class StringAttr(Attribute):
    value: str
    type: Type | None = None

    def spell(self, sp: Speller) -> str:
        return f"{quote(self.value)} : {sp(self.type)}" if self.type else quote(self.value)


class UnitAttr(Attribute):
    def spell(self, sp: Speller) -> str:
        return "unit"


class TypeAttr(Attribute):
    value: Type

    def spell(self, sp: Speller) -> str:
        return sp(self.value)


class SymbolRefAttr(Attribute):
    """`@name`, or `@name::@nested`."""

    name: str
    nested: tuple[str, ...] = ()

    def spell(self, sp: Speller) -> str:
        return "::".join(f"@{name_or_string(name)}" for name in (self.name, *self.nested))


class ArrayAttr(Attribute):
    items: tuple[Attribute, ...]

    def __iter__(self) -> Iterator[Attribute]:
        return iter(self.items)

    def spell(self, sp: Speller) -> str:
        return f"[{', '.join(map(sp.short, self.items))}]"


def spell_entries(sp: Speller, entries: Iterable[tuple[str, Attribute]]) -> str:
    """`{a = 1, b}`, in the order given."""
    spelled = [
        name_or_string(name) if value is UNIT else f"{name_or_string(name)} = {sp(value)}"
        for name, value in entries
    ]
    return "{" + ", ".join(spelled) + "}"


class DictionaryAttr(Attribute):
    entries: tuple[tuple[str, Attribute], ...]

    @classmethod
    def _canonical(cls, entries: tuple[tuple[str, Attribute], ...]) -> tuple[Any, ...]:
        return (tuple(sorted(entries, key=lambda entry: entry[0])),)

    @staticmethod
    def of(entries: Mapping[str, Attribute]) -> DictionaryAttr:
        return DictionaryAttr(tuple(entries.items()))

    @cached_property
    def mapping(self) -> Mapping[str, Attribute]:
        return dict(self.entries)

    def spell(self, sp: Speller) -> str:
        return spell_entries(sp, self.entries)


class DenseArrayAttr(Attribute):
    """`array<i64: 1, 2>`. Floats are held as their bits."""

    element: Type
    values: tuple[int, ...]

    def spell(self, sp: Speller) -> str:
        values = ", ".join(spell_scalar(value, self.element) for value in self.values)
        return f"array<{sp(self.element)}{': ' if values else ''}{values}>"


class StridedLayout(Attribute):
    strides: tuple[int, ...]
    offset: int = 0

    def spell(self, sp: Speller) -> str:
        offset = f", offset: {spell_size(self.offset)}" if self.offset else ""
        return f"strided<[{', '.join(map(spell_size, self.strides))}]{offset}>"


class DistinctAttr(Attribute):
    """`distinct[n]<attribute>`: equal only to those with the same number."""

    number: int
    referenced: Attribute

    def alias_stem(self) -> str | None:
        return None if self.referenced is UNIT else "distinct"

    def spell(self, sp: Speller) -> str:
        number = sp.distinct_number(self, self.number)
        return f"distinct[{number}]<{'' if self.referenced is UNIT else sp(self.referenced)}>"


class OpaqueAttr(Attribute):
    """An attribute of an unregistered dialect, kept as text."""

    dialect: str
    body: str
    type: Type | None = None

    def with_type(self, type: Type) -> Attribute:
        return self if type is NoneType() else self.replace(type=type)

    def spell(self, sp: Speller) -> str:
        text = dialect_symbol("#", self.dialect, self.body)
        return f"{text} : {sp(self.type)}" if self.type else text


UNIT = UnitAttr()
TRUE, FALSE = IntegerAttr(1, i1), IntegerAttr(0, i1)


def bool_attr(value: bool) -> IntegerAttr:
    return TRUE if value else FALSE


def index_attr(value: int) -> IntegerAttr:
    return IntegerAttr(value, index)


def i32_array(values: Iterable[int]) -> DenseArrayAttr:
    return DenseArrayAttr(i32, tuple(values))


def i64_array(values: Iterable[int]) -> DenseArrayAttr:
    return DenseArrayAttr(i64, tuple(values))
