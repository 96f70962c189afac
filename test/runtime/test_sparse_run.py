"""The sparse-run command."""

import re
import sys

import numpy as np
import pytest
import scipy.io
from support import EXAMPLES, mlir_opt, mlir_runner, run_command, run_process, without_addresses

from sparse_opt.cli.run_command import command

SPMV = EXAMPLES / "spmv.mlir"
MATRIX = "%%MatrixMarket matrix coordinate real general\n2 3 3\n2 3 4\n1 1 1.5\n1 2 2\n"
LIBRARY = """
#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), crdWidth = 8 }>
#CSC = #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed) }>
func.func private @getTensorFilename(index) -> !llvm.ptr
func.func private @printMemrefF32(tensor<*xf32>)
func.func private @printMemrefC64(tensor<*xcomplex<f64>>)
func.func private @printMemref1dI64(memref<?xi64>) attributes {llvm.emit_c_interface}
func.func private @rtsrand(index) -> !llvm.ptr
func.func private @rtrand(!llvm.ptr, index) -> index
func.func private @rtdrand(!llvm.ptr)
func.func private @shuffle(memref<?xi64>, !llvm.ptr) attributes {llvm.emit_c_interface}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %huge = arith.constant 123456789012 : index
  %name = call @getTensorFilename(%c0) : (index) -> !llvm.ptr
  %a = sparse_tensor.new %name : !llvm.ptr to tensor<?x?xf64, #CSR>
  %b = sparse_tensor.convert %a : tensor<?x?xf64, #CSR> to tensor<?x?xf64, #CSC>
  sparse_tensor.print %b : tensor<?x?xf64, #CSC>
  %stdout = call @getTensorFilename(%c1) : (index) -> !llvm.ptr
  sparse_tensor.out %a, %stdout : tensor<?x?xf64, #CSR>, !llvm.ptr

  %cube = arith.constant dense<[[[1.5, 1.0e10]], [[0xFFC00000, -0.0]]]> : tensor<2x1x2xf32>
  %any = tensor.cast %cube : tensor<2x1x2xf32> to tensor<*xf32>
  call @printMemrefF32(%any) : (tensor<*xf32>) -> ()
  %point = arith.constant dense<(1.0, -2.5)> : tensor<complex<f64>>
  %other = tensor.cast %point : tensor<complex<f64>> to tensor<*xcomplex<f64>>
  call @printMemrefC64(%other) : (tensor<*xcomplex<f64>>) -> ()

  %generator = call @rtsrand(%c6) : (index) -> !llvm.ptr
  %small = call @rtrand(%generator, %c6) : (!llvm.ptr, index) -> index
  %large = call @rtrand(%generator, %huge) : (!llvm.ptr, index) -> index
  vector.print %small : index
  vector.print %large : index
  %order = memref.alloc(%c6) : memref<?xi64>
  call @shuffle(%order, %generator) : (memref<?xi64>, !llvm.ptr) -> ()
  call @printMemref1dI64(%order) : (memref<?xi64>) -> ()
  call @rtdrand(%generator) : (!llvm.ptr) -> ()
  return
}
"""
NARROWING = """
func.func @f(%a: memref<?xf64>, %half: memref<?xf16>, %brain: memref<?xbf16>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>,
                                   affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%a : memref<?xf64>) outs(%half, %brain : memref<?xf16>, memref<?xbf16>) {
  ^bb0(%x: f64, %h: f16, %b: bf16):
    %0 = arith.truncf %x : f64 to f16
    %1 = arith.truncf %x : f64 to bf16
    linalg.yield %0, %1 : f16, bf16
  }
  return
}
"""
FAULT_ON_A_WORKER = """
func.func private @rtclock() -> f64
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1000000 : index
  %time = call @rtclock() : () -> f64
  %seconds = arith.fptoui %time : f64 to i64
  %stride = arith.index_cast %seconds : i64 to index
  %cell = memref.get_global @cell : memref<1xindex>
  vector.print str "so far"
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %far = arith.muli %i, %stride : index
    memref.store %i, %cell[%far] : memref<1xindex>
    %now = func.call @rtclock() : () -> f64
  }
  %kept = memref.load %cell[%stride] : memref<1xindex>
  vector.print %kept : index
  return
}
memref.global "private" @cell : memref<1xindex> = dense<0>
"""


def sparse_run(*arguments, stdin=""):
    return run_command(command, arguments, stdin)


