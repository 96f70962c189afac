"""Errors, warnings and remarks, in MLIR's shape."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, NamedTuple

from sparse_opt.ir.locations import UNKNOWN, Location, SourcePosition

Severity = Literal["error", "warning", "remark", "note"]

_WIDEST_SOURCE_LINE = 400


class Diagnostic(NamedTuple):
    """One message with its place. `str()` gives it with the source line and a caret."""

    severity: Severity
    location: Location
    message: str
    notes: tuple[Diagnostic, ...] = ()

    def __str__(self) -> str:
        place = self.location.file_location()
        prefix = f"{place.file}:{place.line}:{place.column}: " if place else ""
        lines = [f"{prefix}{self.severity}: {self.message}"]
        if place and isinstance(self.location, SourcePosition):
            lines += _excerpt(self.location.source.line(place.line), place.column - 1)
        return "\n".join([*lines, *map(str, self.notes)])


def _excerpt(line: str, column: int) -> list[str]:
    start = max(0, column - _WIDEST_SOURCE_LINE // 2) if len(line) > _WIDEST_SOURCE_LINE else 0
    shown = "".join(
        char if char.isprintable() or char == "\t" else "?"
        for char in line[start : start + _WIDEST_SOURCE_LINE]
    )
    indent = "".join(char if char == "\t" else " " for char in shown[: column - start])
    return [shown, f"{indent}^"]


def note(location: Location, message: str) -> Diagnostic:
    return Diagnostic("note", location, message)


class SparseOptError(Exception):
    """Any failure that the input or the options caused."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def error(message: str, location: Location = UNKNOWN, *notes: Diagnostic) -> SparseOptError:
    """An exception to raise."""
    return SparseOptError(Diagnostic("error", location, message, notes))


class Malformed(Exception):  # noqa: N818
    """Text or fields that make no type, attribute or op. The parser adds the location."""

    def __init__(self, message: str, offset: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.offset = offset

    def at(self, offset: int) -> Malformed:
        """This fault, at `offset` unless it has a more exact place."""
        if self.offset is None:
            self.offset = offset
        return self


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def parenthesized(items: Iterable[object]) -> str:
    """`(i32, f64)`, as messages list types."""
    return f"({', '.join(map(str, items))})"


def suggest(word: str, candidates: Iterable[str]) -> str:
    """`; did you mean 'x'?` to end a message with, or nothing if no candidate is close."""
    import difflib  # noqa: PLC0415 - only errors need it

    close = difflib.get_close_matches(word, list(candidates), n=1)
    return f"; did you mean '{close[0]}'?" if close else ""


def _warn_in_python(diagnostic: Diagnostic) -> None:
    if diagnostic.severity == "warning":
        warnings.warn(str(diagnostic), stacklevel=2)


_handler: ContextVar[Callable[[Diagnostic], None]] = ContextVar("handler", default=_warn_in_python)


def report(diagnostic: Diagnostic) -> None:
    """Passes on a warning or remark. Errors are raised instead."""
    _handler.get()(diagnostic)


@contextmanager
def reporting_to(handler: Callable[[Diagnostic], None]) -> Iterator[None]:
    """Sends warnings and remarks to `handler`, not to Python's `warnings`."""
    token = _handler.set(handler)
    try:
        yield
    finally:
        _handler.reset(token)
