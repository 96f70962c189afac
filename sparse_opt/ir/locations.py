"""Where an op came from: a place in the text that was read, or a `loc(...)` that it gave."""

from __future__ import annotations

import bisect
import re
from functools import cached_property
from typing import ClassVar, TypeAlias

from sparse_opt.ir.spelling import Attribute, Speller, quote


class Source:
    """A named text."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(newline.end() for newline in re.finditer("\n", self.text))]

    def line_and_column(self, offset: int) -> tuple[int, int]:
        """Both count from 1."""
        line = bisect.bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def line(self, number: int) -> str:
        start = self._line_starts[number - 1]
        end = self.text.find("\n", start)
        return self.text[start : end if end >= 0 else None].rstrip("\r")


class SourcePosition:
    """The location of a parsed op. Its line and column are worked out only if asked for."""

    __slots__ = ("offset", "source")

    def __init__(self, source: Source, offset: int) -> None:
        self.source = source
        self.offset = offset

    def as_attribute(self) -> FileLocation:
        return FileLocation(self.source.name, *self.source.line_and_column(self.offset))

    def file_location(self) -> FileLocation:
        return self.as_attribute()


class LocationAttr(Attribute):
    alias: ClassVar[str | None] = "loc"

    def as_attribute(self) -> LocationAttr:
        return self

    def children(self) -> tuple[LocationAttr, ...]:
        return ()

    def file_location(self) -> FileLocation | None:
        """The first place in a file that this location names."""
        return next(filter(None, (child.file_location() for child in self.children())), None)

    def body(self, sp: Speller) -> str:
        """The text inside `loc(...)`."""
        raise NotImplementedError

    def spell(self, sp: Speller) -> str:
        return f"loc({self.body(sp)})"


def _nested(sp: Speller, location: LocationAttr) -> str:
    text = sp(location)
    return text if text.startswith("#") else text[len("loc(") : -1]


class UnknownLocation(LocationAttr):
    def body(self, sp: Speller) -> str:
        return "unknown"


UNKNOWN = UnknownLocation()


class FileLocation(LocationAttr):
    file: str
    line: int
    column: int
    end: tuple[int, int] | None = None

    def file_location(self) -> FileLocation:
        return self

    def body(self, sp: Speller) -> str:
        start = f"{quote(self.file)}:{self.line}:{self.column}"
        if self.end is None or self.end == (self.line, self.column):
            return start
        return f"{start} to {'' if self.end[0] == self.line else self.end[0]}:{self.end[1]}"


class NameLocation(LocationAttr):
    name: str
    child: LocationAttr = UNKNOWN

    def children(self) -> tuple[LocationAttr, ...]:
        return (self.child,)

    def body(self, sp: Speller) -> str:
        return quote(self.name) + ("" if self.child is UNKNOWN else f"({_nested(sp, self.child)})")


class CallSiteLocation(LocationAttr):
    callee: LocationAttr
    caller: LocationAttr

    def children(self) -> tuple[LocationAttr, ...]:
        return self.callee, self.caller

    def body(self, sp: Speller) -> str:
        return f"callsite({_nested(sp, self.callee)} at {_nested(sp, self.caller)})"


class FusedLocation(LocationAttr):
    parts: tuple[LocationAttr, ...]
    metadata: Attribute | None = None

    def children(self) -> tuple[LocationAttr, ...]:
        return self.parts

    def body(self, sp: Speller) -> str:
        metadata = f"<{sp(self.metadata)}>" if self.metadata else ""
        return f"fused{metadata}[{', '.join(_nested(sp, part) for part in self.parts)}]"


Location: TypeAlias = SourcePosition | LocationAttr


def fuse(*locations: Location, metadata: Attribute | None = None) -> LocationAttr:
    """One location for all of these, without repeats or unknowns."""
    parts: dict[LocationAttr, None] = {}
    for location in locations:
        part = location.as_attribute()
        if isinstance(part, FusedLocation) and part.metadata is metadata:
            parts.update(dict.fromkeys(part.parts))
        elif part is not UNKNOWN:
            parts[part] = None
    if metadata is None and len(parts) < 2:
        return next(iter(parts), UNKNOWN)
    return FusedLocation(tuple(parts) or (UNKNOWN,), metadata)
