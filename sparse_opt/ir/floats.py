"""Binary floating-point formats: between bit patterns and numbers."""

from __future__ import annotations

import math
import struct
from typing import Literal, NamedTuple

_DOUBLE = struct.Struct("<d")
_SINGLE = struct.Struct("<f")


class FloatFormat(NamedTuple):
    exponent_bits: int
    fraction_bits: int
    bias: int
    # What is not a finite number: IEEE's infinities and NaNs, a NaN of all ones,
    # a NaN in place of negative zero, or nothing.
    specials: Literal["ieee", "ones", "negative zero", "none"] = "ieee"
    explicit_leading_bit: bool = False
    signed: bool = True

    @property
    def width(self) -> int:
        return self.signed + self.exponent_bits + self._stored_bits

    @property
    def precision(self) -> int:
        return self.fraction_bits + 1

    @property
    def _stored_bits(self) -> int:
        return self.fraction_bits + self.explicit_leading_bit

    @property
    def _sign_bit(self) -> int:
        return 1 << (self.width - 1) if self.signed else 0

    @property
    def _infinity(self) -> int:
        top = ((1 << self.exponent_bits) - 1) << self._stored_bits
        return top | self.explicit_leading_bit << self.fraction_bits

    @property
    def _all_ones(self) -> int:
        return (1 << (self.width - self.signed)) - 1

    @property
    def _largest(self) -> int:
        if self.specials == "ieee":
            return (((1 << self.exponent_bits) - 1) << self._stored_bits) - 1
        return self._all_ones - (self.specials == "ones")

    @property
    def nan(self) -> int:
        if self.specials == "ieee":
            return self._infinity | 1 << (self.fraction_bits - 1)
        return self._sign_bit if self.specials == "negative zero" else self._all_ones

    def is_negative(self, bits: int) -> bool:
        return bool(bits & self._sign_bit)

    def is_finite(self, bits: int) -> bool:
        if self.specials == "negative zero" and bits == self._sign_bit:
            return False
        return bits & self._all_ones <= self._largest

    def magnitude(self, bits: int) -> tuple[int, int]:
        """(m, e) such that a finite pattern's absolute value is m * 2**e."""
        biased = (bits & self._all_ones) >> self._stored_bits
        significand = bits & ((1 << self.fraction_bits) - 1)
        if biased == 0 and self.signed:
            return significand, 1 - self.bias - self.fraction_bits
        return significand | 1 << self.fraction_bits, biased - self.bias - self.fraction_bits

    def decode(self, bits: int) -> float:
        """The pattern's value, rounded to a double if the format is wider."""
        if self is DOUBLE:
            return float(_DOUBLE.unpack(bits.to_bytes(8, "little"))[0])
        if self.is_finite(bits):
            try:
                value = math.ldexp(*self.magnitude(bits))
            except OverflowError:
                value = math.inf
        elif self.specials == "ieee" and bits & self._all_ones == self._infinity:
            value = math.inf
        else:
            value = math.nan
        return -value if self.is_negative(bits) else value

    def encode(self, value: float) -> int:
        """The pattern nearest to `value`, ties to even. An int is rounded once, exactly."""
        if isinstance(value, int):
            return self.encode_ratio(value < 0, abs(value), 1)
        if self is DOUBLE:
            return int.from_bytes(_DOUBLE.pack(value), "little")
        if self is SINGLE and abs(value) < 3.4e38:
            return int.from_bytes(_SINGLE.pack(value), "little")
        negative = math.copysign(1, value) < 0
        if math.isnan(value):
            return self.nan | self._sign_bit * negative
        if math.isinf(value):
            return self._overflow(negative)
        return self.encode_ratio(negative, *abs(value).as_integer_ratio())

    def encode_ratio(self, negative: bool, numerator: int, denominator: int) -> int:
        """The pattern nearest to ±numerator / denominator."""
        bits = self._round(numerator, denominator) if numerator else 0
        if bits > self._largest:
            return self._overflow(negative)
        if bits == 0 and self.specials == "negative zero":
            return 0
        return bits | self._sign_bit * negative

    def _round(self, numerator: int, denominator: int) -> int:
        exponent = numerator.bit_length() - denominator.bit_length()
        if numerator << max(-exponent, 0) < denominator << max(exponent, 0):
            exponent -= 1
        exponent = max(exponent, self.signed - self.bias)
        shift = self.fraction_bits - exponent
        divisor = denominator << max(-shift, 0)
        significand, rest = divmod(numerator << max(shift, 0), divisor)
        if 2 * rest > divisor or (2 * rest == divisor and significand & 1):
            significand += 1
        if significand >> self.precision:
            significand, exponent = significand >> 1, exponent + 1
        if not significand >> self.fraction_bits:
            return significand
        stored = significand & ((1 << self._stored_bits) - 1)
        return (exponent + self.bias) << self._stored_bits | stored

    def _overflow(self, negative: bool) -> int:
        return (self._infinity if self.specials == "ieee" else self.nan) | self._sign_bit * negative


SINGLE = FloatFormat(8, 23, 127)
DOUBLE = FloatFormat(11, 52, 1023)

FORMATS = {
    "f16": FloatFormat(5, 10, 15),
    "bf16": FloatFormat(8, 7, 127),
    "tf32": FloatFormat(8, 10, 127),
    "f32": SINGLE,
    "f64": DOUBLE,
    "f80": FloatFormat(15, 63, 16383, explicit_leading_bit=True),
    "f128": FloatFormat(15, 112, 16383),
    "f8E5M2": FloatFormat(5, 2, 15),
    "f8E4M3": FloatFormat(4, 3, 7),
    "f8E3M4": FloatFormat(3, 4, 3),
    "f8E4M3FN": FloatFormat(4, 3, 7, "ones"),
    "f8E5M2FNUZ": FloatFormat(5, 2, 16, "negative zero"),
    "f8E4M3FNUZ": FloatFormat(4, 3, 8, "negative zero"),
    "f8E4M3B11FNUZ": FloatFormat(4, 3, 11, "negative zero"),
    "f8E8M0FNU": FloatFormat(8, 0, 127, "ones", signed=False),
    "f6E2M3FN": FloatFormat(2, 3, 1, "none"),
    "f6E3M2FN": FloatFormat(3, 2, 3, "none"),
    "f4E2M1FN": FloatFormat(2, 1, 1, "none"),
}
