"""sparse-opt: from its flags to the passes to run."""

from __future__ import annotations

from typing import Any

from sparse_opt import __version__
from sparse_opt.cli.command import Command, CommandLine, Flag
from sparse_opt.cli.opt_driver import Driver
from sparse_opt.cli.opt_flags import FLAGS, Settings
from sparse_opt.cli.outputs import print_answer
from sparse_opt.cli.plugin_flag import load_plugins
from sparse_opt.ir.registry import dialect_names
from sparse_opt.passes import Pass, Step
from sparse_opt.passes.manager import arrange
from sparse_opt.passes.options import configure
from sparse_opt.passes.pipeline_text import parse_pipeline
from sparse_opt.passes.registry import all_passes, lookup_pass

_HELP = """Read MLIR from FILE or standard input, run passes on it in the order of their flags, and
print the result. Flags take one dash or two. A pass takes its options as --pass="a=1 b=2".

\b
  sparse-opt spmv.mlir --linalg-generalize-named-ops --sparse-reinterpret-map \\
      --sparsification="parallelization-strategy=dense-outer-loop" --cse
"""


def _main(line: CommandLine, **values: Any) -> int:
    settings = Settings(**values)
    load_plugins(settings.load_pass_plugin, line)
    answer = _answer_query(settings)
    if answer is not None:
        print_answer(answer, line)
        return 0
    return 0 if Driver(settings, _steps(settings, line), line).run() else 1


def _answer_query(settings: Settings) -> str | None:
    if settings.help or settings.list_passes:
        from sparse_opt.cli.catalog import list_passes  # noqa: PLC0415 - rarely needed

        return (f"{command.help_text()}\n\n" if settings.help else "") + list_passes()
    if settings.version:
        return f"sparse-opt {__version__} (compatible with mlir-opt 22)\n"
    if settings.show_dialects:
        return f"Available Dialects: {','.join(dialect_names())}\n"
    return None


def _steps(settings: Settings, line: CommandLine) -> list[Step]:
    flagged = [step for flag in line.other_flags for step in _steps_of_flag(flag, line)]
    if settings.pass_pipeline is None:
        return flagged
    if line.other_flags:
        flag = line.other_flags[0]
        message = f"pass flags cannot go with --pass-pipeline; move '{flag.name}' into the pipeline"
        raise line.error(message, flag.argument)
    with line.blaming(settings.pass_pipeline):
        return list(arrange(parse_pipeline(settings.pass_pipeline)))


def _steps_of_flag(flag: Flag, line: CommandLine) -> list[Step]:
    kind: type[Pass] | None = lookup_pass(flag.name)
    if kind is None:
        raise command.unknown_flag(flag, line, list(all_passes()))
    with line.blaming(flag.argument):
        return list(arrange([configure(kind, flag.value or "")]))


command = Command(
    "sparse-opt",
    callback=_main,
    params=FLAGS,
    help=_HELP,
    options_metavar="[OPTIONS] [PASSES]",
    keeps_other_flags=True,
)
