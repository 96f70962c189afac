"""The builtin types."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

from sparse_opt.ir.floats import FORMATS, FloatFormat
from sparse_opt.ir.spelling import Attribute, Speller, Type, dialect_symbol

DYNAMIC = -(2**63)
"""A size, stride or offset that is known only at run time: `?`."""


def spell_size(size: int) -> str:
    return "?" if size == DYNAMIC else str(size)


class IntegerType(Type):
    width: int
    sign: Literal["", "s", "u"] = ""

    def spell(self, sp: Speller) -> str:
        return f"{self.sign}i{self.width}"


class IndexType(Type):
    @property
    def width(self) -> int:
        return 64

    def spell(self, sp: Speller) -> str:
        return "index"


class FloatType(Type):
    name: str

    @cached_property
    def format(self) -> FloatFormat:
        return FORMATS[self.name]

    @cached_property
    def width(self) -> int:
        return self.format.width

    def spell(self, sp: Speller) -> str:
        return self.name


class ComplexType(Type):
    element: Type

    def spell(self, sp: Speller) -> str:
        return f"complex<{sp(self.element)}>"


class NoneType(Type):
    def spell(self, sp: Speller) -> str:
        return "none"


class TupleType(Type):
    members: tuple[Type, ...]

    def spell(self, sp: Speller) -> str:
        return f"tuple<{sp.join(self.members)}>"


def spell_results(sp: Speller, results: Sequence[Type]) -> str:
    """What follows `->`: one type bare, any other number in parentheses."""
    if len(results) == 1 and not isinstance(results[0], FunctionType):
        return sp(results[0])
    return f"({sp.join(results)})"


class FunctionType(Type):
    inputs: tuple[Type, ...]
    results: tuple[Type, ...]

    def spell(self, sp: Speller) -> str:
        return f"({sp.join(self.inputs)}) -> {spell_results(sp, self.results)}"


class ShapedType(Type):
    """A ranked tensor, ranked memref or vector."""

    shape: tuple[int, ...]
    element: Type

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_static(self) -> bool:
        return DYNAMIC not in self.shape

    @property
    def element_count(self) -> int:
        """The number of elements of a static shape."""
        return math.prod(self.shape)

    def _spell_shape(self, sp: Speller) -> str:
        return "".join(f"{spell_size(size)}x" for size in self.shape) + sp(self.element)


class TensorType(ShapedType):
    encoding: Attribute | None = None

    def spell(self, sp: Speller) -> str:
        shape = self._spell_shape(sp)
        return f"tensor<{shape}, {sp(self.encoding)}>" if self.encoding else f"tensor<{shape}>"


class MemRefType(ShapedType):
    layout: Attribute | None = None
    """A `StridedLayout`, an `AffineMap` other than the identity, or None for row-major."""
    memory_space: Attribute | None = None

    def spell(self, sp: Speller) -> str:
        extras = [extra for extra in (self.layout, self.memory_space) if extra is not None]
        return f"memref<{', '.join([self._spell_shape(sp), *map(sp.short, extras)])}>"


class VectorType(ShapedType):
    scalable: tuple[bool, ...] = ()
    """For each dimension, whether it is `[n]`. May be left out when none is."""

    @classmethod
    def _canonical(
        cls, shape: tuple[int, ...], element: Type, scalable: tuple[bool, ...]
    ) -> tuple[Any, ...]:
        return shape, element, scalable if any(scalable) else (False,) * len(shape)

    def spell(self, sp: Speller) -> str:
        sizes = zip(self.shape, self.scalable, strict=True)
        shape = "".join(f"[{size}]x" if scalable else f"{size}x" for size, scalable in sizes)
        return f"vector<{shape}{sp(self.element)}>"


class UnrankedTensorType(Type):
    element: Type

    def spell(self, sp: Speller) -> str:
        return f"tensor<*x{sp(self.element)}>"


class UnrankedMemRefType(Type):
    element: Type
    memory_space: Attribute | None = None

    def spell(self, sp: Speller) -> str:
        space = f", {sp.short(self.memory_space)}" if self.memory_space else ""
        return f"memref<*x{sp(self.element)}{space}>"


class OpaqueType(Type):
    """A type of an unregistered dialect, kept as text."""

    dialect: str
    body: str

    def spell(self, sp: Speller) -> str:
        return dialect_symbol("!", self.dialect, self.body)


CONTAINER_TYPES = (ShapedType, UnrankedTensorType, UnrankedMemRefType)

index = IndexType()
i1, i8, i16, i32, i64 = map(IntegerType, (1, 8, 16, 32, 64))
f16, bf16, f32, f64 = map(FloatType, ("f16", "bf16", "f32", "f64"))


def element_type(type: Type) -> Type:
    """The element of a tensor, memref or vector; any other type itself."""
    return type.element if isinstance(type, CONTAINER_TYPES) else type


def with_element(type: Type, element: Type) -> Type:
    """`element` in the shape of `type`."""
    return type.replace(element=element) if isinstance(type, CONTAINER_TYPES) else element


def bit_width(type: Type) -> int:
    """The bits of a scalar: integer, index, float or complex."""
    if isinstance(type, ComplexType):
        return 2 * bit_width(type.element)
    if isinstance(type, IntegerType | IndexType | FloatType):
        return type.width
    raise TypeError(f"{type} has no bit width")


def compatible_shapes(first: Sequence[int], second: Sequence[int]) -> bool:
    """Whether the ranks agree, and the sizes wherever both are static."""
    return len(first) == len(second) and all(
        a == b or DYNAMIC in (a, b) for a, b in zip(first, second, strict=True)
    )