def sparse_run_process(*arguments, stdin="", first="pass"):
    program = f"import sys; {first}; from sparse_opt.cli.run import main; sys.exit(main())"
    return run_process(sys.executable, "-c", program, *arguments, stdin=stdin)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "A.mtx").write_text(MATRIX)
    np.save(tmp_path / "x.npy", [1, 10, 100])
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("stage", ["tensors", "library calls"])
def test_prints_what_mlir_runner_does(stage, monkeypatch, capfd):
    monkeypatch.setenv("TENSOR0", "A.mtx")
    monkeypatch.setenv("TENSOR1", "")
    lowered = mlir_opt("--sparsifier", stdin=LIBRARY).checked()
    expected = mlir_runner(lowered).checked()
    flags = "-e", "main", "-entry-point-result=void", "-shared-libs=/no/libmlir_c_runner_utils.so"
    sparse_run(*flags, "-O0", stdin=LIBRARY if stage == "tensors" else lowered).checked()
    assert without_addresses(capfd.readouterr().out) == without_addresses(expected)


def test_arguments_and_results():
    given = SPMV, "--arg", "A.mtx", "--arg"
    assert sparse_run(*given, "x.npy", "--arg", "zeros").checked() == "2xf64\n[21.5, 400]\n"
    assert sparse_run(*given, "ones", "--arg", "-0.5", "-o", "y.mtx").checked() == ""
    assert scipy.io.mmread("y.mtx").tolist() == [[3], [3.5]]
    assert sparse_run(*given, "ones", "--arg", "zeros", "-o", "/dev/null").checked() == ""
    timed = sparse_run(SPMV, "--arg=random:2x9", "--arg=zeros", "--arg=y.mtx", "--repeat=3")
    assert timed.checked() == "2xf64\n[3, 3.5]\n"
    assert re.fullmatch(r"compile: .*\nrun: .* of 3 calls.*\n", timed.err)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--arg A.mtx", "takes 3 arguments, but got 1; give each with --arg"),
        ("--arg A.mtx --arg x.npy --arg x.npy", "(%y) 'x.npy' has size 3, but"),
        ("--arg zeros --arg x.npy --arg zeros", "give the sizes, as in zeros:8x3"),
        ("--arg x.npy --arg ones --arg ones", "(%A) 'x.npy' has shape (3,)"),
        ("--arg A.mtx --arg zero --arg ones", "did you mean 'zeros'?"),
        ("--arg B.mtx --arg ones --arg ones", "cannot read 'B.mtx'"),
        ("-o y.txt", "must end in .mtx"),
        ("-e spvm", "did you mean 'spmv'?"),
        ("--entry-point-result=i32", "not i32"),
    ],
)
def test_refusals(flags, message):
    outcome = sparse_run(SPMV, *flags.split())
    assert outcome.status == 1
    assert message in outcome.err


def test_result_as_mlir_runner_prints_it():
    program = "llvm.func @main() -> f32 {\n%0 = llvm.mlir.constant(1.5 : f32) : f32\n"
    program += "llvm.return %0 : f32 }"
    assert sparse_run("-entry-point-result=f32", stdin=program).checked() == "1.500000e+00\n"


def test_undefined_function_is_located():
    program = "func.func @main() { call @printF65() : () -> () return }\n"
    outcome = sparse_run(stdin=program + "func.func private @printF65()")
    assert outcome.err.startswith("<stdin>:2:1: error: the program uses @printF65")


def test_constant_index_out_of_bounds_is_located():
    program = """func.func @main() -> f64 {
      %far = arith.constant 4 : index
      %cells = memref.alloc() : memref<4xf64>
      %x = memref.load %cells[%far] : memref<4xf64>
      return %x : f64
    }"""
    assert "4:12: error: 'memref.load' has the subscript 4" in sparse_run(stdin=program).err


def test_narrow_floats_round_once():
    values = np.array([1 + 2**-11 + 2**-40, 1 + 2**-8 + 2**-40, 65520, -3e-8, 1e-5, np.nan])
    np.save("a.npy", values)
    flags = "--arg=a.npy --arg=zeros --arg=zeros -o half.npy -o brain.npy -O0"
    sparse_run(*flags.split(), stdin=NARROWING).checked()
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(np.load("half.npy"), values.astype(np.float16))
    assert np.load("brain.npy")[:3].tolist() == [1, 1 + 2**-7, 65536]


def test_a_fault_keeps_the_output_and_exits_1():
    outcome = sparse_run_process(
        "--threads=2", "--sparsifier=checks=false", stdin=FAULT_ON_A_WORKER
    )
    assert (outcome.status, outcome.out) == (1, "so far")
    assert outcome.err.startswith("<stdin>: error: the program faulted in native code (SIG")


def test_says_what_to_install():
    outcome = sparse_run_process(SPMV, first="sys.modules['llvmlite'] = None")
    assert outcome.status == 1
    assert "needs llvmlite; install the 'run' extra" in outcome.err
