"""The LALR tables of each rule, and where they are kept on disk."""

from __future__ import annotations

import marshal
import os
import zlib
from functools import cache
from typing import Any, NamedTuple

from sparse_opt.disk_cache import cache_path, read_cached, write_cached

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_FORMAT = 3
_CORE = ("core", "attributes")
MARSHAL_VERSION = 4  # One wheel serves every Python from 3.11 on.
ACCEPTED, START = 0, 1
"""The states after and before the whole of the rule `start`."""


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
    literals: dict[str, str]
    """The terminal of each quoted token, which is the same in all tables."""
    kept_literals: list[str]
    """The terminals of those that some `!rule` keeps."""


class _Folder:
    """grammar/. A wheel has it inside the package, a checkout beside it."""

    def __init__(self) -> None:
        self.path = os.path.join(_PACKAGE, "grammar")
        self.is_installed = os.path.isdir(self.path)
        if not self.is_installed:
            self.path = os.path.join(os.path.dirname(_PACKAGE), "grammar")
        names = sorted(name[:-5] for name in os.listdir(self.path) if name.endswith(".lark"))
        self.dialects = [name for name in names if name not in _CORE]
        self._texts: dict[str, str] = {}

    def text(self, name: str) -> str:
        if name not in self._texts:
            with open(os.path.join(self.path, f"{name}.lark"), encoding="utf-8") as file:
                self._texts[name] = file.read()
        return self._texts[name]


_folder = cache(_Folder)


def grammar_text(rules: str) -> str:
    """Some rules, with the core and with each file whose name begins that of a rule they use."""
    folder = _folder()
    used = [name for name in folder.dialects if f"{name}_" in rules]
    return "\n".join([*map(folder.text, (*_CORE, *used)), rules, ""])


def load_tables(rules: str) -> Tables:
    """A wheel brings those of its own rules, and a checkout keeps them as Python keeps bytecode.

    The user's cache has the rest: a plug-in's, and those of a checkout that cannot be written.
    """
    grammar, folder = grammar_text(rules), _folder()
    name = file_name(grammar)
    own = os.path.join(folder.path, "tables" if folder.is_installed else "__pycache__", name)
    payload = read_cached(own)
    cached = None if payload else cache_path("tables", name)
    if payload := payload or (read_cached(cached) if cached else None):
        return Tables(*marshal.loads(payload))
    from sparse_opt.syntax.table_builder import build_tables  # noqa: PLC0415 - Lark is slow to import

    tables = build_tables(grammar)
    if (folder.is_installed or not save_tables(tables, own)) and cached:
        save_tables(tables, cached)
    return tables


def file_name(grammar: str) -> str:
    key = f"{_FORMAT} {MARSHAL_VERSION} {grammar}".encode()
    return f"{zlib.crc32(key):08x}{zlib.adler32(key):08x}.tables"


def save_tables(tables: Tables, path: str) -> bool:
    return write_cached(path, marshal.dumps(tuple(tables), MARSHAL_VERSION))
