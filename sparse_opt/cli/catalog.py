"""Describes the passes: for --help, for --list-passes, and for docs/passes.md."""

from __future__ import annotations

import inspect

import click

from sparse_opt.passes import Pass
from sparse_opt.passes.options import Option, options_of, spell_value
from sparse_opt.passes.registry import all_passes, builtin_passes

_PAGE_HEAD = """\
# Passes

`make docs` writes this page from the passes' docstrings and options.

Options follow the flag, as in `--sparse-vectorization="vl=8 enable-simd-index32"`, or stand in
braces in a `--pass-pipeline`. See [the command line](command-line.md).
"""


def _description(kind: type[Pass]) -> str:
    """`dataclass` makes up a docstring from the signature for a class that has none."""
    text = inspect.cleandoc(kind.__doc__ or "")
    return "" if text.startswith(f"{kind.__name__}(") else text


def _summary(kind: type[Pass]) -> str:
    return " ".join(_description(kind).partition("\n\n")[0].split())


def _option_help(option: Option) -> str:
    default = spell_value(option.default)
    return f"{option.help} [default: {default}]" if default else option.help


def list_passes() -> str:
    """Each pass with its options and their values."""
    formatter = click.HelpFormatter(max_width=100)
    rows: list[tuple[str, str]] = []
    for name, kind in all_passes().items():
        rows.append((f"--{name}", _summary(kind)))
        for option in options_of(kind).values():
            rows.append((f"    {option.name}={option.placeholder}", _option_help(option)))
    with formatter.section("Passes"):
        formatter.write_dl(rows or [("", "")], col_max=32)
    return formatter.getvalue()


def passes_page() -> str:
    passes = builtin_passes()
    index = [
        _table_row(f"[`--{name}`](#--{name})", _summary(kind)) for name, kind in passes.items()
    ]
    table = "\n".join(["| Pass | What it does |", "|---|---|", *index]) + "\n"
    return "\n".join([_PAGE_HEAD, table, *map(_section, passes.values())])


def _section(kind: type[Pass]) -> str:
    lines = [f"## `--{kind.name}`", "", _description(kind)]
    if kind.anchor:
        lines += ["", f"Runs on `{kind.anchor}`."]
    if options_of(kind):
        lines += ["", "| Option | Values | Default | Meaning |", "|---|---|---|---|"]
    for option in options_of(kind).values():
        values = ", ".join(f"`{value}`" for value in option.placeholder.split("|"))
        default = spell_value(option.default)
        lines.append(
            _table_row(f"`{option.name}`", values, default and f"`{default}`", option.help)
        )
    return "\n".join(lines) + "\n"


def _table_row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


if __name__ == "__main__":
    print(passes_page(), end="")
