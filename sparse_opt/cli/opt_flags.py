"""The flags of sparse-opt, other than passes."""

from __future__ import annotations

from typing import NamedTuple

import click

from sparse_opt.cli.chunks import DEFAULT_MARKER
from sparse_opt.cli.command import BareOption, OneOf, switch
from sparse_opt.cli.plugin_flag import PLUGIN_FLAG


class Settings(NamedTuple):
    """The value of each of `FLAGS`."""

    file: str
    einsum: str | None
    formats: str | None
    output: str
    emit: str
    pass_pipeline: str | None
    load_pass_plugin: tuple[str, ...]
    allow_unregistered_dialect: bool
    no_implicit_module: bool
    split_input_file: str | None
    output_split_marker: str
    verify_diagnostics: str
    verify_each: bool
    verify_roundtrip: bool
    verify_semantics: bool
    explain: bool
    report: str | None
    mlir_print_op_generic: bool
    mlir_print_local_scope: bool
    mlir_print_debuginfo: bool
    mlir_print_skip_regions: bool
    mlir_print_unique_ssa_ids: bool
    mlir_use_nameloc_as_prefix: bool
    mlir_elide_elementsattrs_if_larger: int | None
    mlir_elide_resource_strings_if_larger: int | None
    mlir_print_elementsattrs_with_hex_if_larger: int
    mlir_diagnostic_verbosity_level: str
    mlir_disable_diagnostic_notes: bool
    mlir_print_ir_before: tuple[str, ...]
    mlir_print_ir_before_all: bool
    mlir_print_ir_after: tuple[str, ...]
    mlir_print_ir_after_all: bool
    mlir_print_ir_after_change: bool
    mlir_print_ir_after_failure: bool
    mlir_print_ir_module_scope: bool
    mlir_timing: bool
    mlir_timing_display: str
    dump_pass_pipeline: bool
    list_passes: bool
    show_dialects: bool
    version: bool
    help: bool


_WITHOUT_EFFECT = {
    "--color": "messages are plain text",
    "--mlir-disable-threading": "passes always run on one thread",
    "--mlir-pass-statistics": "passes keep no counters",
    "--mlir-print-assume-verified": "printing verifies only what no pass did",
    "--mlir-print-op-on-diagnostic": "a diagnostic shows its source line",
    "--mlir-print-stacktrace-on-diagnostic": "set SPARSE_OPT_TRACEBACK=1 for that",
}
"""mlir-opt's switches that scripts pass out of habit, and why they change nothing here."""

