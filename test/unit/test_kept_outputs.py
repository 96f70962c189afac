"""A reduction starts from what its output holds, in every format and order of loops."""

import numpy as np
import pytest
from legalized_kernels import check, dense, kernel, overlap, reduce, region, result_of

import sparse_opt

A = np.array([[0.0, 5, 7, 0], [0, 0, 0, 0], [4, 0, 8, 1], [0, 9, 0, 3]])
B = np.array([[1.0, 6, 2, 1], [2, 3, 1, 5], [7, 3, 8, 2], [4, 1, 9, 5]])
X, KNOWN = np.array([1.0, 2, 3, 4]), np.array([2.0, 3, 50, 6])
PATHS = np.where(A != 0, A + X, np.inf).min(1)
MIN_PLUS = overlap("%p", "%a", "%b", "arith.addf %x, %y") + ";"
MIN_PLUS += reduce("%p", "arith.minimumf", "%inf")
SPY = f"%p = sparse_tensor.unary %o : f64 to f64 present = {region('x', 'arith.mulf %a, %b')}"
SAMPLED = f"{SPY} absent = {{}}; {reduce('%p', 'arith.addf', '%zero')}"
MASKED = "%m = arith.mulf %a, %b;" + overlap("%p", "%o", "%m", "arith.mulf %y, %one")
MASKED += ";" + reduce("%p", "arith.addf", "%zero")
MATRICES = ["csr", "csc", "dcsr", "dcsc", "coo"]
ALL_DENSE = "(i) -> (i : dense)"


@pytest.mark.parametrize("output", ["dense", "sparse", ALL_DENSE])
@pytest.mark.parametrize("matrix", MATRICES)
def test_min_plus_keeps_shorter_distances(matrix, output):
    text = kernel("ij,j->i", f"{matrix}|dense|{output}", MIN_PLUS)
    check(text, [A, X, KNOWN], np.minimum(PATHS, KNOWN))


@pytest.mark.parametrize(
    "options",
    ["parallelization-strategy=any-storage-any-loop", "sparse-emit-strategy=sparse-iterator"],
)
@pytest.mark.parametrize("start", [1.0, 9.0])
def test_a_single_result_is_kept(options, start):
    text = kernel("ij,j->", "dcsr|dense|dense", MIN_PLUS)
    check(text, [A, X, np.array(start)], min(start, PATHS.min()), options=options)


@pytest.mark.parametrize("options", ["", "vl=4", "enable-runtime-library=true"])
def test_compiled_min_plus(options):
    relax = sparse_opt.compile(kernel("ij,j->i", "csr|dense|dense", MIN_PLUS), options=options)
    np.testing.assert_array_equal(relax(A, X, KNOWN), np.minimum(PATHS, KNOWN))


@pytest.mark.parametrize("output", ["dense", ALL_DENSE])
@pytest.mark.parametrize("matrix", ["csr", "csc", "dcsr", "dense"])
def test_a_new_dense_output_starts_from_the_identity(matrix, output):
    text = kernel("ij,j->i", f"{matrix}|dense|{output}", MIN_PLUS, new=True)
    check(text, [A, X], (A + X).min(1) if matrix == "dense" else PATHS)


def test_an_element_that_comes_up_again_is_not_started_again():
    cube = np.arange(1.0, 9).reshape(2, 2, 2)
    text = kernel("ijk->j", "csf|dense", reduce("%a", "arith.mulf", "%one"), new=True)
    check(text, [cube], cube.prod((0, 2)))


@pytest.mark.parametrize("body", [SAMPLED, MASKED], ids=["unary", "binary"])
@pytest.mark.parametrize("factors", ["dense|dense", "csr|csc"])
@pytest.mark.parametrize("sample", [*MATRICES, "bsr2x2"])
def test_sampled_update_adds_to_the_old_values(sample, factors, body):
    old = np.kron(A[:2, :2], B[:2, :2]) if sample == "bsr2x2" else A
    text = kernel("ik,kj->ij", f"{factors}|{sample}", body)
    check(text, [A.T, B, old], old + (old != 0) * (A.T @ B))


def test_plain_sparsification_keeps_the_old_values_too():
    module = sparse_opt.parse(kernel("ik,kj->ij", "dense|dense|csc", SAMPLED))
    sparse_opt.run_pipeline(module, "sparse-reinterpret-map,sparsification")
    np.testing.assert_array_equal(dense(result_of(module, [B, B, A])), A + (A != 0) * (B @ B))
