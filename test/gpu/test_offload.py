"""A program gives the same after --sparse-offload: in the interpreter, which also looks for races
and missing waits, and on a GPU."""

from pathlib import Path

import numpy as np
import pytest
from gpu.grid_programs import program
from support import SPLIT, mlir_opt, run_command, sparse_opt, without_addresses

from sparse_opt import SparseOptError, compile, parse
from sparse_opt.cli.run_command import command as run
from sparse_opt.interpreter import ProgramError, interpret

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*is a serial loop")

_, *_CASES = (Path(__file__).parent / "inputs/offloaded.mlir").read_text().split(SPLIT)
PROGRAMS = [pytest.param(text, id=text.partition("\n")[0][3:]) for text in _CASES]


def offloaded(text, options=""):
    passes = "--canonicalize", "--cse", "--gpu-launch-sink-index-computations"
    outlining = "--gpu-kernel-outlining", "--symbol-dce", "--sparse-mark-kernel-arguments"
    return sparse_opt(f"--sparse-offload={options}", *passes, *outlining, stdin=text).checked()


def interpreted(text):
    return without_addresses(interpret(parse(text), "main", []).printed)


def on_gpu(text, capfd):
    run_command(run, ["--device", "cuda", "-"], text).checked()
    return without_addresses(capfd.readouterr().out)


@pytest.mark.parametrize("text", PROGRAMS)
def test_programs_in_the_interpreter(text):
    assert interpreted(offloaded(text)) == interpreted(text) != ""


@pytest.mark.parametrize("text", PROGRAMS)
def test_programs_on_a_gpu(cuda, capfd, text):
    assert on_gpu(text, capfd) == interpreted(text)


@pytest.mark.parametrize("seed", range(24))
def test_random_programs_in_the_interpreter(seed):
    text = program(seed)
    assert interpreted(offloaded(text, "max-blocks=1" if seed % 2 else "")) == interpreted(text)


@pytest.mark.parametrize("seed", [100, 101, 102, 1085])
def test_random_programs_on_a_gpu(cuda, capfd, seed):
    text = program(seed)
    assert on_gpu(text, capfd) == interpreted(text)


def test_mlir_opt_accepts_the_result():
    texts = [*_CASES, *map(program, range(2))]
    mlir_opt("--split-input-file", stdin=SPLIT.join(map(offloaded, texts))).checked()


SUM = """
func.func @sum(%a: memref<?x?x?xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  %l = memref.dim %a, %c0 : memref<?x?x?xf32>
  %m = memref.dim %a, %c1 : memref<?x?x?xf32>
  %n = memref.dim %a, %c2 : memref<?x?x?xf32>
  %sum = scf.parallel (%i, %j, %k) = (%c0, %c0, %c0) to (%l, %m, %n) step (%c1, %c1, %c1)
      init (%zero) -> f32 {
    %x = memref.load %a[%i, %j, %k] : memref<?x?x?xf32>
    scf.reduce(%x : f32) {
    ^bb0(%p: f32, %q: f32):
      %r = arith.addf %p, %q : f32
      scf.reduce.return %r : f32
    }
  }
  return %sum : f32
}
"""


def test_a_long_reduction_takes_each_element_once_and_always_rounds_alike(cuda):
    total, rng = compile(SUM, device="cuda"), np.random.default_rng(0)
    for shape in (0, 3, 5), (1, 1, 1), (3, 1, 257), (67, 64, 63):
        whole = rng.integers(0, 9, shape).astype(np.float32)
        assert total(whole) == whole.sum()
    inexact = rng.random((7, 11, 130), np.float32)
    assert total(inexact) == total(inexact) == pytest.approx(inexact.sum(dtype=float), rel=1e-6)


