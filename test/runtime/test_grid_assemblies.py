"""New patterns under a schedule for a grid, whose groups the threads of a CPU take here."""

import numpy as np
import pytest
import scipy.sparse as sp
from test_sparse_results import BSR, COO, arrays_of, assert_unchanged_in

from sparse_opt import einsum

GRID = {"group": 8}


def graph(size, entries, dtype):
    """With a few hubs. Small whole numbers add up exactly."""
    rng = np.random.default_rng(0)
    points = (rng.random((2, entries)) ** [[6], [1.5]] * size).astype(np.int32)
    values = rng.integers(-2, 4, entries).astype(dtype)
    return sp.csr_array((values, tuple(points)), shape=(size, size))


@pytest.mark.parametrize(("map", "subscripts"), [(COO, "ij,ij->ij"), (BSR, "ik,kj->ij")])
def test_formats(map, subscripts):
    assert_unchanged_in(map, subscripts, "mul" if "k" in subscripts else "add", schedule=GRID)


def test_a_semiring_on_rows_of_all_sizes():
    edges = graph(300_000, 100_000, np.int32)
    operands, how = ("ik,kj->ij", edges, edges), {"format": "csr", "semiring": "min-plus"}
    found = einsum(*operands, **how, schedule=GRID, threads=2)
    assert np.diff(found.indptr).max() > 10_000
    np.testing.assert_equal(arrays_of(found), arrays_of(einsum(*operands, **how)))


def test_narrow_floats_are_summed_wide():
    terms = sp.csr_array(np.float32([[2**24, *[1] * 64]]))
    ones = sp.csr_array(np.ones((65, 1), np.float32))
    assert einsum("ik,kj->ij", terms, ones, format="csr", schedule=GRID).data == [2**24 + 64]
