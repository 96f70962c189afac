"""The LALR tables of grammar/*.lark, and where they are kept on disk."""

from __future__ import annotations

import marshal
import os
import zlib
from typing import Any, NamedTuple

from sparse_opt.disk_cache import cache_path, read_cached, write_cached

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_FORMAT = 2
MARSHAL_VERSION = 4  # One wheel serves every Python from 3.11 on.
ACCEPTED = 0
"""The state after a whole start rule, in which nothing more can come."""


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
    from sparse_opt.syntax.table_builder import build_tables  # noqa: PLC0415 - Lark is slow to import

    tables = build_tables(grammar)
    for path in places:
        if save_tables(tables, path):
            break
    return tables


def file_name(grammar: str) -> str:
    key = f"{_FORMAT} {MARSHAL_VERSION} {grammar}".encode()
    return f"grammar-{zlib.crc32(key):08x}{zlib.adler32(key):08x}.tables"


def save_tables(tables: Tables, path: str) -> bool:
    return write_cached(path, marshal.dumps(tuple(tables), MARSHAL_VERSION))
