"""Under `jit`, time and memory follow the entries: nothing by the shape of these would end."""

import numpy as np
import pytest
import scipy.sparse as sp

import sparse_opt

HUGE, SMALL = 2**40, 1000


def matrix(size, kind=sp.coo_array):
    at = np.array([[3, 5, 5, 7, -1, -2], [5, 3, 5, -2, 7, -2]]) % size
    return kind(sp.coo_array(([1.0, 2, -3, 4, 5, 6], tuple(at)), shape=(size, size)))


def folded(x):
    """With what is near the end of a long axis counted from there, to compare across sizes."""
    if not sp.issparse(x):
        return x.tolist()
    x = x.tocoo()
    axes = [np.where(c > n // 2, c - n, c).tolist() for c, n in zip(x.coords, x.shape, strict=True)]
    return sorted(zip(*axes, x.data.tolist(), strict=True))


def squared(a):
    return sparse_opt.fori_loop(0, 2, lambda _, power: power @ power, a)


@pytest.mark.parametrize(
    "function",
    [
        lambda a: (a[1:100, :], a[2:, :100], a[:, 5], a[:, 5:6], a[::-1]),
        lambda a: (a + a.T, sum([a, 2 * a]), sp.tril(a), a > 1, a[None]),
        lambda a: (a[:6].tocsr().T @ a[:6], squared(a)),
        lambda a: (a[5].max(), a.sign().min(), (a * a).sum(), a.count_nonzero()),
    ],
    ids=["slices", "elementwise", "products", "reductions"],
)
def test_as_scipy_does_in_a_small_shape(function):
    got = sparse_opt.jit(function, threads=1)(matrix(HUGE))
    assert list(map(folded, got)) == list(map(folded, function(matrix(SMALL))))


def test_a_product_of_all_elements():
    assert sparse_opt.jit(lambda a: (np.prod(a), np.all(a[5])))(matrix(HUGE)) == (0, False)


def test_a_dictionary_of_keys():
    got = sparse_opt.jit(lambda a: -a)(matrix(HUGE, sp.dok_array))
    assert folded(got) == folded(-matrix(HUGE))


def test_only_rows_beyond_memory_change_the_format():
    double = sparse_opt.jit(lambda a: a + a)
    assert [double(matrix(size)).format for size in (10**6, HUGE)] == ["csr", "coo"]


def test_temporaries_have_all_rows_once_the_entries_pay_for_them():
    size, function = 10**5, sparse_opt.jit(lambda a: a[1:].sum())
    full = sp.eye_array(size, format="coo")
    assert [" : dense" in function.ir(a) for a in (matrix(size), full)] == [False, True]


@pytest.mark.parametrize(
    ("function", "error", "words"),
    [
        (lambda a: a.toarray(), sparse_opt.SparseOptError, r"axes.py:\d+: note: .* dense array"),
        (lambda a: a.sum(axis=1), MemoryError, r"axes.py:\d+: note: .* dense array"),
        (lambda a: a.reshape(-1), sparse_opt.SparseOptError, "64 bits cannot number"),
        (np.var, sparse_opt.SparseOptError, "makes a sparse array .* dense"),
        (lambda a: a + a[1:], ValueError, "cannot be broadcast"),
    ],
)
def test_what_cannot_be_is_an_error(function, error, words):
    with pytest.raises(error, match=words):
        sparse_opt.jit(function)(matrix(2**55))
