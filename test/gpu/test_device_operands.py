"""Operands that are on the device: our own, CuPy's, PyTorch's, and any with the array interface."""

import gc
import importlib.util
import sys

import numpy as np
import pytest
import scipy.sparse as sp
from support import EXAMPLES

if sys.platform != "linux":
    pytest.skip("NVIDIA's packages need Linux", allow_module_level=True)

from gpu import stand_ins
from gpu.conftest import _has_card

import sparse_opt
from sparse_opt import SparseOptError, SparseTensor, einsum, to_device
from sparse_opt.runtime.data.foreign import unwrapped

pytestmark = [
    pytest.mark.usefixtures("cuda"),
    pytest.mark.filterwarnings("ignore:Sparse .* (beta state|implicitly disabled)"),
]

A = sp.random_array((40, 30), density=0.2, format="csr", rng=0)
X, Y = np.linspace(1, 2, 30), np.linspace(-1, 1, 40)
M = np.arange(24.0).reshape(4, 6)
LARGE = sp.random_array((300, 300), density=0.05, format="csr", rng=1)


class CuPy:
    adapter, modules = "cupy_arrays", staticmethod(stand_ins.cupy_modules)

    def __init__(self, cupy):
        self.cupy, self.dense, self.array_class = cupy, cupy.asarray, cupy.ndarray
        self.matrices = importlib.import_module("cupyx.scipy.sparse")

    def sparse(self, matrix):
        """It takes any indices."""
        kind = getattr(self.matrices, f"{matrix.format}_matrix")
        made = kind(type(matrix)(matrix.shape))
        made.data = self.dense(matrix.data)
        for name in ("row", "col") if matrix.format == "coo" else ("indptr", "indices"):
            setattr(made, name, self.dense(getattr(matrix, name)))
        return made

    def host(self, value):
        return value.get()

    def on_new_stream(self):
        stream = self.cupy.cuda.Stream(non_blocking=True)
        return stream, stream.ptr


class PyTorch:
    adapter, modules = "pytorch", staticmethod(stand_ins.torch_modules)

    def __init__(self, torch):
        self.torch, self.array_class = torch, torch.Tensor

    def dense(self, array):
        return self.torch.tensor(array, device="cuda")

    def sparse(self, matrix):
        settings, values = {"device": "cuda", "check_invariants": False}, self.dense(matrix.data)
        if matrix.format == "coo":
            indices = self.dense(np.array(matrix.coords, np.int64))
            return self.torch.sparse_coo_tensor(indices, values, matrix.shape, **settings)
        arrays = self.dense(matrix.indptr), self.dense(matrix.indices), values
        layout = getattr(self.torch, f"sparse_{matrix.format}")
        return self.torch.sparse_compressed_tensor(*arrays, matrix.shape, layout=layout, **settings)

    def host(self, value):
        if value.layout is self.torch.strided:
            return value.cpu().numpy()
        if value.layout is self.torch.sparse_coo:
            return sp.coo_array(
                (*map(self.host, (value._values(), value._indices())),), value.shape
            )
        if value.layout is self.torch.sparse_csc:
            arrays = value.values(), value.row_indices(), value.ccol_indices()
            return sp.csc_array((*map(self.host, arrays),), value.shape)
        kind = sp.bsr_array if value.layout is self.torch.sparse_bsr else sp.csr_array
        arrays = value.values(), value.col_indices(), value.crow_indices()
        return kind((*map(self.host, arrays),), value.shape)

    def on_new_stream(self):
        stream = self.torch.cuda.Stream()
        return self.torch.cuda.stream(stream), stream.cuda_stream


def _is_there(name):
    if not (_has_card() and importlib.util.find_spec(name)):
        return False
    return name == "cupy" or importlib.import_module(name).cuda.is_available()


def _library(name):
    kind = {"cupy": CuPy, "torch": PyTorch}[name]
    if _is_there(name):
        yield kind(importlib.import_module(name))
        return
    with stand_ins.installed(kind.modules(), kind.adapter) as module:
        yield kind(module)


@pytest.fixture(params=["cupy", "torch"])
def library(request, cuda):
    """The real one beside a card, and else its stand-in."""
    yield from _library(request.param)


@pytest.fixture
def cupy(cuda):
    yield from _library("cupy")


@pytest.fixture
def torch(cuda):
    yield from _library("torch")


