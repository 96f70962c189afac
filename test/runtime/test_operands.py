"""Operands in every format, without native code."""

import copy
import pickle

import numpy as np
import pytest
import scipy.sparse

import sparse_opt
from sparse_opt import SparseOptError, SparseTensor
from sparse_opt.runtime.data.operands import Acceptor
from sparse_opt.runtime.signature import find_entry, signature_of

DENSE = np.array([[0, 1, 0, 2], [0, 0, 0, 0], [3, 0, 0, 0], [0, 4, 5, 0]], float)
CSR = "(i, j) -> (i : dense, j : compressed)"
STORAGE = {
    "csr": [[0, 2, 2, 3, 5], [1, 3, 0, 1, 2], [1, 2, 3, 4, 5]],
    "csc": [[0, 1, 3, 4, 5], [2, 0, 3, 3, 0], [3, 1, 4, 5, 2]],
    "dcsr": [[0, 3], [0, 2, 3], [0, 2, 3, 5], [1, 3, 0, 1, 2], [1, 2, 3, 4, 5]],
    "coo": [[0, 5], [0, 0, 2, 3, 3], [1, 3, 0, 1, 2], [1, 2, 3, 4, 5]],
    "(i, j) -> (i : compressed(nonunique), j : singleton)": [
        [0, 5], [0, 1, 0, 3, 2, 0, 3, 1, 3, 2], [1, 2, 3, 4, 5],
    ],
    "(i, j) -> (i : dense, j : loose_compressed)": [
        [0, 2, 2, 2, 2, 3, 3, 5], [1, 3, 0, 1, 2], [1, 2, 3, 4, 5],
    ],
    "bsr2x2": [[0, 2, 4], [0, 1, 0, 1], [0, 1, 0, 0, 0, 2, 0, 0, 3, 0, 0, 4, 0, 0, 5, 0]],
    "(i, j) -> (i : dense, j floordiv 4 : dense, j mod 4 : structured[2, 4])": [
        [1, 3, 0, 1, 0, 1, 1, 2], [1, 2, 0, 0, 3, 0, 4, 5],
    ],
    "(i, j) -> (i : batch, j : compressed)": [
        [[0, 2], [0, 0], [0, 1], [0, 2]],
        [[1, 3], [0, 0], [0, 0], [1, 2]],
        [[1, 2], [0, 0], [3, 0], [4, 5]],
    ],
}  # fmt: skip


def acceptor(text):
    return Acceptor(signature_of(find_entry(sparse_opt.parse(text), None))).accept


def taking(type):
    accept = acceptor(f"func.func @f(%a: {type}) {{ return }}")
    return lambda value: accept([value])[0]


def csr_type(widths="posWidth = 32, crdWidth = 32"):
    return f"tensor<?x?xf64, #sparse_tensor.encoding<{{ map = {CSR}, {widths} }}>>"


def listed(tensor):
    return [array.tolist() for array in tensor.arrays]


@pytest.mark.parametrize("format", STORAGE)
def test_storage(format):
    tensor = SparseTensor(DENSE, format)
    assert listed(tensor) == STORAGE[format]
    assert (tensor.toarray() == DENSE).all()
    assert (tensor.tocoo().toarray() == DENSE).all()


def test_tensor_sums_repeats_and_survives_copying():
    tensor = SparseTensor(([1, 2, 4], ([1, 0, 1], [2, 0, 2], [0, 1, 0])), shape=(2, 3, 2))
    assert (tensor.nnz, tensor.values.tolist()) == (2, [2, 5])
    assert (tensor.positions(0).tolist(), tensor.coordinates(1).tolist()) == ([0, 2], [0, 2])
    for twin in copy.deepcopy(tensor), pickle.loads(pickle.dumps(tensor)):
        assert listed(twin) == listed(tensor)
        assert twin.words() != tensor.words()


def test_matching_operands_are_not_copied():
    matrix = scipy.sparse.csr_array(DENSE)
    take = taking(csr_type())
    for _ in range(2):
        own = matrix.indptr, matrix.indices, matrix.data
        assert all(map(np.shares_memory, take(matrix).arrays, own))
        matrix.data = 2 * matrix.data
    assert taking("tensor<?x4xf64>")(DENSE) is DENSE


