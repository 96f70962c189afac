"""Spells numbers and memrefs as LLVM's runtime library does."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import NDArray


def spell_number(number: Any) -> str:
    """`number` is one of Python's."""
    if isinstance(number, complex):
        return f"({spell_number(number.real)},{spell_number(number.imag)})"
    if isinstance(number, int):
        return str(number)
    return "-nan" if math.isnan(number) and math.copysign(1, number) < 0 else f"{number:g}"


def spell_layout(address: int, offset: int, sizes: Sequence[int], strides: Sequence[int]) -> str:
    return (
        f"Memref base@ = {f'{address:#x}' if address else 0} rank = {len(sizes)}"
        f" offset = {offset} sizes = {list(sizes)} strides = {list(strides)}"
    )


def spell_elements(array: NDArray[Any]) -> str:
    """Bytes come out as characters, since C++ prints them so."""
    spell: Callable[[Any], str] = (
        (lambda byte: chr(byte & 0xFF)) if array.itemsize == 1 else spell_number
    )

    def nested(rows: Any, depth: int) -> str:
        if depth == array.ndim:
            return spell(rows)
        separator = (", \n" if depth + 1 < array.ndim else ", ") + " " * (depth + 1)
        return f"[{separator.join(nested(row, depth + 1) for row in rows)}]"

    text = nested(array.tolist(), 0)
    return text if array.ndim else f"[{text}]"
