"""What is known so far of each op of the input, and of each kernel that it became."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from sparse_opt.dialects import linalg
from sparse_opt.insight.explain import notation
from sparse_opt.insight.explain.document import Chapter, Entry, Row, Section, counted


class KernelRecord:
    def __init__(self, op: linalg.StructuredOp, operands: list[str], loops: list[str]) -> None:
        self.operands = operands
        self.loops = loops
        """By their present position, which changes as the kernel is scheduled."""
        self.formula = notation.formula(op, operands, loops)
        self.head = Section("Operands", "", notation.operand_rows(op, operands, loops))
        self.splits: list[Row] = []
        self.order: list[Section] = []
        self.outcome: list[Section] = []
        """Empty until sparsification has seen the kernel."""
        self.has_loops = False
        self.vector: dict[object, Row] = {}
        """For each innermost loop."""

    def sections(self, *, vectorized: bool) -> Iterator[Section]:
        yield from (self.head, *self.order, *self.outcome)
        if self.vector:
            yield Section("Vector", "", list(dict.fromkeys(self.vector.values())))
        elif self.has_loops and vectorized:
            yield Section("Vector", "no loop was left to vectorize")
        elif self.has_loops:
            yield Section("Vector", "not asked for; see --sparse-vectorization and the option vl")


@dataclass
class OpRecord:
    place: str
    line: int
    title: str
    written: list[KernelRecord] = field(default_factory=list)
    """As the input has it. Only ops that share a location make this more than one."""
    plan: list[Section] = field(default_factory=list)
    kernels: list[KernelRecord] = field(default_factory=list)
    """As they came to be scheduled or sparsified."""
    additions: list[Row] = field(default_factory=list)
    rewrites: list[Row] = field(default_factory=list)
    """What sparse-legalize added, before there were these kernels."""
    vector: dict[object, Row] = field(default_factory=dict)
    """For the innermost loops whose kernel is not known."""

    def entry(self, *, sparsified: bool, vectorized: bool) -> Entry:
        """The arguments tell which passes ran."""
        chapters = [
            Chapter(kernel.formula, list(kernel.sections(vectorized=vectorized)))
            for kernel in self.kernels
        ]
        if self.plan:
            formula = self.written[0].formula if self.written else ""
            chapters = [Chapter(formula, self.plan), *chapters]
        if self.rewrites or not chapters:
            written = [Chapter(kernel.formula, [kernel.head]) for kernel in self.written]
            chapters = [*_ending_with(written, self._fate(sparsified)), *chapters]
        tables = {"Added": self.additions, "Vector": list(self.vector.values())}
        last = [Section(title, "", rows) for title, rows in tables.items() if rows]
        chapters = _ending_with(chapters, last)
        return Entry(self.place, self.title, [chapter for chapter in chapters if chapter.sections])

    def _fate(self, sparsified: bool) -> list[Section]:
        if self.rewrites:
            became = f"into {counted(len(self.kernels), 'sparse kernel')}, below"
            lead = f"by sparse-legalize{f', {became}' * bool(self.kernels)}"
            return [Section("Rewritten", lead, self.rewrites)]
        if sparsified and self.written:
            why = "a pass fused it into another kernel, simplified it away or found it unused"
            return [Section("No loops of its own", why)]
        return []


def _ending_with(chapters: list[Chapter], sections: list[Section]) -> list[Chapter]:
    *others, last = chapters or [Chapter("", [])]
    return [*others, Chapter(last.formula, [*last.sections, *sections])]
