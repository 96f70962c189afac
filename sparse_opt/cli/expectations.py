"""--verify-diagnostics: holds diagnostics to the `expected-error {{...}}` comments of the input."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sparse_opt.cli.chunks import Chunk
from sparse_opt.ir import Diagnostic, error, note
from sparse_opt.ir.locations import SourcePosition

_COMMENT = re.compile(
    r"expected-(?P<severity>error|warning|remark|note)(?P<regex>-re)?[ \t]*"
    r"(?:@(?P<target>[+-][0-9]{1,9}|above|below|unknown))?[ \t]*\{\{(?P<text>.*)\}\}[ \t]*$"
)
_POSIX_CLASSES = {
    "[:alnum:]": "a-zA-Z0-9",
    "[:alpha:]": "a-zA-Z",
    "[:blank:]": r" \t",
    "[:digit:]": "0-9",
    "[:lower:]": "a-z",
    "[:space:]": r"\s",
    "[:upper:]": "A-Z",
    "[:xdigit:]": "0-9a-fA-F",
}
# mlir-opt gives none of our warnings and remarks, so a test written for it cannot expect them.
_OPTIONAL = ("warning", "remark")


@dataclass
class _Expectation:
    severity: str
    text: str
    pattern: re.Pattern[str]
    comment: SourcePosition
    is_met: bool = False


class Expectations:
    """What the comments of one chunk expect, by line. Line None is for `@unknown`."""

    def __init__(self, chunk: Chunk) -> None:
        self._file = chunk.source.name
        self._by_line: dict[int | None, list[_Expectation]] = {}
        awaiting_line: list[_Expectation] = []
        line_above = None
        for number, offset, line in _lines(chunk):
            found = _COMMENT.search(line)
            if found is None:
                if awaiting_line:
                    self._by_line.setdefault(number, []).extend(awaiting_line)
                awaiting_line, line_above = [], number
                continue
            expectation = _read(found, SourcePosition(chunk.source, offset + found.start()))
            if found["target"] == "below":
                awaiting_line.append(expectation)
            else:
                target = _target_line(found["target"], number, line_above)
                self._by_line.setdefault(target, []).append(expectation)
        self._by_line.setdefault(0, []).extend(awaiting_line)

    def mismatches(self, given: Iterable[Diagnostic], *, only_expected: bool) -> list[Diagnostic]:
        """An error for each diagnostic that no comment expects, and each comment not met."""
        found: list[Diagnostic] = []
        for diagnostic in given:
            unexpected = [part for part in (diagnostic, *diagnostic.notes) if not self._meet(part)]
            if not only_expected and diagnostic.severity not in _OPTIONAL:
                found += map(self._unexpected, unexpected)
        unmet = [each for line in self._by_line.values() for each in line if not each.is_met]
        for each in sorted(unmet, key=lambda each: each.comment.offset):
            message = f'the expected {each.severity} "{each.text}" was not given'
            found.append(Diagnostic("error", each.comment, message))
        return found

    def _candidates(self, diagnostic: Diagnostic) -> list[_Expectation]:
        place = diagnostic.location.file_location()
        if place is None:
            return self._by_line.get(None, [])
        return self._by_line.get(place.line, []) if place.file == self._file else []

    def _meet(self, diagnostic: Diagnostic) -> bool:
        matching = [
            each
            for each in self._candidates(diagnostic)
            if each.severity == diagnostic.severity and each.pattern.search(diagnostic.message)
        ]
        if matching:
            next((each for each in matching if not each.is_met), matching[0]).is_met = True
        return bool(matching)

    def _unexpected(self, diagnostic: Diagnostic) -> Diagnostic:
        hints = tuple(
            note(each.comment, "the wording differs from what this comment expects")
            for each in self._candidates(diagnostic)
            if each.severity == diagnostic.severity and not each.is_met
        )
        message = f"unexpected {diagnostic.severity}: {diagnostic.message}"
        return Diagnostic("error", diagnostic.location, message, hints[:1])


def _lines(chunk: Chunk) -> Iterator[tuple[int, int, str]]:
    """The number, offset and text of each line."""
    offset = chunk.start
    first, _ = chunk.source.line_and_column(offset)
    for number, line in enumerate(chunk.source.text[offset : chunk.end].split("\n"), first):
        yield number, offset, line
        offset += len(line) + 1


def _target_line(target: str | None, own_line: int, line_above: int | None) -> int | None:
    if target == "unknown":
        return None
    if target == "above":
        return line_above or 0
    return own_line + int(target or 0)


def _read(found: re.Match[str], comment: SourcePosition) -> _Expectation:
    text = found["text"]
    source = _regex_of(text, comment) if found["regex"] else re.escape(text)
    try:
        return _Expectation(found["severity"], text, re.compile(source), comment)
    except (re.error, OverflowError) as problem:
        raise error(f"this regular expression is not valid: {problem}", comment) from None


def _regex_of(text: str, comment: SourcePosition) -> str:
    """In the -re forms, only what stands in further `{{...}}` is a regular expression."""
    parts = re.split(r"\{\{(.*?)\}\}", text)
    if "{{" in parts[-1]:
        raise error("a '{{' opens a regular expression here, but no '}}' closes it", comment)
    for name, members in _POSIX_CLASSES.items():
        parts[1::2] = [part.replace(name, members) for part in parts[1::2]]
    return "".join(f"({part})" if i % 2 else re.escape(part) for i, part in enumerate(parts))
