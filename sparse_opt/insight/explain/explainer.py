"""Listens to the decisions of the passes, and files each under the op that it concerns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from sparse_opt.algebra.arrangement import arrange
from sparse_opt.algebra.declined import Declined, Reason
from sparse_opt.algebra.loop_order import IterationGraph, Preference
from sparse_opt.dialects import func, linalg, scf
from sparse_opt.insight.explain import notation, ordering
from sparse_opt.insight.explain.document import Explanation, Row, Section, clipped, counted
from sparse_opt.insight.explain.loops import PlanWords
from sparse_opt.insight.explain.names import NameGiver, default_loops
from sparse_opt.insight.explain.plans import PlanTree
from sparse_opt.insight.explain.records import KernelRecord, OpRecord
from sparse_opt.ir import Location, Op, VectorType
from sparse_opt.ir.locations import LocationAttr
from sparse_opt.ir.symbols import symbol_name
from sparse_opt.passes import Instrumentation, Pass
from sparse_opt.passes.decisions import Addition
from sparse_opt.sparsifier.emit.loops import LOOP_TAG, emitted_from
from sparse_opt.sparsifier.pins import read_pins
from sparse_opt.sparsifier.reader import is_sparse_kernel, read_nest
from sparse_opt.transforms.kernels.sparse_plan.driver import Planned
from sparse_opt.transforms.kernels.sparse_reinterpret_map.kernels import (
    Demapped,
    Sorted,
    Transposed,
)
from sparse_opt.transforms.kernels.sparse_vectorization import Refusal, Verdict
from sparse_opt.transforms.kernels.sparse_vectorization.analysis import Run
from sparse_opt.transforms.kernels.sparsification import NotSparsified, Sparsified

_LEGALIZE = "sparse-legalize"
_SCHEDULE = "sparse-reinterpret-map"
_SPARSIFY = "sparsification"
_VECTORIZE = "sparse-vectorization"
_NOT_A_FOR = {
    scf.WhileOp.name: "it is an scf.while, in which each step depends on the coordinates it meets",
    scf.ParallelOp.name: "it is parallel already",
}
_FROM_KERNEL = emitted_from(linalg.GenericOp.name)[LOOP_TAG]
_UNSCHEDULED = (Reason.UNSCHEDULED, Reason.MAPPED_OPERAND)


class Explainer(Instrumentation):
    """Pass `hear` to `passes.decisions.listening` for as long as the passes run."""

    def __init__(self) -> None:
        self._names = NameGiver()
        self._op_names: dict[tuple[str, LocationAttr], str] = {}
        self._records: dict[tuple[str, LocationAttr], OpRecord] = {}
        self._kernels: dict[Op, KernelRecord] = {}
        self._loops: dict[Op, tuple[KernelRecord, str]] = {}
        """Each emitted loop with its kernel and its name."""
        self._planned: dict[Op, tuple[list[str], list[str]]] = {}
        """The names of the operands and loops of each kernel that a plan made."""
        self._passes: dict[str, None] = {}
        self._running = ""
        self._dense_kernels: int | None = None

    def explanation(self, *, failed: bool) -> Explanation:
        ran = self._passes
        entries = [
            record.entry(sparsified=_SPARSIFY in ran and not failed, vectorized=_VECTORIZE in ran)
            for record in sorted(self._records.values(), key=lambda record: record.line)
        ]
        return Explanation(entries, [] if failed else list(self._notes()))

    def _notes(self) -> Iterator[str]:
        has_kernels = any(record.written or record.kernels for record in self._records.values())
        if not self._records:
            dense = counted(self._dense_kernels or 0, "linalg op")
            aside = f" (it has {dense} on dense tensors only)" if self._dense_kernels else ""
            yield f"the input has no linalg op with a sparse operand{aside}"
        elif has_kernels and _SPARSIFY not in self._passes:
            yield (
                "no pass turned these kernels into loops; to see how that goes, add --sparsifier, "
                "or --linalg-generalize-named-ops --sparse-reinterpret-map --sparsification"
            )

    # Following the passes

    def before_run(self, root: Op) -> None:
        if self._dense_kernels is not None:
            return
        self._dense_kernels = 0
        for op in root.walk():
            if op.results or op.operands:
                self._op_names.setdefault(_key(op.loc, op), op.name)
            if isinstance(op, linalg.StructuredOp) and is_sparse_kernel(op):
                kernel = KernelRecord(op, self._names.of_operands(op), self._names.of_loops(op))
                self._record(op.loc, op).written.append(kernel)
            elif isinstance(op, linalg.StructuredOp):
                self._dense_kernels += 1

    def before_pass(self, running: Pass, op: Op) -> None:
        self._running = running.name
        self._passes[running.name] = None
        if running.name in (_SCHEDULE, _SPARSIFY):
            self._meet_kernels(op)
        elif running.name == _VECTORIZE:
            for loop in filter(_is_innermost, op.walk()):
                if loop.name in _NOT_A_FOR:
                    self._judge(loop, "scalar", _NOT_A_FOR[loop.name])

    def _meet_kernels(self, root: Op) -> None:
        """Names are given before the pass starts, while each kernel still feeds the next."""
        new = [
            op
            for op in root.walk()
            if isinstance(op, linalg.StructuredOp)
            if is_sparse_kernel(op) and op not in self._kernels
        ]
        remaining = Counter(_key(op.loc, op) for op in new)
        for op in new:
            remaining[_key(op.loc, op)] -= 1
            self._kernel(op, is_last=not remaining[_key(op.loc, op)])

    def _kernel(self, op: linalg.StructuredOp, *, is_last: bool = True) -> KernelRecord:
        if op not in self._kernels:
            record = self._record(op.loc, op)
            operands, loops = self._planned.get(op, ([], []))
            is_named = (len(operands), len(loops)) == (len(op.operands), op.loop_count)
            if not is_named and record.rewrites and record.written:
                operands = self._names.of_operands(op, is_derived=True, is_last=is_last)
                loops = record.written[0].loops
                if len(loops) != op.loop_count:
                    loops = default_loops(op.loop_count)
            elif not is_named:
                operands, loops = self._names.of_operands(op), self._names.of_loops(op)
            self._kernels[op] = KernelRecord(op, operands, loops)
            record.kernels.append(self._kernels[op])
        return self._kernels[op]

    def _record(self, loc: Location, near: Op) -> OpRecord:
        key = _key(loc, near)
        if key not in self._records:
            at = loc.file_location()
            place = f"{at.file}:{at.line}:{at.column}" if at else "<unknown place>"
            function = f" in @{clipped(key[0], 100)}" if key[0] else ""
            self._records[key] = OpRecord(
                place, at.line if at else 0, self._op_names.get(key, "an op") + function
            )
        return self._records[key]

    # Decisions

    def hear(self, decision: object) -> None:
        match decision:
            case Addition():
                self._added(decision)
            case Planned():
                self._plan(decision)
            case Demapped(op, nest):
                kernel = self._kernel(op)
                kernel.loops, splits = ordering.level_loops(nest.original, kernel.loops)
                kernel.splits += splits
            case Sorted(op, order):
                kernel, graph = self._kernel(op), IterationGraph(read_nest(op))
                names = kernel.operands, kernel.loops
                kernel.order.append(ordering.order_section(graph, order, *names, kernel.splits))
                kernel.loops = [kernel.loops[loop] for loop in order]
            case Transposed():
                self._transposed(decision)
            case Sparsified():
                self._sparsified(decision)
            case NotSparsified():
                self._not_sparsified(decision)
            case Verdict(loop) if _is_innermost(loop):
                self._judge(loop, *_vector_verdict(decision))

    def _plan(self, decision: Planned) -> None:
        tree = PlanTree(decision, self._names)
        if sections := tree.sections():
            self._record(decision.op.loc, decision.op).plan += sections
        self._planned.update((op, (operands, loops)) for op, operands, loops in tree.kernel_names())

    def _added(self, addition: Addition) -> None:
        what, why, loc, block, type = addition
        assert block.parent_op is not None
        record = self._record(loc, block.parent_op)
        text = f"{what} {why}" if why.startswith("of ") else f"{what}: {why}"
        text += f" [{notation.described(type)}]" if type else ""
        if self._running == _LEGALIZE:
            record.rewrites.append((text,))
        else:
            record.additions.append((self._running, text))

    def _transposed(self, decision: Transposed) -> None:
        op, position, type = decision
        kernel, graph = self._kernel(op), IterationGraph(read_nest(op))
        name = kernel.operands[position]
        outcome = f", so {name} is replaced with a transposed copy {name}'"
        if not graph.order_for(graph.sparse_operands):
            kernel.order.append(
                ordering.conflict_section(graph, kernel.operands, kernel.loops, outcome)
            )
        kernel.operands[position] += "'"
        levels = notation.storage(type, op.indexing_maps[position], kernel.loops)
        addition = f"transposed copy {name}': {name} does not suit the loop order [{levels}]"
        self._record(op.loc, op).additions.append((self._running, addition))

    def _sparsified(self, decision: Sparsified) -> None:
        reader, plan, strategy, previous = decision
        kernel, emitted = self._kernel(reader.op), _loops_between(previous, reader.op)
        for loop in emitted:
            depth = sum(outer in emitted for outer in loop.ancestors())
            self._loops[loop] = kernel, kernel.loops[min(depth, len(kernel.loops) - 1)]
        if not kernel.order:
            # Its loops were in their final order already.
            graph, order = IterationGraph(plan.kernel.nest), range(len(kernel.loops))
            kernel.order = [ordering.order_section(graph, order, kernel.operands, kernel.loops, ())]
        loops = PlanWords(reader, plan, kernel.operands, kernel.loops)
        has_parallel = any(isinstance(loop, scf.ParallelOp) for loop in emitted)
        kernel.has_loops = plan.root is not None
        kernel.outcome = [loops.lattice_section(), loops.output_section()]
        if kernel.has_loops:
            kernel.outcome.append(loops.parallel_section(strategy, as_planned=has_parallel))
            kernel.outcome.append(loops.schedule_section())
        record = self._record(reader.op.loc, reader.op)
        record.additions += [(self._running, addition) for addition in loops.additions()]

    def _not_sparsified(self, decision: NotSparsified) -> None:
        op, declined, at_fault = decision
        kernel = self._kernel(op)
        why, advice, conflict = declined.reason.value, declined.advice, []
        if declined.reason in _UNSCHEDULED and _SCHEDULE in self._passes:
            nest = read_nest(op)
            stuck = arrange(nest, read_pins(op), Preference.DEFAULT, is_sorted=False)
            if isinstance(stuck, Declined):
                why, advice = stuck.detail, f"run --{_LEGALIZE} before --{_SCHEDULE}"
                graph = IterationGraph(nest)
                if stuck.reason is Reason.CONFLICT:
                    conflict = [ordering.conflict_section(graph, kernel.operands, kernel.loops, "")]
        detail = notation.subscript(declined.detail, kernel.loops)
        culprit = [] if declined.tensor is None else [kernel.operands[declined.tensor]]
        culprit += [] if declined.level is None else [f"level {declined.level}"]
        culprit += filter(None, [detail or (at_fault.name if at_fault else "")])
        rows: list[Row] = [("at fault", ", ".join(culprit))] if culprit else []
        kernel.outcome = [*conflict, Section("Not sparsified", why, [*rows, ("to do", advice)])]

    def _judge(self, loop: Op, verdict: str, why: str) -> None:
        if loop in self._loops:
            kernel, name = self._loops[loop]
            kernel.vector[loop] = f"loop {name}", verdict, why
            return
        # The input held this loop already, or a pass has built it anew.
        record = self._record(loop.loc, loop)
        if len(record.kernels) == 1 and record.kernels[0].loops:
            record.kernels[0].vector[loop] = f"loop {record.kernels[0].loops[-1]}", verdict, why
        else:
            record.vector[loop] = "innermost loop", verdict, why


def _key(loc: Location, near: Op) -> tuple[str, LocationAttr]:
    """Kernels keep their location through the passes, but may share it with other functions."""
    function = near if isinstance(near, func.FuncOp) else near.enclosing(func.FuncOp)
    name = symbol_name(function) if function else None
    # sparse-assembler renames the function that it wraps.
    return (name or "").removeprefix("_internal_"), loc.as_attribute()


def _loops_between(first: Op | None, last: Op) -> dict[Op, None]:
    loops: dict[Op, None] = {}
    op = last.previous
    while op is not None and op is not first:
        loops.update((inner, None) for inner in op.walk() if LOOP_TAG in inner.attributes)
        op = op.previous
    return loops


def _is_innermost(op: Op) -> bool:
    """Of the loops that sparsification emitted, other than the vector loops made of them."""
    if op.attributes.get(LOOP_TAG) is not _FROM_KERNEL:
        return False
    return not any(
        LOOP_TAG in inner.attributes or any(isinstance(t, VectorType) for t in inner.result_types)
        for inner in op.walk()[1:]
    )


def _vector_verdict(decision: Verdict) -> tuple[str, str]:
    _, plan, lanes = decision
    if isinstance(plan, Refusal):
        return "scalar", plan.reason
    indirect = [op for op, access in plan.accesses.items() if not isinstance(access.last, Run)]
    gathers = sum(op is not plan.store for op in indirect)
    parts = [
        f"{lanes.length}{' x vscale' * lanes.scalable} iterations at once",
        gathers and counted(gathers, "gather"),
        plan.store in indirect and "a scatter",
        plan.reduction and f"lanes combined by {plan.reduction} at the end",
    ]
    return "vector", ", ".join(part for part in parts if isinstance(part, str))
