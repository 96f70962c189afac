"""Loads a user's own passes from a Python file."""

from __future__ import annotations

import importlib.util
import os
import sys
import traceback
from importlib.machinery import SourceFileLoader

from sparse_opt.ir import UNKNOWN, Location, SparseOptError, error
from sparse_opt.ir.locations import Source, SourcePosition
from sparse_opt.passes.base import DEFINED
from sparse_opt.passes.manager import describe_crash
from sparse_opt.passes.options import options_of
from sparse_opt.passes.registry import is_builtin_name


def load_plugin(path: str) -> None:
    """Runs the file, which registers the passes that it defines. Loading twice is harmless."""
    module_name = f"sparse_opt_plugin:{os.path.realpath(path)}"
    if module_name in sys.modules:
        return
    if path.endswith((".so", ".dylib", ".dll")):
        raise error(f"'{path}' is a native library; a plug-in for sparse-opt is a Python file")
    if not os.path.isfile(path):
        raise error(f"cannot read the plug-in '{path}': there is no such file")
    earlier = dict(DEFINED)
    try:
        _execute(path, module_name)
        for name in [name for name, kind in DEFINED.items() if earlier.get(name) is not kind]:
            if DEFINED[name].__module__.startswith("sparse_opt."):
                continue
            if name in earlier or is_builtin_name(name):
                raise error(f"the plug-in '{path}' defines '{name}', which exists; rename its pass")
            options_of(DEFINED[name])
    except BaseException:
        sys.modules.pop(module_name, None)
        for name, kind in list(DEFINED.items()):
            if kind.__module__ == module_name:
                del DEFINED[name]
        DEFINED.update(earlier)
        raise


def _execute(path: str, module_name: str) -> None:
    loader = SourceFileLoader(module_name, path)
    spec = importlib.util.spec_from_file_location(module_name, path, loader=loader)
    assert spec is not None
    module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
    try:
        # Not `exec_module`, whose bytecode cache misses a quick edit that keeps the file's size.
        exec(loader.source_to_code(loader.get_data(path), path), vars(module))
    except SparseOptError:
        raise
    except Exception as crash:
        message = f"the plug-in failed to load: {describe_crash(crash)}"
        raise error(message, _place_of(crash, path)) from crash


def _place_of(crash: Exception, path: str) -> Location:
    """The last line of the plug-in that `crash` went through."""
    frames = traceback.extract_tb(crash.__traceback__)
    places = [(frame.lineno, frame.colno or 0) for frame in frames if frame.filename == path]
    if isinstance(crash, SyntaxError) and crash.filename == path:
        places.append((crash.lineno, (crash.offset or 1) - 1))
    line, column = places[-1] if places else (None, 0)
    if not line:
        return UNKNOWN
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        lines = file.readlines()
    offset = sum(map(len, lines[: line - 1])) + max(column, 0)
    return SourcePosition(Source(path, "".join(lines)), offset)
