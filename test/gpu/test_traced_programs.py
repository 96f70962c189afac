"""Whole programs under `jit`, whose kernels meet in ways that no single operation shows."""

import numpy as np
import pytest
import scipy.sparse as sp

import sparse_opt

pytestmark = pytest.mark.usefixtures("cuda")

X = np.array([[1.0, 2, 0, 0], [0, 3, 1, 0], [0, 0, 2, 4], [1, 0, 0, 1]])


def test_a_shared_pattern_whose_reader_transposes_it():
    def normalized(a):
        squares = (a @ a).power(2)
        return squares / squares.sum(axis=0)

    got = sparse_opt.jit(normalized, format="csc", device="cuda")(sp.csr_array(X))
    np.testing.assert_allclose(got.toarray(), normalized(sp.csr_array(X)).toarray())


def test_elements_that_scipy_lacks():
    halves = sparse_opt.to_device(sparse_opt.SparseTensor(X.astype(np.float16), "csr"))
    got = sparse_opt.jit(lambda a: (a * a).sum(axis=0), device="cuda")(halves)
    np.testing.assert_array_equal(got.get(), (X * X).sum(axis=0).astype(np.float16), strict=True)


def test_a_matrix_comes_back_as_a_matrix():
    """For an array, `*` would be another product."""
    matrix = sparse_opt.to_device(sp.csr_matrix(X))
    np.testing.assert_array_equal(matrix.get() * X, X @ X)
