"""What happens around and inside a kernel's loops, whichever ops the loops are made of."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar

from sparse_opt.algebra.expression import Apply, Element, Expr, nodes
from sparse_opt.algebra.output import Mode
from sparse_opt.algebra.parallel import as_accumulation
from sparse_opt.algebra.plan import Case, Plan, Stage, custom_reduction
from sparse_opt.algebra.schedule import Assembly, Merge
from sparse_opt.dialects import arith, linalg, memref, sparse_tensor
from sparse_opt.ir import Builder, TensorType, Value, element_type
from sparse_opt.levels import Place, Span
from sparse_opt.sparsifier.emit.operands import Operand
from sparse_opt.sparsifier.emit.scalars import Scalars
from sparse_opt.sparsifier.emit.selecting import blank_history
from sparse_opt.sparsifier.emit.state import Carried, Scope
from sparse_opt.sparsifier.emit.writers import Expanding, Inserting, Storing, Writer
from sparse_opt.sparsifier.origins import holds_only
from sparse_opt.sparsifier.reader import KernelReader


class Nest(ABC):
    """Holds what is fixed for a run of the loops; the rest is in a `Scope` and a `Carried`."""

    operand_kind: ClassVar[type[Operand]] = Operand
    writer: Writer
    rows: Span | None

    def __init__(self, b: Builder, reader: KernelReader, plan: Plan) -> None:
        self.b = b
        self.reader = reader
        self.plan = plan
        self.tables: list[Value] = []
        """Arrays that all runs use."""
        self.output = plan.output.tensor
        self.operands = {
            access.tensor: self.operand_kind(b, access, value, written=access.tensor == self.output)
            for access, value in zip(plan.accesses, reader.op.operands, strict=True)
            if isinstance(value.type, TensorType)
        }
        written = self.operands[self.output]
        if plan.output.cleared:
            zero = arith.zero(b, element_type(written.value.type))
            linalg.fill(b, zero, written.storage.values)

    def outermost_scope(self) -> Scope:
        return Scope((), dict.fromkeys(self.operands, Place()), {})

    @abstractmethod
    def loops(self, stage: Stage, scope: Scope, carried: Carried) -> Carried:
        """Builds the loops of a stage, with `self.case` for what is inside them."""

    def run(self, writer: Writer, rows: Span | None = None) -> None:
        """Builds the loops, for all coordinates of the outermost or only for some `rows`."""
        plan, self.writer, self.rows = self.plan, writer, rows
        is_serial = rows is not None or not plan.schedule.parallel
        history = (
            blank_history(self.b) if is_serial and Merge.SELECT in plan.schedule.merges else ()
        )
        carried = Carried(written=tuple(writer.state), history=history)
        self._run(plan.root, plan.expression, self.outermost_scope(), carried)

    def run_once(self, storing: type[Storing] = Storing) -> Value:
        """For the assemblies that mlir-opt has. Gives the result."""
        plan = self.plan
        kind = (
            Expanding if plan.schedule.workspace else Inserting if plan.output.inserts else storing
        )
        writer = kind(self.b, plan, self.operands[self.output])
        self.run(writer)
        result = writer.finish()
        self.close()
        return result

    def close(self) -> None:
        """After the last run."""
        for table in self.tables:
            memref.dealloc(self.b, table)

    def with_writer(self, carried: Carried) -> Carried:
        return carried._replace(written=tuple(self.writer.state))

    def case(self, case: Case, scope: Scope, carried: Carried) -> Carried:
        """Builds what runs where a case applies."""
        carried = self._run(case.inner, case.point.expression, scope, carried)
        return carried._replace(touched=carried.touched and arith.bool_constant(self.b, True))

    def _run(
        self, stage: Stage | None, expression: Expr, scope: Scope, carried: Carried
    ) -> Carried:
        writer = self.writer
        writer.state = carried.written
        scope = writer.arrive(scope)
        if stage is None:
            carried = self._assign(expression, scope, carried)
        else:
            scope, carried = self._hoist(stage, scope, carried)
            inside = writer.enter_stage(stage.loop, scope)
            carried = self.loops(stage, inside, self.with_writer(carried))
            writer.state = carried.written
            if stage.starts_reduction:
                carried = self._finish_reduction(stage, scope, carried)
            writer.leave_stage(stage.loop, inside)
        writer.depart(scope)
        return self.with_writer(carried)

    def _hoist(self, stage: Stage, scope: Scope, carried: Carried) -> tuple[Scope, Carried]:
        """Loads the elements that the remaining loops do not change."""
        hoisted = dict(scope.hoisted)
        for node in nodes(stage.expression):
            if isinstance(node, Element) and self.plan.accesses[node.tensor].depth == stage.loop:
                if node.tensor != self.output:
                    hoisted[node] = self._load(node, scope)
                elif carried.partial is None:
                    carried = self._start_reduction(stage, scope, carried)
        if stage.starts_reduction and carried.partial is None:
            carried = self._start_reduction(stage, scope, carried)
        return scope._replace(hoisted=hoisted), carried

    def _load(self, element: Element, scope: Scope) -> Value:
        if element.holder != element.tensor:
            scope = scope._replace(places={element.holder: scope.places[element.tensor]})
        return self.operands[element.holder].load(self.b, scope)

    def _start_reduction(self, stage: Stage, scope: Scope, carried: Carried) -> Carried:
        start = self.identity(stage.expression, scope)
        if start is None or not (self._is_first_term(stage, start) or self._sums_apart(stage)):
            start = self.writer.read(scope, start)
        adds_entries = self.plan.schedule.assembly not in (Assembly.STORE, Assembly.SHARE_PATTERN)
        touched = arith.bool_constant(self.b, False) if adds_entries else None
        return carried._replace(partial=start, touched=touched)

    def _is_first_term(self, stage: Stage, identity: Value) -> bool:
        """Whether the output's element is known to be the identity still."""
        output = self.plan.output
        comes_once = output.distinct_loops.issuperset(range(stage.loop))
        is_untouched = comes_once and output.mode is Mode.DENSE
        return is_untouched and holds_only(self.operands[self.output].value, identity)

    def _sums_apart(self, stage: Stage) -> bool:
        """Whether a custom sum into stored entries runs from zero, and is added to them later.

        mlir-opt stores such a sum over the old value, and CHECK lines expect that store.
        """
        reduction = custom_reduction(stage.expression, self.output)
        if reduction is not stage.expression or self.plan.output.mode is not Mode.IN_PLACE:
            return False
        accumulation = as_accumulation(reduction, self.output)
        is_sum = accumulation is not None and accumulation.combiner == arith.AddFOp.name
        return is_sum and arith.is_zero(self.reader.sites[reduction.op.site].inputs[2])

    def _finish_reduction(self, stage: Stage, scope: Scope, carried: Carried) -> Carried:
        total = carried.partial
        assert total is not None
        old = self.writer.read(scope, None) if self._sums_apart(stage) else None
        self.writer.write(scope, total, carried.touched)
        if old is not None:
            self.writer.write(scope, arith.addf(self.b, old, total))
        return carried._replace(partial=None, touched=None)

    def identity(self, expression: Expr, scope: Scope) -> Value | None:
        """That of the custom reduction, if the expression has one."""
        reduction = custom_reduction(expression, self.output)
        return self.scalars(scope, Carried()).compute(reduction.operands[2]) if reduction else None

    def scalars(self, scope: Scope, carried: Carried, identity: Value | None = None) -> Scalars:
        def read(element: Element) -> Value:
            if element.tensor == self.output:
                return carried.partial or self.writer.read(scope, identity)
            if element.tensor not in self.operands:
                return self.reader.op.operands[element.tensor]
            return scope.hoisted.get(element) or self._load(element, scope)

        return Scalars(self.b, self.reader, scope.indices, read)

    def _assign(self, expression: Expr, scope: Scope, carried: Carried) -> Carried:
        identity = self.identity(expression, scope) if self.plan.output.inserts else None
        scalars = self.scalars(scope, carried, identity)
        if (
            carried.partial is None
            and isinstance(expression, Apply)
            and expression.op.name == sparse_tensor.SelectOp.name
        ):
            if selected := scalars.compute_selected(expression):
                self.writer.write_if(scope, *selected)
            return carried
        alternatives = scope.alternatives
        value = scalars.compute(alternatives[-1].expression if alternatives else expression)
        if value is None:
            return carried
        for applies, other in reversed(alternatives[:-1]):
            value = arith.select(self.b, applies, scalars.compute(other) or value, value)
        if carried.partial is not None:
            return carried._replace(partial=value)
        self.writer.write(scope, value)
        return carried
