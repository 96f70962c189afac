"""Records how each pass changes the IR."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from sparse_opt.insight.report.changes import Line, Mark, abridged, compare
from sparse_opt.ir import Op
from sparse_opt.passes import Instrumentation, Pass, Pipeline
from sparse_opt.passes.pipeline_text import spell_pipeline

_ENCODING = re.compile(r"#sparse_tensor\.encoding<\{[^{}\n]*\}>")
_LINE_OVERHEAD = 30


@dataclass
class Allowance:
    """How many more characters of listings the page may hold."""

    left: int = 4_000_000


@dataclass
class Step:
    """A pass, with a listing for each op that it ran on and changed."""

    name: str
    options: str = ""
    listings: list[list[Line]] = field(default_factory=list)
    added: int = 0
    removed: int = 0
    failed: bool = False
    is_complete: bool = True


class History(Instrumentation):
    def __init__(self, text_of: Callable[[Op], str], allowance: Allowance) -> None:
        self.steps: list[Step] = []
        self._text_of = text_of
        self._allowance = allowance
        self._aliases: dict[str, str] = {}
        """The printer's own aliases change as encodings come and go."""
        self._nested: dict[int, tuple[Pass, Step]] = {}
        """The passes since the last that ran on the root, by identity: two may be equal."""
        self._last: tuple[Op, str] | None = None

    def before_run(self, root: Op) -> None:
        if not self.steps:
            self.steps.append(Step("input"))
            if self._has_room(self.steps[0]):
                lines = [Line(Mark.SAME, text) for text in self._snapshot(root).split("\n")]
                self._keep(self.steps[0], lines)

    def before_pass(self, running: Pass, op: Op) -> None:
        is_known = self._last is not None and self._last[0] is op
        if not (is_known or isinstance(running, Pipeline)) and self._allowance.left > 0:
            self._snapshot(op)

    def after_pass(self, running: Pass, op: Op) -> None:
        if not isinstance(running, Pipeline):
            self._record(self._step(running, op), op)

    def after_failure(self, running: Pass, op: Op) -> None:
        if not isinstance(running, Pipeline):
            step = self._step(running, op)
            step.failed = True
            self._record(step, op)

    def _step(self, running: Pass, op: Op) -> Step:
        if op.parent is None:
            self._nested.clear()
        if id(running) not in self._nested:
            options = re.search(r"\{(.*)\}", spell_pipeline([running]))
            self.steps.append(Step(running.name, options[1] if options else ""))
            self._nested[id(running)] = running, self.steps[-1]
        return self._nested[id(running)][1]

    def _has_room(self, step: Step) -> bool:
        step.is_complete = self._allowance.left > 0
        return step.is_complete

    def _record(self, step: Step, op: Op) -> None:
        if not self._has_room(step) or self._last is None:
            return
        before, after = self._last[1], self._snapshot(op)
        if before != after:
            lines = compare(before, after)
            step.added += sum(line.mark is Mark.ADDED for line in lines)
            step.removed += sum(line.mark is Mark.REMOVED for line in lines)
            self._keep(step, lines)

    def _snapshot(self, op: Op) -> str:
        text = _ENCODING.sub(self._alias, self._text_of(op))
        self._last = op, text
        return text

    def _alias(self, encoding: re.Match[str]) -> str:
        return self._aliases.setdefault(encoding[0], f"#sparse{len(self._aliases) or ''}")

    def _keep(self, step: Step, lines: list[Line]) -> None:
        shown = abridged(lines)
        used = dict.fromkeys(re.findall(r"#sparse\d*\b", "\n".join(line.text for line in shown)))
        aliases = self._aliases.items()
        listing = [Line(Mark.SAME, f"{alias} = {text}") for text, alias in aliases if alias in used]
        step.listings.append(listing + shown)
        self._allowance.left -= sum(len(line.text) + _LINE_OVERHEAD for line in step.listings[-1])
