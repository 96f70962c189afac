"""Lets a pass tell whoever listens what it decided. This is where --explain gets its facts."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from sparse_opt.ir import Block, Builder, Location, Type


class Addition(NamedTuple):
    """A copy, a workspace or other work that the program did not ask for."""

    what: str
    why: str
    loc: Location
    """Of the op that needed it."""
    block: Block
    type: Type | None


_listener: ContextVar[Callable[[object], None] | None] = ContextVar("listener", default=None)


def announce(decision: object) -> None:
    """The listener looks at once, so the ops of `decision` may be erased afterwards."""
    if listener := _listener.get():
        listener(decision)


def announce_addition(b: Builder, what: str, why: str, type: Type | None = None) -> None:
    """For the op whose location `b` has."""
    announce(Addition(what, why, b.loc, b.block, type))


@contextmanager
def listening(listener: Callable[[object], None]) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
