"""A function under --verify-semantics, from before the pipeline to its end."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sparse_opt.dialects.func import FuncOp
from sparse_opt.formats import is_sparse
from sparse_opt.insight.semantics import trials
from sparse_opt.insight.semantics.comparison import tolerance_for, why_incomparable
from sparse_opt.insight.semantics.inputs import PATTERNS, InputMaker, Pattern, why_no_input
from sparse_opt.insight.semantics.trials import Change, Run, Trial, shown
from sparse_opt.interpreter import LimitError, ProgramError, UnsupportedError
from sparse_opt.ir import (
    UNKNOWN,
    ComplexType,
    Diagnostic,
    FloatType,
    Op,
    SparseOptError,
    StringAttr,
    element_type,
    error,
    note,
)

_HIDDEN = (StringAttr("private"), StringAttr("nested"))


def _reason(failure: SparseOptError) -> str:
    first = failure.diagnostics[0]
    place = first.location.file_location()
    return first.message + (f" (line {place.line})" if place else "")


class CheckedFunction:
    def __init__(self, function: FuncOp, reached: Sequence[Op]) -> None:
        """`reached` are the function and the symbols that it uses, directly or not."""
        self.name, self.loc, self.type = function.sym_name.value, function.loc, function.type
        self.is_private = function.is_private
        self.trials: list[Trial] = []
        self._gaps: dict[tuple[str, str], list[str]] = {}
        """What went unchecked and why, and the passes after which it did."""
        self._suspects: list[str] = []
        """The passes since the last one after which the function was right."""
        types = [value.type for root in reached for op in root.walk() for value in op.results]
        types += self.type.inputs
        has_floats = any(isinstance(element_type(t), FloatType | ComplexType) for t in types)
        self._tolerance = tolerance_for(types) if has_floats else None
        self._obstacle: str | None = None
        """What keeps the function from being run as it is now."""
        self.was_run = False

    def make_trials(self, function: FuncOp) -> None:
        reasons = [*map(why_no_input, self.type.inputs), *map(why_incomparable, self.type.results)]
        if reason := next(filter(None, reasons), None):
            self.skip("", reason)
            return
        maker, failures = InputMaker(function), {}
        has_patterns = any(map(is_sparse, self.type.inputs))
        for pattern in PATTERNS if self.type.inputs else PATTERNS[:1]:
            name = pattern.name if has_patterns else "random"
            if reason := self._add_trial(function, maker, pattern._replace(name=name)):
                failures[name] = reason
        if not self.trials:
            self.skip("", next(iter(failures.values())))
        for name, reason in failures.items():
            if self.trials and all(trial.pattern != name for trial in self.trials):
                self.skip(f" on the {name} input", reason)
        for what in dict.fromkeys(w for trial in self.trials for w in trial.unspecified_effects()):
            self.skip(f" in part of {what}", "the program leaves it open, as it does fresh memory")

    def _add_trial(self, function: FuncOp, maker: InputMaker, pattern: Pattern) -> str | None:
        """Gives the reason if there is no input of that pattern on which the function runs."""
        reasons = []
        for arguments in maker.attempts(pattern) if self.type.inputs else [[]]:
            try:
                before = trials.run(function, self.type, arguments, contrary=False)
                trial = Trial(
                    pattern.name, arguments, before, trials.run(function, self.type, arguments)
                )
            except UnsupportedError as failure:
                return _reason(failure)
            except ProgramError as failure:
                reasons.append(f"before any pass, {_reason(failure)}")
                continue
            if before.unspecified or not trial.is_repeatable():
                cause = before.unspecified or "it depends on memory that it never wrote"
                reasons.append(f"its results are unspecified, since {cause}")
                continue
            self.trials.append(trial)
            self.was_run = True
            return None
        return reasons[0]

    def skip(self, part: str, reason: str, after: str | None = None) -> None:
        passes = self._gaps.setdefault((part, reason), [])
        if after and after not in passes:
            passes.append(after)

    def check(self, function: Op | None, after: str) -> None:
        """Raises an error if the pass `after` has changed what the function does."""
        self._suspects.append(after)
        if after == "sccp" and function and function.attributes.get("sym_visibility") in _HIDDEN:
            self.skip("", "the pass fits it to the arguments that its callers pass", after)
            self.trials.clear()
        elif isinstance(function, FuncOp) and not function.is_declaration:
            try:
                for trial in list(self.trials):
                    self._repeat(trial, function, after)
            except UnsupportedError as failure:
                self._obstacle = _reason(failure)
            else:
                self._obstacle = None
                self._suspects.clear()
        elif function is not None and function.dialect == "llvm":
            self._obstacle = "the interpreter does not run the llvm dialect"
        elif self.is_private:
            self.skip("", "the pass removed this private function", after)
            self.trials.clear()
        else:
            raise error(f"{self._blame()} removed the public function @{self.name}", self.loc)
        self.note_unchanged(after)

    def note_unchanged(self, after: str) -> None:
        """What could not be run before a pass that left it alone cannot be run after it."""
        if self._obstacle:
            self.skip("", self._obstacle, after)

    def _repeat(self, trial: Trial, function: FuncOp, after: str) -> None:
        try:
            run = trials.run(function, self.type, trial.arguments, trial.before)
        except LimitError as failure:
            self.trials = [other for other in self.trials if other is not trial]
            reason = f"{_reason(failure)}, and may never end"
            self.skip(f" any further on a {trial.pattern} input", reason, after)
            return
        except ProgramError as fault:
            cause, *more = fault.diagnostics
            notes = [cause._replace(severity="note", notes=()), *cause.notes, *more]
            before = [shown(f"{what} before", old) for what, old in trial.before.effects.items()]
            message = f"{self._blame()} made @{self.name} fault{self._on(trial)}"
            raise error(message, self.loc, *notes, *trial.input_notes(), *before[:-1]) from None
        change = trial.change(run, self._tolerance)
        if change and not change.only_stored_zeros:
            raise self._changed(trial, run, change)
        if change:
            self.skip(" for which zeros it stores", "its printed tensors differ in those alone")

    def _blame(self) -> str:
        *earlier, last = (f"'{name}'" for name in dict.fromkeys(self._suspects))
        if not earlier:
            return f"the pass {last}"
        return f"one of the passes {', '.join(earlier)} and {last}"

    def _on(self, trial: Trial) -> str:
        article = "an" if trial.pattern == "empty" else "a"
        return f" on {article} {trial.pattern} input" if trial.arguments else ""

    def _changed(self, trial: Trial, run: Run, change: Change) -> SparseOptError:
        what, (where, old, new), _ = change
        notes = [*trial.input_notes(), shown(f"{what} before", trial.before.effects[what])]
        if what in run.effects:
            notes.append(shown(f"{what} after", run.effects[what]))
        if self._tolerance:
            allowed = f"floats may differ by {self._tolerance:.1e} of their size, or of 1"
            notes.append(note(UNKNOWN, allowed))
        return error(
            f"{self._blame()} changed {what} of @{self.name}{self._on(trial)}: "
            f"{where} was {old}, and is now {new}",
            self.loc,
            *notes,
        )

    def remarks(self) -> Iterator[Diagnostic]:
        for (part, reason), passes in self._gaps.items():
            stage = f" after {', '.join(map(repr, passes))}" if passes else ""
            message = f"could not check @{self.name}{part}{stage}: {reason}"
            yield Diagnostic("remark", self.loc, message)
