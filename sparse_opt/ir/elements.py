"""Constant tensors and vectors."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from sparse_opt.ir.attributes import (
    ArrayAttr,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    spell_scalar,
    wrap_integer,
)
from sparse_opt.ir.spelling import Attribute, Speller, Type, quote
from sparse_opt.ir.types import (
    ComplexType,
    FloatType,
    IndexType,
    IntegerType,
    ShapedType,
    bit_width,
    i1,
)

RawElement = Any
"""An integer's value, a float's bits, a (real, imaginary) pair of those, or a string."""

NUMERIC_TYPES = (IntegerType, IndexType, FloatType, ComplexType)
_ELIDED = "dense_resource<__elided__>"


def raw_element(attribute: Attribute) -> RawElement:
    """A scalar constant as an element. A complex constant is an array of its two parts."""
    match attribute:
        case IntegerAttr() | StringAttr():
            return attribute.value
        case FloatAttr():
            return attribute.bits
        case ArrayAttr():
            return tuple(map(raw_element, attribute))
    raise TypeError(f"{attribute} cannot be an element")


def element_attribute(raw: RawElement, type: Type) -> Attribute:
    """The inverse of `raw_element`."""
    match type:
        case IntegerType() | IndexType():
            return IntegerAttr(raw, type)
        case FloatType():
            return FloatAttr(raw, type)
        case ComplexType():
            return ArrayAttr(tuple(element_attribute(part, type.element) for part in raw))
    return StringAttr(raw, type)


def pack_elements(raws: Sequence[RawElement], type: Type) -> bytes:
    """The little-endian bytes of a hexadecimal literal, in which an i1 takes one bit."""
    if type is i1:
        groups = (raws[start : start + 8] for start in range(0, len(raws), 8))
        return bytes(sum(bit << place for place, bit in enumerate(group)) for group in groups)
    if isinstance(type, ComplexType):
        raws, type = [part for raw in raws for part in raw], type.element
    width = bit_width(type)
    size, mask = -(-width // 8), (1 << width) - 1
    return b"".join([(raw & mask).to_bytes(size, "little") for raw in raws])


def unpack_elements(data: bytes, type: Type, count: int) -> list[RawElement] | None:
    """The inverse of `pack_elements`; None unless `data` holds one element or `count`."""
    if type is i1:
        if data in (b"\x00", b"\xff"):
            return [data[0] & 1]
        fits = len(data) == -(-count // 8)
        return [data[n // 8] >> n % 8 & 1 for n in range(count)] if fits else None
    part = type.element if isinstance(type, ComplexType) else type
    size, parts = -(-bit_width(part) // 8), 1 if part is type else 2
    if not size or len(data) not in (size * parts, size * parts * count):
        return None
    raws = [int.from_bytes(data[at : at + size], "little") for at in range(0, len(data), size)]
    if isinstance(part, IntegerType | IndexType):
        raws = [wrap_integer(raw, part) for raw in raws]
    return [*raws] if parts == 1 else list(zip(raws[::2], raws[1::2], strict=True))


class DenseElementsAttr(Attribute):
    """`dense<...>`: raw elements in row-major order, or only one if all are the same."""

    type: ShapedType
    raws: tuple[RawElement, ...]

    @classmethod
    def _canonical(cls, type: ShapedType, raws: tuple[RawElement, ...]) -> tuple[Any, ...]:
        return type, raws[:1] if raws and raws.count(raws[0]) == len(raws) else raws

    @staticmethod
    def of(type: ShapedType, elements: Iterable[Attribute]) -> DenseElementsAttr:
        """From scalar constants: all of them, or one for a splat."""
        return DenseElementsAttr(type, tuple(map(raw_element, elements)))

    @property
    def is_splat(self) -> bool:
        return len(self.raws) == 1

    @property
    def all_raws(self) -> tuple[RawElement, ...]:
        return self.raws * self.type.element_count if self.is_splat else self.raws

    def element(self, position: int) -> Attribute:
        """The scalar constant at a row-major position."""
        return element_attribute(self.raws[0 if self.is_splat else position], self.type.element)

    def elements(self) -> list[Attribute]:
        return [element_attribute(raw, self.type.element) for raw in self.all_raws]

    def is_elided(self, sp: Speller) -> bool:
        return sp.most_elements is not None and len(self.raws) > max(sp.most_elements, 1)

    def literal(self, most_in_decimal: int) -> str:
        """The text between the angle brackets."""
        element = self.type.element
        large = most_in_decimal >= 0 and len(self.raws) > max(most_in_decimal, 1)
        if large and isinstance(element, NUMERIC_TYPES):
            return f'"0x{pack_elements(self.raws, element).hex().upper()}"'
        spelled = {raw: _spell_element(raw, element) for raw in dict.fromkeys(self.raws)}
        texts = [spelled[raw] for raw in self.raws]
        if len(texts) > 1:
            for size in reversed(self.type.shape):
                rows = range(0, len(texts), size)
                texts = [f"[{', '.join(texts[row : row + size])}]" for row in rows]
        return "".join(texts)

    def spell(self, sp: Speller) -> str:
        elements = _ELIDED if self.is_elided(sp) else f"dense<{self.literal(sp.most_in_decimal)}>"
        return f"{elements} : {sp(self.type)}"


def _spell_element(raw: RawElement, type: Type) -> str:
    if isinstance(raw, str):
        return quote(raw)
    if isinstance(type, ComplexType):
        return f"({spell_scalar(raw[0], type.element)},{spell_scalar(raw[1], type.element)})"
    if isinstance(type, IntegerType) and type.width == 1:
        return "true" if raw else "false"
    return spell_scalar(raw, type)


class SparseElementsAttr(Attribute):
    """`sparse<indices, values>`: zero but at the coordinates listed."""

    type: ShapedType
    indices: DenseElementsAttr
    values: DenseElementsAttr

    @property
    def coordinates(self) -> list[tuple[int, ...]]:
        flat, rank = self.indices.all_raws, self.type.rank
        return [flat[n * rank : (n + 1) * rank] for n in range(self.indices.type.shape[0])]

    @cached_property
    def entries(self) -> dict[tuple[int, ...], RawElement]:
        """Built backwards, since the first of two entries with equal coordinates counts."""
        return dict(zip(self.coordinates[::-1], self.values.all_raws[::-1], strict=True))

    def element_at(self, point: tuple[int, ...]) -> Attribute:
        zero = (0, 0) if isinstance(self.type.element, ComplexType) else 0
        return element_attribute(self.entries.get(point, zero), self.type.element)

    def to_dense(self) -> DenseElementsAttr:
        zero = (0, 0) if isinstance(self.type.element, ComplexType) else 0
        raws = [zero] * self.type.element_count
        for point, raw in self.entries.items():
            position = 0
            for coordinate, size in zip(point, self.type.shape, strict=True):
                position = position * size + coordinate
            raws[position] = raw
        return DenseElementsAttr(self.type, tuple(raws))

    def spell(self, sp: Speller) -> str:
        if self.indices.is_elided(sp) or self.values.is_elided(sp):
            return f"{_ELIDED} : {sp(self.type)}"
        entries = f"{self.indices.literal(-1)}, {self.values.literal(sp.most_in_decimal)}"
        return f"sparse<{entries if self.indices.type.element_count else ''}> : {sp(self.type)}"


class DenseResourceAttr(Attribute):
    """`dense_resource<name>`: elements kept in the file's resource section."""

    type: ShapedType
    name: str

    def spell(self, sp: Speller) -> str:
        return f"dense_resource<{self.name}> : {sp(self.type)}"
