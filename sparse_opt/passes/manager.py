"""Runs passes. It alone verifies, and tells instrumentation what happens."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from sparse_opt.ir import Diagnostic, Op, SparseOptError, SymbolTables, error, verify
from sparse_opt.ir.traits import ISOLATED, SYMBOL_TABLE
from sparse_opt.passes.base import Nested, Pass, Pipeline, Step

MODULE = "builtin.module"
ANY_OP = "any"


class InternalError(SparseOptError):
    """A pass crashed or left invalid IR: a fault of the pass, not of its input."""


class Instrumentation:
    """Watches a run. A hook may raise `SparseOptError` to end it.

    `op` is what the pass runs on: a function, if the pass is nested. The hooks of a `Pipeline`
    enclose those of its steps. The `after` hooks are called in reverse order.
    """

    def before_run(self, root: Op) -> None:
        """Called once, even if there are no passes."""

    def before_pass(self, running: Pass, op: Op) -> None:
        pass

    def after_pass(self, running: Pass, op: Op) -> None:
        """The pass succeeded, and the IR has been verified."""

    def after_failure(self, running: Pass, op: Op) -> None:
        """The pass failed, so the IR may be invalid."""

    def after_run(self, root: Op) -> None:
        """Called once, if all passes succeeded."""


def arrange(steps: Iterable[Step], anchor: str = MODULE) -> Iterator[Step]:
    """Expands shorthands, and nests each pass that needs an op other than `anchor`."""
    for step in steps:
        if isinstance(step, Nested):
            yield Nested(step.anchor, tuple(arrange(step.steps, step.anchor)))
        elif isinstance(step, Pipeline) and step.is_shorthand:
            yield from arrange(step.steps(), anchor)
        elif step.anchor is None or anchor in (step.anchor, ANY_OP):
            yield step
        elif anchor == MODULE:
            yield Nested(step.anchor, (step,))
        else:
            raise error(f"'{step.name}' runs on {step.anchor}, so move it out of {anchor}(...)")


def _merge_neighbours(steps: Iterable[Step]) -> list[Step]:
    """As in mlir-opt, a function goes through all adjacent nested steps before the next does."""
    merged: list[Step] = []
    for step in steps:
        last = merged[-1] if merged else None
        if isinstance(step, Nested) and isinstance(last, Nested) and last.anchor == step.anchor:
            merged[-1] = Nested(step.anchor, last.steps + step.steps)
        else:
            merged.append(step)
    return merged


def _applies_to(nested: Nested, op: Op) -> bool:
    if nested.anchor == ANY_OP:
        passes = (step for step in nested.steps if isinstance(step, Pass))
        return ISOLATED in op.traits and all(each.anchor in (None, op.name) for each in passes)
    if op.name == nested.anchor and ISOLATED not in op.traits:
        raise op.error("is not isolated from above, so passes cannot be nested on it")
    return op.name == nested.anchor


class PassManager:
    def __init__(
        self, instrumentations: Sequence[Instrumentation] = (), *, verify_each: bool = True
    ) -> None:
        self.instrumentations = instrumentations
        self.verify_each = verify_each
        self._symbols = SymbolTables()

    def run(self, root: Op, steps: Iterable[Step]) -> None:
        """Changes `root`, which must be valid, in place."""
        arranged = list(arrange(steps, root.name))
        for instrumentation in self.instrumentations:
            instrumentation.before_run(root)
        self._run_steps(root, arranged)
        for instrumentation in reversed(self.instrumentations):
            instrumentation.after_run(root)

    def _run_steps(self, op: Op, steps: Iterable[Step]) -> None:
        for step in _merge_neighbours(steps):
            if isinstance(step, Pass):
                self._run_pass(step, op)
                continue
            self._symbols = SymbolTables()
            for child in op.children():
                if _applies_to(step, child):
                    self._run_steps(child, step.steps)

    def _run_pass(self, running: Pass, op: Op) -> None:
        for instrumentation in self.instrumentations:
            instrumentation.before_pass(running, op)
        try:
            self._transform(running, op)
        except SparseOptError:
            for instrumentation in reversed(self.instrumentations):
                instrumentation.after_failure(running, op)
            raise
        for instrumentation in reversed(self.instrumentations):
            instrumentation.after_pass(running, op)

    def _transform(self, running: Pass, op: Op) -> None:
        try:
            if isinstance(running, Pipeline):
                self._run_steps(op, arrange(running.steps(), op.name))
                return
            running.run(op)
            if self.verify_each:
                self._verify_after(running, op)
        except (SparseOptError, BrokenPipeError, MemoryError):
            raise
        except Exception as crash:
            message = f"internal failure in the pass '{running.name}': {describe_crash(crash)}"
            raise InternalError(Diagnostic("error", op.loc, message)) from crash

    def _verify_after(self, running: Pass, op: Op) -> None:
        # Indexing the module's symbols afresh for each function would take quadratic time.
        if op.parent is not None and SYMBOL_TABLE not in op.traits:
            with suppress(SparseOptError):
                verify(op, self._symbols)
                return
        self._symbols = SymbolTables()
        try:
            verify(op, self._symbols)
        except SparseOptError as invalid:
            fault = invalid.diagnostics[0]
            blame = f"internal failure: the pass '{running.name}' left invalid IR"
            raise InternalError(fault._replace(message=f"{blame}: {fault.message}")) from invalid


def describe_crash(crash: BaseException) -> str:
    return f"{type(crash).__name__}: {crash}" if str(crash) else type(crash).__name__
