"""sparse-opt: parse, transform and print each chunk of the input."""

from __future__ import annotations

import sys
from collections.abc import Container, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

from sparse_opt.cli.chunks import Chunk, split
from sparse_opt.cli.command import CommandLine, report_failure
from sparse_opt.cli.dumps import Dumps, EveryPass, printable
from sparse_opt.cli.files import STANDARD_STREAM, read_source
from sparse_opt.cli.opt_flags import Settings
from sparse_opt.cli.outputs import check_output, is_standard_output, write_outputs
from sparse_opt.cli.timing import Timing
from sparse_opt.ir import Diagnostic, Op, SparseOptError, error, verify
from sparse_opt.ir.diagnostics import reporting_to
from sparse_opt.ir.locations import Source
from sparse_opt.passes import Instrumentation, InternalError, PassManager, Step
from sparse_opt.passes.pipeline_text import spell_pipeline
from sparse_opt.passes.registry import find_pass
from sparse_opt.syntax.parser import parse_source
from sparse_opt.syntax.printer import PrintOptions, print_module

if TYPE_CHECKING:
    from sparse_opt.cli.explaining import Explaining

_HIDDEN = {"errors": ("warning", "remark"), "warnings": ("remark",), "remarks": ()}


def _only_op(module: Op) -> Op:
    """What an implicit module holds, unless passes have put more ops beside it."""
    only, *others = module.children() or [module]
    if others or not module.is_implicit:
        return module
    only.take_resources(module)
    return only.detach()


def show(message: object) -> None:
    print(message, file=sys.stderr)


def _llvm_ir(module: Op, watchers: Sequence[Instrumentation]) -> str:
    from sparse_opt.lowering.llvm_ir import to_llvm_ir  # noqa: PLC0415 - only --emit=llvm needs it

    if any(op.dialect != "llvm" for op in module.walk()[1:]):
        PassManager(watchers).run(module, [find_pass("sparsifier")()])
    if any(op.name == "gpu.binary" for op in module.children()):
        from sparse_opt.lowering.runtime_launches import call_runtime_for_launches  # noqa: PLC0415

        call_runtime_for_launches(module, loads_at_start=True)
    return to_llvm_ir(module)


