"""An explanation as plain values, which are then printed as text or laid out as a page."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple, TypeAlias

Row: TypeAlias = tuple[str, ...]


class Force(Enum):
    NEEDED = "needed"
    PREFERRED = "preferred"
    GIVEN_UP = "given up"


class Edge(NamedTuple):
    outer: str
    inner: str
    operand: str
    force: Force


class Graph(NamedTuple):
    """An iteration graph."""

    caption: str
    loops: Sequence[str]
    edges: Sequence[Edge]


class LatticePoint(NamedTuple):
    stored: tuple[str, ...]
    expression: str

    @property
    def label(self) -> str:
        return f"{{{', '.join(self.stored)}}}"


class Lattice(NamedTuple):
    caption: str
    points: Sequence[LatticePoint]


Figure: TypeAlias = Graph | Lattice


class Section(NamedTuple):
    title: str
    lead: str = ""
    rows: Sequence[Row] = ()
    figures: Sequence[Figure] = ()


class Chapter(NamedTuple):
    """One formula, and what became of it."""

    formula: str
    sections: Sequence[Section]


class Entry(NamedTuple):
    """All that concerns one op of the input."""

    place: str
    title: str
    chapters: Sequence[Chapter]


class Explanation(NamedTuple):
    entries: Sequence[Entry]
    notes: Sequence[str]


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."


def harmless(text: str) -> str:
    """Without the control characters and stray bytes that names in the input may hold."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char in "\n\t" else "?" for char in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(words: Sequence[str]) -> str:
    """`a`, `a and b`, `a, b and c`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
