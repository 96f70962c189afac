"""Dense contractions, at sizes that leave a part of each block, band and vector over."""

import numpy as np
import pytest

import sparse_opt

SIZES = {"i": 135, "j": 187, "k": 131, "b": 2}


def operands_of(subscripts, dtype, sizes=SIZES):
    rng, inputs = np.random.default_rng(0), subscripts.partition("->")[0].split(",")
    return [rng.integers(-4, 5, [sizes[n] for n in letters]).astype(dtype) for letters in inputs]


@pytest.mark.parametrize(
    ("subscripts", "dtype", "threads"),
    [
        ("ik,kj->ij", np.float64, 1),
        ("ki,jk->ij", np.float32, 2),
        ("bik,bjk->bij", np.int32, 2),
        ("ibk,bkj->ji", np.float64, 1),
        ("k,kj->j", np.float64, 2),
        ("ik,k->i", np.float32, 2),
        ("ik,ik->", np.float64, 1),
    ],
)
def test_they_give_what_numpy_does(subscripts, dtype, threads):
    for sizes in SIZES, {**SIZES, "i": 3, "j": 1}, {**SIZES, "k": 0}:
        operands = operands_of(subscripts, dtype, sizes)
        result = sparse_opt.einsum(subscripts, *operands, threads=threads)
        np.testing.assert_array_equal(result, np.einsum(subscripts, *operands))


def test_a_result_that_overlaps_an_operand_keeps_the_order_of_the_loops():
    text = """
    !M = memref<?x?xi64>
    func.func private @add_product(%a: !M, %c: !M) {
      linalg.matmul ins(%a, %a : !M, !M) outs(%c : !M)
      return
    }
    func.func @main(%a: !M) {
      call @add_product(%a, %a) : (!M, !M) -> ()
      return
    }"""
    a = np.random.default_rng(0).integers(0, 2, (5, 5))
    expected = a.copy()
    with np.errstate(over="ignore"):
        for i, j, k in np.ndindex(5, 5, 5):
            expected[i, j] += expected[i, k] * expected[k, j]
    np.testing.assert_array_equal(sparse_opt.compile(text, threads=1)(a), expected)