class Driver:
    def __init__(self, settings: Settings, steps: Sequence[Step], line: CommandLine) -> None:
        self.settings = settings
        self.steps = steps
        self.line = line
        self.print_options = PrintOptions(
            generic=settings.mlir_print_op_generic,
            local_scope=settings.mlir_print_local_scope,
            debug_info=settings.mlir_print_debuginfo,
            most_in_decimal=settings.mlir_print_elementsattrs_with_hex_if_larger,
            most_elements=settings.mlir_elide_elementsattrs_if_larger,
            longest_resource=settings.mlir_elide_resource_strings_if_larger,
            skip_regions=settings.mlir_print_skip_regions,
            unique_names=settings.mlir_print_unique_ssa_ids,
            names_from_locations=settings.mlir_use_nameloc_as_prefix,
        )
        self.dump_before, self.dump_after = self._passes_to_dump()
        self.explaining = self._explaining()
        self.succeeded = True

    def run(self) -> bool:
        """A chunk that fails prints nothing, and the others still run."""
        settings = self.settings
        check_output(settings.output, self.line)
        source = self._source()
        with reporting_to(self._show_diagnostic):
            outputs = [self._output(chunk) for chunk in split(source, settings.split_input_file)]
        files = self.explaining.report(source) if self.explaining else []
        if self.succeeded or is_standard_output(settings.output):
            files.append((settings.output, f"{settings.output_split_marker}\n".join(outputs)))
        write_outputs(files, self.line)
        return self.succeeded

    def _show_diagnostic(self, diagnostic: Diagnostic) -> None:
        if diagnostic.severity not in _HIDDEN[self.settings.mlir_diagnostic_verbosity_level]:
            show(self._as_shown(diagnostic))

    def _as_shown(self, diagnostic: Diagnostic) -> Diagnostic:
        hides_notes = self.settings.mlir_disable_diagnostic_notes
        return diagnostic._replace(notes=()) if hides_notes else diagnostic

    def _explaining(self) -> Explaining | None:
        if not self.settings.explain and self.settings.report is None:
            return None
        from sparse_opt.cli.explaining import Explaining  # noqa: PLC0415 - loads the sparsifier

        return Explaining(self.settings, self.line)

    def _source(self) -> Source:
        settings, line = self.settings, self.line
        if settings.einsum is None:
            if settings.formats is not None:
                raise line.error("--formats goes with --einsum, which is missing", "formats")
            with line.blaming(settings.file):
                return read_source(settings.file)
        if settings.file != STANDARD_STREAM:
            raise line.error("--einsum stands in for the input file; drop one", settings.file)
        from sparse_opt.notation import einsum, subscripts  # noqa: PLC0415 - rarely needed

        with line.blaming(settings.einsum):
            read = subscripts.Subscripts.read(settings.einsum)
        with line.blaming(settings.formats or "formats"):
            return Source("<einsum>", einsum.einsum_of_names(read, settings.formats).text())

    def _output(self, chunk: Chunk) -> str:
        timing = Timing()
        try:
            if self.settings.verify_diagnostics == "none":
                return self._compile(chunk, timing)
            return self._compile_expecting_diagnostics(chunk, timing)
        except SparseOptError as failure:
            failure.diagnostics = tuple(map(self._as_shown, failure.diagnostics))
            report_failure(failure, self.line)
            self.succeeded = False
            return ""
        finally:
            if self.settings.mlir_timing:
                show(timing.report(self.settings.mlir_timing_display))

    def _compile_expecting_diagnostics(self, chunk: Chunk, timing: Timing) -> str:
        from sparse_opt.cli.expectations import Expectations  # noqa: PLC0415 - only tests need it

        expectations = Expectations(chunk)
        given: list[Diagnostic] = []
        output = ""
        try:
            with reporting_to(given.append):
                output = self._compile(chunk, timing)
        except InternalError:
            raise
        except SparseOptError as failure:
            given += failure.diagnostics
        only_expected = self.settings.verify_diagnostics == "only-expected"
        for mismatch in expectations.mismatches(given, only_expected=only_expected):
            show(mismatch)
            self.succeeded = False
        return output

    def _compile(self, chunk: Chunk, timing: Timing) -> str:
        with self.explaining.watching(chunk) if self.explaining else nullcontext(()) as watchers:
            return self._translate(chunk, timing, watchers)

    def _translate(self, chunk: Chunk, timing: Timing, watchers: Sequence[Instrumentation]) -> str:
        settings = self.settings
        with timing.phase("Parser"):
            module = self._parse(chunk)
        if settings.dump_pass_pipeline:
            show(f"Pass Manager with {len(self.steps)} passes:\n{spell_pipeline(self.steps)}\n")
        verify_each = settings.verify_each or settings.verify_semantics
        manager = PassManager([*watchers, *self._instrumentations(timing)], verify_each=verify_each)
        manager.run(module, self.steps)
        with timing.phase("Output"):
            if settings.emit == "llvm":
                return _llvm_ir(module, watchers)
            is_verified = settings.verify_each or not self.steps
            options = self.print_options if is_verified else printable(module, self.print_options)
            top = _only_op(module) if settings.no_implicit_module else module
            return print_module(top, options)

    def _parse(self, chunk: Chunk) -> Op:
        module = parse_source(
            chunk.source,
            start=chunk.start,
            end=chunk.end,
            allow_unregistered=self.settings.allow_unregistered_dialect,
        )
        if self.settings.no_implicit_module and module.is_implicit:
            ops = module.children()
            if len(ops) != 1:
                message = f"--no-implicit-module needs one op at the top, but there are {len(ops)}"
                raise error(message, ops[1].loc if ops else module.loc)
        verify(module)
        if self.settings.verify_roundtrip:
            from sparse_opt.cli.round_trip import verify_round_trip  # noqa: PLC0415 - for tests

            verify_round_trip(module)
        return module

    def _instrumentations(self, timing: Timing) -> list[Instrumentation]:
        """Timing comes last, and so innermost, to leave out the time that the others take."""
        settings = self.settings
        dumps = Dumps(
            self.print_options,
            self.dump_before,
            self.dump_after,
            only_changed=settings.mlir_print_ir_after_change,
            only_failed=settings.mlir_print_ir_after_failure,
            whole_module=settings.mlir_print_ir_module_scope,
        )
        watchers: list[Instrumentation] = [dumps, timing] if settings.mlir_timing else [dumps]
        if settings.verify_semantics:
            from sparse_opt.insight.semantics.checker import SemanticsChecker  # noqa: PLC0415 - NumPy

            watchers.insert(0, SemanticsChecker())
        return watchers

    def _passes_to_dump(self) -> tuple[Container[str], Container[str]]:
        settings = self.settings
        before = self._pass_names(settings.mlir_print_ir_before)
        after = self._pass_names(settings.mlir_print_ir_after)
        after_all = (
            settings.mlir_print_ir_after_all
            or settings.mlir_print_ir_after_failure
            or (settings.mlir_print_ir_after_change and not after)
        )
        return (
            EveryPass() if settings.mlir_print_ir_before_all else before,
            EveryPass() if after_all else after,
        )

    def _pass_names(self, lists: Sequence[str]) -> list[str]:
        names = [name.strip() for text in lists for name in text.split(",")]
        for name in names:
            with self.line.blaming(name):
                find_pass(name)
        return names
