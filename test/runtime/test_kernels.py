"""compile and einsum."""

import ctypes
import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse
import scipy_agreement
from allocations import allocated_bytes
from support import EXAMPLES

import sparse_opt
from sparse_opt import SparseOptError, SparseTensor
from sparse_opt.runtime import cache, compiler
from sparse_opt.runtime.kernel import _remembered
from sparse_opt.runtime.native.support import support_addresses

SMALL = scipy.sparse.random_array((12, 8), density=0.3, format="csr", rng=0)
LARGE = scipy.sparse.random_array((2000, 2000), density=0.05, format="csr", rng=0)
CSR = "#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>\n"
DIVIDE = """
func.func @f(%a: memref<?xi32>, %limit: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %a, %c0 : memref<?xi32>
  %sum = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%limit) -> i32 {
    %x = memref.load %a[%i] : memref<?xi32>
    %fits = arith.cmpi sle, %x, %limit : i32
    cf.assert %fits, "too large"
    %q = arith.divsi %limit, %x : i32
    scf.reduce(%q : i32) {
    ^bb0(%l: i32, %r: i32):
      %s = arith.addi %l, %r : i32
      scf.reduce.return %s : i32
    }
  }
  return %sum : i32
}
"""


@pytest.fixture(scope="module")
def spmv():
    return sparse_opt.compile(EXAMPLES / "spmv.mlir", threads=2)


def test_kernels_agree_with_scipy():
    assert [case for case in scipy_agreement.faults(LARGE[:600], ["csr"], [2]) if case[1]] == []


def test_arguments_change_only_through_out(spmv):
    x, y, other = np.arange(8.0), np.ones(12), np.empty(24)[::2]
    expected = SMALL @ x + 1
    assert np.allclose(spmv(SMALL, x, y), expected)
    assert spmv(SMALL, x, y, out=other) is other
    assert np.allclose(other, expected) and (y == 1).all()
    assert spmv(SMALL, x, y, out=y) is y
    assert np.allclose(y, expected)
    square, expected = SMALL[:8], SMALL[:8] @ x + x
    assert np.allclose(spmv(square, x, x, out=x), expected)


def test_sparse_argument_is_scaled_on_a_copy():
    kernel = sparse_opt.compile(
        CSR
        + """
        func.func @f(%a: tensor<?x?xf64, #CSR>) -> tensor<?x?xf64, #CSR> {
          %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>],
                               iterator_types = ["parallel", "parallel"]}
              outs(%a : tensor<?x?xf64, #CSR>) {
          ^bb0(%x: f64):
            %y = arith.negf %x : f64
            linalg.yield %y : f64
          } -> tensor<?x?xf64, #CSR>
          return %r : tensor<?x?xf64, #CSR>
        }"""
    )
    matrix = SMALL.copy()
    assert (kernel(matrix) + SMALL).nnz == (matrix - SMALL).nnz == 0
    assert kernel(matrix, out=matrix) is matrix
    assert (matrix + SMALL).nnz == 0


def test_results_share_memory_with_nothing():
    kernel = sparse_opt.compile("""
        func.func @f(%a: tensor<?xf32>, %z: complex<f64>)
            -> (tensor<?xf32>, tensor<2xi8>, tensor<1xcomplex<f64>>, tensor<1xcomplex<f64>>, i1) {
          %constant = arith.constant dense<[1, 2]> : tensor<2xi8>
          %new = tensor.from_elements %z : tensor<1xcomplex<f64>>
          %true = arith.constant true
          return %a, %constant, %new, %new, %true
              : tensor<?xf32>, tensor<2xi8>, tensor<1xcomplex<f64>>, tensor<1xcomplex<f64>>, i1
        }""")
    given = np.ones(2, np.float32)
    for _ in range(2):
        results = kernel(given, 2j)
        assert [result.tolist() for result in results] == [[1, 1], [1, 2], [2j], [2j], True]
        for result in results[:3]:
            result[0] = 7
        assert (given[0], results[3][0]) == (1, 2j)


