"""Errors at the line of the user's own function."""

from __future__ import annotations

import linecache
import sys
from types import FrameType
from typing import NamedTuple

from sparse_opt.ir import Diagnostic, Location, SparseOptError
from sparse_opt.ir.locations import FileLocation, Source, SourcePosition

LIBRARIES = ("sparse_opt", "numpy", "scipy")


class TraceError(SparseOptError, TypeError, ValueError, NotImplementedError):
    """What cannot be traced. Its other bases are what NumPy and SciPy raise for the same."""


class UntracedAttributeError(TraceError, AttributeError):
    pass


class Place(NamedTuple):
    file: str
    line: int

    def location(self) -> Location:
        lines = linecache.getlines(self.file)
        if not 0 < self.line <= len(lines):
            return FileLocation(self.file, self.line, 1)
        shown = lines[self.line - 1]
        offset = sum(map(len, lines[: self.line - 1])) + len(shown) - len(shown.lstrip())
        return SourcePosition(Source(self.file, "".join(lines)), offset)


def package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def users_place() -> Place:
    frame = sys._getframe(1)
    while frame.f_back and package_of(frame) in LIBRARIES:
        frame = frame.f_back
    return Place(frame.f_code.co_filename, frame.f_lineno)


def refusal(
    message: str, place: Place | None = None, kind: type[TraceError] = TraceError
) -> TraceError:
    return kind(Diagnostic("error", (place or users_place()).location(), message))
