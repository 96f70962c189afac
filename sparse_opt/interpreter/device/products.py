"""What the sparse library computes. As in LLVM's wrappers, a product is added to its output."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from sparse_opt.interpreter.device.descriptors import DenseTensor, SparseMatrix
from sparse_opt.interpreter.elements import Array, Shape, cast_array
from sparse_opt.interpreter.faults import Fault
from sparse_opt.interpreter.memory import Memory, spell_shape

_PRODUCTS_PER_STEP = 16


def _widened(values: Array, mode: str = "") -> Array:
    """The library does not say in which order it sums, or how often it rounds."""
    wide: Array = values.astype(
        {"f": np.float64, "c": np.complex128}.get(values.dtype.kind, np.int64)
    )
    return wide.conj() if mode == "CONJUGATE_TRANSPOSE" else wide


def oriented(shape: Shape, mode: str) -> Shape:
    return shape if mode == "NON_TRANSPOSE" else shape[::-1]


def check_product(a: Shape, b: Shape, c: Shape) -> None:
    if len(a) != 2 or a[1:] != b[:1] or c != a[:1] + b[1:]:
        raise Fault(f"cannot multiply {spell_shape(a)} by {spell_shape(b)} into {spell_shape(c)}")


def _dense(tensor: DenseTensor, mode: str) -> Array:
    array = _widened(tensor.view().read(), mode)
    return array if mode == "NON_TRANSPOSE" else array.T


class Triples(NamedTuple):
    rows: Array
    cols: Array
    values: Array


def _groups_of_four(matrix: SparseMatrix, mode: str, elements: Array) -> Array:
    """Along the dimension that is summed."""
    array = elements.reshape(matrix.shape)
    array = array if mode == "NON_TRANSPOSE" else array.T
    if array.shape[1] % 4:
        raise Fault(f"cannot split rows of {array.shape[1]} elements into groups of four")
    return array.reshape(array.shape[0], array.shape[1] // 4, 4)


def _smallest_two(groups: Array) -> Array:
    """Of equal magnitudes, the earlier stays."""
    return np.argsort(-np.abs(_widened(groups)), axis=2, kind="stable")[..., 2:]


def prune(memory: Memory, matrix: SparseMatrix, mode: str) -> None:
    """In place, to the two largest magnitudes in each group."""
    groups = _groups_of_four(matrix, mode, matrix.values().writable())
    ranked = np.sort(np.abs(_widened(groups)), axis=2)
    if ((ranked[..., 1] == ranked[..., 2]) & (ranked[..., 1] != 0)).any():
        memory.leave_open("pruning to 2:4 meets equal magnitudes")
    np.put_along_axis(groups, _smallest_two(groups), 0, axis=2)


def triples(matrix: SparseMatrix, mode: str) -> Triples:
    (rows, cols), values = matrix.pattern(), matrix.values().read()
    if matrix.format == "2:4":
        groups = _groups_of_four(matrix, mode, values)
        if np.take_along_axis(groups, _smallest_two(groups), axis=2).any():
            raise Fault("finds more than two nonzeros in a group of four, and does not prune them")
        kept = np.ones(len(values), bool)
        np.put_along_axis(_groups_of_four(matrix, mode, kept), _smallest_two(groups), False, axis=2)
        rows, cols, values = rows[kept], cols[kept], values[kept]
    if mode != "NON_TRANSPOSE":
        rows, cols = cols, rows
    return Triples(rows, cols, _widened(values, mode))


def sparse_times_dense(
    memory: Memory, a: SparseMatrix, b: DenseTensor, c: DenseTensor, modes: tuple[str, str]
) -> None:
    (rows, cols, values), right = triples(a, modes[0]), _dense(b, modes[1])
    memory.spend(len(values) * right[:1].size // _PRODUCTS_PER_STEP)
    products = (values * right[cols].T).T
    output = c.view()
    total = _widened(output.read())
    total = total.astype(np.result_type(total, products))
    np.add.at(total, rows, products)
    output.write(cast_array(total, c.element))


def sampled_product(
    memory: Memory, a: DenseTensor, b: DenseTensor, c: SparseMatrix, modes: tuple[str, str]
) -> None:
    left, right, (rows, cols) = _dense(a, modes[0]), _dense(b, modes[1]), c.pattern()
    memory.spend(len(rows) * len(right) // _PRODUCTS_PER_STEP)
    total = _widened(c.values().read()) + (left[rows] * right.T[cols]).sum(axis=1)
    c.values().write(cast_array(total, c.element))


def sparse_product(
    memory: Memory, a: SparseMatrix, b: SparseMatrix, modes: tuple[str, str]
) -> Triples:
    """Sorted, with an entry wherever two entries meet, even if their sum is zero."""
    left, right = triples(a, modes[0]), triples(b, modes[1])
    rows_of_b: dict[int, list[tuple[int, Any]]] = {}
    for k, j, y in zip(right.rows.tolist(), right.cols.tolist(), right.values, strict=True):
        rows_of_b.setdefault(k, []).append((j, y))
    sums: dict[tuple[int, int], Any] = {}
    for i, k, x in zip(left.rows.tolist(), left.cols.tolist(), left.values, strict=True):
        memory.spend(len(rows_of_b.get(k, ())))
        for j, y in rows_of_b.get(k, ()):
            sums[i, j] = sums.get((i, j), 0) + x * y
    points = sorted(sums)
    rows, cols = np.array(points, np.int64).reshape(-1, 2).T
    return Triples(rows, cols, np.array([sums[point] for point in points]))
