"""Kernels, tensors and errors cross into other processes."""

import copy
import multiprocessing
import operator
import pickle

import numpy as np
import pytest
import scipy.sparse
from support import EXAMPLES

import sparse_opt
from sparse_opt import SparseOptError, SparseTensor
from sparse_opt.runtime.interpreted import InterpretedFunction
from sparse_opt.runtime.kernel import Kernel

A = scipy.sparse.csr_array([[1.0, 0, 2], [0, 3, 0]])
ARGUMENTS = A, np.array([1.0, 10, 100]), np.zeros(2)
SPMV = (EXAMPLES / "spmv.mlir").read_text()
DIVIDE = """
func.func @f(%a: i32, %b: i32) -> i32 {
  %q = arith.divsi %a, %b : i32
  return %q : i32
}
"""


def pickled(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("duplicate", [pickled, copy.deepcopy, copy.copy])
def test_kernels_are_copied(duplicate):
    interpreted = Kernel(InterpretedFunction(sparse_opt.parse(SPMV)))
    for kernel in sparse_opt.compile(SPMV, "spmv", threads=2), interpreted:
        kernel(*ARGUMENTS)
        assert duplicate(kernel)(*ARGUMENTS).tolist() == [201, 30]


def test_a_kernel_outlives_its_file_in_a_new_process(tmp_path):
    path = tmp_path / "spmv.mlir"
    path.write_text(SPMV)
    kernel = sparse_opt.compile(path)
    path.unlink()
    tensor = SparseTensor(A, "csr")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(operator.call, (kernel, tensor, *ARGUMENTS[1:])).tolist() == [201, 30]
        with pytest.raises(ValueError, match=r"argument 2 \(%x\) has size 2"):
            pool.apply(operator.call, (kernel, A, np.ones(2), np.ones(2)))


@pytest.mark.parametrize("arguments", [(1, 0), (1, "text")])
def test_errors_keep_their_class_and_text(arguments):
    with pytest.raises(SparseOptError) as caught:
        sparse_opt.compile(DIVIDE)(*arguments)
    twin = pickled(caught.value)
    assert (type(twin), str(twin)) == (type(caught.value), str(caught.value))


def test_einsum_without_the_cache_writes_no_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert sparse_opt.einsum("i,i,i->", *[np.int8([1, 2])] * 3, cache=False) == 9
    assert not list(tmp_path.glob("*/kernels/*"))
