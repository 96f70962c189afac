"""The arrays of PyTorch and of pydata/sparse, as operands and as results."""

import sys

import numpy as np
import pytest
from support import EXAMPLES, run_process

import sparse_opt
from sparse_opt import SparseOptError, SparseTensor, einsum
from sparse_opt.runtime.data.foreign import unwrapped

pytestmark = pytest.mark.filterwarnings("ignore:Sparse .* (beta state|implicitly disabled)")

M = np.array([[1.0, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4], [5, 0, 0, 0]])
X = np.array([1.0, 2, 4, 8])


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def sparse():
    return pytest.importorskip("sparse")


def laid_out(torch, layout, matrix=M):
    blocks = {"blocksize": (2, 2)} if layout.startswith("bs") else {}
    return torch.as_tensor(matrix).to_sparse(layout=getattr(torch, f"sparse_{layout}"), **blocks)


def test_neither_library_is_imported_unasked():
    script = (
        "import sys; from sparse_opt import einsum; print({'torch', 'sparse'} & {*sys.modules})"
    )
    assert run_process(sys.executable, "-c", script) == (0, "set()\n", "")


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr"])
def test_torch_tensors_come_back_as_they_went_in(torch, layout):
    tensor, format = laid_out(torch, layout), layout.replace("bsr", "bsr2x2")
    result = einsum("ij,j->ij", tensor, torch.tensor(X), format=format)
    assert result.layout is tensor.layout and np.array_equal(result.to_dense(), M * X)
    assert torch.equal(result.to_sparse_coo().coalesce().to_dense(), result.to_dense())


def test_torch_tensors_go_in_without_a_copy(torch):
    rows, listed, vector = laid_out(torch, "csr"), laid_out(torch, "coo"), torch.tensor(X)
    plain_rows, plain_list, plain_vector = (unwrapped(t, "it") for t in (rows, listed, vector))
    for array, tensor in (
        (plain_rows.indptr, rows.crow_indices()),
        (plain_rows.indices, rows.col_indices()),
        (plain_rows.data, rows.values()),
        (plain_list.coords[1], listed.indices()[1]),
        (plain_list.data, listed.values()),
        (plain_vector, vector),
    ):
        assert array.ctypes.data == tensor.data_ptr()
    assert "Width" not in sparse_opt.einsum_ir("ij,j", rows, vector)


def test_torch_layouts_that_scipy_lacks(torch):
    cube = np.stack([M, 2 * M])
    repeated = torch.sparse_coo_tensor([[2, 0, 2], [1, 3, 1]], [1.0, 2.0, 3.0], (4, 4)).double()
    hybrid = torch.tensor(cube).to_sparse(1)
    for tensor in laid_out(torch, "bsc"), laid_out(torch, "csr", cube), hybrid, repeated:
        expected = tensor.to_dense().numpy()
        assert np.array_equal(einsum("...j,j", tensor, X), expected @ X)
        assert np.array_equal(SparseTensor(tensor).toarray(), expected)


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_torch_floats_that_scipy_lacks(torch, name):
    dtype = getattr(torch, name)
    tensor = laid_out(torch, "csr").to(dtype)
    result = einsum("ij,j->ij", tensor, torch.tensor(X).to(dtype), format="csr")
    assert (result.dtype, result.layout) == (dtype, torch.sparse_csr)
    assert np.array_equal(result.to_dense().double(), M * X)
    assert np.array_equal(SparseTensor(tensor).toarray().astype(float), M)


def test_a_kernel_takes_gives_and_updates_torch_tensors(torch):
    spmv = sparse_opt.compile(EXAMPLES / "spmv.mlir", "spmv")
    rows, y = laid_out(torch, "csr"), torch.ones(4, dtype=torch.float64)
    assert torch.equal(spmv(rows, X, y), torch.tensor(M @ X + 1)) and y.sum() == 4
    assert spmv(M, X, y, out=y) is y and np.array_equal(y, M @ X + 1)
    assert einsum("ij,j", rows, X, out=y) is y and np.array_equal(y, M @ X)
    assert torch.equal(einsum("i,i", y, X), torch.tensor(M @ X @ X))


def test_torch_tensors_that_are_refused(torch):
    weights = torch.tensor(X, requires_grad=True)
    wild = torch.sparse_csr_tensor([0, 1], [9], [1.0], (1, 4), check_invariants=False)
    for operands, out, message in (
        ((M, weights), None, "argument 2 requires a gradient"),
        ((M, torch.empty(4, device="meta")), None, "argument 2 is on the device meta"),
        ((wild.double(), X), None, "argument 1 .* has the index 9"),
        ((M, X), torch.zeros(4).to_sparse(), "out is a sparse"),
    ):
        with pytest.raises(SparseOptError, match=message):
            einsum("ij,j", *operands, out=out)
    with torch.no_grad():
        assert np.array_equal(einsum("ij,j", M, weights), M @ X)


def pydata_array(sparse, format):
    if format == "coo":
        return sparse.COO(np.nonzero(M), M[M != 0], M.shape, has_duplicates=False, sorted=True)
    stored = einsum("ij->ij", M, format=format)
    arrays = stored.data, stored.indices, stored.indptr
    return sparse.GCXS(arrays, M.shape, compressed_axes=[int(format == "csc")])


@pytest.mark.parametrize("format", ["coo", "csr", "csc"])
def test_pydata_arrays_go_in_without_a_copy_and_come_back(sparse, format):
    array = pydata_array(sparse, format)
    plain = unwrapped(array, "it")
    assert plain.data is array.data
    if format == "coo":
        assert np.shares_memory(plain.coords[1], array.coords)
    else:
        assert plain.indices is array.indices
    result = einsum("ij,j->ij", array, X, format=format)
    assert type(result) is type(array) and np.array_equal(result.todense(), M * X)
    assert np.array_equal(einsum("ij,j", array, X), M @ X)


def test_pydata_arrays_with_narrow_indices_or_a_fill_value(sparse):
    array = pydata_array(sparse, "coo")
    array.coords = array.coords.astype(np.uint8)
    assert np.array_equal(einsum("ij,j", array, X), M @ X)
    array.fill_value = np.float64(1)
    with pytest.raises(SparseOptError, match="argument 1 has the fill value 1"):
        einsum("ij,j", array, X)