def spmv(**settings):
    return sparse_opt.compile(EXAMPLES / "spmv.mlir", **{"device": "cuda", **settings})


def on_gpu(*arguments, **settings):
    return einsum(*arguments, device="cuda", **settings)


def address(array):
    return unwrapped(array, "it").address


def assert_close(actual, expected):
    actual, expected = (x.toarray() if hasattr(x, "toarray") else x for x in (actual, expected))
    assert actual.dtype == expected.dtype and actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
def test_arrays_come_back_as_they_went_in(library, format):
    a, x = library.sparse(A.asformat(format)), library.dense(X)
    product = on_gpu("ij,j->i", a, x)
    assert isinstance(product, library.array_class)
    assert_close(library.host(product), A @ X)
    scaled = library.host(on_gpu("ij,j->ij", a, x, format=format))
    assert scaled.format == format
    assert_close(scaled, A * X)


def test_torch_blocks(torch):
    blocked = sp.bsr_array(A, blocksize=(2, 3))
    blocked.sort_indices()
    scaled = on_gpu("ij,j->ij", torch.sparse(blocked), torch.dense(X), format="bsr2x3")
    assert torch.host(scaled).blocksize == (2, 3)
    assert_close(torch.host(scaled), A * X)


def test_a_result_may_run_backwards(library):
    view = "memref<30xf64, strided<[-1], offset: 29>>"
    text = f"""func.func @reverse(%x: memref<30xf64>) -> {view} {{
      %view = memref.reinterpret_cast %x to offset: [29], sizes: [30], strides: [-1]
          : memref<30xf64> to {view}
      return %view : {view}
    }}"""
    assert_close(library.host(sparse_opt.compile(text, device="cuda")(library.dense(X))), X[::-1])


def test_nothing_is_copied(emulator, library):
    a, x = library.sparse(A), library.dense(X)
    on_gpu("ij,j->i", a, x)
    emulator.clear()
    on_gpu("ij,j->i", a, x)
    assert set(emulator.copied()) == {"device_to_host"}  # The verdicts on the indices.
    assert emulator.copied()["device_to_host"] <= 16


def test_out_is_updated_in_place_and_nothing_else(library):
    a, x, y = library.sparse(A), library.dense(X), library.dense(Y)
    result = spmv()(a, x, y)
    assert address(result) != address(y) and np.array_equal(library.host(y), Y)
    assert spmv()(a, x, y, out=y) is y
    assert_close(library.host(y), Y + A @ X)
    assert np.array_equal(library.host(result), library.host(y))


def test_out_may_be_strided_or_overlap_an_operand(library):
    square, wide = sp.csr_array(A[:30]), library.dense(np.zeros((30, 2)))
    a, x = library.sparse(square), library.dense(X)
    spmv()(a, x, x, out=wide[:, 1])
    assert_close(library.host(wide), np.stack([0 * X, X + square @ X], axis=1))
    spmv()(a, x, x, out=x)
    assert_close(library.host(x), X + square @ X)
    on_gpu("ij,j->i", square, X, out=wide[:, 0])
    assert_close(library.host(wide)[:, 0], square @ X)
    on_host = np.zeros(30)
    assert_close(on_gpu("ij,j->i", a, library.dense(X), out=on_host), square @ X)


def test_torch_learns_that_out_has_changed(torch):
    y = torch.dense(Y)
    before = y._version
    spmv()(A, X, y, out=y)
    assert y._version > before


def test_strides_elements_and_formats_are_converted_there(library):
    m = library.dense(M)
    assert_close(library.host(on_gpu("ij->ij", m.T[1::2])), M.T[1::2])
    narrow = library.sparse(A.astype(np.float32)), library.dense(np.repeat(X, 2))[::2]
    assert_close(library.host(spmv()(*narrow, Y)), Y + A.astype(np.float32) @ X)
    for a in library.sparse(A.tocsc()), library.sparse(A.tocoo()), library.dense(A.toarray()):
        assert_close(library.host(spmv()(a, X, Y)), Y + A @ X)
    with pytest.raises(TypeError, match=r"argument 2 \(%x\) has elements of type complex128"):
        spmv()(A, library.dense(X + 1j), Y)
    with pytest.raises(ValueError, match=r"argument 2 \(%x\) has shape \(4, 6\)"):
        spmv()(A, m, Y)


