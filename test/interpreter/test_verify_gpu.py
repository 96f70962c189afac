"""--verify-semantics follows a program to the GPU, and catches faults planted there."""

from pathlib import Path

import pytest
from support import EXAMPLES, run_command, sparse_opt

from sparse_opt.cli.run_command import command
from sparse_opt.passes.base import DEFINED

PLUGIN = Path(__file__).with_name("inputs") / "wrong_gpu_passes.py"
OUTLINE = "--gpu-kernel-outlining"
SPMV = (EXAMPLES / "spmv.mlir").read_text()
CSC_SPMV = SPMV.replace("i : dense, j : compressed", "j : dense, i : compressed")
BUFFERS = [
    "--linalg-generalize-named-ops",
    "--sparsification-and-bufferization=optimize target=gpu",
]
OFFLOAD = [*BUFFERS, "--sparse-storage-specifier-to-llvm", "--sparse-offload"]
KERNELS = [
    "--linalg-generalize-named-ops",
    "--sparse-reinterpret-map",
    "--sparsification=parallelization-strategy=dense-outer-loop",
    "--sparse-gpu-codegen",
]
LIBRARY = ["--linalg-generalize-named-ops", "--sparse-gpu-codegen=num-threads=0"]
REVERSE = """
!M = memref<64xf32>
!Tile = memref<64xf32, #gpu.address_space<workgroup>>
func.func @reverse(%a: !M) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c63 = arith.constant 63 : index
  %c64 = arith.constant 64 : index
  %start = gpu.wait async
  %d, %made = gpu.alloc async [%start] () : !M
  %up = gpu.memcpy async [%made] %d, %a : !M, !M
  %done = gpu.launch async [%up] blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%t, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) workgroup(%tile : !Tile) {
    %x = memref.load %d[%t] : !M
    memref.store %x, %tile[%t] : !Tile
    gpu.barrier
    %u = arith.subi %c63, %t : index
    %y = memref.load %tile[%u] : !Tile
    %is_low = arith.cmpi ult, %t, %u : index
    scf.if %is_low {
      memref.store %y, %d[%t] : !M
    }
    gpu.terminator
  }
  %down = gpu.memcpy async [%done] %a, %d : !M, !M
  gpu.wait [%down]
  gpu.dealloc %d : !M
  %first = memref.load %a[%c0] : !M
  return %first : f32
}
"""
SUM = """
func.func @sum(%a: tensor<?xf64>, %start: tensor<f64>) -> f64 {
  %t = linalg.dot ins(%a, %a : tensor<?xf64>, tensor<?xf64>)
                  outs(%start : tensor<f64>) -> tensor<f64>
  %r = tensor.extract %t[] : tensor<f64>
  return %r : f64
}
"""


@pytest.fixture(scope="module", autouse=True)
def forget_wrong_passes():
    yield
    for name, kind in list(DEFINED.items()):
        if PLUGIN.stem in kind.__module__:
            del DEFINED[name]


def verified(text, *flags):
    return sparse_opt(f"--load-pass-plugin={PLUGIN}", "--verify-semantics", *flags, stdin=text)


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (REVERSE, [OUTLINE]),
        (SPMV, KERNELS),
        (CSC_SPMV, LIBRARY),
        *((text, [*OFFLOAD, OUTLINE]) for text in (SPMV, CSC_SPMV, SUM)),
    ],
    ids=["reverse", "kernels", "library", "csr", "csc", "sum"],
)
def test_right_passes_are_checked_and_accepted(text, flags):
    status, out, err = verified(text, *flags)
    assert status == 0, err
    assert err.startswith("remark: --verify-semantics checked 1 of 1 function")
    assert "gpu.launch_func" in out or "gpu.spmv" in out


def test_sparse_run_interprets_a_program_for_the_gpu():
    arguments = ["--interpret", "-", "--arg", "random:5x6", "--arg", "ones:6", "--arg", "ones:5"]
    plain = run_command(command, arguments, stdin=SPMV)
    for flags in (KERNELS, LIBRARY):
        assert run_command(command, arguments, stdin=sparse_opt(*flags, stdin=SPMV).out) == plain
    assert plain.status == 0


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (REVERSE, ["--drop-barriers"], "the threads race"),
        (REVERSE, [OUTLINE, "--drop-barriers"], "the threads race"),
        (REVERSE, [OUTLINE, "--sync-in-branch"], "is not reached by all the threads"),
        (REVERSE, [OUTLINE, "--drop-waits"], "on the host before a wait for 'gpu.memcpy'"),
        (REVERSE, [OUTLINE, "--launch-at-once"], "no token orders the two"),
        (REVERSE, [OUTLINE, "--copy-on-host"], "reads device memory on the host"),
        (REVERSE, [OUTLINE, "--pass-host-memory"], "reads host memory on the device"),
        (REVERSE, [OUTLINE, "--free-before-launch"], "uses memory after it was freed"),
        (REVERSE, [OUTLINE, "--drop-first-copy"], "changed result #0"),
        (REVERSE, ["--square-blocks"], "has 4096 threads in a block"),
        (CSC_SPMV, [*OFFLOAD, OUTLINE, "--split-atomics"], "the threads race"),
        (SPMV, [*KERNELS, "--drop-waits"], "no token orders the two"),
        (SPMV, [*LIBRARY, "--drop-first-copy"], "needs positions that rise"),
        (SPMV, [*LIBRARY, "--destroy-early"], "uses a handle after it was destroyed"),
        (SUM, [*OFFLOAD, "--drop-waits"], "on the host before a wait for 'gpu.memcpy'"),
        (SUM, [*OFFLOAD, "--copy-on-host"], "reads device memory on the host"),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_wrong_pass_is_caught(text, flags, message):
    status, out, err = verified(text, *flags)
    assert (status, out) == (1, "")
    assert f"the pass '{flags[-1].removeprefix('--')}'" in err
    assert message in err
