"""What sparse_tensor.out writes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from sparse_opt.ir import error
from sparse_opt.library.spelling import spell_number
from sparse_opt.replacing import write_file


class Listing:
    """The entries of a tensor, as a program hands them over."""

    def __init__(self, path: str) -> None:
        """An empty path stands for standard output."""
        self.path = path
        self.shape: tuple[int, ...] = ()
        self.points: list[Sequence[int]] = []
        self.values: list[Any] = []
        """NumPy's scalars, which know their precision."""

    def add_entry(self, point: Sequence[int], value: Any) -> None:
        self.points.append(point)
        self.values.append(value)

    def text(self) -> str:
        """As LLVM spells it; but a file gets all digits."""
        spell = _spell_exactly if self.path else _spell_in_short
        return frostt_text(self.shape, self.points, list(map(spell, self.values)))

    def deliver(self, write: Callable[[str], object], save: FileWriter) -> None:
        if self.path:
            save(self)
        else:
            write(self.text())


FileWriter: TypeAlias = Callable[[Listing], None]


def frostt_text(
    shape: Sequence[int], points: Iterable[Sequence[int]], values: Sequence[str]
) -> str:
    """The extended FROSTT format. `points` count from 0, and `values` are spelled already."""
    lines = ["# extended FROSTT format", f"{len(shape)} {len(values)}", " ".join(map(str, shape))]
    for point, value in zip(points, values, strict=True):
        lines.append("".join([f"{coordinate + 1} " for coordinate in point]) + value)
    return "\n".join(lines) + "\n"


def _spell_in_short(value: Any) -> str:
    return spell_number(value.item() if isinstance(value, np.generic) else value)


def _spell_exactly(value: Any) -> str:
    if isinstance(value, np.complexfloating):
        return f"({_spell_exactly(value.real)},{_spell_exactly(value.imag)})"
    short = _spell_in_short(value)
    is_rounded = (
        isinstance(value, np.floating) and np.isfinite(value) and type(value)(short) != value
    )
    return str(value) if is_rounded else short


def save(path: str, content: bytes) -> None:
    try:
        write_file(path, content)
    except OSError as problem:
        raise error(f"cannot write '{path}': {problem.strerror}") from None


def save_as_frostt(listing: Listing) -> None:
    save(listing.path, listing.text().encode())
