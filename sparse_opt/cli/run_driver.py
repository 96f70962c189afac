"""sparse-run: compile, call, and show the results."""

from __future__ import annotations

import statistics
import sys
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from sparse_opt.api import parse, run_pipeline
from sparse_opt.cli.command import CommandLine
from sparse_opt.cli.files import read_source
from sparse_opt.cli.run_arguments import read_arguments
from sparse_opt.cli.run_flags import Settings
from sparse_opt.cli.run_results import check_paths, check_results, deliver_results
from sparse_opt.ir.diagnostics import reporting_to
from sparse_opt.ir.locations import Source
from sparse_opt.runtime.errors import OperandError
from sparse_opt.runtime.kernel import Kernel
from sparse_opt.runtime.placement import Placement, placement_of


def _show(message: object) -> None:
    print(message, file=sys.stderr)


def run(settings: Settings, line: CommandLine) -> None:
    check_paths(settings, line)
    placement = _placement(settings, line)
    with line.blaming(settings.file):
        source = read_source(settings.file)
    with reporting_to(_show):
        if settings.emit is not None:
            from sparse_opt.cli.run_export import emit  # noqa: PLC0415 - rarely needed

            emit(source, settings.emit, settings, line)
            return
        start = time.perf_counter()
        kernel, guard = _prepare(source, settings, placement, line)
        compile_time = time.perf_counter() - start
        check_results(kernel.result_types, settings, line)
        arguments = read_arguments(kernel.signature, settings, line)
        with guard:
            results, call_times = _call(kernel, arguments, settings.repeat or 1)
    listed = results if isinstance(results, tuple) else (results,)
    deliver_results(listed, kernel.result_types, settings, line)
    if settings.repeat:
        _show(_timing(compile_time, call_times))


def _placement(settings: Settings, line: CommandLine) -> Placement | None:
    try:
        placement = placement_of(settings.device, settings.transfer)
    except OperandError as problem:
        flag = "transfer" if settings.device == "cpu" else "device"
        raise line.error(problem.diagnostics[0].message, flag) from None
    if placement and settings.interpret:
        raise line.error("--interpret runs on the CPU, so --device has no use; drop one", "device")
    if placement and settings.emit is not None:
        raise line.error("--emit cannot export a kernel for a GPU: it needs Python to run", "emit")
    return placement


def _prepare(
    source: Source, settings: Settings, placement: Placement | None, line: CommandLine
) -> tuple[Kernel, AbstractContextManager[object]]:
    """The kernel, and the context to call it in. Each way imports only what it needs."""
    if settings.interpret:
        from sparse_opt.runtime.interpreted import InterpretedFunction  # noqa: PLC0415

        module = parse(source.text, name=source.name)
        if settings.load_pass_plugin:
            run_pipeline(module, "builtin.module(lower-plugin-dialects)")
        return Kernel(InterpretedFunction(module, settings.entry)), nullcontext()
    from sparse_opt.cli.run_native import compile_kernel  # noqa: PLC0415
    from sparse_opt.runtime.native.faults import exiting_on_faults  # noqa: PLC0415

    return compile_kernel(source, settings, placement, line), exiting_on_faults(source.name)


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
