"""Words for a plan: its lattices, its output, and which loops are parallel."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from sparse_opt.algebra import conflicts, grid
from sparse_opt.algebra.access import Move
from sparse_opt.algebra.attribute import as_attribute
from sparse_opt.algebra.lattice import Point, is_total
from sparse_opt.algebra.parallel import Serial, Strategy, objection
from sparse_opt.algebra.plan import Case, Plan, Stage
from sparse_opt.algebra.schedule import Pins, Split
from sparse_opt.insight.explain.document import Lattice, LatticePoint, Row, Section, listed
from sparse_opt.insight.explain.notation import assignment
from sparse_opt.sparsifier.reader import KernelReader

_MOST_ROWS = 80
_MOST_FIGURES = 12
_LEGEND = "{the operands that store a coordinate} => what happens there"
_WINDOW_MOVES = {Move.SLIDE: "slides a window over", Move.SCAN: "scans the window on"}

_PARTS = {
    Split.ROWS: "each iteration",
    Split.RANGES: "each range of coordinates",
    Split.ENTRIES: "each equal share of the entries",
}


class PlanWords(NamedTuple):
    reader: KernelReader
    plan: Plan
    operands: Sequence[str]
    loops: Sequence[str]

    def lattice_section(self) -> Section:
        root = self.plan.root
        if root is None:
            return Section("Lattices", "none, since the body runs once")
        rows: list[Row] = [(line,) for line in islice(self._lines(root, ""), _MOST_ROWS + 1)]
        if len(rows) > _MOST_ROWS:
            cases = sum(len(stage.cases) for stage in self.plan.stages())
            rows[-1] = (f"... and so on, for {cases:,} lattice points in all",)
        figures = list(islice(self._figures(root, ""), _MOST_FIGURES))
        return Section("Lattices", _LEGEND, rows, figures)

    def _lines(self, stage: Stage, indent: str) -> Iterator[str]:
        yield f"{indent}loop {self.loops[stage.loop]} {self._movement(stage)}"
        points = [self._point(point) for point in stage.lattice]
        width = max(len(point.label) for point in points)
        for case, point in zip(stage.cases, points, strict=True):
            yield f"{indent}  {point.label:{width}} => {point.expression}"
            if case.inner and not stage.shares_loops:
                yield from self._lines(case.inner, f"{indent}    ")
        if stage.shares_loops and (inner := stage.cases[0].inner):
            yield f"{indent}  each of these runs:"
            yield from self._lines(inner, f"{indent}    ")

    def _figures(self, stage: Stage, where: str) -> Iterator[Lattice]:
        name = self.loops[stage.loop]
        points = [self._point(point) for point in stage.lattice]
        yield Lattice(f"Loop {name}{where}", points)
        for case, point in zip(stage.emitted_cases, points, strict=False):
            if case.inner:
                is_one_of = len(stage.emitted_cases) > 1
                here = f", under {point.label} of {name}" if is_one_of else ""
                yield from self._figures(case.inner, where + here)

    def _point(self, point: Point) -> LatticePoint:
        text = assignment(
            self.reader, point.expression, self.plan.output.tensor, self.operands, self.loops
        )
        return LatticePoint(tuple(map(self._label, point.tensors)), text)

    def _label(self, tensor: int) -> str:
        """A tensor that is an operand twice has a cursor for each time."""
        name = self.operands[tensor]
        return f"{name}#{tensor}" if self.operands.count(name) > 1 else name

    def _movement(self, stage: Stage) -> str:
        tensors = stage.lattice[0].tensors
        names = listed([*map(self._label, tensors)])
        if not tensors:
            return "runs over every coordinate"
        if is_total(stage.lattice):
            return f"runs over every coordinate, and keeps pace with the entries of {names}"
        if looked_up := self.plan.looked_up(stage):
            (leader,) = (self._label(tensor) for tensor in tensors if tensor not in looked_up)
            others = listed([*map(self._label, looked_up)])
            return f"runs over the entries of {leader}, and looks each up in a table of {others}"
        if len(tensors) > 1:
            verb = "intersects" if len(stage.cases) == 1 else "merges"
            sought = listed([*map(self._label, self.plan.seekers(stage))])
            return f"{verb} the entries of {names}{sought and f', and seeks in {sought}'}"
        step = self.plan.accesses[tensors[0]].step_of(stage.loop)
        assert step is not None
        return f"{_WINDOW_MOVES.get(step.move, 'runs over the entries of')} {names}"

    def output_section(self) -> Section:
        output, name = self.plan.output, self.operands[self.plan.output.tensor]
        rows: list[Row] = []
        if output.cleared:
            rows.append((f"{name} is filled with zeros first",))
        if output.workspace_loop is not None:
            loop = self.loops[output.workspace_loop]
            rows.append((f"after loop {loop}, the workspace is compressed into {name}",))
        return Section("Output", f"the kernel {output.mode.value}", rows)

    def additions(self) -> Iterator[str]:
        output = self.plan.output
        if output.workspace_loop is not None:
            outer = self.loops[output.workspace_loop]
            last = self.loops[self.plan.accesses[output.tensor].depth - 1]
            row = f"a row of {self.operands[output.tensor]}"
            yield f"workspace for {row}: with {outer} outside {last}, its entries come in no order"
        for access in self.plan.accesses:
            for level in access.searched_levels:
                yield f"search: level {level} of {self._label(access.tensor)} follows no loop"

    def parallel_section(self, strategy: Strategy, *, as_planned: bool) -> Section:
        """Loops that are made of iterator ops are serial whatever the plan says."""
        verdicts: dict[int, dict[Serial | None, dict[str, None]]] = {}
        for stage in self.plan.stages():
            for case in stage.cases:
                serial = self._why_serial(strategy, stage, case)
                cases = verdicts.setdefault(stage.loop, {}).setdefault(serial, {})
                cases[f"{{{', '.join(map(self._label, case.point.tensors))}}}"] = None
        if all(Serial.NOT_ASKED in found for found in verdicts.values()):
            return Section("Parallel", "not asked for; see the option parallelization-strategy")
        rows: list[Row] = []
        for loop, found in sorted(verdicts.items()):
            for serial, cases in found.items():
                shown = [*islice(cases, 3), *["..."] * (len(cases) > 3)]
                where = f" for {', '.join(shown)}" if len(found) > 1 else ""
                on_grid = self.plan.schedule.split and not serial
                verdict = self._grid_verdict(loop) if on_grid else _verdict(serial, as_planned)
                rows.append((f"loop {self.loops[loop]}{where}", *verdict))
        return Section("Parallel", "", rows)

    def _grid_verdict(self, loop: int) -> Row:
        plan, schedule = self.plan, self.plan.schedule
        assert schedule.split is not None
        if loop in grid.outer_loops(plan):
            taker = f"a group of {schedule.group} threads" if schedule.group != 1 else "a thread"
            atomically = ", and adds atomically" if conflicts.needs_atomics(plan) else ""
            return "grid", f"{taker} takes {_PARTS[schedule.split]}{atomically}"
        if members := grid.member_loop(plan):
            if loop == members:
                return "lanes", "the threads of a team share it, and reduce by shuffles"
            if loop == members - 1:
                return "teams", f"teams of {grid.TEAM} threads share it"
        if loop != grid.lane_loop(plan) or schedule.group == 1:
            return "serial", "no threads are left for it"
        reduces = grid.reduces(plan, loop)
        return "lanes", f"the threads of a group share it{', and reduce by shuffles' * reduces}"

    def _why_serial(self, strategy: Strategy, stage: Stage, case: Case) -> Serial | None:
        plan, point = self.plan, case.point
        if plan.is_parallel(stage, case):
            return None
        if stage.loop in plan.schedule.parallel:
            return objection(plan, stage, point) or Serial.SPARSE
        unasked = None if plan.schedule.split else strategy.objection(stage.loop, point)
        if unasked and not (plan.schedule.parallel and strategy is Strategy.NONE):
            return unasked
        return objection(plan, stage, point) or Serial.PINNED

    def schedule_section(self) -> Section:
        """What to write on the op to get the same loops."""
        pins = Pins(*self.plan.schedule, tuple(self.loops))._replace(copies=None)
        parts = as_attribute(pins).mapping
        rows = [
            (key, str(parts[key]).removesuffix(" : i64"))
            for key in Pins._fields[:-1]
            if key in parts
        ]
        return Section("Schedule", "", rows)


def _verdict(serial: Serial | None, as_planned: bool) -> Row:
    if serial:
        return "serial", serial.value
    if not as_planned:
        return "serial", "the ops of sparse-emit-strategy=sparse-iterator have no parallel form"
    return "parallel", "its iterations can run in any order"