def test_memrefs_are_returned_or_updated():
    kernel = sparse_opt.compile("""
        func.func @f(%from: memref<?xi64>, %to: memref<?xi64>) {
          memref.copy %from, %to : memref<?xi64> to memref<?xi64>
          return
        }""")
    target = np.zeros(2, np.int64)
    assert (kernel([3, 4], target).tolist(), target.tolist()) == ([3, 4], [0, 0])
    kernel([3, 4], target, out=target)
    assert target.tolist() == [3, 4]


@pytest.mark.parametrize(
    ("subscripts", "operands", "format", "kind"),
    [
        ("ij,j", (SMALL.astype(np.float32), np.arange(8) * 1j), "dense", np.ndarray),
        ("ij,ij->", (SMALL.tobsr((3, 2)), SMALL.toarray()), "dense", np.float64),
        ("ij->ij", ((200 * SMALL).astype(np.uint8).tocoo(),), "csc", scipy.sparse.csc_array),
        (
            "ijk,k->ij",
            (SparseTensor(np.eye(4).reshape(2, 2, 4)), [1, 2, 3, 4]),
            "dcsr",
            SparseTensor,
        ),
        ("ij,->ij", (np.eye(2, dtype=ml_dtypes.bfloat16), np.int8(3)), "csr", SparseTensor),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_einsum_agrees_with_numpy(subscripts, operands, format, kind):
    def dense(value):
        return (value.toarray() if hasattr(value, "toarray") else np.array(value)).astype(complex)

    result = sparse_opt.einsum(subscripts, *operands, format=format, threads=1)
    assert type(result) is kind
    assert np.allclose(dense(result), np.einsum(subscripts, *map(dense, operands)))


def test_einsum_takes_the_widths_of_its_operands():
    assert "crdWidth = 32" in sparse_opt.einsum_ir("ij,j->i", SMALL, np.ones(8))
    assert "Width" not in sparse_opt.einsum_ir("ij,j->i", "csr", "dense")


@pytest.mark.parametrize(
    ("subscripts", "format", "message"),
    [
        ("ij,j->i", "dense", "has 2 operands, but got 1"),
        ("i->i", "dense", "argument 1 has rank 2"),
        ("ij->k", "dense", "no operand has"),
        ("...j->j", "dense", "needs an ellipsis"),
        ("ij->i", "csr", "for 2 dimensions, not 1"),
        ("ij->ij", "crs", "no format 'crs'"),
    ],
)
def test_einsum_refusals(subscripts, format, message):
    with pytest.raises(SparseOptError, match=message):
        sparse_opt.einsum(subscripts, SMALL, format=format)


def test_a_result_too_wide_for_its_encoding_is_an_error():
    format = "#sparse_tensor.encoding<{ map = (i) -> (i : compressed), posWidth = 8 }>"
    assert sparse_opt.einsum("i->i", np.ones(255), format=format).nnz == 255
    with pytest.raises(SparseOptError, match="posWidth = 8"):
        sparse_opt.einsum("i->i", np.ones(256), format=format)


@pytest.mark.parametrize("kind", [np.asarray, scipy.sparse.csr_array])
def test_a_result_that_does_not_divide_into_its_blocks_is_an_error(kind):
    for size in (0, 6):
        matrix = sparse_opt.einsum("ij->ij", kind(np.eye(size)), format="bsr3x3")
        np.testing.assert_array_equal(matrix.toarray(), np.eye(size))
    with pytest.raises(SparseOptError, match="does not divide into blocks of 3"):
        sparse_opt.einsum("ij->ij", kind(np.eye(4)), format="bsr3x3")


def test_two_entries_never_share_one_singleton():
    source = """#One = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : singleton) }>
    func.func @f(%a: tensor<2x2xf64>) -> tensor<2x2xf64, #One> {
      %r = sparse_tensor.convert %a : tensor<2x2xf64> to tensor<2x2xf64, #One>
      return %r : tensor<2x2xf64, #One>
    }"""
    convert = sparse_opt.compile(source, options="optimize=false")
    assert convert(np.eye(2)).nnz == 2
    with pytest.raises(SparseOptError, match="needs 'nonunique'"):
        convert(np.ones((2, 2)))


@pytest.mark.parametrize("source", ["csr", "coo"])
def test_coordinates_do_not_wrap_at_32_bits(source):
    levels = "(i, j) -> (i : dense, j : compressed)"
    format = f"#sparse_tensor.encoding<{{ map = {levels}, posWidth = 32, crdWidth = 32 }}>"

    def copy(size):
        row = scipy.sparse.coo_array(([1.0], ([0], [size - 1])), shape=(1, size))
        return sparse_opt.einsum("ij->ij", row.asformat(source), format=format)

    assert copy(2**32).indices.tolist() == [2**32 - 1]
    with pytest.raises(SparseOptError, match="crdWidth = 32"):
        copy(2**32 + 1)


def test_failures_on_any_thread_raise_and_leave_the_pool_usable():
    kernel = sparse_opt.compile(DIVIDE, threads=3)
    for place, value, message in (0, 0, ":10:10: .* by zero"), (-1, 9, ":9:5: .* too large"):
        numbers = np.full(1_000_001, 2, np.int32)
        assert kernel(numbers, 6) == 6 + 3 * len(numbers)
        numbers[place] = value
        with pytest.raises(SparseOptError, match=message):
            kernel(numbers, 6)
    assert kernel(numbers[:0], 6) == 6


def test_calls_from_several_threads(spmv):
    def is_right(scale):
        x = np.full(2000, float(scale))
        return np.allclose(spmv(LARGE, x, np.zeros(2000)), LARGE @ x)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(40)))


