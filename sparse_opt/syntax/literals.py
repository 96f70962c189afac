"""The values of number, string and symbol literals."""

from __future__ import annotations

import re

from sparse_opt.ir import FloatType, IndexType, IntegerType, Malformed, SymbolRefAttr, Type
from sparse_opt.ir.attributes import wrap_integer
from sparse_opt.syntax.extents import SYMBOL

_ESCAPE = re.compile(rb"\\([0-9a-fA-F]{2}|.)", re.DOTALL)
_ESCAPED = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}
_SYMBOL = re.compile(SYMBOL)


def read_string(literal: str, offset: int) -> str:
    """The text of a quoted literal. Bytes that are not UTF-8 become lone surrogates."""
    if "\\" not in literal:
        return literal[1:-1]

    def unescape(escape: re.Match[bytes]) -> bytes:
        if len(escape[1]) == 2:
            return bytes.fromhex(escape[1].decode())
        if escape[1] not in _ESCAPED:
            raise Malformed(r"unknown escape; use \n, \t, \\, \" or two hex digits", offset)
        return _ESCAPED[escape[1]]

    data = _ESCAPE.sub(unescape, literal[1:-1].encode("utf-8", "surrogateescape"))
    return data.decode("utf-8", "surrogateescape")


def read_symbol(literal: str, offset: int) -> SymbolRefAttr:
    root, *nested = (
        read_string(part[1:], offset) if part[1] == '"' else part[1:]
        for part in _SYMBOL.findall(literal)
    )
    return SymbolRefAttr(root, tuple(nested))


def read_integer(literal: str, offset: int) -> int:
    try:
        return int(literal, 16 if "x" in literal else 10)
    except ValueError:
        raise Malformed(f"expected an integer, but found '{literal[:40]}'", offset) from None


def read_scalar(literal: str, type: Type, offset: int) -> int:
    """An integer's value, or a float's bits."""
    if isinstance(type, FloatType):
        return _read_float(literal, type, offset)
    if not isinstance(type, IntegerType | IndexType):
        raise Malformed(f"a number cannot have the type {type}", offset)
    if literal in ("true", "false"):
        if type.width != 1:
            raise Malformed(f"'{literal}' is an i1, not {type}", offset)
        return wrap_integer(literal == "true", type)
    value = read_integer(literal, offset)
    sign = type.sign if isinstance(type, IntegerType) else "s"
    least = 0 if sign == "u" else -(1 << type.width >> 1)
    limit = 1 << type.width >> (sign == "s")
    if value and not least <= value < limit:
        raise Malformed(f"{literal} is out of the range of {type}", offset)
    return wrap_integer(value, type)


def _read_float(literal: str, type: FloatType, offset: int) -> int:
    if "." in literal:
        wide = type.width > 64
        return _read_wide_float(literal, type) if wide else type.format.encode(float(literal))
    if not literal.startswith("0x"):
        hint = f"; write {literal}.0" if literal.lstrip("-").isdigit() else ""
        raise Malformed(f"'{literal}' is not a literal of {type}{hint}", offset)
    bits = int(literal, 16)
    if bits >> type.width:
        raise Malformed(f"{literal} has more bits than {type}", offset)
    return bits


def _read_wide_float(literal: str, type: FloatType) -> int:
    """mlir-opt goes through a double here, and so cannot read back what it prints."""
    from decimal import Context  # noqa: PLC0415 - rarely needed

    number = Context(prec=200, Emin=-6000, Emax=6000, traps=[]).create_decimal(literal)
    if number.is_infinite():
        return type.format.encode(float(number))
    return type.format.encode_ratio(number.is_signed(), *number.copy_abs().as_integer_ratio())
