"""--mlir-timing: where the time went, in mlir-opt's layout."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager

from sparse_opt.ir import Op
from sparse_opt.passes import Instrumentation, Pass

_RULE = f"==={'-' * 73}==="


class _Timer:
    def __init__(self, title: str, subject: object = None) -> None:
        self.title = title
        self.subject = subject
        self.seconds = 0.0
        self.parts: list[_Timer] = []

    def part(self, title: str, subject: object = None) -> _Timer:
        """A pass that runs on each function gets one row for them all."""
        for part in self.parts if subject is not None else self.parts[-1:]:
            if part.subject is subject and part.title == title:
                return part
        self.parts.append(_Timer(title, subject))
        return self.parts[-1]

    def rows(self, indent: str = "") -> Iterator[tuple[str, float]]:
        for part in self.parts:
            yield indent + part.title, part.seconds
            yield from part.rows(indent + "  ")


class Timing(Instrumentation):
    """The time of a pass includes the verification after it."""

    def __init__(self) -> None:
        self._started = time.perf_counter()
        self._root = _Timer("Total")
        self._running: list[tuple[list[_Timer], Op, float]] = []

    @contextmanager
    def phase(self, title: str) -> Iterator[None]:
        timer, started = self._root.part(title), time.perf_counter()
        try:
            yield
        finally:
            timer.seconds += time.perf_counter() - started

    def before_pass(self, running: Pass, op: Op) -> None:
        outer, outer_op = self._root, None
        if self._running:
            [*_, outer], outer_op, _ = self._running[-1]
        is_nested = op is not outer_op and op.parent is not None
        groups = [outer.part(f"'{op.name}' Pipeline")] if is_nested else []
        own = (outer, *groups)[-1].part(running.title, running)
        self._running.append(([*groups, own], op, time.perf_counter()))

    def after_pass(self, running: Pass, op: Op) -> None:
        timers, _, started = self._running.pop()
        seconds = time.perf_counter() - started
        for timer in timers:
            timer.seconds += seconds

    def after_failure(self, running: Pass, op: Op) -> None:
        self.after_pass(running, op)

    def report(self, display: str) -> str:
        total = time.perf_counter() - self._started
        rows = list(self._root.rows())
        if display == "list":
            sums: dict[str, float] = {}
            for title, seconds in rows:
                sums[title.lstrip()] = sums.get(title.lstrip(), 0) + seconds
            rows = sorted(sums.items(), key=lambda row: -row[1])
        rest = total - sum(part.seconds for part in self._root.parts)
        lines = [
            _RULE,
            f"{'':25}... Execution time report ...",
            _RULE,
            f"  Total Execution Time: {total:.4f} seconds\n",
            "  ----Wall Time----  ----Name----",
        ]
        for title, seconds in [*rows, ("Rest", rest), ("Total", total)]:
            lines.append(f"  {seconds:8.4f} ({seconds / total:6.1%})  {title}")
        return "\n".join(lines)
