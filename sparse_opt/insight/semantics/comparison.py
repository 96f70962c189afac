"""Whether two runs gave the same, and how to show what they gave."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from sparse_opt.interpreter import Entries
from sparse_opt.interpreter.elements import Array
from sparse_opt.interpreter.memory import spell_shape
from sparse_opt.ir import ComplexType, FloatType, Type, element_type, f64
from sparse_opt.ir.elements import NUMERIC_TYPES

_DIGITS_THAT_MUST_AGREE = 0.6
_PRINTED_TOLERANCE = 2e-5
_MOST_SHOWN = 64
_NUMBER = re.compile(r"(-?(?:\d+(?:\.\d+)?(?:e[-+]\d+)?|\binf\b|\bnan\b))")
_BUFFER_LAYOUT = re.compile(r"base@ = \S+|offset = \d+|strides = \[.*?\]")
_STORAGE_LINE = re.compile(r"^(?:nse = |(?:pos|crd)\[\d+\] : ).*\n", re.MULTILINE)
_VALUES_LINE = re.compile(r"^values : .*", re.MULTILINE)


def tolerance_for(types: Iterable[Type]) -> float:
    """Relative to the size of a number, or to 1 if it is smaller. The coarsest float decides."""
    elements = map(element_type, types)
    parts = (type.element if isinstance(type, ComplexType) else type for type in elements)
    precisions = [part.format.precision for part in (f64, *parts) if isinstance(part, FloatType)]
    return float(2 ** (-_DIGITS_THAT_MUST_AGREE * min(precisions)))


def why_incomparable(type: Type) -> str | None:
    is_numeric = isinstance(element_type(type), NUMERIC_TYPES)
    return None if is_numeric else f"its result of type {type} is not made of numbers"


class Difference(NamedTuple):
    where: str
    before: Any
    after: Any


def _agree(first: Array, second: Array, tolerance: float) -> Array:
    equal: Array = np.asarray(first == second)
    if first.dtype.kind not in "fc":
        return equal
    first, second = first.astype(complex), second.astype(complex)
    with np.errstate(all="ignore"):
        scale = np.maximum(1, np.minimum(abs(first), abs(second)))
        close = np.isfinite(first - second) & (abs(first - second) <= tolerance * scale)
    return np.asarray(equal | close | (np.isnan(first) & np.isnan(second)))


def _aligned(values: list[Any]) -> tuple[list[Array], list[Any] | None]:
    """Arrays of one shape; for sparse tensors, of each place that any of them stores."""
    if not isinstance(values[0], Entries):
        return list(map(np.asarray, values)), None
    tables = [entries.to_dict(lambda a, b: a + b) for entries in values]
    places = sorted({place for table in tables for place in table})
    dtype = values[0].values.dtype
    return [np.array([table.get(place, 0) for place in places], dtype) for table in tables], places


def shape_of(value: Any) -> tuple[int, ...]:
    return value.shape if isinstance(value, Entries) else np.shape(value)


def value_difference(before: Any, contrary: Any, after: Any, tolerance: float) -> Difference | None:
    """Elements in which the two runs of the original differ are unspecified, and do not count."""
    if shape_of(before) != shape_of(after):
        return Difference("its shape", *map(spell_shape, (shape_of(before), shape_of(after))))
    (old, other, new), places = _aligned([before, contrary, after])
    wrong = np.argwhere(np.atleast_1d(_agree(old, other, 0) & ~_agree(old, new, tolerance)))
    if not len(wrong):
        return None
    at = tuple(wrong[0].tolist())[: old.ndim]
    place = list(places[at[0]] if places else at)
    return Difference(f"its element {place}" if place else "its value", old[at], new[at])


def _words(text: str) -> list[str]:
    return _NUMBER.split(_BUFFER_LAYOUT.sub("", text))


def _same_word(first: str, second: str, tolerance: float) -> bool:
    if first == second or not (_NUMBER.fullmatch(first) and _NUMBER.fullmatch(second)):
        return first == second
    return bool(_agree(np.array(float(first)), np.array(float(second)), tolerance))


def text_difference(
    before: str, contrary: str, after: str, tolerance: float | None
) -> Difference | None:
    """`tolerance` is None for a program without floats, whose numbers must be exact."""
    slack = 0 if tolerance is None else max(tolerance, _PRINTED_TOLERANCE)
    texts = [text.split("\n") for text in (before, contrary, after)]
    for number, lines in enumerate(zip(*texts, strict=False)):
        if lines[0] == lines[2]:
            continue
        old, other, new = map(_words, lines)
        same = len(old) == len(new) and all(
            a != b or _same_word(a, c, slack) for a, b, c in zip(old, other, new, strict=False)
        )
        if not same and len(old) == len(other):
            return Difference(f"line {number + 1}", repr(lines[0]), repr(lines[2]))
    if len(texts[0]) != len(texts[2]):
        return Difference("the number of lines", len(texts[0]) - 1, len(texts[2]) - 1)
    return None


def without_stored_zeros(text: str) -> str:
    """Leaves of each printed sparse tensor its sizes and its nonzero values."""

    def nonzeros(line: re.Match[str]) -> str:
        return " ".join(number for number in _NUMBER.findall(line[0]) if float(number))

    return _VALUES_LINE.sub(nonzeros, _STORAGE_LINE.sub("", text))


def show(value: Any) -> str:
    """Over several lines if need be. An absent entry is a dot."""
    if isinstance(value, str):
        return value.rstrip("\n")
    if not isinstance(value, Entries):
        return np.array2string(np.asarray(value), separator=" ", threshold=_MOST_SHOWN)
    if 0 < np.prod(value.shape, dtype=float) <= _MOST_SHOWN:
        cells = np.full(value.shape, ".", object)
        for point, number in value.items():
            cells[point] = f"{number:g}"
        width = max(map(len, cells.flat))
        return np.array2string(cells, formatter={"all": lambda cell: str(cell).rjust(width)})
    listed = [f"{list(point)}: {number:g}" for point, number in value.items()]
    shown = ", ".join(listed[: _MOST_SHOWN // 4]) + ", ..." * (len(listed) > _MOST_SHOWN // 4)
    return f"{spell_shape(value.shape)} with {len(listed)} entries {{{shown}}}"