def test_a_forked_child_starts_threads_only_for_large_loops(spmv):
    def count_threads(matrix):
        x = np.ones(matrix.shape[1])
        assert np.allclose(spmv(matrix, x, np.zeros(matrix.shape[0])), matrix @ x)
        return 1 + ctypes.c_int64.from_address(support_addresses()["sparse_opt.workers"]).value

    count_threads(LARGE)
    with warnings.catch_warnings(action="ignore"):
        child = os.fork()
    if not child:
        counts = None
        try:
            counts = count_threads(SMALL), count_threads(LARGE)
        finally:
            os._exit(counts != (1, 2))
    assert os.waitpid(child, 0)[1] == 0


def test_temporaries_and_results_are_freed():
    def in_use_after(calls):
        for _ in range(calls):
            sparse_opt.einsum("ij,jk->ik", SMALL, transposed, format="csr", threads=2)
        return allocated_bytes()

    transposed = SMALL.T.tocsr()
    before = in_use_after(10)
    assert in_use_after(2000) - before < 30_000


def test_cache(tmp_path, monkeypatch):
    def compilations(text="func.func @f(%a: i8) -> i8 { return %a : i8 }", **options):
        _remembered.cache_clear()
        before = len(compiled)
        assert sparse_opt.compile(text, **options)(5) == 5
        return len(compiled) - before

    compiled, compile_anew = [], compiler.compile_anew
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(compiler, "compile_anew", lambda *a: compiled.append(a) or compile_anew(*a))
    assert (compilations(), compilations(), compilations(cache=False)) == (1, 0, 1)
    assert compilations(options="vl=4") == 1
    for entry in Path(tmp_path, "sparse-opt", "kernels").iterdir():
        entry.write_bytes(entry.read_bytes()[:-1] + b"?")
    assert (compilations(), compilations()) == (1, 0)
    monkeypatch.setattr(cache, "_compiler_fingerprint", lambda: "edited")
    assert compilations() == 1
    monkeypatch.setenv("XDG_CACHE_HOME", os.devnull)
    assert compilations() == 1


def test_a_scale_counts_for_its_power_of_two():
    scale = sparse_opt.compile("""
    func.func @f(%h: f16, %x: f32, %scale: f32) -> (f32, f16) {
      %up = arith.scaling_extf %h, %scale : f16, f32 to f32
      %down = arith.scaling_truncf %x, %scale : f32, f32 to f16
      return %up, %down : f32, f16
    }""")
    assert scale(1.5, 6.0, -5.0) == (6, 1.5)
    assert np.isnan(scale(1.5, 6.0, np.nan)).all()
