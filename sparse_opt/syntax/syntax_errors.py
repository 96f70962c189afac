"""Words the errors for text that the grammar does not take."""

from __future__ import annotations

import re

from sparse_opt.ir import Malformed, registry, suggest
from sparse_opt.ir.foreign import about_dialect
from sparse_opt.syntax.grammar import Parser

_MOST_ALTERNATIVES = 6
_DESCRIPTIONS = {
    "VALUE": "a value such as %x",
    "BLOCK": "a block such as ^bb0",
    "IDENTIFIER": "a name",
    "NUMBER": "a number",
    "INTEGER": "an integer",
    "STRING": "a string",
    "SYMBOL_REF": "a symbol such as @f",
    "SHAPE": "sizes such as 4x?x",
    "TYPE": "a type",
    "ATTRIBUTE": "an attribute",
    "DICTIONARY": "attributes in braces",
    "ELEMENTS": "dense<...>",
    "OP": "an op",
}
_LEXEME = re.compile(r"[%^#!@]?[\w$.]+|.", re.DOTALL)


def unexpected(
    parser: Parser, literals: dict[str, str], text: str, start: int, end: int
) -> Malformed:
    """For the token `text[start:end]` that `parser` refused; an empty one is the end."""
    literals = dict(sorted(literals.copy().items()))
    names = {**_DESCRIPTIONS, **{name: f"'{literal}'" for literal, name in literals.items()}}
    takes = [name for name in names if parser.would_take(name)]
    wanted = [names[name] for name in takes]
    if len(wanted) > _MOST_ALTERNATIVES:
        wanted[_MOST_ALTERNATIVES - 1 :] = ["the like"]
    choice = " or ".join(filter(None, [", ".join(wanted[:-1]), *wanted[-1:]])) or "nothing more"
    lexeme = _LEXEME.match(text, start) if end > start else None
    if lexeme is None:
        return Malformed(f"expected {choice}, but the text ends here", start)
    found = lexeme[0][:40]
    candidates = [literal for literal, name in literals.items() if name in takes]
    if "OP" in takes:
        candidates += ["return", "call", "module"]
    if "TYPE" in takes:
        candidates += ["tensor", "memref", "vector", "complex", "index"]
    hint = suggest(found, candidates) if found[0].isalpha() else ""
    # What is missing at the end of a line is missing there, not where the next line starts.
    before = text[max(0, start - 4096) : start]
    code = re.sub(r"(?:\s|//[^\r\n]*)++\Z", "", before) if "OP" not in takes else before
    on_new_line = code and "\n" in before[len(code) :]
    offset = start - (len(before) - len(code)) if on_new_line else start
    if "\udc80" <= found[0] <= "\udcff":
        hint = "; that byte is not UTF-8, so save the file in that encoding"
    shown = found if found.isprintable() else ascii(found)[1:-1].replace(r"\udc", r"\x")
    return Malformed(f"expected {choice}, but found '{shown}'{hint}", offset)


def unknown_op(name: str, offset: int, *, generic: bool) -> Malformed:
    registry.load_all()
    hint = about_dialect(name.partition(".")[0]) or suggest(name, registry.OPS)
    if not hint:
        form = "" if generic else "write it in generic form and "
        hint = f"; to keep it as it is, {form}pass --allow-unregistered-dialect"
    return Malformed(f"unknown op '{name}'{hint}", offset)
