"""sparse-run --emit: an object file and its header, in place of a run."""

from __future__ import annotations

from sparse_opt.cli.command import CommandLine
from sparse_opt.cli.outputs import check_output, is_same_file, write_outputs
from sparse_opt.cli.run_flags import Settings
from sparse_opt.ir.locations import Source
from sparse_opt.runtime.compiled import Options
from sparse_opt.runtime.export import exported, paths_for
from sparse_opt.runtime.kernel import thread_count


def emit(source: Source, name: str, settings: Settings, line: CommandLine) -> None:
    for_a_run = {
        "--arg": settings.arg,
        "-o": settings.outputs,
        "--repeat": settings.repeat,
        "--interpret": settings.interpret,
        "--shared-libs": settings.shared_libs,
    }
    for flag in filter(for_a_run.get, for_a_run):
        raise line.error(f"--emit runs nothing, so {flag} has no use; drop one", flag.lstrip("-"))
    with line.blaming(name):
        paths = [*map(str, paths_for(name))]
    for path in paths:
        check_output(path, line)
        if is_same_file(path, settings.file):
            raise line.error(f"'{path}' would replace the program; give it another name", name)
    threads = thread_count(settings.threads)
    options = Options(settings.entry, threads, settings.sparsifier, settings.level)
    use_disk = not (settings.no_cache or settings.load_pass_plugin)
    contents = exported(source, options, name, use_disk=use_disk)
    write_outputs([*zip(paths, contents, strict=True)], line)
