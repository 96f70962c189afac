"""Statistics from the operands, and the code that is compiled for them."""

import pickle

import numpy as np
import pytest
import scipy.sparse

import sparse_opt
from sparse_opt import SparseTensor
from sparse_opt.planner.statistics import Statistics
from sparse_opt.runtime import compiler, kernel
from sparse_opt.runtime.data.measuring import measure


def matrix(size, per_row=4, seed=0):
    shape, density = (size, size), per_row / size
    return scipy.sparse.random_array(shape, density=density, format="csr", rng=seed)


@pytest.fixture
def compilations(monkeypatch):
    """Grows with each program that goes to LLVM."""
    seen, native_program = [], compiler.native_program
    monkeypatch.setattr(compiler, "native_program", lambda *a: seen.append(1) or native_program(*a))
    return seen


@pytest.mark.parametrize("format", ["csr", "csc", "dcsr", "coo"])
def test_the_largest_row_and_column_are_found(format):
    m = matrix(3000).tolil()
    m[7, :900], m[1000:1500, 2900] = 1, 1
    m = m.tocsr()
    largest = tuple(int((m != 0).sum(axis=axis).max()) for axis in (1, 0))
    assert measure(SparseTensor(m, format)) == Statistics(m.shape, m.nnz, largest)


def test_the_largest_slice_of_a_tensor_is_found():
    t = np.random.default_rng(0).random((5, 6, 7)) < 0.3
    found = measure(SparseTensor(t * 1.0, "csf"))
    assert (found.entries, found.largest[0]) == (t.sum(), t.sum(axis=(1, 2)).max())


def test_growing_operands_compile_once_or_twice(compilations):
    x = np.ones(3)
    text = sparse_opt.einsum_ir("ij,jk,k->i", matrix(3, 1), matrix(3, 1), x)
    chain = sparse_opt.compile(text, threads=1, cache=False)
    for size in 8, 2000, 2100, 3000, 9000:
        a, x = matrix(size), np.arange(size * 1.0)
        np.testing.assert_allclose(chain(a, a, x), a @ (a @ x))
    assert len(compilations) <= 2


def test_the_sizes_choose_the_order_of_a_chain(compilations):
    """Either order would take the other's operands through a square of 80 GB, or 10¹⁰ steps."""
    tall, wide = np.ones((100_000, 2)), np.ones((2, 100_000))
    text = sparse_opt.einsum_ir("ij,jk,kl->il", tall, wide, tall)
    chain = pickle.loads(pickle.dumps(sparse_opt.compile(text, threads=1, cache=False)))
    before = len(compilations)
    np.testing.assert_array_equal(chain(tall, wide, tall), tall @ (wide @ tall))
    np.testing.assert_array_equal(chain(wide, tall, wide), wide @ tall @ wide)
    assert len(compilations) > before


def test_bad_indices_are_refused_as_without_statistics():
    a, b = matrix(2000), matrix(2000)
    a.indices[5], a.indptr[9] = 1 << 30, -4
    with pytest.raises(sparse_opt.SparseOptError, match="argument 1"):
        sparse_opt.einsum("ij,jk,k->i", a, b, np.ones(2000), threads=1)


@pytest.mark.parametrize(
    ("subscripts", "per_row", "kind"),
    [
        ("ij,jk->ik", 2, scipy.sparse.csr_array),
        ("ij,jk->ik", 40, np.ndarray),
        ("ij,ij->", 2, np.float64),
    ],
)
def test_the_automatic_format_follows_the_entries(subscripts, per_row, kind):
    a = matrix(300, per_row)
    result = sparse_opt.einsum(subscripts, a, a, format="auto", threads=1)
    assert type(result) is kind
    dense = result.toarray() if scipy.sparse.issparse(result) else result
    np.testing.assert_allclose(dense, np.einsum(subscripts, a.toarray(), a.toarray()))


def test_similar_operands_find_their_code_on_disk(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    x = np.ones(3)
    text = sparse_opt.einsum_ir("ij,jk,k->i", matrix(3, 1), matrix(3, 1), x)
    for size in 2000, 2100:
        a, x = scipy.sparse.eye_array(size, format="csr"), np.arange(size * 1.0)
        kernel._remembered.cache_clear()
        np.testing.assert_array_equal(sparse_opt.compile(text, threads=1)(a, a, x), x)
        monkeypatch.setattr(compiler, "compile_anew", None)
