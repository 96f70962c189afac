"""What goes wrong around `device="cuda"` is told, runs nothing on the CPU, and leaks nothing."""

import ctypes.util
import itertools
import signal
import sys

import numpy as np
import pytest
import scipy.sparse as sp
from support import EXAMPLES, run_command, run_process

if sys.platform != "linux":
    pytest.skip("NVIDIA's packages need Linux", allow_module_level=True)

import sparse_opt
from sparse_opt import SparseOptError, einsum, to_device
from sparse_opt.cli.run_command import command as sparse_run

A = sp.random_array((40, 30), density=0.2, format="csr", rng=0)
X = np.linspace(1, 2, 30)
SPMV = EXAMPLES / "spmv.mlir"
SPARSE_RUN = "from sparse_opt.cli.run import main; exit(main())"
EACH_WAY_IN = f"""
import numpy, pathlib, sparse_opt
for call in (
    lambda: sparse_opt.compile(pathlib.Path({str(SPMV)!r}), device="cuda"),
    lambda: sparse_opt.einsum("i->i", numpy.ones(0), device="cuda"),
    lambda: sparse_opt.einsum("", 1.0, device="cuda"),
    lambda: sparse_opt.jit(lambda x: x, device="cuda")(numpy.ones(2)),
    lambda: sparse_opt.jit(lambda: 1, device="cuda")(),
    lambda: sparse_opt.to_device([1]),
):
    try:
        print(call())
    except sparse_opt.SparseOptError as problem:
        print(problem)
"""


def assert_each_way_says(words, prelude="", **environment):
    lines = run_process(sys.executable, "-c", prelude + EACH_WAY_IN, **environment).checked()
    assert [words in line for line in lines.splitlines()] == [True] * 6, lines


def test_without_the_extra():
    assert_each_way_says("sparse-opt[gpu]", "import sys; sys.modules['cuda'] = None")


def test_without_a_driver():
    if ctypes.util.find_library("cuda"):
        pytest.skip("this machine has a driver")
    assert_each_way_says("needs NVIDIA's driver", LD_LIBRARY_PATH="", LD_PRELOAD="")


def test_without_a_card(emulator):
    emulator.configure(devices=0)
    assert_each_way_says("finds no GPU")
    flags = ["--arg=ones:2x2", "--arg=ones", "--arg=ones", "--device=cuda"]
    outcome = run_process(sys.executable, "-c", SPARSE_RUN, SPMV, *flags)
    assert outcome.status == 1 and "finds no GPU" in outcome.err and not outcome.out


def test_a_call_on_the_cpu_loads_nothing_for_a_gpu():
    script = """
import sys, scipy.sparse, sparse_opt
sparse_opt.einsum("ij->i", scipy.sparse.eye_array(2), cache=False)
print([name for name in sys.modules if "cuda" in name or "gpu" in name or ".device." in name])"""
    assert run_process(sys.executable, "-c", script).checked() == "[]\n"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"device": "gpu"}, "a device is cpu, cuda, or numbered as in cuda:1; not 'gpu'"),
        ({"device": "cuda:-1"}, "a device is"),
        ({"device": "cuda:99"}, "there is no GPU number 99"),
        ({"device": "cuda", "transfer": "dma"}, "one of regular-dma, pinned-dma, zero-copy"),
        ({"transfer": "zero-copy"}, "needs the device cuda"),
        ({"options": "target=gpu"}, "name the device cuda"),
        ({"device": "cuda", "options": "target=host"}, "needs the option target=gpu"),
    ],
)
def test_bad_settings(cuda, settings, words):
    with pytest.raises(SparseOptError, match=words):
        sparse_opt.compile(SPMV, **settings)
    with pytest.raises(SparseOptError, match=words):
        einsum("ij,j->i", A, X, **settings)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--device=tpu", "a device is"),
        ("--transfer=zero-copy", "needs the device cuda"),
        ("--device=cuda --interpret", "--interpret runs on the CPU"),
        ("--device=cuda --emit=name", "cannot export a kernel for a GPU"),
    ],
)
def test_bad_flags(flags, words):
    outcome = run_command(sparse_run, [SPMV, *flags.split()])
    assert outcome.status == 1 and words in outcome.err


def test_export_is_refused(cuda, tmp_path):
    with pytest.raises(SparseOptError, match="cannot be exported"):
        sparse_opt.compile(SPMV, device="cuda").export(tmp_path / "spmv")
    assert not [*tmp_path.iterdir()]


def test_programs_that_cannot_move_are_refused(cuda):
    lowered = sparse_opt.parse("func.func @main() { return }")
    sparse_opt.run_pipeline(lowered, "sparsifier")
    with pytest.raises(SparseOptError, match="lowered too far"):
        sparse_opt.compile(lowered, device="cuda")
    with pytest.raises(SparseOptError, match="uses a GPU by itself"):
        sparse_opt.compile("func.func @main() {\n gpu.wait\n return }", device="cuda")


def test_a_fault_in_a_kernel_is_told_at_its_op(cuda):
    gather = sparse_opt.jit(lambda x, places: x[places], device="cuda")
    with pytest.raises(SparseOptError, match="out of bounds"):
        gather(to_device(X), np.array([3, 30]))
    assert gather(X, np.array([3, 29])).tolist() == [X[3], X[29]]


def test_too_little_memory(cuda):
    outer = sparse_opt.jit(lambda x: x[:, None] * x, device="cuda")
    with pytest.raises(MemoryError, match="the GPU has too little memory"):
        outer(np.ones(1 << 20))
    assert outer(X)[3, 4] == X[3] * X[4]


@pytest.mark.parametrize("transfer", ["regular-dma", "pinned-dma", "zero-copy"])
@pytest.mark.parametrize(
    "function", ["cuMemAllocFromPoolAsync", "cuMemcpyAsync", "cuLaunchKernel", "cuMemHostRegister"]
)
def test_a_failure_of_any_call_leaks_nothing(emulator, transfer, function):
    def scale():
        return einsum("ij,j->ij", A, X, format="csr", device="cuda", transfer=transfer)

    expected, before = scale().toarray(), emulator.live()
    for nth in range(1, 1 + sum(call.startswith(function) for call in emulator.calls())):
        emulator.fail(function, nth, status=999)
        try:
            assert np.array_equal(scale().toarray(), expected)
        except SparseOptError as problem:
            assert "CUDA_ERROR_UNKNOWN" in str(problem)
            assert emulator.live() == before  # Even while the error holds the frames.
        assert emulator.live() == before


def test_ctrl_c_ends_a_loop_and_leaks_nothing(cuda):
    @sparse_opt.jit(device="cuda", transfer="pinned-dma")
    def halve(x, least):
        return sparse_opt.while_loop(lambda x: x.sum() > least, lambda x: x / 2, x)

    assert halve(X, 1.0).sum() <= 1
    former = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for delay in itertools.islice(itertools.count(0.05, 0.0013), 5):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, delay)
                halve(X, -1.0)
    finally:
        signal.signal(signal.SIGALRM, former)
    assert halve(X, 1.0).sum() <= 1