FLAGS: list[click.Parameter] = [
    click.Argument(["file"], default="-"),
    click.Option(
        ["--einsum"],
        metavar="SUBSCRIPTS",
        help="Start from the kernel that these stand for, such as 'ij,j->i', and not from a file.",
    ),
    click.Option(
        ["--formats"],
        metavar="FORMAT,...",
        help="The formats of that kernel's operands and result, such as csr,dense,dense.",
    ),
    click.Option(
        ["-o", "output"],
        metavar="FILE",
        default="-",
        help="Write here, not to standard output. The file is replaced only on success.",
    ),
    click.Option(
        ["--emit"],
        metavar="mlir|llvm",
        type=OneOf("mlir", "llvm"),
        default="mlir",
        help="Print MLIR, or LLVM IR; for that, what is left is lowered as by --sparsifier.",
    ),
    click.Option(
        ["--pass-pipeline", "-p"],
        metavar="TEXT",
        help="Run these passes, in place of pass flags: 'builtin.module(func.func(cse),...)'.",
    ),
    PLUGIN_FLAG,
    switch(
        "--allow-unregistered-dialect",
        help="Pass on the ops (in generic form), types and attributes of unknown dialects.",
    ),
    switch("--no-implicit-module", help="Take the file's only op as it is, in no module."),
    BareOption(
        ["--split-input-file"],
        metavar="MARKER",
        implied=DEFAULT_MARKER,
        help=f"Split the input at each '{DEFAULT_MARKER}', and treat each part as a file.",
    ),
    click.Option(
        ["--output-split-marker"],
        metavar="MARKER",
        default=DEFAULT_MARKER,
        help="The line to print between the outputs of those parts.",
    ),
    BareOption(
        ["--verify-diagnostics"],
        metavar="only-expected",
        type=OneOf("none", "all", "only-expected"),
        implied="all",
        default="none",
        help="Hold diagnostics to the input's expected-error comments and the like.",
    ),
    switch("--verify-each", default=True, help="Verify the IR after each pass, unless =false."),
    switch("--verify-roundtrip", help="Check that the input, once printed, reads back the same."),
    switch(
        "--verify-semantics",
        help="Interpret each function after each pass, and name the first that changes a result.",
    ),
    switch("--explain", help="Tell on standard error what was decided for each kernel, and why."),
    click.Option(
        ["--report"],
        metavar="FILE",
        help="Write an HTML page with those explanations, drawn, and the IR after each pass.",
    ),
    switch("--mlir-print-op-generic", help="Print ops in generic form."),
    switch("--mlir-print-local-scope", help="Print types and attributes in place of aliases."),
    switch("--mlir-print-debuginfo", help="Print locations."),
    switch("--mlir-print-skip-regions", help="Print {...} for each region."),
    switch("--mlir-print-unique-ssa-ids", help="Give no two values the same number."),
    switch("--mlir-use-nameloc-as-prefix", help='Print a value at loc("x") as %x.'),
    click.Option(
        ["--mlir-elide-elementsattrs-if-larger"],
        metavar="N",
        type=click.IntRange(0),
        help="Leave out the elements of constants that have more than N.",
    ),
    click.Option(
        ["--mlir-elide-resource-strings-if-larger"],
        metavar="N",
        type=click.IntRange(0),
        help="Leave out resources of more than N characters.",
    ),
    click.Option(
        ["--mlir-print-elementsattrs-with-hex-if-larger"],
        metavar="N",
        default=100,
        help="Print constants of more than N elements in hex; -1 for none. By default 100.",
    ),
    click.Option(
        ["--mlir-diagnostic-verbosity-level"],
        metavar="errors|warnings|remarks",
        type=OneOf("errors", "warnings", "remarks"),
        default="remarks",
        help="The mildest diagnostics to show.",
    ),
    switch("--mlir-disable-diagnostic-notes", help="Show diagnostics without their notes."),
    click.Option(
        ["--mlir-print-ir-before"],
        metavar="PASS,...",
        multiple=True,
        help="Dump the IR to standard error before these passes.",
    ),
    switch("--mlir-print-ir-before-all", help="Dump it before each pass."),
    click.Option(
        ["--mlir-print-ir-after"],
        metavar="PASS,...",
        multiple=True,
        help="Dump it after these passes.",
    ),
    switch("--mlir-print-ir-after-all", help="Dump it after each pass."),
    switch("--mlir-print-ir-after-change", help="Dump it after a pass only if that changed it."),
    switch("--mlir-print-ir-after-failure", help="Dump it after a pass only if that failed."),
    switch("--mlir-print-ir-module-scope", help="Dump the whole module, even for a nested pass."),
    switch("--mlir-timing", help="Report the time that parsing, each pass and printing took."),
    click.Option(
        ["--mlir-timing-display"],
        metavar="tree|list",
        type=OneOf("tree", "list"),
        default="tree",
        help="Order that report as the pipeline is, or by time.",
    ),
    *(
        switch(name, help=f"Has no effect: {reason}.", expose_value=False)
        for name, reason in _WITHOUT_EFFECT.items()
    ),
    switch("--dump-pass-pipeline", help="Show the passes and their options before running them."),
    switch("--list-passes", help="List the passes with their options, and exit."),
    switch("--show-dialects", help="List the dialects, and exit."),
    switch("--version", help="Show the version, and exit."),
    switch("--help", "-h", help="Show this help, and exit."),
]
