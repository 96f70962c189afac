"""A sparse matrix divided by an outer product costs its entries, unless a product is zero."""

import numpy as np
import pytest
from scipy import sparse

import sparse_opt

pytest.importorskip("llvmlite")

SCALING = """
!M = tensor<?x?xf64, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
#ij = affine_map<(i, j) -> (i, j)>
func.func @f(%a: !M, %u: tensor<?xf64>, %v: tensor<?xf64>) -> !M {
  %c0 = arith.constant 0 : index
  %m = tensor.dim %u, %c0 : tensor<?xf64>
  %n = tensor.dim %v, %c0 : tensor<?xf64>
  %empty = tensor.empty(%m, %n) : !M
  %r = linalg.generic {
      indexing_maps = [#ij, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, #ij],
      iterator_types = ["parallel", "parallel"]}
      ins(%a, %u, %v : !M, tensor<?xf64>, tensor<?xf64>) outs(%empty : !M) {
    ^bb0(%x: f64, %y: f64, %z: f64, %old: f64):
      %p = arith.mulf %y, %z : f64
      %q = arith.divf %x, %p : f64
      linalg.yield %q : f64
  } -> !M
  return %r : !M
}"""


@pytest.fixture(scope="module")
def scale():
    return sparse_opt.compile(SCALING)


@pytest.mark.parametrize(
    ("y", "z"), [(-2, 3), (0, 3), (2, np.nan), (1e-200, -1e-200), (np.inf, 0), (np.inf, 1)]
)
def test_each_element_is_as_in_numpy(scale, y, z):
    a, u, v = np.array([[1.0, 0, 2], [0, 0, 3]]), np.array([4.0, y]), np.array([5.0, z, -6])
    with np.errstate(all="ignore"):
        expected = a / np.outer(u, v)
    np.testing.assert_array_equal(scale(sparse.csr_array(a), u, v).toarray(), expected)


def test_a_matrix_with_too_many_elements_to_visit(scale):
    size = 2_000_000
    found = scale(sparse.eye_array(size, format="csr"), np.full(size, 2.0), np.full(size, -4.0))
    np.testing.assert_array_equal(found.data, np.full(size, -0.125))
