"""The kernels of the benchmark: for each its program, operands and SciPy's version."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matrices import Matrix, dense, shifted
from programs import Program, encoding
from scipy import sparse

import sparse_opt

COLUMNS = 32
BLOCK = 4
_GATHERED_ROWS = 2048  # So that NumPy's temporaries stay in the cache.


class Case(NamedTuple):
    name: str
    title: str
    program: Program
    operands: Callable[[Matrix], tuple[Any, ...]]
    scipy: Callable[..., Any]
    graph_scale: int = 17


def _times_vector(a: Any) -> tuple[Any, ...]:
    return a, dense(a.shape[1])


def _times_columns(a: Any) -> tuple[Any, ...]:
    return a, dense(a.shape[1], COLUMNS)


def _factors(a: Matrix) -> tuple[Any, ...]:
    return a, dense(a.shape[0], COLUMNS), dense(a.shape[1], COLUMNS) + 1


def _shuffled(a: Matrix) -> tuple[Any, ...]:
    listed, order = a.tocoo(), np.random.default_rng(0).permutation(a.nnz)
    places = listed.row[order], listed.col[order]
    return (sparse.coo_array((listed.data[order], places), shape=a.shape),)


def blocked(a: Matrix) -> sparse.bsr_array:
    """Each entry of a corner of `a` becomes a block, for about as many values in all."""
    corner = a[: -(-a.shape[0] // BLOCK**2), : -(-a.shape[1] // BLOCK**2)]
    arrays = dense(corner.nnz, BLOCK, BLOCK), corner.indices, corner.indptr
    return sparse.bsr_array(arrays, shape=[BLOCK * n for n in corner.shape])


def _folded(a: Matrix) -> tuple[Any, ...]:
    """Each row of `a` is folded into a square."""
    listed, side = a.tocoo(), math.isqrt(a.shape[1] - 1) + 1
    entries = listed.data, (listed.row, *np.divmod(listed.col, side))
    tensor = sparse_opt.SparseTensor(entries, encoding("csf"), shape=(a.shape[0], side, side))
    return tensor, dense(side, COLUMNS), dense(side, COLUMNS) + 1


def _sampled(a: Matrix, left: np.ndarray, right: np.ndarray) -> Matrix:
    rows = np.repeat(np.arange(a.shape[0]), np.diff(a.indptr))
    dots = np.empty(a.nnz)
    for start in range(0, a.nnz, _GATHERED_ROWS):
        part = slice(start, start + _GATHERED_ROWS)
        gathered = left.take(rows[part], axis=0), right.take(a.indices[part], axis=0)
        np.einsum("ek,ek->e", *gathered, out=dots[part])
    return Matrix((a.data * dots, a.indices.copy(), a.indptr.copy()), shape=a.shape)


def _mttkrp(tensor: sparse_opt.SparseTensor, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """As two products: the fibres with `right`, and then the sum of the fibres of each slice."""
    slices, middle, fibres, last, values = tensor.arrays
    count = len(middle)
    partial = Matrix((values, last, fibres), shape=(count, len(right))) @ right
    partial *= left[middle]
    arrays = np.ones(count), np.arange(count, dtype=np.int32), slices
    return Matrix(arrays, shape=(tensor.shape[0], count)) @ partial


def _sorted_product(a: Matrix, b: Matrix) -> Matrix:
    product = a @ b
    product.sort_indices()
    return product


CASES = (
    Case(
        "spmv",
        "SpMV",
        Program("ij,j->i", ("csr", "dense", "dense")),
        _times_vector,
        lambda a, x: a @ x,
    ),
    Case(
        "spmm",
        "SpMM, 32 columns",
        Program("ij,jk->ik", ("csr", "dense", "dense")),
        _times_columns,
        lambda a, x: a @ x,
    ),
    Case(
        "sddmm",
        "SDDMM, k = 32",
        Program("ij,ik,jk->ij", ("csr", "dense", "dense", "csr")),
        _factors,
        _sampled,
    ),
    Case(
        "add",
        "sparse + sparse",
        Program("ij,ij->ij", ("csr",) * 3, "addf"),
        lambda a: (a, shifted(a, 1)),
        lambda a, b: a + b,
    ),
    Case(
        "spgemm",
        "SpGEMM",
        Program("ik,kj->ij", ("csr",) * 3),
        lambda a: (a, a if a.shape[0] == a.shape[1] else a.T.tocsr()),
        _sorted_product,
        graph_scale=13,
    ),
    Case(
        "convert",
        "COO to CSR",
        Program("ij->ij", ("coo", "csr"), "convert"),
        _shuffled,
        lambda a: a.tocsr(),
    ),
    Case(
        "mttkrp",
        "MTTKRP, rank 32",
        Program("ijk,jl,kl->il", ("csf", "dense", "dense", "dense")),
        _folded,
        _mttkrp,
    ),
    Case(
        "bsr",
        "BSR 4x4 SpMM",
        Program("ij,jk->ik", ("bsr", "dense", "dense")),
        lambda a: _times_columns(blocked(a)),
        lambda a, x: a @ x,
    ),
    Case(
        "csc",
        "CSC SpMV",
        Program("ij,j->i", ("csc", "dense", "dense")),
        lambda a: _times_vector(a.tocsc()),
        lambda a, x: a @ x,
    ),
    Case(
        "add3",
        "three-way sum",
        Program("ij,ij,ij->ij", ("csr",) * 4, "addf"),
        lambda a: (a, shifted(a, 1), shifted(a, 2)),
        lambda a, b, c: a + b + c,
    ),
)
