"""Prints sparse-run's results in short, or writes them to files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from sparse_opt.cli.command import CommandLine
from sparse_opt.cli.files import STANDARD_STREAM
from sparse_opt.cli.outputs import check_output, is_same_file, write_outputs
from sparse_opt.cli.run_flags import Settings
from sparse_opt.ir import ShapedType, Type, element_type
from sparse_opt.library.spelling import spell_number
from sparse_opt.runtime import files
from sparse_opt.runtime.data.elements import Array
from sparse_opt.runtime.data.packing import Entries
from sparse_opt.runtime.data.tensor import entries_of

_MOST_ELEMENTS_SHOWN = 64
_MOST_ENTRIES_SHOWN = 16
_EDGE = 3


def check_paths(settings: Settings, line: CommandLine) -> None:
    """Before compiling and running, which may take long."""
    for path in settings.outputs:
        if path not in (STANDARD_STREAM, os.devnull) and not files.is_tensor_file(path):
            raise line.error(f"the name of a result's file must end in {files.KINDS}", path)
        check_output(path, line)
        if path != STANDARD_STREAM and is_same_file(path, _program_path(settings)):
            raise line.error(f"'{path}' would replace the program; give it another name", path)


def _program_path(settings: Settings) -> str:
    return "/dev/stdin" if settings.file == STANDARD_STREAM else settings.file


def _paths(types: Sequence[Type], settings: Settings) -> list[str]:
    """Where each result goes."""
    return [*settings.outputs, *[STANDARD_STREAM] * (len(types) - len(settings.outputs))]


def check_results(types: Sequence[Type], settings: Settings, line: CommandLine) -> None:
    """Before the run."""
    for path in settings.outputs[len(types) :]:
        raise line.error(f"'{path}' is one file too many for {len(types)} results", path)
    paths = _paths(types, settings)
    for path, type in zip(paths, types, strict=True):
        with line.blaming(path):
            files.check_writable_as(path, type.rank if isinstance(type, ShapedType) else 0)
    for first, second in combinations(paths, 2):
        path = first if second == STANDARD_STREAM else second
        if path != STANDARD_STREAM and is_same_file(first, second):
            raise line.error(f"two results would go to the file '{path}'; give each its own", path)
    expected = settings.entry_point_result
    if expected not in (None, "void") and [str(type) for type in types] != [expected]:
        given = ", ".join(map(str, types)) or "nothing"
        raise line.error(f"the function returns {given}, not {expected}", "entry-point-result")


def deliver_results(
    results: Sequence[Any], types: Sequence[Type], settings: Settings, line: CommandLine
) -> None:
    outputs: list[tuple[str, str | bytes]] = []
    for result, type, path in zip(results, types, _paths(types, settings), strict=False):
        if path == os.devnull:
            continue
        is_dense = isinstance(result, np.ndarray | np.generic)
        tensor = np.asarray(result) if is_dense else entries_of(result)
        if path != STANDARD_STREAM:
            with line.blaming(path):
                outputs.append((path, files.encode_tensor(path, tensor)))
        elif settings.entry_point_result == "f32":
            outputs.append((path, f"{result:e}\n"))
        elif settings.entry_point_result != "void":
            outputs.append((path, f"{_in_short(tensor, type)}\n"))
    write_outputs(outputs, line)


def _spell(number: Any) -> str:
    value = number.item()
    return str(int(value)) if isinstance(value, bool) else spell_number(value)


def _in_short(tensor: Array | Entries, type: Type) -> str:
    title = f"{'x'.join(map(str, tensor.shape))}x{element_type(type)}"
    if isinstance(tensor, Entries):
        count = len(tensor.values)
        return "\n".join([f"{title} with {count} stored entries", *_entry_lines(tensor)])
    if not tensor.ndim:
        return _spell(tensor)
    elements = np.array2string(
        tensor,
        max_line_width=100,
        threshold=_MOST_ELEMENTS_SHOWN,
        edgeitems=_EDGE,
        separator=", ",
        formatter={"all": _spell},
    )
    return f"{title}\n{elements}"


def _entry_lines(entries: Entries) -> list[str]:
    def line(place: int) -> str:
        coordinates = ", ".join(str(column[place]) for column in entries.coordinates)
        return f"  ({coordinates})  {_spell(entries.values[place])}"

    places = range(len(entries.values))
    if len(places) <= _MOST_ENTRIES_SHOWN:
        return list(map(line, places))
    return [*map(line, places[:_EDGE]), "  ...", *map(line, places[-_EDGE:])]
