"""--explain and --report: watches each chunk, and prints or writes what was seen."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sparse_opt.cli.chunks import Chunk
from sparse_opt.cli.command import CommandLine
from sparse_opt.cli.dumps import printable
from sparse_opt.cli.files import STANDARD_STREAM
from sparse_opt.cli.opt_flags import Settings
from sparse_opt.cli.outputs import check_output, is_same_file, is_standard_output
from sparse_opt.insight.explain.explainer import Explainer
from sparse_opt.insight.explain.text import as_text
from sparse_opt.insight.report.history import Allowance, History
from sparse_opt.insight.report.layout import Part, page
from sparse_opt.ir import Op, SparseOptError
from sparse_opt.ir.locations import Source
from sparse_opt.passes import Instrumentation
from sparse_opt.passes.decisions import listening
from sparse_opt.syntax.printer import PrintOptions, print_op


class Explaining:
    def __init__(self, settings: Settings, line: CommandLine) -> None:
        self.settings = settings
        self._parts: list[Part] = []
        self._allowance = Allowance()
        if settings.report is not None:
            if objection := _objection(settings.report, settings):
                raise line.error(objection, settings.report or "report")
            check_output(settings.report, line)

    @contextmanager
    def watching(self, chunk: Chunk) -> Iterator[Sequence[Instrumentation]]:
        """What was decided before a failure is told too."""
        explainer, history = Explainer(), History(self._text_of, self._allowance)
        watchers = [explainer] if self.settings.report is None else [explainer, history]
        failure = None
        try:
            with listening(explainer.hear):
                yield watchers
        except SparseOptError as problem:
            failure = problem
        explanation = explainer.explanation(failed=failure is not None)
        if self.settings.explain:
            print(as_text(explanation), end="", file=sys.stderr)
        if self.settings.report is not None:
            first_line, _ = chunk.source.line_and_column(chunk.start)
            self._parts.append(Part(first_line, explanation, history.steps, str(failure or "")))
        if failure:
            raise failure

    def report(self, source: Source) -> list[tuple[str, str]]:
        """Its path and its text, if one is asked for."""
        if self.settings.report is None:
            return []
        return [(self.settings.report, page(self.settings.einsum or source.name, self._parts))]

    def _text_of(self, op: Op) -> str:
        options = PrintOptions(generic=self.settings.mlir_print_op_generic, local_scope=True)
        return print_op(op, printable(op, options))


def _objection(report: str, settings: Settings) -> str | None:
    """Why the report must not go there."""
    if not report:
        return "--report needs the name of a file, as in --report=out.html"
    if is_standard_output(report) and is_standard_output(settings.output):
        return "the report and the IR cannot share standard output; give -o FILE"
    if is_same_file(report, "/dev/stdin" if settings.file == STANDARD_STREAM else settings.file):
        return "the report would replace the input; give it another name"
    if is_same_file(report, settings.output):
        return "the report and the output of -o would replace each other; give them two names"
    # In `--report kernel.mlir`, the flag was taken for a switch.
    if report.endswith(".mlir"):
        return "--report takes the name of the page to write, as in --report=out.html"
    return None
