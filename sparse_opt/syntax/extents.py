"""Finds where a type or an attribute ends, without parsing it."""

from __future__ import annotations

import re

from sparse_opt.ir import Malformed

MAX_NESTING = 200
TOO_DEEP = f"nesting is deeper than {MAX_NESTING} levels, which is the limit"

SPACE = r"(?:[ \t\r\n\0]++|//[^\r\n]*+)*+"
WORD = r"[A-Za-z_][A-Za-z0-9_$.]*+"
SUFFIX = r"(?:[0-9]++|[A-Za-z_$.-][A-Za-z0-9_$.-]*+)"
STRING = r'"(?:[^"\\\n]++|\\.)*+"'
NUMBER = r"(?:0x[0-9a-fA-F]++|[0-9]++(?:\.[0-9]*+(?:[eE][-+]?[0-9]++)?)?)"
SYMBOL = rf"@(?:{WORD}|{STRING})"
SYMBOL_PATH = rf"{SYMBOL}(?:\s*::\s*{SYMBOL})*+"

SCALAR_TYPE = re.compile(r"[su]?i[0-9]+|index|none|b?f16|t?f32|f64|f80|f128|f[468]E[0-9A-Z]+")
COMPOSITE_TYPES = frozenset(("tensor", "memref", "vector", "complex", "tuple"))
ELEMENTS_WORDS = frozenset(("dense", "sparse", "dense_resource"))

_SPACE = re.compile(SPACE)
_WORD = re.compile(WORD)
_DIALECT_SYMBOL = re.compile(rf"[#!]{SUFFIX}")
_LITERAL = re.compile(rf"(?:-{SPACE})?{NUMBER}|{STRING}")
_SYMBOL_PATH = re.compile(SYMBOL_PATH)
_TYPE_SUFFIX = re.compile(rf"{SPACE}:{SPACE}")
_ARROW = re.compile(rf"{SPACE}->{SPACE}")
_FLAT_ANGLES = re.compile(r'<[^<>"/(\[{]*+>')
_NUMBERS = r"[-+.,\w\s]"
_NUMBER_LISTS = re.compile(rf"<(?:{_NUMBERS}++|\[(?:{_NUMBERS}++|\[{_NUMBERS}*+\])*+\])*+(?<!-)>")
_BRACKET = re.compile(rf'{STRING}|//[^\r\n]*+|->|[][(){{}}<>"]')
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_BRACKETED_ATTRIBUTES = {
    "affine_map": "<",
    "affine_set": "<",
    "array": "<",
    "strided": "<",
    "loc": "(",
    "distinct": "[<",
    "true": "",
    "false": "",
    "unit": "",
}
ATTRIBUTE_WORDS = ELEMENTS_WORDS | frozenset(_BRACKETED_ATTRIBUTES)


def skip_space(text: str, position: int, end: int) -> int:
    found = _SPACE.match(text, position, end)
    return found.end() if found else position


def bracket_end(text: str, position: int, end: int, opener: str) -> int:
    """Just past the group in brackets that comes next."""
    if opener == "<":
        plain = _FLAT_ANGLES.match(text, position, end) or _NUMBER_LISTS.match(text, position, end)
        if plain:
            return plain.end()
    position = skip_space(text, position, end)
    if not text.startswith(opener, position, end):
        raise Malformed(f"expected '{opener}'", position)
    opened: list[int] = []
    for found in _BRACKET.finditer(text, position, end):
        bracket, at = found[0], found.start()
        if len(bracket) > 1:
            continue
        if bracket == '"':
            raise Malformed("this string has no closing quote on its line", at)
        if bracket in "<>" and opened and text[opened[-1]] == "(" and text[at + 1 : at + 2] == "=":
            continue
        if bracket in _CLOSERS:
            opened.append(at)
            if len(opened) > MAX_NESTING:
                raise Malformed(TOO_DEEP, at)
        elif bracket != (closer := _CLOSERS[text[opened.pop()]]):
            raise Malformed(f"expected '{closer}', but found '{bracket}'", at)
        elif not opened:
            return at + 1
    raise Malformed(f"this '{text[opened[-1]]}' is never closed", opened[-1])


def dialect_symbol_ends(text: str, position: int, end: int) -> tuple[int, int]:
    """For `#name<body>` or `!name<body>`: just past the name, and past the body if there is one."""
    name = _DIALECT_SYMBOL.match(text, position, end)
    if name is None:
        raise Malformed(f"expected a name after '{text[position]}'", position)
    has_body = text.startswith("<", name.end(), end)
    return name.end(), bracket_end(text, name.end(), end, "<") if has_body else name.end()


def type_end(text: str, position: int, end: int) -> int | None:
    """Just past the type at `position`; None if no type starts there."""
    if text.startswith("!", position, end):
        return dialect_symbol_ends(text, position, end)[1]
    if text.startswith("(", position, end):
        inputs_end = bracket_end(text, position, end, "(")
        arrow = _ARROW.match(text, inputs_end, end)
        if arrow is None:
            raise Malformed("expected '->' and the results of this function type", inputs_end)
        if text.startswith("(", arrow.end(), end):
            return bracket_end(text, arrow.end(), end, "(")
        return _required_type_end(text, arrow.end(), end)
    word = _WORD.match(text, position, end)
    if word and word[0] in COMPOSITE_TYPES:
        return bracket_end(text, word.end(), end, "<")
    return word.end() if word and SCALAR_TYPE.fullmatch(word[0]) else None


def _required_type_end(text: str, position: int, end: int) -> int:
    found = type_end(text, position, end)
    if found is None:
        raise Malformed("expected a type", position)
    return found


def _typed_end(text: str, position: int, end: int) -> int:
    colon = _TYPE_SUFFIX.match(text, position, end)
    return _required_type_end(text, colon.end(), end) if colon else position


def attribute_end(text: str, position: int, end: int) -> int | None:
    """Just past the attribute at `position`, with its `: type`; None if none starts there."""
    first = text[position]
    if first in "[{":
        return bracket_end(text, position, end, first)
    if first == "#":
        name_end, body_end = dialect_symbol_ends(text, position, end)
        is_alias = name_end == body_end and "." not in text[position:name_end]
        return name_end if is_alias else _typed_end(text, body_end, end)
    if literal := _LITERAL.match(text, position, end):
        return _typed_end(text, literal.end(), end)
    if symbol := _SYMBOL_PATH.match(text, position, end):
        return symbol.end()
    word = _WORD.match(text, position, end)
    if word and word[0] in ELEMENTS_WORDS:
        return _typed_end(text, bracket_end(text, word.end(), end, "<"), end)
    if word and word[0] in _BRACKETED_ATTRIBUTES:
        position = word.end()
        for opener in _BRACKETED_ATTRIBUTES[word[0]]:
            position = bracket_end(text, position, end, opener)
        return position
    return type_end(text, position, end)
