"""What a field of an op may hold. Combine constraints with `|`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sparse_opt.ir import types
from sparse_opt.ir.spelling import Type


class Constraint:
    def __init__(
        self, description: str, accepts: Callable[[Type], bool], only: Type | None = None
    ) -> None:
        """`only` is the one type accepted, if there is just one; syntax can then leave it out."""
        self.only = only
        self.description = description
        self.accepts = accepts

    def __or__(self, other: Constraint) -> Constraint:
        return Constraint(
            f"{self.description} or {other.description}",
            lambda type: self.accepts(type) or other.accepts(type),
        )


def exactly(expected: Type) -> Constraint:
    return Constraint(str(expected), lambda type: type is expected, expected)


def instance_of(description: str, *classes: type[Type]) -> Constraint:
    return Constraint(description, lambda type: isinstance(type, classes))


def containing(container: Constraint, element: Constraint) -> Constraint:
    """A tensor, memref or vector whose elements meet `element`."""
    return Constraint(
        f"{container.description} whose element is {element.description}",
        lambda type: container.accepts(type) and element.accepts(types.element_type(type)),
    )


def ranked(container: Constraint, rank: int) -> Constraint:
    return Constraint(
        f"{container.description} of rank {rank}",
        lambda t: container.accepts(t) and isinstance(t, types.ShapedType) and t.rank == rank,
    )


def like(scalar: Constraint) -> Constraint:
    """A scalar, or a vector or tensor of such."""
    shaped = containing(VECTOR | ANY_TENSOR, scalar)
    return Constraint(
        f"{scalar.description}, or a vector or tensor of that", (scalar | shaped).accepts
    )


class Derived(NamedTuple):
    """The type of a field, as a function of other fields. It may raise `Malformed`."""

    function: Callable[..., Type | Sequence[Type]]
    """Takes attributes as they are, and the types of values: a list for a variadic field."""
    sources: tuple[str, ...]


def derived(function: Callable[..., Type | Sequence[Type]], *sources: str) -> Derived:
    return Derived(function, sources)


def element_of(source: str) -> Derived:
    return derived(types.element_type, source)


def truth_of(source: str) -> Derived:
    """i1, in the shape of another field."""
    return derived(lambda type: types.with_element(type, types.i1), source)


ANY = Constraint("any type", lambda _: True)
INDEX = exactly(types.index)
BOOL = exactly(types.i1)
INTEGER = instance_of("an integer", types.IntegerType)
SIGNLESS_INTEGER = Constraint(
    "a signless integer", lambda type: isinstance(type, types.IntegerType) and not type.sign
)
FLOAT = instance_of("a float", types.FloatType)
COMPLEX = instance_of("a complex number", types.ComplexType)
VECTOR = instance_of("a vector", types.VectorType)
TENSOR = instance_of("a ranked tensor", types.TensorType)
MEMREF = instance_of("a ranked memref", types.MemRefType)
ANY_TENSOR = instance_of("a tensor", types.TensorType, types.UnrankedTensorType)
ANY_MEMREF = instance_of("a memref", types.MemRefType, types.UnrankedMemRefType)