@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
def test_unsorted_and_repeated_entries_count_as_their_sum(library, format):
    rows = sp.csr_array(([1.0, 2, -4, 8, 16], [2, 0, 2, 1, 1], [0, 3, 3, 5]), shape=(3, 3))
    matrix = {"csr": rows, "csc": rows.T, "coo": rows.T.tocoo()}[format]
    a, summed = library.sparse(matrix), matrix.toarray()
    assert_close(library.host(on_gpu("ij,j->i", a, library.dense(X[:3]))), summed @ X[:3])
    assert_close(library.host(sparse_opt.jit(abs, device="cuda")(a)), abs(summed))
    assert library.host(a).data.tolist() == [1, 2, -4, 8, 16]
    assert to_device(a).nnz == 3


def test_a_tensor_whose_encoding_allows_disorder():
    loose = "(i, j) -> (i : dense, j : compressed(nonunique, nonordered))"
    encoding = SparseTensor(M, loose).encoding
    arrays = np.array([0, 1200]), np.tile([2, 0, 2], 400), np.tile([1.0, 2, -4], 400)
    tensor = to_device(SparseTensor.of_arrays((1, 3), encoding, arrays))
    assert on_gpu("ij,ij->", tensor, tensor).get() == 800**2 + 1200**2


def spoiled(format, array, place, value):
    matrix = A.asformat(format, copy=True)
    getattr(matrix, array)[place] = value
    return matrix


@pytest.mark.parametrize(
    ("matrix", "words"),
    [
        (spoiled("csr", "indices", 7, 30), "has the index 30 in dimension 1, whose size is 30"),
        (spoiled("csr", "indices", -1, -5), "has the index -5 in dimension 1"),
        (spoiled("csc", "indices", 0, 1 << 30), "has the index 1073741824 in dimension 0"),
        (spoiled("coo", "row", 9, 40), "has the index 40 in dimension 0"),
        (spoiled("csr", "indptr", 5, 1 << 30), "indptr must be 41 numbers that rise from 0"),
        (spoiled("csr", "indptr", 0, 1), "indptr must be 41 numbers that rise from 0"),
        (spoiled("csr", "indptr", -1, A.nnz + 1), "more than it has"),
    ],
)
def test_bad_indices_are_refused_and_leave_out_as_it_was(cupy, matrix, words):
    a, y = cupy.sparse(matrix), cupy.dense(Y)
    for call in (
        lambda: spmv()(a, X, y, out=y),
        lambda: on_gpu("ij,j->i", a, X),
        lambda: on_gpu("ij,j->i", matrix, X),
        lambda: on_gpu("ij,j->ij", a, X, format=matrix.format),
    ):
        with pytest.raises(ValueError, match=f"argument 1 .*{words}"):
            call()
    assert np.array_equal(cupy.host(y), Y)


def test_indices_are_narrowed_if_they_fit(cupy):
    text = (EXAMPLES / "spmv.mlir").read_text().replace("compressed)", "compressed), crdWidth = 8")
    kernel = sparse_opt.compile(text, device="cuda")
    assert_close(cupy.host(kernel(cupy.sparse(A), X, Y)), Y + A @ X)
    with pytest.raises(ValueError, match="too wide for crdWidth = 8"):
        kernel(cupy.sparse(LARGE), np.ones(300), np.ones(300))


def test_explicit_values_are_held_to_their_promise():
    promise = "compressed), explicitVal = 1.0 : f64"
    kernel = sparse_opt.compile(
        (EXAMPLES / "spmv.mlir").read_text().replace("compressed)", promise), device="cuda"
    )
    assert_close(kernel(to_device(A.sign()), X, Y).get(), Y + A.sign() @ X)
    with pytest.raises(ValueError, match="explicitVal"):
        kernel(to_device(A), X, Y)


def test_statistics_are_measured_there_and_once(emulator, cupy):
    a, x = cupy.sparse(LARGE), cupy.dense(np.ones(300))
    launches = []
    for _ in range(2):
        emulator.clear()
        product = on_gpu("ij,j->i", a, x, schedule={"order": "ij"})
        launches.append(len(emulator.launches()))
    assert launches[0] > launches[1] == 2
    assert_close(cupy.host(product), LARGE.sum(axis=1))


