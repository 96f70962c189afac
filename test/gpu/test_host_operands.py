"""`device="cuda"` on operands of the host, which each strategy moves there and back."""

import mmap
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
from support import EXAMPLES, run_command, run_process

if sys.platform != "linux":
    pytest.skip("NVIDIA's packages need Linux", allow_module_level=True)

import sparse_opt
from sparse_opt import SparseOptError, SparseTensor, einsum
from sparse_opt.cli.run_command import command as sparse_run
from sparse_opt.runtime.cuda.devices import device
from sparse_opt.runtime.cuda.memory import PinnedBuffer, Registration
from sparse_opt.runtime.native.c_memory import array_at

pytestmark = pytest.mark.usefixtures("cuda")

TRANSFERS = ["regular-dma", "pinned-dma", "zero-copy"]
each_transfer = pytest.mark.parametrize("transfer", TRANSFERS)

A = sp.random_array((40, 30), density=0.2, format="csr", rng=0)
X, Y = np.linspace(1, 2, 30), np.linspace(-1, 1, 40)
SCALE = """
func.func @scale(%a: f64, %x: tensor<?xf64>, %y: tensor<?xf64>)
    -> (tensor<?xf64>, f64, tensor<?xf64>) {
  %scaled = linalg.map ins(%x : tensor<?xf64>) outs(%y : tensor<?xf64>)
      (%element: f64, %old: f64) {
    %product = arith.mulf %a, %element : f64
    linalg.yield %product : f64
  }
  %zero = arith.constant 0 : index
  %first = tensor.extract %scaled[%zero] : tensor<?xf64>
  return %scaled, %first, %x : tensor<?xf64>, f64, tensor<?xf64>
}"""


def spmv(**settings):
    return sparse_opt.compile(EXAMPLES / "spmv.mlir", **{"device": "cuda", **settings})


@each_transfer
def test_results_come_back_and_no_argument_changes(transfer):
    y = Y.copy()
    result = spmv(transfer=transfer)(A, X, y)
    assert type(result) is np.ndarray and np.array_equal(y, Y)
    np.testing.assert_allclose(result, Y + A @ X)
    assert spmv(transfer=transfer)(A, X, y, out=y) is y
    np.testing.assert_allclose(y, result)


@each_transfer
def test_sparse_results_come_back_as_on_the_cpu(transfer):
    settings = {"device": "cuda", "transfer": transfer}
    scaled = einsum("ij,j->ij", A, X, format="csr", **settings)
    assert type(scaled) is sp.csr_array and scaled.indices.dtype == np.int32
    np.testing.assert_allclose(scaled.toarray(), A.toarray() * X)
    doubly = einsum("ij,j->ij", SparseTensor(A, "dcsr"), X, format="dcsr", **settings)
    assert type(doubly) is SparseTensor
    np.testing.assert_allclose(doubly.toarray(), scaled.toarray())


@each_transfer
def test_overlapping_read_only_and_empty_arrays(transfer, tmp_path):
    def dot(x, y):
        return einsum("i,i->", x, y, device="cuda", transfer=transfer)

    long = np.arange(3.0 * mmap.PAGESIZE / 8)
    assert dot(long, long) == long @ long
    assert dot(long[:-7], long[7:]) == long[:-7] @ long[7:]
    assert dot(long[:5], long[9:14]) == long[:5] @ long[9:14]
    long.tofile(tmp_path / "file")
    assert dot(np.memmap(tmp_path / "file", float, "r"), long) == long @ long
    assert dot(np.frombuffer(long.tobytes()), long[::-1]) == long @ long[::-1]
    assert dot(np.empty(0), np.empty(0)) == 0
    assert not spmv(transfer=transfer)(sp.csr_array((40, 30)), X, np.zeros(40)).any()
    assert spmv(transfer=transfer)(sp.csr_array((0, 30)), X, np.zeros(0)).shape == (0,)


@each_transfer
def test_arrays_that_are_pinned_already(transfer):
    with device() as card:
        buffer = PinnedBuffer(card, 8 * 70)
    x, y = np.split(array_at(buffer.address, X.dtype, (70,)), [30])
    x[:], y[:] = X, Y
    spmv(transfer=transfer)(A, x, y, out=y)
    np.testing.assert_allclose(y, Y + A @ X)


@pytest.mark.parametrize("transfer", TRANSFERS[1:])
def test_an_array_of_which_another_has_pinned_a_part(transfer):
    x = X.copy()
    with device() as card:
        registration = Registration(card, x.ctypes.data, 80, x)
        registration.pin()
    np.testing.assert_allclose(spmv(transfer=transfer)(A, x, Y), Y + A @ X)
    del registration


