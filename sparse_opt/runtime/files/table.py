"""Reads lines of numbers. Each is read as the number that it spells, or refused with its line."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from itertools import islice

import numpy as np

from sparse_opt.runtime.data.elements import Array
from sparse_opt.runtime.errors import UnfitError

LINE = re.compile(r"\S.*")

# Fortran writes D for E, and leaves the letter out of a long exponent: 0.15+101.
_FIXED = r"(?:[0-9]++\.[0-9]*+|\.[0-9]++)"
_NUMBER = (
    rf"([-+]?+(?:{_FIXED}[-+][0-9]++|(?:{_FIXED}|[0-9]++)(?:[ed][-+]?+[0-9]++)?+"
    r"|inf(?:inity)?+|nan))(?:(?<=nan)\(\w*+\))?+"
)
_MISSING_E = re.compile(r"d|(?<=[0-9.])(?=[-+])")
# In columns of a fixed width, a minus sign may take the place of the gap.
_TIGHT_GAP = r"(?:\s++|(?=-))"
# What follows a number must not go on with it, as in 1,5 or 0x10 or 2k.
_REMARK = r"[fl]?+(?:[ \t].*|[,;](?![0-9]).*|(?:!|//).*|\s*+)"

_BLOCK_SIZE = 2**20
_SURELY_EXACT = 2.0**48
"""Up to here a float holds an integer, and shows whether it had a fraction."""


class Table:
    """The lines of `text` from `start` on that are not blank, each of `width` numbers.

    `entry` says what a line should be. With `remarks`, what follows the numbers is ignored.
    """

    def __init__(self, text: str, start: int, width: int, entry: str, *, remarks: bool) -> None:
        self._text, self._start, self._width = text, start, width
        self._entry, self._remarks = entry, remarks
        gap, rest = (_TIGHT_GAP, _REMARK) if remarks else (r"\s++", r"\s*+")
        self._row = re.compile(gap.join([_NUMBER] * width) + rest)
        blocks = [np.empty((0, width))]
        while start < len(text):
            end = text.find("\n", start + _BLOCK_SIZE) + 1 or len(text)
            blocks.append(self._read_block(start, end))
            start = end
        self._numbers = np.concatenate(blocks)

    def __len__(self) -> int:
        return len(self._numbers)

    def _read_block(self, start: int, end: int) -> Array:
        """NumPy reads plain numbers ten times as fast, and refuses all else."""
        block = self._text[start:end]
        if block.isascii() and not block.isspace():
            with suppress(ValueError):
                numbers = np.loadtxt(block.split("\n"), comments=None, ndmin=2)
                extra = numbers.shape[1] - self._width
                if extra == 0 or (extra > 0 and self._remarks):
                    return numbers[:, : self._width]
        rows = [list(map(_real, self._words(line))) for line in self._lines(start, end)]
        return np.array(rows).reshape(-1, self._width)

    def _lines(self, start: int, end: int) -> Iterator[re.Match[str]]:
        return LINE.finditer(self._text, start, end)

    def _words(self, line: re.Match[str]) -> Sequence[str]:
        row = self._row.fullmatch(line[0])
        if row is None:
            raise fault_in(line, f"which is not {self._entry}")
        return row.groups()

    def fault(self, row: int, reason: str) -> UnfitError:
        return fault_in(next(islice(self._lines(self._start, len(self._text)), row, None)), reason)

    def reals(self, column: int) -> Array:
        return self._numbers[:, column].copy()

    def complexes(self, column: int) -> Array:
        """Of that column and the next."""
        return self._numbers[:, column : column + 2].copy().view(complex).ravel()

    def integers(self, column: int, what: str = "value") -> Array:
        """Signed, unless only an unsigned type holds them."""
        numbers = self._numbers[:, column]
        for row in np.flatnonzero(numbers != np.trunc(numbers))[:1]:
            raise self.fault(row, f"whose {what} is not an integer")
        is_large = np.abs(numbers) > _SURELY_EXACT
        if not is_large.any():
            return numbers.astype(np.int64)
        lines = self._lines(self._start, len(self._text))
        exact = [
            _integer(self._words(line)[column]) if large else int(number)
            for line, number, large in zip(lines, numbers.tolist(), is_large.tolist(), strict=True)
        ]
        is_signed = numbers.min() < 0
        for row, number in enumerate(exact):
            if number is None or not -(2**63) <= number < 2 ** (64 - int(is_signed)):
                raise self.fault(row, f"whose {what} is not an integer of 64 bits")
        integers = np.array(exact, np.int64 if is_signed else np.uint64)
        return integers if int(integers.max()) >> 63 else integers.astype(np.int64)

    def indices(self, column: int, size: int = 2**63 - 1) -> Array:
        """They count from 1 in the text, and from 0 here."""
        indices = self.integers(column, "index")
        for row in np.flatnonzero((indices < 1) | (indices > indices.dtype.type(size)))[:1]:
            raise self.fault(row, f"whose index {indices[row]} is not from 1 to {size}")
        return indices - 1


def fault_in(line: re.Match[str], reason: str) -> UnfitError:
    number = line.string.count("\n", 0, line.start()) + 1
    return UnfitError(f"has {line[0].strip()[:80]!r} in line {number}, {reason}")


def sizes_in(line: re.Match[str]) -> list[int] | None:
    """The numbers of a line, if all of them can be sizes."""
    sizes = []
    for word in line[0].split():
        size = _integer(word) if re.fullmatch(_NUMBER, word) else None
        if size is None or not 0 <= size < 2**63:
            return None
        sizes.append(size)
    return sizes


def _real(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        return float(_MISSING_E.sub("e", word, count=1))


def _integer(word: str) -> int | None:
    """None for a fraction, and for what is far beyond 64 bits."""
    with suppress(InvalidOperation):
        number = Decimal(_MISSING_E.sub("e", word, count=1))
        if number.adjusted() < 20 and number.is_finite() and number == number.to_integral_value():
            return int(number)
    return None
