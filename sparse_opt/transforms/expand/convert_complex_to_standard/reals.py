"""Builds float ops with the fast-math flags of a complex op."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sparse_opt.dialects import arith, complex, math
from sparse_opt.dialects.arith.builders import SameTypeBuilder
from sparse_opt.ir import Attributes, Builder, Type, Value

Pair = tuple[Value, Value]
"""The real and the imaginary part."""

_FINITE = ("nnan", "ninf")


def _flagged(build: SameTypeBuilder) -> Callable[..., Value]:
    return lambda self, *operands: build(self.b, *operands, attributes=self.attributes)


@dataclass(frozen=True)
class Reals:
    b: Builder
    type: Type
    flags: tuple[str, ...]

    add = _flagged(arith.addf)
    sub = _flagged(arith.subf)
    mul = _flagged(arith.mulf)
    div = _flagged(arith.divf)
    neg = _flagged(arith.negf)
    max = _flagged(arith.maximumf)
    min = _flagged(arith.minimumf)
    abs = _flagged(math.absf)
    copysign = _flagged(math.copysign)
    fma = _flagged(math.fma)
    sqrt = _flagged(math.sqrt)
    rsqrt = _flagged(math.rsqrt)
    pow = _flagged(math.powf)
    exp = _flagged(math.exp)
    expm1 = _flagged(math.expm1)
    log = _flagged(math.log)
    log1p = _flagged(math.log1p)
    sin = _flagged(math.sin)
    cos = _flagged(math.cos)
    atan2 = _flagged(math.atan2)

    @property
    def attributes(self) -> Attributes:
        return {"fastmath": arith.FastMathFlags(self.flags)}

    @property
    def strict(self) -> Reals:
        """Without any flag."""
        return replace(self, flags=())

    @property
    def unbounded(self) -> Reals:
        """For steps that may give a NaN or an infinity even from finite numbers."""
        return replace(self, flags=tuple(flag for flag in self.flags if flag not in _FINITE))

    @property
    def assumes_finite(self) -> bool:
        return all(flag in self.flags for flag in _FINITE)

    def number(self, value: float) -> Value:
        return arith.number(self.b, value, self.type)

    def numbers(self, *values: float) -> list[Value]:
        return [self.number(value) for value in values]

    def test(self, predicate: str, lhs: Value, rhs: Value) -> Value:
        result = arith.cmpf(self.b, predicate, lhs, rhs)
        assert result.op is not None
        result.op.attributes["fastmath"] = arith.FastMathFlags(self.flags)
        return result

    def is_nan(self, value: Value) -> Value:
        return self.test("uno", value, value)

    def both(self, lhs: Value, rhs: Value) -> Value:
        return arith.andi(self.b, lhs, rhs)

    def either(self, lhs: Value, rhs: Value) -> Value:
        return arith.ori(self.b, lhs, rhs)

    def select(self, condition: Value, then: Value, otherwise: Value) -> Value:
        return arith.select(self.b, condition, then, otherwise)

    def select_pair(
        self, condition: Value, then: Sequence[Value], otherwise: Sequence[Value]
    ) -> Pair:
        real = self.select(condition, then[0], otherwise[0])
        return real, self.select(condition, then[1], otherwise[1])

    def parts(self, z: Value) -> Pair:
        return complex.re(self.b, z), complex.im(self.b, z)

    def join(self, real: Value, imaginary: Value) -> Value:
        return complex.create(self.b, real, imaginary)
