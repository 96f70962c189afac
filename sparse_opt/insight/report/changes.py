"""The lines of a listing, marked with how they differ from an earlier one."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from enum import Enum
from itertools import groupby
from typing import NamedTuple

from sparse_opt.insight.explain.document import clipped, counted

_VALUE_OR_BLOCK = re.compile(r"[%^][\w.$-]+")
_MOST_PAIRS = 500_000
"""Of lines, for difflib, whose time grows with their number at least."""
_LONGEST_WHOLE = 150
_CONTEXT = 3
_MOST_LINES = 1500
_WIDEST_LINE = 600


class Mark(Enum):
    SAME = "same"
    ADDED = "added"
    REMOVED = "removed"
    OMITTED = "omitted"


class Line(NamedTuple):
    mark: Mark
    text: str


def compare(before: str, after: str) -> list[Line]:
    """One new op renumbers all values after it, so names and indentation do not count."""
    old, new = before.split("\n"), after.split("\n")
    old_keys, new_keys = (
        [line.strip() for line in _VALUE_OR_BLOCK.sub("%", text).split("\n")]
        for text in (before, after)
    )
    if old_keys == new_keys:
        old_keys, new_keys = old, new
    lines: list[Line] = []
    old_end = new_end = 0
    for old_start, new_start, size in _matches(old_keys, new_keys):
        lines += [Line(Mark.REMOVED, text) for text in old[old_end:old_start]]
        lines += [Line(Mark.ADDED, text) for text in new[new_end:new_start]]
        lines += [Line(Mark.SAME, text) for text in new[new_start : new_start + size]]
        old_end, new_end = old_start + size, new_start + size
    return lines


def _matches(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int]]:
    """Where runs of equal lines start in each list, and their lengths. The last run is empty."""
    if len(old) * len(new) <= _MOST_PAIRS:
        yield from SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
        return
    # In linear time: of two lines that differ, pass over the one that the other list needs less.
    surplus = Counter(old)
    surplus.subtract(new)
    i = j = 0
    while i < len(old) and j < len(new):
        if old[i] == new[j]:
            yield i, j, 1
            i, j = i + 1, j + 1
        elif surplus[new[j]] < 0 and surplus[old[i]] <= 0:
            surplus[new[j]] += 1
            j += 1
        else:
            surplus[old[i]] -= 1
            i += 1
    yield len(old), len(new), 0


def abridged(lines: Sequence[Line]) -> list[Line]:
    """A long listing keeps only its changes and what is around them, up to a limit."""
    kept: list[Line] = []
    has_changes = any(line.mark is not Mark.SAME for line in lines)
    for mark, group in groupby(lines, key=lambda line: line.mark):
        run = list(group)
        folds = mark is Mark.SAME and has_changes and len(lines) > _LONGEST_WHOLE
        if folds and len(run) > 3 * _CONTEXT:
            hidden = counted(len(run) - 2 * _CONTEXT, "unchanged line")
            run[_CONTEXT:-_CONTEXT] = [Line(Mark.OMITTED, hidden)]
        kept += run
    if len(kept) > _MOST_LINES:
        kept[_MOST_LINES:] = [Line(Mark.OMITTED, counted(len(kept) - _MOST_LINES, "more line"))]
    return [Line(mark, clipped(text, _WIDEST_LINE)) for mark, text in kept]
