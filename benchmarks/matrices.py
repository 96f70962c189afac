"""The matrices of the kernel benchmark: f64 CSR with 32-bit indices, sorted, without repeats."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import numpy as np
import scipy.io
from scipy import sparse

Matrix = sparse.csr_array

_GRID = 42
_QUADRANTS = (0.57, 0.19, 0.19, 0.05)
_EDGES_PER_VERTEX = 16


def canonical(pattern: sparse.sparray, seed: int = 0) -> Matrix:
    """With random positive values, so that no sum cancels."""
    matrix = Matrix(pattern)
    matrix.sum_duplicates()
    values = np.random.default_rng(seed).uniform(0.5, 1.5, matrix.nnz)
    arrays = values, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return Matrix(arrays, shape=matrix.shape)


@cache
def stencil(grid: int = _GRID) -> Matrix:
    """The 27-point stencil on a cube: regular, with every row near the diagonal."""
    line = sparse.diags_array([1.0, 1.0, 1.0], offsets=[-1, 0, 1], shape=(grid, grid))
    return canonical(sparse.kron(sparse.kron(line, line, "csr"), line, "csr"))


@cache
def uniform(size: int) -> Matrix:
    return canonical(sparse.random_array((size, size), density=_EDGES_PER_VERTEX / size, rng=size))


@cache
def rmat(scale: int = 17) -> Matrix:
    """An R-MAT graph with Graph500's parameters: a few huge rows, and many empty ones."""
    random = np.random.default_rng(scale)
    edges = _EDGES_PER_VERTEX << scale
    rows, columns = np.zeros((2, edges), np.int32)
    limits = np.cumsum(_QUADRANTS, dtype=np.float32)
    for _ in range(scale):
        draw = random.random(edges, np.float32)
        is_low = draw >= limits[1]
        rows = 2 * rows + is_low
        columns = 2 * columns + ((draw >= limits[0]) ^ is_low ^ (draw >= limits[2]))
    return canonical(sparse.coo_array((np.ones(edges), (rows, columns)), shape=(1 << scale,) * 2))


@cache
def from_file(path: Path) -> Matrix:
    return canonical(sparse.coo_array(scipy.io.mmread(path)))


def shifted(matrix: Matrix, by: int) -> Matrix:
    """Another matrix of the same kind, whose pattern partly overlaps."""
    listed = matrix.tocoo()
    places = listed.row, (listed.col + by) % matrix.shape[1]
    return canonical(sparse.coo_array((listed.data, places), shape=matrix.shape), by)


def dense(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).uniform(0.5, 1.5, shape)