@pytest.mark.parametrize("format", ["csr", "coo", "dcsc", "csf"])
def test_statistics_are_those_of_the_host(format):
    from sparse_opt.runtime.data.measuring import measure  # noqa: PLC0415

    dense = np.random.default_rng(0).random((9, 12, 7) if format == "csf" else (90, 120)) < 0.2
    dense[3], dense[:, 5] = True, True
    tensor = SparseTensor(dense.astype(float), format)
    assert measure(to_device(tensor)) == measure(tensor)


def test_a_call_on_our_own_tensors_checks_nothing_and_does_not_wait(emulator):
    a, x = to_device(LARGE), to_device(np.ones(300))
    on_gpu("ij,j->i", a, x)
    emulator.clear()
    product = on_gpu("ij,j->i", a, x)
    assert len(emulator.launches()) == 1 and not emulator.copied()
    assert not [call for call in emulator.calls() if "Synchronize" in call]
    assert_close(product.get(), LARGE.sum(axis=1))


def test_work_is_in_the_order_of_the_current_stream(library):
    """Nothing here waits before the end, and the emulator runs only what it must."""
    context, _ = library.on_new_stream()
    with context:
        x = library.dense(X)
        for _ in range(3):
            x = on_gpu("i,i->i", x, to_device(X))
        assert_close(library.host(x), X**4)


def test_launches_go_to_the_current_stream(emulator, library):
    context, handle = library.on_new_stream()
    with context:
        on_gpu("ij,j->i", library.sparse(A), library.dense(X))
    assert {launch.stream for launch in emulator.launches()} == {handle}


def test_results_outlive_their_operands_and_kernel(library):
    kernel = spmv(cache=False)
    result = kernel(library.sparse(A), library.dense(X), library.dense(Y))
    del kernel
    gc.collect()
    library.dense(np.full(40, np.nan))
    assert_close(library.host(result), Y + A @ X)


def test_the_array_interface_and_its_streams():
    with stand_ins.Stream():
        x = stand_ins.Exported(X)
    with stand_ins.Stream():
        backwards = stand_ins.Exported(X, strides=(-8,))
    interface = backwards.__cuda_array_interface__
    interface["data"] = interface["data"][0] + 8 * 29, True
    result = on_gpu("i,i->i", x, backwards)
    with pytest.raises(ValueError, match="out is read-only"):
        on_gpu("i->i", x, out=backwards)
    del x, backwards
    assert_close(result.get(), X * X[::-1])
    interface = result.__cuda_array_interface__
    assert interface == {**interface, "shape": (30,), "typestr": "<f8", "strides": None}
    taken = type("Taken", (), {"__cuda_array_interface__": interface})()
    assert_close(on_gpu("i->i", taken).get(), X * X[::-1])


def test_libraries_take_our_arrays(library):
    if isinstance(library.dense(X), stand_ins.Array):
        pytest.skip("it needs the real library, and a card")
    ours = on_gpu("ij,j->i", to_device(A), X)
    if isinstance(library, CuPy):
        taken = library.dense(ours)
    else:
        taken = library.torch.as_tensor(ours, device="cuda")
    assert address(taken) == ours.address
    assert_close(library.host(taken), A @ X)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"mask": object()}, "is a masked array"),
        ({"typestr": ">f8"}, "cannot compute with"),
        ({"strides": (4,)}, "is not aligned"),
        ({"strides": (8, 8)}, "malformed __cuda_array_interface__"),
        ({"data": None}, "malformed __cuda_array_interface__"),
        ({"data": (4096, False)}, "no GPU has memory at 0x1000"),
    ],
)
def test_bad_interfaces_are_refused(changes, words):
    with pytest.raises(SparseOptError, match=words):
        spmv()(A, stand_ins.Exported(X, **changes), Y)


def test_operands_on_the_device_need_it_named(library):
    for x in library.dense(X), to_device(X), stand_ins.Exported(X):
        for call in (
            lambda x=x: spmv(device="cpu")(A, x, Y),
            lambda x=x: spmv(device="cpu")(A[:30], X, X, out=x),
            lambda x=x: einsum("i->", x),
            lambda x=x: einsum("i->i", x, dtype=np.int8, casting="unsafe"),
            lambda x=x: einsum("i->i", X, out=x),
            lambda x=x: einsum("ij,j->i", to_device(A), x, format="auto"),
            lambda x=x: sparse_opt.jit(np.negative)(x),
            lambda x=x: sparse_opt.jit(lambda y: x + y)(X),
            lambda x=x: SparseTensor(x),
        ):
            with pytest.raises(ValueError, match='pass device="cuda"'):
                call()


