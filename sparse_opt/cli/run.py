"""The entry point of sparse-run."""

from sparse_opt.cli.process import tool_process


@tool_process
def main(arguments: list[str]) -> int:
    from sparse_opt.cli.run_command import command  # noqa: PLC0415 - Ctrl-C may come meanwhile

    return command.run(arguments)
