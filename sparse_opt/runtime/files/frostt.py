"""The FROSTT format: a line for each entry, with its coordinates, from 1, and its value.

The extended format starts with two more lines: the rank and the number of entries, and the sizes.
A complex value is `(re,im)`, as sparse_tensor.out writes it, `(re+imj)`, as numpy.savetxt does, or
in the extended format two numbers.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import islice

import numpy as np

from sparse_opt.library.writer import frostt_text
from sparse_opt.runtime.data.elements import Array
from sparse_opt.runtime.data.packing import Entries
from sparse_opt.runtime.errors import UnfitError
from sparse_opt.runtime.files.request import Request
from sparse_opt.runtime.files.table import LINE, Table, fault_in, sizes_in
from sparse_opt.runtime.files.text import in_full_precision, plain_text, without_comments

# numpy.savetxt writes all columns in one type.
_COMPLEX_INDEX = re.compile(r"\(([^()\s]+)(?<!e)\+0\.?0*(?:e\+00)?j\)(?=[ \t]*\()")
_COMPLEX_VALUE = re.compile(
    r"\((?:([^,()\n]*),([^,()\n]*)|([^()\s]*[^()\se+])\+?([-+][^()\s]+)j)\)"
)


def decode(content: bytes, request: Request) -> Entries:
    text = _COMPLEX_INDEX.sub(r"\1 ", without_comments(plain_text(content)))
    text, pairs = _COMPLEX_VALUE.subn(r" \1\3 \2\4", text)
    first = list(islice(LINE.finditer(text), 3))
    if not first:
        raise UnfitError("has no entries and no sizes")
    if header := _header(first, request):
        count, shape = header
        rank, start = len(shape), first[1].end()
        is_complex = len(first) == 3 and len(first[2][0].split()) == rank + 2
    else:
        is_complex, start = pairs > 0, 0
        rank = len(first[0][0].split()) - 1 - is_complex
        if rank < 1:
            raise fault_in(first[0], "which is not indices and a value between spaces, in UTF-8")
    entry = f"{rank} {'index' if rank == 1 else 'indices'} and a value"
    table = Table(text, start, rank + 1 + is_complex, entry, remarks=False)
    if header:
        if len(table) != count:
            hint = "; is it truncated?" if len(table) < count else ""
            raise UnfitError(f"announces {count} entries, but has {len(table)}{hint}")
        coordinates = [table.indices(axis, size) for axis, size in enumerate(shape)]
    else:
        coordinates = [table.indices(axis) for axis in range(rank)]
        shape = tuple(int(column.max()) + 1 for column in coordinates)
    if is_complex:
        return Entries(shape, coordinates, table.complexes(rank))
    return Entries(
        shape, coordinates, table.integers(rank) if request.is_integral else table.reals(rank)
    )


def _header(first: Sequence[re.Match[str]], request: Request) -> tuple[int, tuple[int, ...]] | None:
    """The number of entries and the shape, if the lines start with them."""
    if len(first) < 2:
        return None
    counts, shape = map(sizes_in, first[:2])
    if not counts or not shape or len(counts) != 2 or counts[0] != len(shape):
        return None
    # The head of a matrix looks like two entries of a vector.
    if len(shape) == 2:
        is_vector = (
            len(first[2][0].split()) == 2
            if first[2:]
            else request.rank == 1 and (counts[1] or 1 not in shape)
        )
        if is_vector:
            return None
    return counts[1], tuple(shape)


def encode(tensor: Array | Entries) -> bytes:
    if not isinstance(tensor, Entries):
        tensor = Entries.of_dense(np.atleast_1d(tensor))
    shape, coordinates, values = tensor
    numbers = in_full_precision(values).tolist()
    spelled = [f"{n.real} {n.imag}" if isinstance(n, complex) else str(n) for n in numbers]
    points = zip(*(column.tolist() for column in coordinates), strict=True)
    return frostt_text(shape, points, spelled).encode()
