"""The section `{-# ... #-}` at the end of a file, which holds large constants and tools' notes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

from sparse_opt.ir import Malformed, Op
from sparse_opt.ir.spelling import name_or_string, quote
from sparse_opt.syntax.tokens import Token, Tree

if TYPE_CHECKING:
    from sparse_opt.syntax.lexer import Lexer

_BLOB = re.compile(r"0x((?:[0-9A-Fa-f]{2})*+)")
_ALIGNMENT_DIGITS = 8

Nested: TypeAlias = "Mapping[str, str | Nested]"


def read_resources(lexer: Lexer, sections: Sequence[Token], module: Op) -> None:
    blobs: dict[str, str] = {}
    external: dict[str, dict[str, str]] = {}
    for section in sections:
        start, end = section.offset + len("{-#"), section.offset + len(section.text) - len("#-}")
        try:
            for kind, groups in _entries(lexer.parse("resource_entries", start, end)):
                for owner, group in _entries(groups):
                    literals = {key: _literal(key, value) for key, value in _entries(group)}
                    if kind == "external_resources":
                        external.setdefault(owner, {}).update(literals)
                    elif (kind, owner) == ("dialect_resources", "builtin"):
                        _check_blobs(literals)
                        blobs.update(literals)
                    else:
                        raise Malformed(f"cannot read the resources of '{owner}' in '{kind}'")
        except Malformed as fault:
            raise fault.at(section.offset) from None
    module.resources, module.external_resources = blobs, external


def _entries(tree: Tree) -> list[tuple[str, Tree]]:
    if not isinstance(tree, list):
        raise Malformed("expected resources in braces, as in dialect_resources: { builtin: {...} }")
    keyed = [(key.text if isinstance(key, Token) else key, value) for key, value in tree]
    return [(name_or_string(key), value) for key, value in keyed]


def _literal(key: str, value: Tree) -> str:
    if isinstance(value, Token) and value.text in ("true", "false"):
        return value.text
    if not isinstance(value, str):
        raise Malformed(f"the resource {key} must be a string, true or false")
    blob = _BLOB.fullmatch(value)
    return f'"0x{blob[1].upper()}"' if blob else quote(value)


def _check_blobs(literals: Mapping[str, str]) -> None:
    for key, literal in literals.items():
        if (
            not _BLOB.fullmatch(literal, 1, len(literal) - 1)
            or len(literal) < _ALIGNMENT_DIGITS + 4
        ):
            raise Malformed(f"the resource {key} must be 0x, its alignment and its bytes, in hex")


def spell_resources(module: Op, used: Iterable[str], longest: int | None) -> str:
    """The section with the blobs that are `used`, less strings of more than `longest` bytes."""

    def short(literals: Mapping[str, str]) -> dict[str, str]:
        return {
            key: literal
            for key, literal in literals.items()
            if longest is None or len(literal) <= longest or literal[0] != '"'
        }

    blobs = {name: module.resources[name] for name in used if name in module.resources}
    external = {owner: short(group) for owner, group in module.external_resources.items()}
    text = _spell({"dialect_resources": {"builtin": short(blobs)}, "external_resources": external})
    return f"\n{{-#\n{text}\n#-}}\n" if text else ""


def _spell(entries: Nested, indent: str = "  ") -> str:
    lines = []
    for key, value in entries.items():
        if isinstance(value, str):
            lines.append(f"{indent}{key}: {value}")
        elif inner := _spell(value, indent + "  "):
            lines.append(f"{indent}{key}: {{\n{inner}\n{indent}}}")
    return ",\n".join(lines)
