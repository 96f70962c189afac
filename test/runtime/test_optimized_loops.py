"""Optimised loops give NumPy's results, at every remainder of a vector or an unrolled loop."""

import numpy as np
import pytest
from scipy import sparse
from support import sparse_opt as run_tool

import sparse_opt

pytest.importorskip("llvmlite")

WIDTHS = [0, 1, 7, 8, 9, 16, 23, 31, 32, 33, 63, 64, 127, 130]
KERNELS = [
    ("ij,j->i", "csr", "dense", np.float64),
    ("ij,j->i", "csc", "dense", np.float32),
    ("ij,jk->ik", "csr", "dense", np.float64),
    ("ij,jk->ik", "csc", "dense", np.int64),
    ("ij,i->j", "dcsr", "dense", np.float64),
    ("ij,jk->ik", "dcsr", "dense", np.int32),
    ("ij,jk->ik", "bsr4x2", "dense", np.float32),
    ("ij,ik,jk->ij", "csr", "csr", np.float64),
    ("ijl,jk,lk->ik", "csf", "dense", np.float64),
]


def small_integers(random, shape, dtype):
    """Their sums are exact in any order."""
    return random.integers(-3, 4, shape).astype(dtype)


def uneven_rows(random, shape, dtype):
    """From empty rows to full ones."""
    density = random.random(shape[:1] + (1,) * (len(shape) - 1)) ** 4
    return small_integers(random, shape, dtype) * (random.random(shape) < density)


@pytest.mark.parametrize(("subscripts", "format", "result", "dtype"), KERNELS)
def test_kernels_on_two_threads(subscripts, format, result, dtype):
    random = np.random.default_rng(0)
    first, *others = subscripts.partition("->")[0].split(",")
    sizes = {"i": 40, "j": 60, "l": 200} if "l" in first else {"i": 400, "j": 1200}
    entries = uneven_rows(random, tuple(sizes[i] for i in first), dtype)
    tensor = sparse_opt.SparseTensor(entries, format)
    for sizes["k"] in WIDTHS if "k" in subscripts else [0]:
        factors = [small_integers(random, [sizes[i] for i in term], dtype) for term in others]
        actual = sparse_opt.einsum(subscripts, tensor, *factors, format=result, threads=2)
        expected = np.einsum(subscripts, entries * 1.0, *factors, optimize=("greedy", 10**7))
        np.testing.assert_array_equal(actual if result == "dense" else actual.toarray(), expected)


ACCUMULATE = """
#csr = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
func.func @f(%a: tensor<?x?xf64, #csr>, %b: tensor<?x?xf64>, %c: tensor<?x?xf64>)
    -> tensor<?x?xf64> {
  %0 = linalg.matmul ins(%a, %b : tensor<?x?xf64, #csr>, tensor<?x?xf64>)
                     outs(%c : tensor<?x?xf64>) -> tensor<?x?xf64>
  return %0 : tensor<?x?xf64>
}
"""


@pytest.mark.parametrize(
    ("levels", "threads"), [("i : dense, j : compressed", 1), ("j : dense, i : compressed", 3)]
)
def test_a_result_that_is_an_argument(levels, threads):
    random = np.random.default_rng(1)
    a = sparse.csr_array(uneven_rows(random, (200, 200), float))
    b, c = small_integers(random, (2, 200, 45), float)
    text = ACCUMULATE.replace("i : dense, j : compressed", levels)
    kernel = sparse_opt.compile(text, threads=threads)
    assert list(kernel._function.written) == [2]  # The test for overlap causes no copies.
    np.testing.assert_array_equal(kernel(a, b, c), c + a @ b)
    expected = b + a @ b
    np.testing.assert_array_equal(kernel(a, b, b, out=b), expected)


@pytest.mark.parametrize(
    ("subscripts", "format"), [("ij,jk->ik", "bsr2x2"), ("ij,ik,jk->i", "csr")]
)
def test_each_pass_keeps_the_meaning(subscripts, format):
    text = sparse_opt.einsum_ir(subscripts, format, *["dense"] * subscripts.count(","))
    options = "optimize enable-runtime-library=false parallelization-strategy=dense-outer-loop"
    status, _, err = run_tool(f"--sparsifier={options}", "--verify-semantics", stdin=text)
    assert status == 0, err
    assert "checked 1 of 1 function" in err


@pytest.mark.parametrize(
    ("dtype", "sampled", "element"),
    [
        (np.float64, 1e-200, 1e200),
        (np.float64, 1e200, 1e-200),
        (np.float64, 0.0, 1e200),
        (np.float32, 1e-25, 1e25),
        (np.float32, 1e25, 1e-25),
    ],
)
def test_a_sampled_product_is_right_where_the_plain_product_is_out_of_range(
    dtype, sampled, element
):
    a = sparse.csr_array(np.ones((3, 10), dtype))
    a.data[:] = sampled
    left, right = np.full((3, 5), element, dtype), np.full((10, 5), element, dtype)
    actual = sparse_opt.einsum("ij,ik,jk->ij", a, left, right, format="csr")
    np.testing.assert_allclose(actual.data, np.full(30, sampled * element * element * 5), 1e-6)


def test_an_infinite_sample_meets_each_term():
    a = sparse.csr_array([[1.0, np.inf, 2.0, np.inf, 3.0]])
    right = np.array([[1.0, 1], [2, -1], [1, 1], [1, 1], [1, 1]])
    actual = sparse_opt.einsum("ij,ik,jk->ij", a, np.ones((1, 2)), right, format="csr")
    np.testing.assert_array_equal(actual.data, [2, np.nan, 4, np.inf, 6])


@pytest.mark.parametrize("columns", [32, 44, 57])
def test_a_result_that_is_too_large_for_the_caches(columns):
    random = np.random.default_rng(2)
    a = sparse.random_array((100_000, 50), density=0.02, rng=random, format="csr").ceil()
    b = small_integers(random, (50, columns), float)
    np.testing.assert_array_equal(sparse_opt.einsum("ij,jk->ik", a, b, threads=2), a @ b)
