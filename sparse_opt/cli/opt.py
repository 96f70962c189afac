"""The entry point of sparse-opt."""

from sparse_opt.cli.process import tool_process


@tool_process
def main(arguments: list[str]) -> int:
    from sparse_opt.cli.opt_command import command  # noqa: PLC0415 - Ctrl-C may come meanwhile

    return command.run(arguments)
