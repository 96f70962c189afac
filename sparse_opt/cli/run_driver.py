"""sparse-run: compile, call, and show the results."""

from __future__ import annotations

import ctypes
import os
import re
import statistics
import sys
import time
from collections.abc import Sequence
from typing import Any

from sparse_opt.cli.command import CommandLine
from sparse_opt.cli.files import read_source
from sparse_opt.cli.run_arguments import read_arguments
from sparse_opt.cli.run_flags import Settings
from sparse_opt.cli.run_results import check_outputs, deliver_results
from sparse_opt.ir.diagnostics import reporting_to
from sparse_opt.ir.locations import Source
from sparse_opt.runtime.compiled import Options, compile_source
from sparse_opt.runtime.kernel import Kernel, thread_count
from sparse_opt.runtime.native.faults import exiting_on_faults
from sparse_opt.runtime.native.function import NativeFunction

_LLVM_LIBRARY = re.compile(r"(lib)?mlir_(c_runner|runner|float16|apfloat)_\w+\b|libomp\b")


def _show(message: object) -> None:
    print(message, file=sys.stderr)


def run(settings: Settings, line: CommandLine) -> None:
    with line.blaming(settings.file):
        source = read_source(settings.file)
    with reporting_to(_show):
        start = time.perf_counter()
        kernel = Kernel(_compile(source, settings, line))
        compile_time = time.perf_counter() - start
        check_outputs(kernel.result_types, settings, line)
        arguments = read_arguments(kernel.signature, settings, line)
        with exiting_on_faults(source.name):
            results, call_times = _call(kernel, arguments, settings.repeat or 1)
    listed = results if isinstance(results, tuple) else (results,)
    deliver_results(listed, kernel.result_types, settings, line)
    if settings.repeat:
        _show(_timing(compile_time, call_times))


def _compile(source: Source, settings: Settings, line: CommandLine) -> NativeFunction:
    options = Options(
        settings.entry,
        thread_count(settings.threads),
        settings.sparsifier,
        3 if settings.level is None else settings.level,
        frees_temporaries=settings.repeat is not None,
    )
    compiled = compile_source(source, options, use_disk=not settings.no_cache)
    return NativeFunction(compiled, options.threads, _libraries(settings.shared_libs, line))


def _libraries(lists: Sequence[str], line: CommandLine) -> list[ctypes.CDLL]:
    libraries = []
    for path in (path for text in lists for path in text.split(",")):
        if path and not _LLVM_LIBRARY.match(os.path.basename(path)):
            try:
                libraries.append(
                    ctypes.CDLL(os.path.abspath(path) if os.path.exists(path) else path)
                )
            except OSError as problem:
                raise line.error(f"cannot load the library {problem}", path) from None
    return libraries


def _call(kernel: Kernel, arguments: Sequence[Any], count: int) -> tuple[Any, list[float]]:
    results, times = None, []
    for _ in range(count):
        results = None  # Freed before the clock starts.
        start = time.perf_counter()
        results = kernel(*arguments)
        times.append(time.perf_counter() - start)
    return results, times


def _timing(compile_time: float, call_times: Sequence[float]) -> str:
    median, least, most = (_spell_time(f(call_times)) for f in (statistics.median, min, max))
    return (
        f"compile: {_spell_time(compile_time)}\n"
        f"run: {median} (the median of {len(call_times)} calls; from {least} to {most})"
    )


def _spell_time(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.1f} us"
    return f"{seconds * 1e3:.2f} ms" if seconds < 1 else f"{seconds:.2f} s"
