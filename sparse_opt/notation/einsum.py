"""A call of einsum as a value: its subscripts, and the formats of its tensors."""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import NamedTuple, Protocol

from sparse_opt.forks import delaying_forks
from sparse_opt.formats import Encoding
from sparse_opt.ir import (
    Builder,
    ComplexType,
    IntegerType,
    Type,
    Value,
    bf16,
    error,
    f16,
    f32,
    f64,
    suggest,
)
from sparse_opt.notation.formats import encoding_named
from sparse_opt.notation.subscripts import Subscripts

_ELEMENTS: dict[str, Type] = {
    str(type): type
    for type in (
        *(f64, f32, f16, bf16, ComplexType(f64), ComplexType(f32)),
        *map(IntegerType, (64, 32, 16, 8, 1)),
    )
}
_WITH_ELEMENT = re.compile(r"(.*):\s*([\w<>]+)\s*", re.DOTALL)
_OUTER_COMMA = re.compile(r",(?![^()]*\))")


class TensorKind(NamedTuple):
    """A tensor but for its sizes."""

    encoding: Encoding | None
    element: Type = f64

    @classmethod
    def named(cls, text: str, rank: int, default: Type = f64) -> TensorKind:
        """`csr`, or with an element type, `csr:f32`."""
        typed = _WITH_ELEMENT.fullmatch(text)
        if typed is None:
            return cls(encoding_named(text, rank), default)
        if typed[2] not in _ELEMENTS:
            hint = suggest(typed[2], _ELEMENTS) or f"; use one of {', '.join(_ELEMENTS)}"
            raise error(f"there is no element type '{typed[2]}'{hint}")
        return cls(encoding_named(typed[1], rank), _ELEMENTS[typed[2]])


def names_element(format: str) -> bool:
    return _WITH_ELEMENT.fullmatch(format) is not None


class Semiring(Hashable, Protocol):
    """What takes the place of sums and products. An absent entry is the identity of its sum."""

    def identity(self, b: Builder) -> Value: ...
    def add(self, b: Builder, x: Value, y: Value) -> Value: ...
    def multiply(self, b: Builder, x: Value, y: Value) -> Value: ...


class Einsum(NamedTuple):
    subscripts: Subscripts
    operands: tuple[TensorKind, ...]
    result: TensorKind
    semiring: Semiring | None = None

    def text(self) -> str:
        """Its MLIR. Only this loads the dialects, which a kernel from the cache does without."""
        with delaying_forks():
            from sparse_opt.notation.kernels import einsum_text  # noqa: PLC0415

            return einsum_text(self)


def einsum_of_names(subscripts: Subscripts, formats: str | None) -> Einsum:
    """`formats` has one for each operand, and perhaps for the result: `csr,dense,dense`.

    An element type holds for the formats that have none, too.
    """
    count = len(subscripts.inputs)
    names = _OUTER_COMMA.split(formats) if formats is not None else ["dense"] * count
    if len(names) not in (count, count + 1):
        raise error(
            f"'{subscripts}' has {count} operands and a result,"
            f" so it takes {count} or {count + 1} formats, not {len(names)}"
        )
    named = list(zip([*names, "dense"], subscripts.axes, strict=False))
    typed = (TensorKind.named(n, len(axes)) for n, axes in named if names_element(n))
    default = next(typed, TensorKind(None)).element
    *operands, result = (TensorKind.named(name, len(axes), default) for name, axes in named)
    return Einsum(subscripts, tuple(operands), result)
