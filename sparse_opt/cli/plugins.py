"""Loads a user's own passes and dialects from a Python file."""

from __future__ import annotations

import importlib.util
import os
import sys
import traceback
from importlib.machinery import SourceFileLoader
from typing import Any

from sparse_opt.ir import UNKNOWN, Location, SparseOptError, error, registry
from sparse_opt.ir.locations import Source, SourcePosition
from sparse_opt.passes.base import DEFINED
from sparse_opt.passes.manager import describe_crash
from sparse_opt.passes.options import options_of
from sparse_opt.passes.registry import is_builtin_name
from sparse_opt.syntax.assembly_format import FORMS

_DEFINITIONS: tuple[dict[str, Any], ...] = (registry.OPS, registry.TYPES, registry.ATTRIBUTES)


def load_plugin(path: str) -> None:
    """Runs the file, which registers what it defines. Loading twice is harmless."""
    module_name = f"sparse_opt_plugin:{os.path.realpath(path)}"
    if module_name in sys.modules:
        return
    if path.endswith((".so", ".dylib", ".dll")):
        raise error(f"'{path}' is a native library; a plug-in for sparse-opt is a Python file")
    if not os.path.isfile(path):
        raise error(f"cannot read the plug-in '{path}': there is no such file")
    tables: tuple[dict[str, Any], ...] = (DEFINED, *_DEFINITIONS)
    earlier, dialects = [dict(table) for table in tables], dict(registry.ADDED)
    try:
        _execute(path, module_name)
        _check_passes(path, earlier[0])
        for table, before in zip(_DEFINITIONS, earlier[1:], strict=True):
            _check_definitions(path, module_name, table, before)
        for name, dialect in registry.ADDED.items():
            if dialect is not dialects.get(name):
                _refuse_if(name in registry.DIALECTS or name in dialects, path, name, "dialect")
    except BaseException:
        sys.modules.pop(module_name, None)
        for table, before in zip(tables, earlier, strict=True):
            for name in [name for name, kind in table.items() if kind.__module__ == module_name]:
                del table[name]
            table.update(before)
        registry.ADDED.clear()
        registry.ADDED.update(dialects)
        raise


def _refuse_if(exists: bool, path: str, name: str, noun: str) -> None:
    if exists:
        raise error(f"the plug-in '{path}' defines '{name}', which exists; rename its {noun}")


def _check_passes(path: str, earlier: dict[str, Any]) -> None:
    for name, kind in list(DEFINED.items()):
        if earlier.get(name) is not kind and not kind.__module__.startswith("sparse_opt."):
            _refuse_if(name in earlier or is_builtin_name(name), path, name, "pass")
            options_of(kind)


def _check_definitions(
    path: str, module_name: str, table: dict[str, Any], earlier: dict[str, Any]
) -> None:
    for name, kind in list(table.items()):
        if kind.__module__ != module_name:
            continue
        dialect, dot, _ = name.partition(".")
        if not dot or dialect in registry.DIALECTS:
            advice = "put it in a dialect of its own, as in 'toy.square'"
            raise error(f"the plug-in '{path}' cannot define '{name}'; {advice}")
        _refuse_if(name in earlier, path, name, "dialect")
        if table is registry.OPS:
            FORMS[kind]  # Refuses a format that does not fit its op.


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
