"""--load-pass-plugin, which both commands take."""

from __future__ import annotations

from collections.abc import Iterable

import click

from sparse_opt.cli.command import CommandLine

PLUGIN_FLAG = click.Option(
    ["--load-pass-plugin", "--load-dialect-plugin"],
    metavar="FILE",
    multiple=True,
    help="Add the passes and dialects that this Python file defines.",
)


def load_plugins(paths: Iterable[str], line: CommandLine) -> None:
    for path in paths:
        from sparse_opt.cli.plugins import load_plugin  # noqa: PLC0415 - rarely needed

        with line.blaming(path):
            load_plugin(path)
