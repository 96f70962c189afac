"""Index arrays that change in place between calls, without a word to SciPy."""

import copy
import pickle

import numpy as np
import pytest
import scipy.sparse
from support import EXAMPLES

import sparse_opt
from sparse_opt import SparseOptError, SparseTensor
from sparse_opt.runtime.data import scipy_arrays
from sparse_opt.runtime.interpreted import InterpretedFunction
from sparse_opt.runtime.kernel import Kernel
from sparse_opt.runtime.signature import Checked

N = 300
X, COLUMNS = np.arange(1.0, N + 1), np.arange(3.0 * N).reshape(N, 3)
FORMATS = ["csr", "csc", "bsr", "coo"]
SUM = """
#F = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), WIDTHS }>
#G = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), crdWidth = 16 }>
#each = affine_map<(i, j) -> (i, j)>
func.func @f(%a: tensor<300x300xf64, #F>, %b: tensor<300x300xf64, #F>) -> tensor<300x300xf64, #G> {
  %e = tensor.empty() : tensor<300x300xf64, #G>
  %r = linalg.generic {indexing_maps = [#each, #each, #each],
                       iterator_types = ["parallel", "parallel"]}
      ins(%a, %b : tensor<300x300xf64, #F>, tensor<300x300xf64, #F>)
      outs(%e : tensor<300x300xf64, #G>) {
  ^bb0(%x: f64, %y: f64, %o: f64):
    %s = arith.subf %x, %y : f64
    linalg.yield %s : f64
  } -> tensor<300x300xf64, #G>
  return %r : tensor<300x300xf64, #G>
}
"""


def random_matrix(format="csr", seed=0, density=0.02):
    matrix = scipy.sparse.random_array((N, N), density=density, format="csr", rng=seed)
    matrix.data = np.ceil(9 * matrix.data)
    matrix = matrix.tobsr((2, 2)) if format == "bsr" else matrix.asformat(format)
    matrix.sum_duplicates()
    return matrix


def minor(matrix):
    return matrix.coords[1] if matrix.format == "coo" else matrix.indices


def limit(matrix):
    return N // 2 if matrix.format == "bsr" else N


def dense(value):
    """By none of SciPy's flags."""
    if not scipy.sparse.issparse(value):
        return value.toarray() if isinstance(value, SparseTensor) else np.asarray(value)
    listed, array = value.tocoo(), np.zeros(value.shape)
    np.add.at(array, listed.coords, listed.data)
    return array


def renumber(matrix, at):
    minor(matrix)[:] = limit(matrix) - 1 - minor(matrix)


def repeat(matrix, at):
    minor(matrix)[at] = minor(matrix)[at - 1]


def move_one(matrix, at):
    minor(matrix)[at] = (minor(matrix)[at] + limit(matrix) // 2) % limit(matrix)


def move_to_another_row(matrix, at):
    if matrix.format == "coo":
        matrix.coords[0][at] = 7
    else:
        matrix.indptr[7:9] = matrix.indptr[6]


def too_large(matrix, at):
    minor(matrix)[at] = limit(matrix)


def negative(matrix, at):
    minor(matrix)[at] = -1


def wild_row(matrix, at):
    (matrix.coords[0] if matrix.format == "coo" else matrix.indptr)[at % 100] = 2**30


def check_changes(call, expect, make):
    for at in 1, 777, -1:
        for change in renumber, repeat, move_one, move_to_another_row:
            matrix = make()
            call(matrix)
            change(matrix, at)
            before, result = minor(matrix).copy(), call(matrix)
            assert np.array_equal(dense(result), expect(dense(matrix))), (change, at)
            assert np.array_equal(minor(matrix), before)
            if scipy.sparse.issparse(result):
                assert scipy_arrays.is_canonical(result)
        for change in too_large, negative, wild_row:
            matrix = make()
            call(matrix)
            change(matrix, at)
            with pytest.raises(SparseOptError, match=r"argument [12] .*(the index|malformed)"):
                call(matrix)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("subscripts", "others", "result", "threads"),
    [
        ("ij,j->i", [X], "dense", 2),
        ("ij,jk->ik", [COLUMNS], "dense", 1),
        ("ij->j", [], "dense", 1),
        ("ij,ij->i", [random_matrix(seed=1)], "dense", 2),
        ("ij,jk->ik", [random_matrix(seed=1)], "csr", 2),
        ("ij,ik,jk->ij", [COLUMNS, COLUMNS], "csr", 1),
    ],
)
def test_the_next_call_sees_a_change(format, subscripts, others, result, threads):
    check_changes(
        lambda a: sparse_opt.einsum(subscripts, a, *others, format=result, threads=threads),
        lambda a: np.einsum(subscripts, a, *map(dense, others), optimize=True),
        lambda: random_matrix(format),
    )


@pytest.mark.parametrize("widths", ["posWidth = 32, crdWidth = 32", "posWidth = 16"])
def test_a_sum_checks_order_as_it_merges(widths):
    kernel, other = sparse_opt.compile(SUM.replace("WIDTHS", widths)), random_matrix(seed=1)
    assert {parameter.checked for parameter in kernel.signature.parameters} == {
        Checked.WHILE_RUNNING
    }
    check_changes(lambda a: kernel(a, other), lambda a: a - dense(other), random_matrix)
    check_changes(lambda a: kernel(other, a), lambda a: dense(other) - a, random_matrix)
    beyond_16_bits = random_matrix()
    beyond_16_bits.indices[-1] += 2**16
    with pytest.raises(SparseOptError, match=r"argument 1 .* the index"):
        kernel(beyond_16_bits, other)