@each_transfer
def test_what_each_strategy_moves(emulator, transfer):
    kernel = sparse_opt.compile(SCALE, device="cuda", transfer=transfer)
    x, y = np.arange(1000.0) + 1, np.full(1000, np.nan)
    emulator.clear()
    scaled, first, same = kernel(3, x, y)
    assert np.array_equal(scaled, 3 * x) and first == 3 and np.array_equal(same, x)
    assert not np.shares_memory(same, x)
    assert emulator.copied()["host_to_device"] == (0 if transfer == "zero-copy" else x.nbytes)
    assert ("cuMemHostRegister" in str(emulator.calls())) == (transfer != "regular-dma")


def test_the_state_of_a_loop_stays_on_the_device(emulator):
    @sparse_opt.jit(device="cuda")
    def smooth(a, x, steps):
        return sparse_opt.fori_loop(0, steps, lambda _, x: (a @ x + x) / 2, x)

    square, moved = sp.csr_array(A[:30]), []
    for steps in (2, 9):
        emulator.clear()
        np.testing.assert_allclose(smooth(square, X, steps), smooth.__wrapped__(square, X, steps))
        moved.append(emulator.copied())
    assert moved[0] == moved[1]


@each_transfer
def test_calls_from_several_threads_share_their_operands(transfer):
    kernel = spmv(transfer=transfer)
    with ThreadPoolExecutor(4) as pool:
        results = [*pool.map(lambda n: kernel(A, X, n * Y), range(12))]
    np.testing.assert_allclose(results, [n * Y + A @ X for n in range(12)])


def test_a_kernel_pickles_with_its_device():
    kernel = pickle.loads(pickle.dumps(spmv(device="cuda:0", transfer="zero-copy")))
    assert kernel is spmv(device="cuda:0", transfer="zero-copy") is not spmv()
    assert repr(kernel).endswith("on cuda:0>") and spmv(device="cpu") is not spmv()
    jitted = pickle.loads(pickle.dumps(sparse_opt.jit(np.negative, device="cuda:7")))
    with pytest.raises(SparseOptError, match="no GPU number 7"):
        jitted(X)


def test_the_statistics_choose_the_group(emulator):
    def threads_for_a_row(rows, length):
        matrix = sp.csr_array(np.ones((rows, length)))
        emulator.clear()
        assert (einsum("ij,j->i", matrix, np.ones(length), device="cuda") == length).all()
        *_, last = emulator.launches()
        return np.prod(last.grid) * np.prod(last.block) // rows

    assert threads_for_a_row(1024, 2) == 1 and threads_for_a_row(64, 128) == 32


def test_options_and_schedules_hold():
    a, x = A.astype(np.float32), X.astype(np.float32)
    settings = {"options": "widen-sums=false", "schedule": {"group": 32, "split": "entries"}}
    np.testing.assert_allclose(einsum("ij,j->i", a, x, device="cuda", **settings), a @ x, 1e-5)


@each_transfer
def test_sparse_run(transfer, tmp_path):
    arguments = [EXAMPLES / "spmv.mlir", "--arg", EXAMPLES / "path.mtx", "--arg=ones", "--arg=ones"]
    on_cpu = run_command(sparse_run, arguments).checked()
    flags = ["--device", "cuda", "--transfer", transfer, "--repeat=2"]
    assert run_command(sparse_run, [*arguments, *flags]).checked() == on_cpu


def test_a_program_that_is_on_the_device_already():
    module = sparse_opt.parse((EXAMPLES / "spmv.mlir").read_text().replace(", #CSR", ""))
    stages = "linalg-generalize-named-ops,sparsification-and-bufferization{target=gpu}"
    sparse_opt.run_pipeline(module, f"builtin.module({stages},sparse-offload)")
    result = sparse_opt.compile(module, device="cuda")(A.toarray(), X, Y)
    np.testing.assert_allclose(result, Y + A @ X)
    with pytest.raises(SparseOptError, match="run it on the device cuda"):
        sparse_opt.compile(module)


def test_a_cached_kernel_loads_no_compiler(tmp_path):
    script = """
import sys, numpy, scipy.sparse, sparse_opt
print(sparse_opt.einsum("ij->i", scipy.sparse.eye_array(2, format="csr"), device="cuda"))
print("sparse_opt.runtime.compiler" in sys.modules)"""
    runs = [run_process(sys.executable, "-c", script, XDG_CACHE_HOME=str(tmp_path)) for _ in "12"]
    assert [run.checked() for run in runs] == ["[1. 1.]\nTrue\n", "[1. 1.]\nFalse\n"]
