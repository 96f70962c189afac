"""The roots of all types and attributes, and how they turn into text."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import ClassVar

from sparse_opt.ir import registry
from sparse_opt.ir.interned import Interned

_BARE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_$.]*")
_NEEDS_ESCAPE = re.compile(rb'[^ -~]|["\\]')
_PRETTY_BODY = re.compile(r"[A-Za-z][A-Za-z0-9_.]*(<.*>)?", re.DOTALL)


def quote(text: str) -> str:
    """`text` as a string literal. Bytes that are not UTF-8 are held as lone surrogates."""
    escaped = _NEEDS_ESCAPE.sub(
        lambda byte: b"\\\\" if byte[0] == b"\\" else b"\\%02X" % byte[0][0],
        text.encode("utf-8", "surrogateescape"),
    )
    return f'"{escaped.decode()}"'


def name_or_string(name: str) -> str:
    return name if _BARE_NAME.fullmatch(name) else quote(name)


def dialect_symbol(sigil: str, dialect: str, body: str) -> str:
    """`#dialect.body` where that can be read back, else `#dialect<body>`."""
    if _PRETTY_BODY.fullmatch(body):
        return f"{sigil}{dialect}.{body}"
    return f"{sigil}{dialect}<{body}>"


class Speller:
    """Spells types and attributes in full. The printer's subclass uses aliases instead."""

    most_in_decimal = 100
    """Constants of more elements are spelled in hex, unless this is negative."""
    most_elements: int | None = None
    """Constants of more elements are left out."""

    def __call__(self, item: Spelled) -> str:
        return item.spell(self)

    def distinct_number(self, attribute: Attribute, own: int) -> int:
        return own

    def join(self, items: Iterable[Spelled]) -> str:
        return ", ".join([self(item) for item in items])

    def short(self, attribute: Attribute) -> str:
        """The attribute without its type, where that is the default: i64 or f64."""
        return attribute.spell_short(self)


IN_FULL = Speller()


class Spelled(Interned):
    alias: ClassVar[str | None] = None
    """The stem of the alias that the printer gives such values, as in `#map1`."""

    def alias_stem(self) -> str | None:
        return self.alias

    def spell(self, sp: Speller) -> str:
        """The text of this value. Nested types and attributes must go through `sp`."""
        raise NotImplementedError

    def __str__(self) -> str:
        return self.spell(IN_FULL)

    __repr__ = __str__


class Type(Spelled):
    """The type of a value."""


class Attribute(Spelled):
    """A constant that belongs to an op or a type."""

    def spell_short(self, sp: Speller) -> str:
        return sp(self)

    def with_type(self, type: Type) -> Attribute:
        """For an attribute of a dialect that is followed by `: type`."""
        return self

    def verify_as_encoding(self, shape: tuple[int, ...], element: Type) -> None:
        """Raises `Malformed` if a tensor of that shape and element cannot have this encoding."""


class DialectType(Type):
    """`!dialect.mnemonic<...>`, declared as `class T(DialectType, name="dialect.mnemonic")`."""

    name: ClassVar[str]

    def __init_subclass__(cls, name: str | None = None) -> None:
        super().__init_subclass__()
        if name:
            cls.name = name
            registry.TYPES[name] = cls

    def body(self, sp: Speller) -> str:
        """The text after the mnemonic, with its angle brackets."""
        return ""

    def spell(self, sp: Speller) -> str:
        dialect, _, mnemonic = self.name.partition(".")
        return dialect_symbol("!", dialect, mnemonic + self.body(sp))


class DialectAttribute(Attribute):
    """`#dialect.mnemonic<...>`, declared like a `DialectType`."""

    name: ClassVar[str]

    def __init_subclass__(cls, name: str | None = None) -> None:
        super().__init_subclass__()
        if name:
            cls.name = name
            registry.ATTRIBUTES[name] = cls

    def body(self, sp: Speller) -> str:
        """The text after the mnemonic, with its angle brackets."""
        return ""

    def spell(self, sp: Speller) -> str:
        dialect, _, mnemonic = self.name.partition(".")
        return dialect_symbol("#", dialect, mnemonic + self.body(sp))