def test_each_card_takes_its_own_operands(emulator):
    emulator.configure(devices=2)
    far = to_device(X, "cuda:1")
    result = spmv()(A, far, Y)
    assert result.home.card == 1
    assert_close(result.get(), spmv(device="cuda:1")(A, X, Y))
    with pytest.raises(ValueError, match="is on cuda:1, but the kernel is for cuda:0"):
        spmv(device="cuda:0")(A, far, Y)
    with pytest.raises(ValueError, match="is on cuda:0, but another is on cuda:1"):
        spmv()(A, far, to_device(Y))


def test_formats_that_a_library_lacks_stay_ours(cupy):
    doubly = on_gpu("ij,j->ij", cupy.sparse(A), X, format="dcsr")
    assert "as dcsr" in repr(doubly) and type(doubly.get()) is SparseTensor
    assert_close(cupy.host(on_gpu("ij,j->i", doubly, cupy.dense(X))), A @ X**2)
    with pytest.raises(ValueError, match="cannot be written in place"):
        on_gpu("ij,j->ij", A, X, format="dcsr", out=doubly)


@pytest.mark.parametrize(
    ("subscripts", "operands", "settings"),
    [
        ("ij,ij->", (M, M), {}),
        ("ij,kj", (M.T.copy().T, M[:1]), {"order": "F"}),
        ("ij,ij->ij", (M, M[:1]), {"order": "F"}),
        ("ij->j", (M.astype(np.uint8),), {}),
        ("ij->i", (10 * A,), {"dtype": np.int32, "casting": "unsafe"}),
        ("ij,j->i", (A, X), {"semiring": "min-plus"}),
        ("ij,j->ij", (A, X), {"format": "auto"}),
    ],
)
def test_einsum_gives_what_it_does_on_the_cpu(subscripts, operands, settings):
    expected = einsum(subscripts, *operands, **settings)
    result = on_gpu(subscripts, *map(to_device, operands), **settings).get()
    assert_close(result, expected)
    assert settings.get("order") != "F" or result.flags.f_contiguous


def test_einsum_stretches_and_casts_into_out():
    out = to_device(np.zeros((4, 6), np.float32))
    on_gpu("ij->ij", to_device(M[:1]), out=out, casting="unsafe")
    assert_close(out.get(), np.tile(M[:1], (4, 1)).astype(np.float32))


def test_jit_takes_them_as_arguments_and_from_its_closure(library):
    a, x = library.sparse(A), library.dense(X)

    @sparse_opt.jit(device="cuda")
    def apply(vector, scale):
        image = scale * (a @ vector)
        return {"column": image[:, None], "total": image.sum()}

    for vector in x, X:
        results = apply(vector, 2.0)
        assert_close(library.host(results["column"]), 2 * (A @ X)[:, None])
        assert float(results["total"]) == pytest.approx(2 * (A @ X).sum())
    a = library.sparse(3 * A)
    assert float(apply(x, 1.0)["total"]) == pytest.approx(3 * (A @ X).sum())
    assert "group" in apply.explain(x, 1.0)


def test_jit_takes_what_the_function_makes_there(torch):
    shifted = sparse_opt.jit(lambda x: x + torch.dense(np.ones(30)), device="cuda")
    assert_close(shifted(X).get(), X + 1)


def test_a_closure_over_a_tensor_that_needs_its_gradient(torch):
    weights = torch.dense(X)
    weights.requires_grad = True
    assert_close(sparse_opt.jit(lambda x: x * len(weights))(X), 30 * X)
    with pytest.raises(ValueError, match="requires a gradient"):
        sparse_opt.jit(lambda x: x * weights, device="cuda")(X)


def test_jit_keeps_the_meaning_of_a_matrix(cupy):
    times = sparse_opt.jit(lambda a, x: (a * 2) * x, device="cuda")
    assert_close(cupy.host(times(cupy.sparse(A), cupy.dense(X))), 2 * A @ X)
    assert_close(times(to_device(sp.csr_matrix(A)), X).get(), 2 * A @ X)
    assert_close(times(to_device(A), X).get(), 2 * A * X)
    assert_close(times(to_device(A[:1]), X).get(), 2 * A[:1] * X)
