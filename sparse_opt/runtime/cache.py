"""Keeps compiled code on disk, under a key that covers all that it depends on."""

from __future__ import annotations

import contextlib
import hashlib
import os
import pickle
from collections.abc import Callable, Iterator
from functools import cache
from typing import TypeVar

import sparse_opt
from sparse_opt.disk_cache import cache_path, read_cached, write_cached

Entry = TypeVar("Entry")

_MOST_ENTRIES = 2000
_SOURCE_SUFFIXES = (".py", ".ll", ".lark", ".so")


def key_of(*parts: object) -> str:
    """Also covers the compiler itself."""
    return hashlib.sha256(ascii((_compiler_fingerprint(), parts)).encode()).hexdigest()[:40]


@cache
def _compiler_fingerprint() -> str:
    """The version does not do: in a checkout the source changes under it."""
    package = sparse_opt.__path__[0]
    grammar = os.path.join(os.path.dirname(package), "grammar")
    stamps = sorted([*_stamps(package), *(_stamps(grammar) if os.path.isdir(grammar) else ())])
    return hashlib.sha256(ascii((sparse_opt.__version__, stamps)).encode()).hexdigest()


def _stamps(folder: str) -> Iterator[tuple[str, int, int]]:
    for entry in os.scandir(folder):
        if entry.name.endswith(_SOURCE_SUFFIXES):
            with contextlib.suppress(OSError):  # An editor's lock is a link to nowhere.
                status = entry.stat()
                yield entry.path, status.st_size, status.st_mtime_ns
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _stamps(entry.path)


def on_disk(key: str, build: Callable[[], Entry]) -> Entry:
    """The entry of that key, which is built if it is absent or damaged."""
    path = cache_path("kernels", key)
    if path is None:
        return build()
    label = key.encode()
    payload = read_cached(path)
    if payload and payload.startswith(label):
        entry: Entry = pickle.loads(payload[len(label) :])
        return entry
    entry = build()
    write_cached(path, label + pickle.dumps(entry))
    with contextlib.suppress(OSError):
        _drop_oldest(os.path.dirname(path))
    return entry


def _drop_oldest(folder: str) -> None:
    entries = list(os.scandir(folder))
    if len(entries) > _MOST_ENTRIES:
        entries.sort(key=lambda entry: entry.stat().st_mtime)
        for entry in entries[: _MOST_ENTRIES // 2]:
            os.unlink(entry.path)
