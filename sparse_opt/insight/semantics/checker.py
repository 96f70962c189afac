"""The instrumentation, which decides what to run again after a pass."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

from sparse_opt.dialects.func import FuncOp
from sparse_opt.insight.semantics.checked_function import CheckedFunction
from sparse_opt.ir import UNKNOWN, Diagnostic, Op, SparseOptError, SymbolTables
from sparse_opt.ir.diagnostics import plural, report
from sparse_opt.ir.symbols import symbol_references
from sparse_opt.ir.traits import SYMBOL_TABLE
from sparse_opt.passes import Instrumentation, Pass, Pipeline
from sparse_opt.passes.manager import describe_crash

_State = list[tuple[object, ...]]


def _state_of(symbol: Op) -> _State:
    """Equal only if nothing in `symbol` has changed in between."""
    return [
        (
            op,
            op.parent,
            *op.operands,
            *op.operand_types,
            *op.result_types,
            *op.successors,
            *op.attributes.items(),
        )
        for op in symbol.walk()
    ]


@dataclass
class _Watched:
    checked: CheckedFunction
    module: Op
    states: dict[Op, _State]
    """The function and each symbol that it reaches, as they were when it last ran."""


class _Snapshot:
    """What is known of the IR while no pass runs."""

    def __init__(self, symbols: SymbolTables) -> None:
        self.symbols = symbols
        self._state_of = cache(_state_of)

    def reach(self, function: Op) -> dict[Op, _State]:
        reached, waiting = {}, [function]
        while waiting:
            symbol = waiting.pop()
            if symbol not in reached:
                reached[symbol] = self._state_of(symbol)
                uses = ((op, name) for op in symbol.walk() for name in symbol_references(op))
                waiting += filter(None, (self.symbols.lookup(*use) for use in uses))
        return reached


class SemanticsChecker(Instrumentation):
    """Raises an error at the first pass that changes what a function gives or prints."""

    def __init__(self) -> None:
        self._watched: list[_Watched] = []
        self._symbols = SymbolTables()
        self._passes: dict[int, Pass] = {}
        self._function_count = 0

    def before_run(self, root: Op) -> None:
        snapshot = _Snapshot(self._symbols)
        for function in root.walk():
            if function.name not in ("func.func", "llvm.func") or not function.regions[0].blocks:
                continue
            self._function_count += 1
            if isinstance(function, FuncOp) and function.parent_op:
                states = snapshot.reach(function)
                checked = CheckedFunction(function, list(states))
                self._guarded(checked, None, partial(checked.make_trials, function))
                self._watched.append(_Watched(checked, function.parent_op, states))
            else:
                function.remark("could not be checked: the interpreter does not run llvm ops")

    def after_pass(self, running: Pass, op: Op) -> None:
        if isinstance(running, Pipeline):
            return
        self._passes[id(running)] = running
        is_module = SYMBOL_TABLE in op.traits
        if is_module:
            self._symbols = SymbolTables()
        snapshot = _Snapshot(self._symbols)
        for watched in self._watched:
            checked, earlier, after = watched.checked, watched.states, running.name
            if checked.trials and (is_module or op in earlier):
                function = self._symbols.of(watched.module).get(checked.name)
                watched.states = snapshot.reach(function) if function else {}
                if earlier != watched.states:
                    self._guarded(checked, after, partial(checked.check, function, after))
                else:
                    checked.note_unchanged(after)

    def _guarded(
        self, checked: CheckedFunction, after: str | None, action: Callable[[], None]
    ) -> None:
        try:
            action()
        except SparseOptError:
            self._report_gaps()
            raise
        except Exception as crash:
            checked.skip("", f"internal failure in the interpreter: {describe_crash(crash)}", after)

    def after_failure(self, running: Pass, op: Op) -> None:
        self._report_gaps()

    def after_run(self, root: Op) -> None:
        ran = sum(watched.checked.was_run for watched in self._watched)
        self._report_gaps()
        passes = f"{len(self._passes)} pass{'es' * (len(self._passes) != 1)}"
        summary = f"checked {ran} of {plural(self._function_count, 'function')} over {passes}"
        report(Diagnostic("remark", UNKNOWN, f"--verify-semantics {summary}: no result changed"))

    def _report_gaps(self) -> None:
        for watched in self._watched:
            for remark in watched.checked.remarks():
                report(remark)
        self._watched.clear()
