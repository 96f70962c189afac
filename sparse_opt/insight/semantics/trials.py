"""One function on one input: what it gave before the pipeline, and whether it still does."""

from __future__ import annotations

import io
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

from sparse_opt.dialects.func import FuncOp
from sparse_opt.insight.semantics import comparison
from sparse_opt.insight.semantics.comparison import Difference
from sparse_opt.insight.semantics.conventions import Signature
from sparse_opt.interpreter.calling import call_from_host, from_value, running
from sparse_opt.interpreter.machine import Machine
from sparse_opt.ir import UNKNOWN, Diagnostic, FunctionType, MemRefType, note
from sparse_opt.runtime.interpreted import read_file

STEPS_BEFORE = 200_000
STEPS_AFTER = 20 * STEPS_BEFORE
PRINTED = "the printed text"


class Run(NamedTuple):
    results: list[Any]
    effects: dict[str, Any]
    """Everything that can be seen of the run, the results too, by what to call it."""
    unspecified: str | None


def run(
    function: FuncOp,
    original: FunctionType,
    arguments: Sequence[Any],
    earlier: Run | None = None,
    *,
    contrary: bool = True,
) -> Run:
    """`earlier` is the run from before the pipeline."""
    printed = io.StringIO()
    steps = STEPS_AFTER if earlier else STEPS_BEFORE
    machine = Machine(printed.write, read_file, steps=steps, contrary=contrary)
    with running(function):
        signature = Signature(original, function.type)
        groups = signature.arguments(machine.memory, arguments)
        values = call_from_host(machine, function, [value for group in groups for value in group])
        results = signature.results(machine.memory, values, earlier.results if earlier else ())
        effects = {f"result #{number}": result for number, result in enumerate(results)}
        for number, (type, (view, *_)) in enumerate(zip(original.inputs, groups, strict=False)):
            is_live = isinstance(type, MemRefType) and not view.buffer.freed_by
            if is_live and (earlier or view.buffer not in machine.memory.lent):
                effects[f"what argument #{number} holds afterwards"] = from_value(view, type)
    return Run(results, {**effects, PRINTED: printed.getvalue()}, machine.memory.unspecified)


class Change(NamedTuple):
    what: str
    difference: Difference
    only_stored_zeros: bool = False


class Trial(NamedTuple):
    pattern: str
    arguments: Sequence[Any]
    before: Run
    contrary: Run
    """Also from before, with other contents in fresh memory. What differs is unspecified."""

    def is_repeatable(self) -> bool:
        first, second = self.before.effects, self.contrary.effects
        return first.keys() == second.keys() and all(
            value.count("\n") == second[what].count("\n")
            if what == PRINTED
            else comparison.shape_of(value) == comparison.shape_of(second[what])
            for what, value in first.items()
        )

    def unspecified_effects(self) -> list[str]:
        return [
            what
            for what, value in self.before.effects.items()
            if comparison.value_difference(value, value, self.contrary.effects[what], 0)
        ]

    def change(self, after: Run, tolerance: float | None) -> Change | None:
        for what, old in self.before.effects.items():
            if what not in after.effects:
                return Change(what, Difference("its memory", "live", "freed"))
            values = (old, self.contrary.effects[what], after.effects[what])
            if what != PRINTED:
                if difference := comparison.value_difference(*values, tolerance or 0):
                    return Change(what, difference)
            elif difference := comparison.text_difference(*values, tolerance):
                old, other, new = map(comparison.without_stored_zeros, values)
                is_real = comparison.text_difference(old, other, new, tolerance)
                return Change(what, difference, only_stored_zeros=not is_real)
        return None

    def input_notes(self) -> list[Diagnostic]:
        arguments = enumerate(self.arguments)
        return [shown(f"argument #{number}", argument) for number, argument in arguments]


def shown(title: str, value: Any) -> Diagnostic:
    text = comparison.show(value)
    return note(
        UNKNOWN, f"{title}:\n{textwrap.indent(text, '  ')}" if "\n" in text else f"{title}: {text}"
    )
