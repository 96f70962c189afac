"""Reads what starts with `#` or `!`: aliases, and the types and attributes of dialects."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from sparse_opt.ir import (
    Attribute,
    EnumAttr,
    FlagsAttr,
    Malformed,
    OpaqueAttr,
    Type,
    registry,
    suggest,
)
from sparse_opt.ir.foreign import about_dialect
from sparse_opt.ir.types import OpaqueType
from sparse_opt.syntax import extents
from sparse_opt.syntax.form import BODY_READERS, reads
from sparse_opt.syntax.tokens import Token

if TYPE_CHECKING:
    from sparse_opt.syntax.lexer import Lexer

FlagsT = TypeVar("FlagsT", bound=FlagsAttr)
EnumT = TypeVar("EnumT", bound=EnumAttr)

_MNEMONIC = re.compile(r"\s*([A-Za-z0-9_$.]*)")


def read_dialect_type(lexer: Lexer, start: int, end: int) -> Type:
    found: Type = _read(lexer, start, end, registry.find_type, registry.TYPES, OpaqueType)
    return found


def read_dialect_attribute(lexer: Lexer, start: int, end: int) -> Attribute:
    text = lexer.text
    body_end = extents.dialect_symbol_ends(text, start, end)[1]
    found: Attribute = _read(
        lexer, start, body_end, registry.find_attribute, registry.ATTRIBUTES, OpaqueAttr
    )
    if body_end == end:
        return found
    type_start = extents.skip_space(text, extents.skip_space(text, body_end, end) + 1, end)
    return found.with_type(lexer.type_at(type_start, end))


def _read(
    lexer: Lexer,
    start: int,
    end: int,
    find: Callable[[str], type | None],
    known: Iterable[str],
    opaque: Callable[[str, str], object],
) -> Any:
    text = lexer.text
    name_end = extents.dialect_symbol_ends(text, start, end)[0]
    sigil, (dialect, dot, _) = text[start], text[start + 1 : name_end].partition(".")
    if not dot and name_end == end:
        return _alias(lexer, text[start:end])
    body_start, body_end = start + len(dialect) + 2, end if dot else end - 1
    mnemonic = _MNEMONIC.match(text, body_start, body_end)
    assert mnemonic is not None
    name = f"{dialect}.{mnemonic[1]}"
    kind = find(name)
    if kind is None:
        if lexer.allow_unregistered:
            return opaque(dialect, text[body_start:body_end])
        hint = about_dialect(dialect) or suggest(sigil + name, [sigil + other for other in known])
        hint = hint or "; to keep it as it is, pass --allow-unregistered-dialect"
        raise Malformed(f"unknown {'type' if sigil == '!' else 'attribute'} {sigil}{name}{hint}")
    for base in kind.__mro__:
        if base in BODY_READERS:
            rule, read = BODY_READERS[base]
            try:
                return read(kind, lexer.parse(rule, mnemonic.end(), body_end))
            except Malformed as fault:
                raise fault.at(start) from None
    if text[mnemonic.end() : body_end].strip():
        raise Malformed(f"{sigil}{name} takes no parameters")
    return kind()


def _alias(lexer: Lexer, name: str) -> Any:
    if name not in lexer.aliases:
        hint = suggest(name, lexer.aliases) or "; an alias must be defined before it is used"
        raise Malformed(f"{name} is not defined{hint}")
    return lexer.aliases[name]


def read_keyword(word: Token, allowed: Sequence[str]) -> str:
    """The word, if it is one of those allowed."""
    if word.text not in allowed:
        hint = suggest(word.text, allowed)
        raise word.error(f"'{word.text}' is not one of {', '.join(allowed)}{hint}")
    return word.text


@reads(EnumAttr, "keywords_syntax")
def read_enum(kind: type[EnumT], words: Sequence[Token]) -> EnumT:
    if len(words) > 1:
        raise words[1].error(f"#{kind.name} takes one keyword")
    return kind(read_keyword(words[0], kind.cases))


@reads(FlagsAttr, "keywords_syntax")
def read_flags(kind: type[FlagsT], words: Sequence[Token]) -> FlagsT:
    allowed = ["none", *kind.cases, *filter(None, [kind.all_cases])]
    return kind(tuple(read_keyword(word, allowed) for word in words))
