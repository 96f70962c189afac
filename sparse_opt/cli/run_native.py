"""sparse-run: the compiled function. Only this needs llvmlite."""

from __future__ import annotations

import ctypes
import os
import re
from collections.abc import Sequence
from functools import partial

from sparse_opt.cli.command import CommandLine
from sparse_opt.cli.run_flags import Settings
from sparse_opt.ir.locations import Source
from sparse_opt.runtime.compiled import Options, compile_source
from sparse_opt.runtime.kernel import Kernel, native_kernel, thread_count
from sparse_opt.runtime.placement import Placement

_LLVM_LIBRARY = re.compile(r"(lib)?mlir_(c_runner|runner|float16|apfloat)_\w+\b|libomp\b")


def compile_kernel(
    source: Source, settings: Settings, placement: Placement | None, line: CommandLine
) -> Kernel:
    options = Options(
        settings.entry,
        thread_count(settings.threads),
        settings.sparsifier,
        settings.level,
        frees_temporaries=settings.repeat is not None,
    )
    use_disk = not (settings.no_cache or settings.load_pass_plugin)
    compiled = partial(compile_source, source, use_disk=use_disk, plans={})
    libraries = _libraries(settings.shared_libs, line)
    return native_kernel(compiled, options, placement, libraries=libraries)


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
