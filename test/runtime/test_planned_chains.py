"""Chains that are large enough for their statistics to count."""

import string

import numpy as np
import pytest
import scipy.sparse

import sparse_opt
from sparse_opt.dialects import linalg
from sparse_opt.formats import is_sparse
from sparse_opt.notation.einsum import einsum_of_names
from sparse_opt.notation.subscripts import Subscripts
from sparse_opt.planner.statistics import Statistics
from sparse_opt.runtime.planning import attach_statistics

N = 300


def matrix(seed, dtype=float):
    return scipy.sparse.random_array((N, N), density=0.1, format="lil", rng=seed, dtype=dtype)


def planned_kernels(subscripts, formats, statistics=()):
    module = sparse_opt.parse(einsum_of_names(Subscripts.read(subscripts), formats).text())
    attach_statistics(module.children()[0], [*enumerate(statistics)])
    sparse_opt.run_pipeline(module, "builtin.module(func.func(sparse-plan))")
    return module.find_all(linalg.GenericOp)


@pytest.mark.parametrize(("dtype", "threads"), [(np.float32, 2), (complex, 1)])
def test_an_infinity_meets_an_empty_row_and_a_nan_meets_zeros(dtype, threads):
    a, b, x = matrix(0, dtype), matrix(1, dtype), np.ones(N, dtype)
    b[7], b[8], x[0] = 0, 0, 0
    b[8, 0] = 1
    expected = a @ (b @ x)
    a[3, 7], a[4, 8], expected[4] = np.inf, np.nan, np.nan
    found = sparse_opt.einsum("ij,jk,k->i", a.tocsr(), b.tocsr(), x, threads=threads)
    np.testing.assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.parametrize("count", [10, 16])
def test_a_long_chain_is_a_product_with_a_vector_for_each_matrix(count):
    letters = string.ascii_lowercase
    subscripts = ",".join(letters[n : n + 2] for n in range(count - 1))
    formats = ",".join(["csr:i64"] * (count - 1) + ["dense"])
    kernels = planned_kernels(f"{subscripts},{letters[count - 1]}->a", formats)
    assert [kernel.loop_count for kernel in kernels] == [2] * (count - 1)


def test_no_temporary_pairs_the_neighbours_of_a_hub():
    star = Statistics((10**6, 10**6), 2 * 10**6, (10**6, 10**6))
    kernels = planned_kernels("ij,jk,kl,li->", "csr,csr,csr,csr", [star] * 4)
    assert all(kernel.result.type.rank < 2 for kernel in kernels)


def test_a_dimension_that_no_operand_spans_gets_no_array():
    first, *_ = planned_kernels("ij,jk,k->i", "dcsr:i64,dcsr,dense")
    assert first.loop_count == 2 and is_sparse(first.result.type)


def test_the_temporaries_of_a_small_frontier_are_sparse():
    graph, few = Statistics((10**6, 10**6), 10**7), Statistics((10**6,), 30)
    kernels = planned_kernels("i,ij,jk,kl,lm->m", "sparse:i64,csr,csr,csr,csr", [few, *[graph] * 4])
    assert all(is_sparse(kernel.result.type) for kernel in kernels[:-1])
    assert all(kernel.indexing_maps[0].positions[0] == 0 for kernel in kernels)
