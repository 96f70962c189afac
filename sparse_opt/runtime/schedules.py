"""Pins what `schedule=` says on the kernels of a module."""

from __future__ import annotations

import json
from typing import Any

from sparse_opt.algebra.attribute import as_attribute
from sparse_opt.algebra.schedule import Copy, Pins
from sparse_opt.dialects import linalg
from sparse_opt.ir import UNIT, ArrayAttr, Attribute, DictionaryAttr, IntegerAttr, Op, StringAttr
from sparse_opt.ir.diagnostics import plural
from sparse_opt.notation.formats import encoding_named
from sparse_opt.runtime.errors import operand_error
from sparse_opt.sparsifier.reader import is_sparse_kernel

_LISTS_OF_LOOPS = ("loops", "order", "parallel")


def pin_schedules(module: Op, text: str) -> None:
    """`text` is JSON for a dictionary, or for a list with one or null for each sparse kernel."""
    given = json.loads(text)
    schedules = given if isinstance(given, list) else [given]
    kernels = [op for op in module.find_all(linalg.StructuredOp) if is_sparse_kernel(op)]
    if len(kernels) != len(schedules):
        advice = "; pass a list with a dictionary or None for each" if kernels else ""
        raise operand_error(
            f"got {plural(len(schedules), 'schedule')} for {plural(len(kernels), 'linalg op')}"
            f" with a sparse operand{advice}"
        )
    for kernel, schedule in zip(kernels, schedules, strict=True):
        if not isinstance(schedule, dict | None):
            raise operand_error(f"a schedule is a dictionary of its parts, not {schedule!r}")
        if schedule:
            old = kernel.attributes.get(linalg.SCHEDULE)
            parts = dict(old.mapping) if isinstance(old, DictionaryAttr) else {}
            given = {key: part for key, part in schedule.items() if part is not None}
            parts.update((key, _part(kernel, key, part)) for key, part in given.items())
            kernel.attributes[linalg.SCHEDULE] = DictionaryAttr.of(parts)


def _part(kernel: linalg.StructuredOp, key: str, part: Any) -> Attribute:
    if key in _LISTS_OF_LOOPS and isinstance(part, str | int):
        return _attribute([*part] if isinstance(part, str) else [part])
    if key == "copies" and isinstance(part, dict):
        copies = tuple(_copy(kernel, operand, format) for operand, format in part.items())
        return as_attribute(Pins(copies=copies)).mapping[key]
    return _attribute(part)


def _copy(kernel: linalg.StructuredOp, operand: str, format: Any) -> Copy:
    count = len(kernel.operands)
    if operand not in map(str, range(count)) or not isinstance(format, str):
        raise operand_error(
            f"'copies' takes operands from 0 to {count - 1} to formats, as in {{0: 'csc'}};"
            f" not {operand} to {format!r}"
        )
    rank = len(linalg.shape_of(kernel.operands[int(operand)]))
    return Copy(int(operand), encoding_named(format, rank))


def _attribute(value: Any) -> Attribute:
    match value:
        case True:
            return UNIT
        case int():
            return IntegerAttr(value)
        case list():
            return ArrayAttr(tuple(map(_attribute, value)))
        case dict():
            return DictionaryAttr.of({key: _attribute(item) for key, item in value.items()})
    return StringAttr("auto" if value is None else str(value))
