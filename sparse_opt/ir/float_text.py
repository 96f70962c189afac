"""Spells a float with the digits that mlir-opt prints."""

from __future__ import annotations

from functools import lru_cache

from sparse_opt.ir.floats import FloatFormat

_SHORT_DIGITS = 6
_MOST_PADDING_ZEROS = 3


@lru_cache(maxsize=4096)
def spell_float(bits: int, form: FloatFormat) -> str:
    """Six digits if they read back exactly, else all that matter, else the bits in hex."""
    if form.is_finite(bits):
        negative = form.is_negative(bits)
        sign = "-" * negative
        significand, exponent = form.magnitude(bits)
        if significand == 0:
            return f"{sign}0.000000e+00"
        digits, power = _decimal(significand, exponent, _SHORT_DIGITS)
        ratio = int(digits) * 10 ** max(power, 0), 10 ** max(-power, 0)
        if form.encode_ratio(negative, *ratio) == bits:
            return f"{sign}{digits[0]}.{digits[1:]:0<6}e{power + len(digits) - 1:+03}"
        enough = 2 + form.precision * 59 // 196
        text = _natural(*_decimal(significand, exponent, enough), enough)
        if "." in text:
            return sign + text
    return f"0x{bits:0{-(-form.width // 4)}X}" if form.width % 4 == 0 else f"0x{bits:X}"


def _decimal(significand: int, exponent: int, precision: int) -> tuple[str, int]:
    """(digits, p) with significand * 2**exponent close to digits * 10**p."""
    spare = (significand & -significand).bit_length() - 1
    significand, exponent = significand >> spare, exponent + spare
    number = significand << exponent if exponent >= 0 else significand * 5**-exponent
    power = min(exponent, 0)
    # mlir-opt truncates by an estimate from the bit count before it rounds, which can show.
    excess_bits = number.bit_length() - (precision * 196 + 58) // 59
    dropped = max(excess_bits, 0) * 59 // 196
    digits, power = str(number // 10**dropped), power + dropped
    if len(digits) > precision:
        power += len(digits) - precision
        digits = str(int(digits[:precision]) + (digits[precision] >= "5"))
    kept = digits.rstrip("0")
    return kept, power + len(digits) - len(kept)


def _natural(digits: str, power: int, precision: int) -> str:
    leading = power + len(digits) - 1
    if power >= 0:
        scientific = power > _MOST_PADDING_ZEROS or leading >= precision
    else:
        scientific = -leading > _MOST_PADDING_ZEROS
    if scientific:
        return f"{digits[0]}.{digits[1:] or 0}E{leading:+}"
    if power >= 0:
        return digits + "0" * power
    if leading >= 0:
        return f"{digits[:power]}.{digits[power:]}"
    return f"0.{'0' * (-leading - 1)}{digits}"