@pytest.mark.parametrize("format", ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"])
def test_other_formats_are_converted(format):
    for matrix in scipy.sparse.coo_array(DENSE), scipy.sparse.coo_matrix(DENSE.astype(np.int16)):
        for take in taking(csr_type("posWidth = 8, crdWidth = 16")), taking("tensor<?x?xf64>"):
            taken = take(matrix.asformat(format))
            assert ((taken if isinstance(taken, np.ndarray) else taken.toarray()) == DENSE).all()


@pytest.mark.parametrize("blocks", [(2, 2), (1, 2), (4, 1)])
def test_blocks_are_not_copied(blocks):
    matrix = scipy.sparse.csr_array(DENSE).tobsr(blocks)
    matrix.sort_indices()
    encoding = SparseTensor(DENSE, "bsr{}x{}".format(*blocks)).encoding
    operand = taking(f"tensor<?x?xf64, {encoding}>")(matrix)
    assert np.shares_memory(operand.values, matrix.data)
    assert (operand.toarray() == DENSE).all()


def test_disorder_is_put_right_on_a_copy():
    matrix = scipy.sparse.csr_array(([1.0, 2, 4], [2, 0, 2], [0, 3]), shape=(1, 3))
    matrix.has_canonical_format = True
    assert listed(taking(csr_type())(matrix)) == [[0, 2], [0, 2], [2, 5]]
    assert (matrix.indices.tolist(), matrix.data.tolist()) == ([2, 0, 2], [1, 2, 4])


def damaged(**arrays):
    matrix = scipy.sparse.csr_array(DENSE)
    for name, numbers in arrays.items():
        setattr(matrix, name, np.array(numbers, np.int32))
    return matrix


@pytest.mark.parametrize(
    ("type", "value", "message"),
    [
        ("tensor<?xf64>", DENSE, r"has shape \(4, 4\), but the kernel takes rank 1"),
        ("tensor<3x?xf64>", DENSE, "has size 4, but the kernel needs 3"),
        ("tensor<?x?xf32>", DENSE, "type float64, but the kernel takes float32"),
        ("tensor<?xf64>", "text", "is a str"),
        ("i8", 300, "holds 300"),
        ("i32", 1.5, "holds 1.5"),
        (csr_type("crdWidth = 8"), scipy.sparse.eye_array(300), "up to 299, too wide for crdWidth"),
        (csr_type("posWidth = 8"), np.ones((16, 16)), "up to 256, too wide for posWidth"),
        (csr_type(), damaged(indices=[1, 3, 0, 1, 4]), "the index 4 in dimension 1"),
        (csr_type(), damaged(indptr=[0, 3, 2, 3, 5]), "numbers that rise from 0"),
        (csr_type(), damaged(indptr=[0, 2, 2, 3, 9]), "counts 9 entries"),
    ],
)
def test_refusals_name_the_argument(type, value, message):
    with pytest.raises(SparseOptError, match=rf"argument 1 \(%a\) .*{message}"):
        taking(type)(value)


CONVOLUTION = """
func.func private @inner(%x: tensor<?xf64>, %w: tensor<?xf64>, %y: tensor<?xf64>) -> tensor<?xf64> {
  %r = linalg.conv_1d ins(%x, %w : tensor<?xf64>, tensor<?xf64>) outs(%y : tensor<?xf64>) -> tensor<?xf64>
  return %r : tensor<?xf64>
}
func.func @f(%x: tensor<?xf64>, %w: tensor<?xf64>, %y: tensor<?xf64>, %z: tensor<?xf64>) -> tensor<?xf64> {
  %r = call @inner(%x, %w, %y) : (tensor<?xf64>, tensor<?xf64>, tensor<?xf64>) -> tensor<?xf64>
  %s = arith.addf %r, %z : tensor<?xf64>
  return %s : tensor<?xf64>
}
"""  # noqa: E501


def test_sizes_are_held_to_each_other():
    accept = acceptor(CONVOLUTION)
    assert len(accept([np.ones(size) for size in (9, 3, 7, 7)])) == 4
    with pytest.raises(SparseOptError, match=r"\(%z\) has size 6, but .*\(%y\) has size 7"):
        accept([np.ones(size) for size in (9, 3, 7, 6)])
    with pytest.raises(SparseOptError, match=r"\(%x\) has size 9, but .* runs from 0 to 9"):
        accept([np.ones(size) for size in (9, 3, 8, 8)])


def test_open_sizes_are_inferred():
    rules = signature_of(find_entry(sparse_opt.parse(CONVOLUTION), None)).sizes
    assert rules.complete("xwyz", [(9,), (3,), None, None]) == [(9,), (3,), (7,), (7,)]
    assert rules.complete("xwyz", [None, (3,), None, (7,)]) == [(9,), (3,), (7,), (7,)]
    assert rules.complete("xwyz", [(9,), None, None, None])[1] == (None,)


@pytest.mark.parametrize(
    ("element", "promise", "good", "bad"),
    [
        ("f64", "1.0 : f64", 1.0, 5.0),
        ("f32", "0.1 : f32", np.float32(0.1), np.float32("nan")),
        ("f64", "0x7FF8000000000000 : f64", np.nan, 1.0),
        ("i8", "255 : i8", np.uint8(255), np.uint8(1)),
        ("complex<f64>", "#complex.number<:f64 1.0, 2.0>", 1 + 2j, 1 + 0j),
    ],
)
def test_explicit_values_are_checked_on_every_call(element, promise, good, bad):
    encoding = f"map = {CSR}, posWidth = 32, crdWidth = 32, explicitVal = {promise}"
    take = taking(f"tensor<?x?x{element}, #sparse_tensor.encoding<{{ {encoding} }}>>")
    matrix = scipy.sparse.csr_array(np.diag([good, good]))
    for operand, values in (matrix, matrix.data), (tensor := SparseTensor(matrix), tensor.values):
        assert take(operand).nnz == 2
        values[1] = bad
        with pytest.raises(SparseOptError, match=r"argument 1 \(%a\) stores .* explicitVal"):
            take(operand)
