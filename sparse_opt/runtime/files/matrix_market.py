"""The Matrix Market format, read as scipy.io.mmread reads it."""

from __future__ import annotations

import io
import re

import numpy as np
import scipy.io
import scipy.sparse

from sparse_opt.runtime.data.elements import Array
from sparse_opt.runtime.data.packing import Entries
from sparse_opt.runtime.errors import UnfitError
from sparse_opt.runtime.files.text import plain_text, portable

_BANNER = re.compile(r"\s*%%?matrixmarket[ \t]+(\w+)[ \t]+(\w+)[ \t]+([\w-]+)[ \t]+([\w-]+).*")
_COMMENTS = re.compile(r"(?:\s*%.*)*\s*")
_REAL = r"[-+]?+(?:(?:\d++\.?+\d*+|\.\d++)(?:e[-+]?+\d++)?+|inf(?:inity)?+|nan)"
_INTEGER = r"[-+]?+\d++"
_VALUES = {"pattern": [], "complex": [_REAL] * 2, "integer": [rf"{_INTEGER}(?:\.0*+)?+"]}


def decode(content: bytes) -> Array | Entries:
    text = plain_text(content)
    banner = _BANNER.match(text)
    if banner is None:
        raise UnfitError("does not start like '%%MatrixMarket matrix coordinate real general'")
    comments = _COMMENTS.match(text, banner.end())
    assert comments is not None
    # Comments stand in for all that comes before the sizes, so that errors have the right line.
    header = f"%%MatrixMarket {' '.join(banner.groups())}" + "\n%" * (
        text.count("\n", 0, comments.end()) - 1
    )
    body = text[comments.end() :].replace("d", "e").replace("+", "")
    _check_lines(header, body, *banner.groups()[:3])
    try:
        matrix = scipy.io.mmread(io.BytesIO(f"{header}\n{body}\n".encode()))
    except (ValueError, OverflowError, IndexError, RuntimeError) as problem:
        raise UnfitError(f"is not a valid Matrix Market file: {problem}") from None
    if isinstance(matrix, np.ndarray):
        _check_triangle(len(matrix), body, banner[4])
        return matrix
    return Entries(matrix.shape, matrix.coords, matrix.data)


def _check_lines(header: str, body: str, object: str, layout: str, field: str) -> None:
    """SciPy stops reading a line where it stops making sense, and would take `1,5` for 1."""
    indices = [_INTEGER] * (0 if layout == "array" else 1 if object == "vector" else 2)
    fields = r"[ \t]++".join(indices + _VALUES.get(field, [_REAL]))
    good = re.match(rf".*+(?:\n[ \t]*+(?:{fields})?+[ \t]*+$)*+", body, re.MULTILINE | re.ASCII)
    if good and good.end() < len(body):
        line = body[good.end() + 1 :].partition("\n")[0].strip()
        number = header.count("\n") + body.count("\n", 0, good.end()) + 3
        raise UnfitError(
            f"has '{line[:60]}' in line {number}, which is no entry of a {layout} {field} {object}"
        )


def _check_triangle(size: int, body: str, symmetry: str) -> None:
    """SciPy fills a triangle that is cut short with zeros."""
    if symmetry != "general":
        needed = size * (size + (-1 if symmetry == "skew-symmetric" else 1)) // 2
        count = sum(bool(line.strip()) for line in body.split("\n")[1:])
        if count < needed:
            raise UnfitError(f"has {count} of its {needed} values; is it truncated?")


def stored_triangle(content: bytes) -> bytes | None:
    """A symmetric list of entries as a general one; None for any other file."""
    text = plain_text(content)
    banner = _BANNER.match(text)
    if banner is None or (banner[2], banner[4]) != ("coordinate", "symmetric"):
        return None
    return f"{text[: banner.start(4)]}general{text[banner.end(4) :]}".encode()


def encode(tensor: Array | Entries) -> bytes:
    """A vector is written as a matrix of one column."""
    if len(tensor.shape) > 2:
        raise UnfitError(f"cannot hold a tensor of rank {len(tensor.shape)}; use .tns or .npz")
    rows, columns = (*tensor.shape, 1, 1)[:2]
    values = portable(tensor.values if isinstance(tensor, Entries) else tensor)
    if values.dtype.kind in "biu":
        values = values.astype(np.int64)
    file = io.BytesIO()
    if isinstance(tensor, Entries):
        i, j = (*tensor.coordinates, np.zeros(len(values), np.int64))[:2]
        matrix = scipy.sparse.coo_array((values, (i, j)), shape=(rows, columns))
        scipy.io.mmwrite(file, matrix, symmetry="general")
    else:
        scipy.io.mmwrite(file, values.reshape(rows, columns), symmetry="general")
    return file.getvalue()