# After a lane has failed, the sum is garbage, and so is the subscript that comes from it.
CHECKED_ROWS = """
func.func @mark(%a: memref<?x?xindex>, %marks: memref<?x?xindex>) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.dim %a, %c0 : memref<?x?xindex>
  %n = memref.dim %a, %c1 : memref<?x?xindex>
  scf.parallel (%i) = (%c0) to (%m) step (%c1) {{
    %count = scf.parallel (%j) = (%c0) to (%n) step (%c1) init (%c0) -> index {{
      %x = memref.load %a[%i, %j] : memref<?x?xindex>
      %is_positive = arith.cmpi sge, %x, %c0 : index
      cf.assert %is_positive, "negative"
      %is_bit = arith.cmpi sle, %x, %c1 : index
      cf.assert %is_bit, "more than a bit"
      scf.reduce(%x : index) {{
      ^bb0(%p: index, %q: index):
        %r = arith.addi %p, %q : index
        scf.reduce.return %r : index
      }}
    }}
    memref.store %c1, %marks[%i, %count] : memref<?x?xindex>
  }} {{sparse_opt.group = {group}}}
  return
}}
"""


def rows_with(number):
    bits = np.eye(3, 5, dtype=np.int64)
    bits[1, 3] = number
    return bits, np.zeros((3, 6), np.int64)


@pytest.mark.parametrize("group", [1, 4, 64])
def test_a_failed_assertion_ends_its_group_and_reaches_the_host(cuda, group):
    text = CHECKED_ROWS.format(group=group)
    mark, module = compile(text, device="cuda"), parse(offloaded(text))
    for number, message, line in (-1 << 40, "negative", 11), (1 << 40, "more than a bit", 13):
        with pytest.raises(SparseOptError, match=f":{line}:7: .*{message}"):
            mark(*rows_with(number))
        with pytest.raises(ProgramError, match=message):
            interpret(module, "mark", rows_with(number))
    assert mark(*rows_with(1)).argmax(axis=1).tolist() == [1, 2, 1]


COUNTER = """
memref.global "private" @count : memref<300xi32> = dense<0>
func.func @count_up() -> i32 {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %count = memref.get_global @count : memref<300xi32>
  scf.forall (%i) in (300) {
    %old = memref.atomic_rmw addi %one, %count[%c0] : (i32, memref<300xi32>) -> i32
  }
  %new = memref.load %count[%c0] : memref<300xi32>
  return %new : i32
}
"""


def test_a_global_keeps_its_value_between_calls(cuda):
    count_up = compile(COUNTER, device="cuda")
    assert [count_up(), count_up()] == [300, 600]


def test_the_target_implies_its_options_and_keeps_the_semantics():
    spmv = Path(__file__).parents[2] / "examples/spmv.mlir"
    checked = sparse_opt(spmv, "--sparsifier=target=gpu", "--verify-semantics")
    assert checked.checked().count("gpu.launch_func") == 1
    assert "mgpuMemcpy" not in checked.out
    assert "sparse-offload" not in checked.err


READ = """
#CSR = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
func.func private @getTensorFilename(index) -> !llvm.ptr
func.func @main() {
  %c0 = arith.constant 0 : index
  %path = call @getTensorFilename(%c0) : (index) -> !llvm.ptr
  %a = sparse_tensor.new %path : !llvm.ptr to tensor<?x?xf64, #CSR>
  sparse_tensor.print %a : tensor<?x?xf64, #CSR>
  return
}
"""


def test_the_entries_of_a_file_are_sorted_where_they_are_read(cuda, capfd, tmp_path, monkeypatch):
    path = tmp_path / "a.mtx"
    path.write_text("%%MatrixMarket matrix coordinate real general\n2 3 3\n2 1 5\n1 3 6\n1 2 7\n")
    monkeypatch.setenv("TENSOR0", str(path))
    assert "values : ( 7, 6, 5 )" in on_gpu(READ, capfd)
    lowered = sparse_opt("--sparsifier=target=gpu", stdin=READ).checked()
    assert "sort" in lowered
    assert "sort" not in lowered.partition("gpu.binary")[2].partition("\n")[0]


SORT = """
func.func @sort(%keys: memref<?xindex>, %n: index) {
  sparse_tensor.sort hybrid_quick_sort %n, %keys {perm_map = affine_map<(i) -> (i)>}
    : memref<?xindex>
  return
}
"""


def test_a_thread_sorts_without_recursion(cuda):
    keys = np.random.default_rng(0).permutation(500)
    assert compile(SORT, device="cuda")(keys, 500).tolist() == [*range(500)]