def test_the_interpreter_sees_a_change():
    kernel = Kernel(InterpretedFunction(sparse_opt.parse((EXAMPLES / "spmv.mlir").read_text())))
    matrix = scipy.sparse.csr_array(np.eye(3))
    kernel(matrix, X[:3], X[:3])
    matrix.indices[0] = 3
    with pytest.raises(SparseOptError, match=r"argument 1 .* the index 3"):
        kernel(matrix, X[:3], X[:3])


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("threads", [1, 2])
def test_a_product_takes_disorder_as_it_is(format, threads, monkeypatch):
    matrix, square = random_matrix(format, density=0.5), random_matrix()
    minor(matrix)[:] = np.random.default_rng(0).integers(0, limit(matrix), len(minor(matrix)))
    if format == "coo":
        np.random.default_rng(0).shuffle(matrix.coords[0])
    monkeypatch.setattr(scipy_arrays, "check_indices", None)  # Any sort comes after it.
    cases = [("ij,j->i", X), ("ij,i->j", X), ("ij,jk->ik", COLUMNS)]
    for subscripts, other in cases:
        result = sparse_opt.einsum(subscripts, matrix, other, threads=threads)
        assert np.array_equal(result, np.einsum(subscripts, dense(matrix), other))
    if format == "csr":
        for first, second in (matrix, square), (square, matrix), (matrix, matrix):
            result = sparse_opt.einsum("ij,jk->ik", first, second, format="csr", threads=threads)
            assert np.array_equal(dense(result), dense(first) @ dense(second))
            assert scipy_arrays.is_canonical(result)


@pytest.mark.parametrize("options", ["vl=8", "parallelization-strategy=any-storage-any-loop"])
def test_lanes_and_threads_do_not_race_on_repeats(options):
    matrix = random_matrix("csc", density=0.5)
    matrix.indices[:] = 5
    result = sparse_opt.einsum("ij,j->i", matrix, X, options=options, threads=2)
    assert np.array_equal(result, dense(matrix) @ X)


@pytest.mark.parametrize("density", [0.002, 0.1])
def test_out_is_kept_whole(density):
    """It is larger than the indices, and smaller."""
    spmv = sparse_opt.compile(EXAMPLES / "spmv.mlir")
    matrix, y = random_matrix(density=density), np.ones(N)
    renumber(matrix, 0)
    expected = 1 + dense(matrix) @ X
    assert spmv(matrix, X, y, out=y) is y
    too_large(matrix, -1)
    with pytest.raises(SparseOptError, match=r"argument 1 .* the index 300"):
        spmv(matrix, X, y, out=y)
    assert np.array_equal(y, expected)


def test_fewer_entries_by_the_last_position():
    matrix = scipy.sparse.csr_array(np.ones((2, 2)))
    assert sparse_opt.einsum("ij,j->i", matrix, X[:2]).tolist() == [3, 3]
    matrix.indptr[-1] = 3
    assert sparse_opt.einsum("ij,j->i", matrix, X[:2]).tolist() == [3, 1]


def test_an_index_is_not_narrowed_into_range():
    kernel = sparse_opt.compile(sparse_opt.einsum_ir("ij,j->i", random_matrix(), X))
    matrix = random_matrix()
    matrix.indices = matrix.indices.astype(np.int64)
    matrix.indices[0] -= 2**32
    with pytest.raises(SparseOptError, match=r"argument 1 .* the index -"):
        kernel(matrix, X)


def test_a_tensor_has_indices_of_its_own_that_cannot_change():
    source = random_matrix("coo")
    made = SparseTensor((source.data, source.coords), "dcsr", shape=source.shape)
    result = sparse_opt.einsum("ij->ij", made, format="dcsr")
    tensors = [made, SparseTensor(source, "coo"), result, copy.deepcopy(made)]
    tensors.append(pickle.loads(pickle.dumps(made)))
    tensors.append(sparse_opt.einsum("ij->ij", made, format="dcsr", out=SparseTensor(source)))
    expected = dense(source) @ X
    source.coords[1][:] = N
    for tensor in tensors:
        for array in *tensor.arrays[:-1], tensor.coordinates(1), tensor.positions(0):
            with pytest.raises(ValueError, match="WRITEABLE"):
                array.flags.writeable = True
        assert np.array_equal(sparse_opt.einsum("ij,j->i", tensor, X), expected)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("at", [1023, 1024, 1025, -1])
def test_a_list_is_checked_across_its_blocks(at, threads):
    matrix = random_matrix("coo", density=0.5)
    for coordinates in matrix.coords:
        coordinates[at] = coordinates[at - 1]
    result = sparse_opt.einsum("ij->ij", matrix, format="csr", threads=threads)
    assert result.nnz == matrix.nnz - 1
    assert np.array_equal(dense(result), dense(matrix))
