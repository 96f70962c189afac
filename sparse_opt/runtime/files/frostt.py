"""The FROSTT format: a line for each entry, with its coordinates, from 1, and its value.

The extended format starts with two more lines: the rank and the number of entries, and the sizes.
A complex value is `(re,im)`, as sparse_tensor.out writes it, or in the extended format two numbers.
"""

from __future__ import annotations

import re

import numpy as np

from sparse_opt.runtime.data.elements import Array
from sparse_opt.runtime.data.packing import Entries
from sparse_opt.runtime.errors import UnfitError
from sparse_opt.runtime.files.text import plain_text, portable

_PAIR = re.compile(r"\(([^,()\n]*),([^,()\n]*)\)")
_COMMENT = re.compile(r"[#%].*")
_INEXACT = re.compile(r"[.en]")

Line = tuple[int, str]


def decode(content: bytes) -> Entries:
    text, pairs = _PAIR.subn(r" \1 \2", _COMMENT.sub("", plain_text(content)))
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines:
        raise UnfitError("has no entries and no sizes")
    header = _header([line.split() for _, line in lines[:3]])
    if header is None:
        is_complex = pairs > 0
        coordinates, values = _entries(lines, len(lines[0][1].split()) - 1 - is_complex, is_complex)
        shape = tuple(int(column.max()) + 1 for column in coordinates)
    else:
        (count, shape), lines = header, lines[2:]
        if len(lines) != count:
            raise UnfitError(f"announces {count} entries, but has {len(lines)}; is it truncated?")
        is_complex = bool(lines) and len(lines[0][1].split()) == len(shape) + 2
        coordinates, values = _entries(lines, len(shape), is_complex)
    for column, size in zip(coordinates, shape, strict=True):
        for place in np.flatnonzero((column < 0) | (column >= size))[:1]:
            where = f"{column[place] + 1} in line {lines[place][0]}"
            raise UnfitError(f"has the index {where}, which is not from 1 to {size}")
    return Entries(shape, coordinates, values)


def _header(first: list[list[str]]) -> tuple[int, tuple[int, ...]] | None:
    """The number of entries and the shape, if the lines start with them."""
    words = [word for line in first[:2] for word in line]
    if len(first) < 2 or len(first[0]) != 2 or not all(map(str.isdecimal, words)):
        return None
    rank, count, *shape = map(int, words)
    is_plain_vector = rank == 2 and len(first) == 3 and len(first[2]) == 2
    if len(shape) != rank or is_plain_vector or max(shape) >= 2**63:
        return None
    return count, tuple(shape)


def _entries(lines: list[Line], rank: int, is_complex: bool) -> tuple[list[Array], Array]:
    if rank < 1:
        raise UnfitError(f"has no coordinates in line {lines[0][0]}")
    texts = [line for _, line in lines]
    is_integral = not is_complex and not _INEXACT.search("".join(texts))
    value = np.int64 if is_integral else np.float64
    row = np.dtype([("place", np.int64, (rank,)), ("value", value, (1 + is_complex,))])
    try:
        table = np.loadtxt(texts, row, ndmin=1) if texts else np.empty(0, row)
    except ValueError:
        number, line = _first_bad(lines, row)
        raise UnfitError(
            f"has '{line.strip()[:60]}' in line {number}, not {rank} indices and a value"
        ) from None
    values = np.ascontiguousarray(table["value"])
    return list(table["place"].T - 1), (values.view(complex) if is_complex else values).ravel()


def _first_bad(lines: list[Line], row: np.dtype[np.void]) -> Line:
    """By bisection, since NumPy's own message counts only the lines that it was given."""
    while len(lines) > 1:
        half = len(lines) // 2
        try:
            np.loadtxt([line for _, line in lines[:half]], row)
            lines = lines[half:]
        except ValueError:
            lines = lines[:half]
    return lines[0]


def encode(tensor: Array | Entries) -> bytes:
    if not isinstance(tensor, Entries):
        tensor = Entries.of_dense(np.atleast_1d(tensor))
    shape, coordinates, values = tensor
    values = portable(values).astype(np.int8) if values.dtype == bool else portable(values)
    parts = [values.real, values.imag] if values.dtype.kind == "c" else [values]
    columns = [column.tolist() for column in (*(column + 1 for column in coordinates), *parts)]
    rows = [(len(shape), len(values)), shape, *zip(*columns, strict=True)]
    lines = ["# extended FROSTT format", *(" ".join(map(str, row)) for row in rows), ""]
    return "\n".join(lines).encode()
