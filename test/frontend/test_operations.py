"""Each operation that `jit` traces gives what NumPy and SciPy give. Results share a compilation."""

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg
from jit_agreement import assert_agrees, assert_same

import sparse_opt

rng = np.random.default_rng(5)
A, B = (sp.random_array((5, 7), density=0.4, format="csr", rng=rng) for _ in range(2))
A.data -= 0.5
D, X, Y = rng.normal(size=(5, 7)), rng.normal(size=7), rng.normal(size=5)

CASES = {
    "sparse arithmetic": lambda a, b, d, x, y: (a + b, a - 2 * b, a * b, -a / 3, abs(a) ** 1.5),
    "sparse and dense": lambda a, b, d, x, y: (a + d, d - a, d * a, a * x, a / y[:, None], a / b),
    "comparisons": lambda a, b, d, x, y: (a != 0, a > b, a == 0, a < d, d >= x, a.maximum(0)),
    "products": lambda a, b, d, x, y: (a @ x, y @ a, a @ b.T, d.T @ a, x @ x, a.dot(d.T)),
    "sums": lambda a, b, d, x, y: (a.sum(), a.sum(axis=0), a.mean(axis=1), d.mean(), a.nnz),
    "extrema": lambda a, b, d, x, y: (a.max(), a.min(axis=1), d.max(axis=0, keepdims=True)),
    "slices": lambda a, b, d, x, y: (a[1:4, ::2], a[2], a[:, 3:4], a[1, 2], a[::-1], a[:, [0, 3]]),
    "dense slices": lambda a, b, d, x, y: (d[1:, -1], d[::-2, None, 1:5], x[1:] - x[:-1], d[2:2]),
    "reshapes": lambda a, b, d, x, y: (a.T, a.reshape(7, 5), d.reshape(-1), d.T.reshape(5, 1, 7)),
    "diagonals": lambda a, b, d, x, y: (a.diagonal(), a.diagonal(3), d.diagonal(-1), a.trace()),
    "triangles": lambda a, b, d, x, y: (sp.tril(a), sp.triu(a, 1), np.tril(d, -1), np.triu(d)),
    "casts": lambda a, b, d, x, y: ((9 * a).astype(int), d.astype("f"), a.toarray(), a.tocsc()),
    "ufuncs": lambda a, b, d, x, y: (np.sin(a), a.expm1(), np.exp(d), d // x, d % x, np.sign(d)),
    "choices": lambda a, b, d, x, y: (np.where(d > 0, x, 1), d.clip(0, 1), (d > 0).any(axis=0)),
    "contractions": lambda a, b, d, x, y: (
        np.einsum("ij,...j,i", d, x, y),
        np.tensordot(d, d, (0, 0)),
        np.dot(d, x),
        np.outer(x, y),
    ),
    "norms": lambda a, b, d, x, y: (
        np.linalg.norm(x),
        np.linalg.norm(d, 1),
        np.linalg.norm(d, 3, axis=1, keepdims=True),
        scipy.sparse.linalg.norm(a, axis=0),
        d.std(axis=0),
    ),
    "made inside": lambda a, b, d, x, y: (
        sp.diags_array(y) @ a,
        sp.eye_array(5, 7) - a,
        sp.eye_array(7) @ x + np.ones(a.shape[1]) / len(x),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_agrees(name):
    assert_agrees(CASES[name], A, B, D, X, Y)


def test_matrices_keep_their_own_operators():
    def function(a, x):
        return a * x, a * a.T, a.sum(axis=1), np.asarray(a.sum(axis=0)).ravel(), a[1]

    assert_agrees(function, sp.csr_matrix(A), X)


def test_the_first_sparse_operand_says_what_a_star_means():
    def function(array, matrix):
        dense = matrix.todense()
        return array * matrix, matrix * array, array * dense, dense * array

    assert_agrees(function, A[:, :5], sp.csr_matrix(B[:, :5]))


def test_a_sparse_array_of_one_element_stays_sparse():
    assert_agrees(lambda a: (a.floor(), a.real, round(a), round(a, 1)), sp.csr_array([[2.25]]))


def test_comparisons_that_scipy_does_not_broadcast():
    with pytest.raises(sparse_opt.SparseOptError, match=r"not broadcast \(5, 7\) and \(7,\)"):
        sparse_opt.jit(lambda a, b: a > b[0])(A, B)


def test_integers_divide_as_in_numpy():
    x, y = np.array([7, -7, 7, -128, 5], np.int8), np.array([2, 2, -2, -1, 0], np.int8)
    unsigned = np.array([200, 3, 0, 9, 255], np.uint8)
    assert_agrees(lambda x, y, u: (x // y, x % y, u // 7 + u, u > 100, u.sum()), x, y, unsigned)


def test_complex_numbers():
    z = sp.csr_array(A + 1j * B)
    assert_agrees(lambda z, x: (z.conj().T @ z, abs(z), (z * 2j).real, z @ x), z, X)


def test_numpy_functions_take_sparse_operands():
    def function(a, x):
        return np.where(a > 0, a, 0), np.tril(a), np.einsum("ij,j->i", a, x), np.linalg.norm(a)

    *sparse, product, norm = sparse_opt.jit(function)(A, X)
    assert_same((*(each.toarray() for each in sparse), product, norm), function(A.toarray(), X))


def test_absent_entries_count_in_products_and_extrema():
    def function(a):
        rows = np.all(a, axis=1), np.prod(np.sqrt(abs(a)), axis=1), np.max(np.sin(a), axis=1)
        return np.all(a), np.all(a[1]), np.prod(a[2]), np.min(a[0] > 0), *rows

    x = np.array([[1.0, 0, 2], [-1, -2, -3], [0, 1e300, 1e300], [0, 0, 0]])
    *others, maxima = sparse_opt.jit(function)(sp.csr_array(x))
    assert_same((*others, maxima.toarray()), function(x))


def test_results_store_no_zeros_that_scipy_drops():
    def function(a):
        return a * (a > 0), a > 0, a - a, sum([a]), 0 - a

    assert [r.nnz for r in assert_agrees(function, A)] == [r.nnz for r in function(A)]


def masked(a, u, x, threshold):
    return (
        np.where(a != 0, np.exp(u @ u.T), 0),
        np.where(a > threshold, x, a),
        (a != 0) * np.exp(a - x[:, None]),
        (a > a.T) * (x[:, None] - x),
        ((a != 0) * (a - u @ u.T) ** 2).sum(),
        np.where(a > threshold, x + a, np.inf).min(axis=1),
    )


def test_masks_keep_to_the_entries():
    """The corner of a matrix that no memory could hold dense."""
    corner, size, compiled = A[:, :5], 300_000, sparse_opt.jit(masked, threads=1)
    large = sp.csr_array(corner, copy=True)
    large.resize(size, size)
    u, x = np.resize(D, (size, 7)), np.resize(Y, size)
    for got, want in zip(
        compiled(large, u, x, 0.1), masked(corner.toarray(), D, Y, 0.1), strict=True
    ):
        part = got[(slice(5),) * got.ndim]
        assert_same(part.toarray() if sp.issparse(part) else part, want)
