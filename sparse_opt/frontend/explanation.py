"""What `--explain` and `--report` tell of a traced function."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from html import escape
from typing import Any

from sparse_opt.api import parse
from sparse_opt.insight.explain import document
from sparse_opt.insight.explain.explainer import Explainer
from sparse_opt.insight.explain.text import as_text
from sparse_opt.insight.report.history import Allowance, History
from sparse_opt.insight.report.layout import Part, page
from sparse_opt.ir.diagnostics import Diagnostic, reporting_to
from sparse_opt.passes import Instrumentation, PassManager
from sparse_opt.passes.decisions import listening
from sparse_opt.runtime.compiled import Options
from sparse_opt.runtime.compiler import sparsifier_for
from sparse_opt.runtime.data.measuring import measure
from sparse_opt.runtime.data.operands import Acceptor
from sparse_opt.runtime.placement import Placement, converter_on
from sparse_opt.runtime.planning import arguments_to_measure, attach_statistics
from sparse_opt.runtime.signature import find_entry, signature_of
from sparse_opt.syntax.printer import PrintOptions, print_op


class Explanation(str):
    """The text of `--explain`. A notebook shows the report in its place."""

    _source: str
    _name: str
    _options: Options

    def __repr__(self) -> str:
        return str(self)

    def report(self) -> str:
        """The page of `--report`, as HTML."""
        history = History(lambda op: print_op(op, PrintOptions(local_scope=True)), Allowance())
        explanation = _watch(self._source, self._name, self._options, history)
        return page(self._name, [Part(1, explanation, history.steps, "")])

    def _repr_html_(self) -> str:
        """In a frame, so that its styles and the notebook's stay apart."""
        style = "width: 100%; height: 40em; border: 0"
        return f'<iframe style="{style}" srcdoc="{escape(self.report())}"></iframe>'


def explain(
    text: str, name: str, arguments: Sequence[Any], threads: int, placement: Placement | None
) -> Explanation:
    options = Options(threads=threads, on_device=placement is not None)
    module = parse(text, name=name)
    entry = find_entry(module, None)
    operands = Acceptor(signature_of(entry), partial(converter_on, placement)).accept(arguments)
    measured = arguments_to_measure(entry, on_device=options.on_device)
    attach_statistics(entry, [(number, measure(operands[number])) for number in measured])
    source = str(module)
    explanation = Explanation(as_text(_watch(source, name, options)))
    explanation._source, explanation._name, explanation._options = source, name, options
    return explanation


def _watch(
    source: str, name: str, options: Options, *others: Instrumentation
) -> document.Explanation:
    explainer, pipeline = Explainer(), sparsifier_for(options)
    manager = PassManager([explainer, *others], verify_each=False)
    module = parse(source, name=name)
    remarks: list[Diagnostic] = []
    with listening(explainer.hear):
        manager.run(module, list(pipeline.to_buffers()))
        with reporting_to(remarks.append):
            manager.run(module, list(pipeline.to_device()))
    explanation = explainer.explanation(failed=False)
    return explanation._replace(notes=[*explanation.notes, *map(_as_note, remarks)])


def _as_note(remark: Diagnostic) -> str:
    """Python shows no remarks, such as that on a loop which is left to one thread of a GPU."""
    at = remark.location.file_location()
    return f"{at.file}:{at.line}:{at.column}: {remark.message}" if at else remark.message
