"""Has Lark turn grammar/*.lark into LALR tables, and caches them on disk."""

from __future__ import annotations

import marshal
import os
import re
import zlib
from typing import Any, NamedTuple

import lark
from lark.lexer import Lexer
from lark.parsers.lalr_analysis import Shift

from sparse_opt.disk_cache import cache_path, read_cached, write_cached

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_FORMAT = 1
_MARSHAL_VERSION = 4  # One wheel serves every Python from 3.11 on.


class Production(NamedTuple):
    origin: str
    length: int
    label: str | None
    picks: tuple[int, ...]
    """The children to keep, by position; -1 stands for an absent `[x]`."""
    spliced: tuple[int, ...]
    """The children whose items go straight into this production's list."""
    transparent: bool
    """Whether a lone child stands for the whole, as in `?rule`."""


class Tables(NamedTuple):
    rows: list[bytes]
    """For each state, a marshalled {symbol: action}: a state to shift to, or ~production."""
    productions: list[tuple[Any, ...]]
    start_states: dict[str, int]
    end_states: dict[str, int]
    literals: dict[str, str]
    """The terminal of each quoted token."""
    kept_literals: list[str]
    """The terminals of those that some `!rule` keeps."""


def _grammar_folder() -> str:
    """A wheel has it inside the package, a checkout beside it."""
    folder = os.path.join(_PACKAGE, "grammar")
    return folder if os.path.isdir(folder) else os.path.join(os.path.dirname(_PACKAGE), "grammar")


def grammar_text() -> str:
    """All grammar files as one."""
    folder = _grammar_folder()
    names = [name for name in os.listdir(folder) if name.endswith(".lark")]
    texts = []
    for name in sorted(names, key=lambda name: (name != "core.lark", name)):
        with open(os.path.join(folder, name), encoding="utf-8") as file:
            texts.append(file.read())
    return "\n".join(texts)


def load_tables() -> Tables:
    """A wheel brings them, and a checkout keeps them as Python keeps bytecode.

    Only a checkout that cannot be written needs the user's cache.
    """
    grammar, folder = grammar_text(), _grammar_folder()
    name = file_name(grammar)
    places = list(filter(None, [os.path.join(folder, "__pycache__", name), cache_path(name)]))
    for path in os.path.join(folder, name), *places:
        if payload := read_cached(path):
            return Tables(*marshal.loads(payload))
    tables = build_tables(grammar)
    for path in places:
        if save_tables(tables, path):
            break
    return tables


def file_name(grammar: str) -> str:
    key = f"{_FORMAT} {_MARSHAL_VERSION} {grammar}".encode()
    return f"grammar-{zlib.crc32(key):08x}{zlib.adler32(key):08x}.tables"


def save_tables(tables: Tables, path: str) -> bool:
    return write_cached(path, marshal.dumps(tuple(tables), _MARSHAL_VERSION))


def build_tables(grammar: str) -> Tables:
    """Raises `lark.GrammarError` if the grammar has a conflict."""

    class NoLexer(Lexer):
        """Keeps Lark from building a lexer, since ours feeds its parser."""

        def __init__(self, configuration: object) -> None:
            pass

        def lex(self, lexer_state: Any, parser_state: Any) -> Any:
            return iter(())

    starts = re.findall(r"^[?!]*(\w+_syntax)\s*:", grammar, re.MULTILINE)
    built = lark.Lark(grammar, parser="lalr", lexer=NoLexer, start=starts, strict=True)
    table = built.parse_interactive("", starts[0]).parser_state.parse_conf.parse_table
    numbers = {rule: number for number, rule in enumerate(built.rules)}
    rows = [
        {
            str(symbol): to if action is Shift else ~numbers[to]
            for symbol, (action, to) in row.items()
        }
        for _, row in sorted(table.states.items())
    ]
    literals = {terminal.pattern.value: str(terminal.name) for terminal in built.terminals}
    declared = " ".join(re.findall(r"^%declare(.*)", grammar, re.MULTILINE)).split()
    if clashes := sorted(set(literals.values()) & set(declared)):
        raise lark.GrammarError(f'name the keywords that Lark would call {clashes}: _X: "x"')
    kept = {
        str(symbol.name)
        for rule in built.rules
        for symbol in rule.expansion
        if symbol.name in literals.values() and _is_kept(rule, symbol)
    }
    return Tables(
        [marshal.dumps(row, _MARSHAL_VERSION) for row in rows],
        [tuple(_production(rule)) for rule in built.rules],
        dict(table.start_states),
        dict(table.end_states),
        literals,
        sorted(kept),
    )


def _is_kept(rule: Any, symbol: Any) -> bool:
    return bool(rule.options.keep_all_tokens or not (symbol.is_term and symbol.filter_out))


def _production(rule: Any) -> Production:
    symbols = rule.expansion
    positions = iter(range(len(symbols)))
    slots = [-1 if absent else next(positions) for absent in rule.options.empty_indices]
    picks = tuple(n for n in (*slots, *positions) if n < 0 or _is_kept(rule, symbols[n]))
    spliced = tuple(
        n for n in picks if n >= 0 and not symbols[n].is_term and symbols[n].name.startswith("_")
    )
    label = str(rule.alias) if rule.alias else None
    transparent = rule.options.expand1 and not label
    return Production(str(rule.origin.name), len(symbols), label, picks, spliced, transparent)
