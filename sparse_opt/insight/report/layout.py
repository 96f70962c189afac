"""The page: no script, and nothing that it would have to fetch."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from importlib import resources
from typing import NamedTuple

from sparse_opt.insight.explain.document import Chapter, Entry, Explanation, Row, Section, counted
from sparse_opt.insight.report.changes import Line
from sparse_opt.insight.report.figures import figure
from sparse_opt.insight.report.history import Step
from sparse_opt.insight.report.markup import Markup, joined, tag

_MOST_ENTRIES = 200
_HEAD = Markup(
    '<meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy"'
    " content=\"default-src 'none'; style-src 'unsafe-inline'\">"
)
_BADGES = {
    **dict.fromkeys(["parallel", "vector", "preferred"], "good"),
    **dict.fromkeys(["serial", "scalar", "given up", "blocks"], "plain"),
    "needed": "strong",
}
_ALARMS = ("Not sparsified", "Conflict")


class Part(NamedTuple):
    """What happened to one chunk of the input."""

    first_line: int
    explanation: Explanation
    steps: Sequence[Step]
    failure: str


def page(title: str, parts: Sequence[Part]) -> str:
    style = Markup(resources.files(__package__).joinpath("page.css").read_text("utf-8"))
    head = tag("head", _HEAD, tag("title", f"{title} - sparse-opt report"), tag("style", style))
    body = [tag("header", tag("p", "sparse-opt report"), tag("h1", title), _summary(parts))]
    room = _MOST_ENTRIES
    for number, part in enumerate(parts, start=1):
        if len(parts) > 1:
            body.append(tag("h2", f"Part {number}, from line {part.first_line}", class_="part"))
        body += _part(part, room)
        room = max(room - len(part.explanation.entries), 0)
    return f"<!DOCTYPE html>\n{tag('html', head, tag('body', *body), lang='en')}\n"


def _summary(parts: Sequence[Part]) -> Markup:
    entries = sum(len(part.explanation.entries) for part in parts)
    runs = sum(len(part.steps[1:]) for part in parts)
    facts = [f"{counted(entries, 'op')} explained", f"{runs:,} pass{'es' * (runs != 1)} run"]
    if failures := sum(bool(part.failure) for part in parts):
        facts.append(counted(failures, "failure"))
    return tag("p", " · ".join(facts))


def _part(part: Part, room: int) -> Iterator[Markup]:
    entries, notes = part.explanation
    if part.failure:
        yield tag("pre", part.failure, class_="failure")
    yield from map(_entry, entries[:room])
    if len(entries) > room:
        notes = [*notes, f"{counted(len(entries) - room, 'more op')}: --explain prints them all"]
    yield from (tag("p", f"{note[0].upper()}{note[1:]}.", class_="note") for note in notes)
    if part.steps:
        yield tag("h2", "The IR after each pass")
        yield tag("div", *map(_step, part.steps), class_="steps")


def _entry(entry: Entry) -> Markup:
    heading = tag("h3", entry.title, tag("span", entry.place))
    return tag("article", heading, *map(_chapter, entry.chapters))


def _chapter(chapter: Chapter) -> Markup:
    formula = [tag("p", chapter.formula, class_="formula")] if chapter.formula else []
    return joined([*formula, *map(_section, chapter.sections)])


def _section(section: Section) -> Markup:
    words = [tag("p", section.lead)] if section.lead else []
    if section.title == "Lattices" and section.rows:
        words.append(tag("pre", "\n".join(line for (line,) in section.rows)))
    elif section.rows:
        words.append(tag("table", *map(_row, section.rows)))
    figures = [tag("div", *map(figure, section.figures), class_="figures")]
    content = tag("div", tag("div", *words), *figures[: len(section.figures)], class_="content")
    kind = "alarm" if section.title in _ALARMS else None
    return tag("section", tag("h4", section.title), content, class_=kind)


def _row(row: Row) -> Markup:
    cells = [tag("td", cell, class_="term") for cell in row[:-1]]
    if len(row) == 3 and row[1] in _BADGES:
        cells[1] = tag("td", tag("span", row[1], class_=f"badge {_BADGES[row[1]]}"))
    return tag("tr", *cells, tag("td", row[-1]))


def _step(step: Step) -> Markup:
    summary = [tag("code", step.name)]
    if step.failed:
        summary.append(tag("span", "failed", class_="badge bad"))
    if step.added or step.removed:
        summary += [tag("ins", f"+{step.added:,}"), tag("del", f"-{step.removed:,}")]
    if not step.is_complete:
        summary.append(tag("span", "left out, in whole or in part: the page is full"))
    elif not step.listings:
        summary.append(tag("span", "no change"))
    if not step.listings:
        return tag("div", *summary, class_="idle")
    options = [tag("p", step.options, class_="aside")] if step.options else []
    is_open = step.failed or step.name == "sparsification"
    listings = map(_listing, step.listings)
    return tag(
        "details", tag("summary", *summary), *options, *listings, open="" if is_open else None
    )


def _listing(lines: Sequence[Line]) -> Markup:
    spans = (tag("span", f"{text}\n", class_=mark.value) for mark, text in lines)
    return tag("pre", tag("code", *spans), class_="listing")
