"""The Matrix Market format, read to the matrix that scipy.io.mmread gives.

That function itself will not do: it reads `1,5` and `0x10` up to where they stop making sense, and
ends the process on an array without rows or a last line without its newline.
"""

from __future__ import annotations

import io
import re

import numpy as np

from sparse_opt.runtime.data.elements import Array
from sparse_opt.runtime.data.packing import Entries
from sparse_opt.runtime.errors import UnfitError
from sparse_opt.runtime.files.request import Request
from sparse_opt.runtime.files.table import LINE, Table, fault_in, sizes_in
from sparse_opt.runtime.files.text import in_full_precision, plain_text, without_comments

_BANNER = re.compile(r"\s*+%%?matrixmarket\s(.*)")
_VALUE_COLUMNS = {
    **dict.fromkeys(["real", "double", "integer", "unsigned-integer"], 1),
    "complex": 2,
    "pattern": 0,
}
_KEYWORDS = (
    ["matrix"],
    ["coordinate", "array"],
    list(_VALUE_COLUMNS),
    ["general", "symmetric", "skew-symmetric", "hermitian"],
)


def decode(content: bytes, request: Request) -> Array | Entries:
    text = plain_text(content)
    layout, field, symmetry = _read_banner(text)
    text, rank = without_comments(text), 2 if layout == "coordinate" else 0
    line = LINE.search(text)
    if line is None:
        raise UnfitError("has no sizes; is it truncated?")
    sizes = sizes_in(line)
    if sizes is None or len(sizes) != (3 if rank else 2):
        wanted = "rows, columns and entries" if rank else "rows and columns"
        raise fault_in(line, f"which is not the numbers of {wanted}")
    entry = f"an entry for '{layout} {field}'"
    table = Table(text, line.end(), rank + _VALUE_COLUMNS[field], entry, remarks=True)
    shape = sizes[0], sizes[1]
    count = sizes[2] if rank else _stored_count(shape, symmetry)
    if len(table) < count:
        raise UnfitError(f"announces {count} entries, but has {len(table)}; is it truncated?")
    if len(table) > count:
        raise table.fault(count, f"past the {count} entries that it announces")
    values = _values(table, rank, field, request)
    if symmetry == "skew-symmetric" and values.dtype.kind in "iu":
        for row in np.flatnonzero(np.abs(values).astype(np.uint64) >> 63)[:1]:
            raise table.fault(row, "whose negation is not an integer of 64 bits")
    if not rank:
        return _array(shape, values, symmetry)
    stored = Entries(shape, [table.indices(0, shape[0]), table.indices(1, shape[1])], values)
    if symmetry == "general":
        return stored
    if symmetry == "symmetric" and request.on_triangle:
        request.on_triangle()
        return stored
    for row in np.flatnonzero(np.maximum(*stored.coordinates) >= min(shape))[:1]:
        raise table.fault(row, "whose mirror image lies outside the matrix")
    return _mirrored(stored, symmetry)


def _read_banner(text: str) -> list[str]:
    """The layout, the field and the symmetry."""
    banner = _BANNER.match(text)
    words = banner[1].split()[:4] if banner else []
    if len(words) < 4:
        raise UnfitError(
            "does not start like '%%MatrixMarket matrix coordinate real general', in UTF-8"
        )
    for word, choices in zip(words, _KEYWORDS, strict=True):
        if word not in choices:
            raise UnfitError(f"has {word[:40]!r} in its banner, in place of {' or '.join(choices)}")
    if words[1:3] == ["array", "pattern"]:
        raise UnfitError("calls itself an array and a pattern, but only a list can be a pattern")
    return words[1:]


def _stored_count(shape: tuple[int, int], symmetry: str) -> int:
    rows, columns = shape
    if symmetry == "general":
        return rows * columns
    if rows != columns:
        raise UnfitError(f"is {symmetry}, but has {rows} rows and {columns} columns")
    return rows * (rows + (-1 if symmetry == "skew-symmetric" else 1)) // 2


def _values(table: Table, column: int, field: str, request: Request) -> Array:
    if field == "pattern":
        return np.ones(len(table))
    if field == "complex":
        return table.complexes(column)
    is_integral = field.endswith("integer") or request.is_integral
    return table.integers(column) if is_integral else table.reals(column)


def _array(shape: tuple[int, int], values: Array, symmetry: str) -> Array:
    """From its columns, or from those of its lower triangle."""
    if symmetry == "general":
        return values.reshape(shape, order="F")
    columns, rows = np.triu_indices(shape[0], symmetry == "skew-symmetric")
    array = np.zeros(shape, values.dtype)
    array[columns, rows] = _mirror_images(values, symmetry)
    array[rows, columns] = values
    return array


def _mirrored(stored: Entries, symmetry: str) -> Entries:
    shape, (rows, columns), values = stored
    off_diagonal = rows != columns
    return Entries(
        shape,
        [np.append(rows, columns[off_diagonal]), np.append(columns, rows[off_diagonal])],
        np.append(values, _mirror_images(values[off_diagonal], symmetry)),
    )


def _mirror_images(values: Array, symmetry: str) -> Array:
    if symmetry == "skew-symmetric":
        return -values
    return values.conj() if symmetry == "hermitian" else values


def encode(tensor: Array | Entries) -> bytes:
    """A vector is written as a matrix of one column."""
    import scipy.io  # noqa: PLC0415 - slow to import, and reading needs none

    shape = (*tensor.shape, 1, 1)[:2]
    if not isinstance(tensor, Entries) and not tensor.size:  # As an array, SciPy cannot read it.
        tensor = Entries.of_dense(tensor)
    values = in_full_precision(tensor.values if isinstance(tensor, Entries) else tensor)
    if values.dtype == np.uint64 and int(values.max(initial=0)) < 2**63:
        values = values.astype(np.int64)  # Few readers know the field `unsigned-integer`.
    if isinstance(tensor, Entries):
        coordinates = (*tensor.coordinates, np.zeros(len(values), np.int64))[:2]
        matrix = Entries(shape, coordinates, values).to_coo()
    else:
        matrix = values.reshape(shape)
    file = io.BytesIO()
    scipy.io.mmwrite(file, matrix, symmetry="general")
    return file.getvalue()
