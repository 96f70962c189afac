"""An explanation as text for a terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from sparse_opt.insight.explain.document import Entry, Explanation, Row, harmless


def as_text(explanation: Explanation) -> str:
    lines = [line for entry in explanation.entries for line in _entry(entry)]
    lines += [f"explain: {note}" for note in explanation.notes]
    return "".join(f"{harmless(line).rstrip()}\n" for line in lines)


def _entry(entry: Entry) -> Iterator[str]:
    yield f"{entry.place}: {entry.title}"
    for formula, sections in entry.chapters:
        yield ""
        if formula:
            yield from (f"  {formula}", "")
        for title, lead, rows, _ in sections:
            yield f"  {title}: {lead}"
            yield from (f"    {line}" for line in _table(rows))
    yield ""


def _table(rows: Sequence[Row]) -> Iterator[str]:
    """The last cell of a row may be of any length."""
    columns = zip_longest(*(row[:-1] for row in rows), fillvalue="")
    widths = [max(map(len, column)) for column in columns]
    for *cells, last in rows:
        yield "  ".join([*map(str.ljust, cells, widths), last])
