"""What is remembered about types and attributes for speed alone, and when it is forgotten."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

_FunctionT = TypeVar("_FunctionT", bound=Callable[..., Any])

_CLEARERS: list[Callable[[], None]] = []


def on_forgetting(clear: Callable[[], None]) -> None:
    """`clear` may be called between any two statements, on any thread."""
    _CLEARERS.append(clear)


def remembered(function: _FunctionT) -> _FunctionT:
    """`functools.cache` for a function of types or attributes, which it must not keep for good."""
    cached = cache(function)
    on_forgetting(cached.cache_clear)
    return cast(_FunctionT, cached)


class Lease:
    """A module holds one. When it goes, so does all that only the memos kept alive."""

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if not is_finalizing():
            for clear in _CLEARERS:
                clear()
