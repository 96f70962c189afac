"""sparse-run: from its flags to a run."""

from __future__ import annotations

from typing import Any

from sparse_opt import __version__
from sparse_opt.cli.command import Command, CommandLine
from sparse_opt.cli.outputs import print_answer
from sparse_opt.cli.plugin_flag import load_plugins
from sparse_opt.cli.run_flags import FLAGS, Settings
from sparse_opt.disk_cache import cache_allowed
from sparse_opt.runtime.errors import require_packages

_HELP = """Compile the MLIR in FILE or standard input, at any stage from linalg to the llvm dialect,
and run one of its functions on this machine. Flags take one dash or two.

\b
  sparse-run program.mlir
  sparse-run spmv.mlir -e spmv --arg A.mtx --arg x.npy --arg zeros -o y.npy
"""


def _main(line: CommandLine, **values: Any) -> int:
    settings = Settings(**values)
    if settings.help:
        print_answer(f"{command.help_text()}\n", line)
    elif settings.version:
        print_answer(f"sparse-run {__version__} (compatible with mlir-runner 22)\n", line)
    else:
        if not settings.interpret:
            require_packages("llvmlite", "scipy")
        from sparse_opt.cli.run_driver import run  # noqa: PLC0415 - it needs those packages

        with cache_allowed(not settings.no_cache):
            load_plugins(settings.load_pass_plugin, line)
            run(settings, line)
    return 0


command = Command("sparse-run", callback=_main, params=FLAGS, help=_HELP)
