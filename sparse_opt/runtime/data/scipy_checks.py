"""Checks the index arrays of SciPy's formats, which SciPy itself mostly takes on trust."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from sparse_opt.runtime.data.elements import Array
from sparse_opt.runtime.data.packing import (
    Entries,
    check_range,
    is_strictly_sorted,
    run_starts,
    sorting_order,
)
from sparse_opt.runtime.errors import UnfitError

COMPRESSED_FORMATS = ("csr", "csc", "bsr")


class Order(IntEnum):
    """How tidy the entries are. Each implies the one before."""

    ANY = 0
    WITHOUT_REPEATS = 1
    SORTED = 2


class _Verdict(NamedTuple):
    arrays: list[weakref.ref[Array]]
    about: tuple[Any, ...]
    order: Order


# A check reads every index, which takes longer than many kernels. So it is made once for each set
# of index arrays, and kept, under the identity of the last, for as long as they live.
_verdicts: dict[tuple[int, bool], _Verdict] = {}


def checked_order(matrix: Any, format: str, *, seeks_repeats: bool = False) -> Order:
    """Refuses an array in CSR, CSC, BSR or COO whose indices lead outside it.

    It takes a sort to know that an unsorted list has no repeats, so that is done only on request.
    """
    indices = matrix.coords if format == "coo" else (matrix.indptr, matrix.indices)
    about = format, matrix.shape, matrix.data.shape, format == "coo" and matrix.has_canonical_format
    key = id(indices[-1]), seeks_repeats
    verdict = _verdicts.get(key)
    if verdict is None or verdict.about != about or not _are_same(verdict.arrays, indices):
        order = (
            _check_listed(matrix, seeks_repeats) if format == "coo" else _check_compressed(matrix)
        )
        forget = _verdicts.pop
        references = [weakref.ref(array, lambda _: forget(key, None)) for array in indices]
        verdict = _verdicts[key] = _Verdict(references, about, order)
    # Whoever changes indices in place has to tell SciPy, and so tells us.
    return verdict.order if format == "coo" or matrix.has_canonical_format else Order.ANY


def _are_same(references: list[weakref.ref[Array]], arrays: Sequence[Array]) -> bool:
    for reference, array in zip(references, arrays):  # noqa: B905, SIM110 - both cost time
        if reference() is not array:
            return False
    return True


def _check_listed(matrix: Any, seeks_repeats: bool) -> Order:
    Entries(matrix.shape, matrix.coords, matrix.data).check_ranges()
    if is_strictly_sorted(matrix.coords):
        return Order.SORTED
    if not seeks_repeats:
        return Order.ANY
    order = sorting_order(matrix.coords, matrix.shape)
    is_unique = run_starts([column[order] for column in matrix.coords]).all()
    return Order.WITHOUT_REPEATS if is_unique else Order.ANY


def _check_compressed(matrix: Any) -> Order:
    shape = (1, *matrix.shape)[-2:]
    if matrix.format == "bsr":
        shape = tuple(size // block for size, block in zip(shape, matrix.blocksize, strict=True))
    major, minor = shape[::-1] if matrix.format == "csc" else shape
    positions = matrix.indptr
    if positions.shape != (major + 1,) or positions[0] or (positions[1:] < positions[:-1]).any():
        raise UnfitError(f"is malformed: its indptr must be {major + 1} numbers that rise from 0")
    count = int(positions[-1])
    if count > min(len(matrix.indices), len(matrix.data)):
        raise UnfitError(f"is malformed: its indptr counts {count} entries, more than it has")
    indices = matrix.indices[:count]
    check_range(indices, minor, 0 if matrix.format == "csc" else matrix.ndim - 1)
    ascends = np.ones(count + 1, bool)
    ascends[1:-1] = indices[1:] > indices[:-1]
    ascends[positions] = True
    return Order.SORTED if ascends.all() else Order.ANY
