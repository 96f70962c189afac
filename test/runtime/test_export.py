"""Exported kernels, linked into C programs."""

import shutil

import numpy as np
import pytest
import scipy.sparse
from support import EXAMPLES, run_command, run_process

import sparse_opt
from sparse_opt import SparseOptError
from sparse_opt.cli.run_command import command

STRICT = ("-Wall", "-Wextra", "-Werror")
WINDOWS = """
func.func @f(%x: tensor<?xf16>, %w: tensor<2xf16>, %y: tensor<?xf16>, %n: i32, %z: complex<f64>)
    -> (tensor<?xf16>, i32, complex<f64>) {
  %r = linalg.conv_1d ins(%x, %w : tensor<?xf16>, tensor<2xf16>)
                      outs(%y : tensor<?xf16>) -> tensor<?xf16>
  %c12 = arith.constant 12 : i32
  %q = arith.divsi %c12, %n : i32
  %square = complex.mul %z, %z : complex<f64>
  return %r, %q, %square : tensor<?xf16>, i32, complex<f64>
}"""


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def output_of(source, *objects):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    flags = "-std=c99", "-pedantic", *STRICT, "-I.", "-o", "program"
    assert run_process("cc", *flags, str(source), *objects, "-lm", "-pthread") == (0, "", "")
    status, out, err = run_process("./program")
    assert (status, err) == (0, "")
    return out.splitlines()


def program(headers, body):
    includes = "".join(f'#include "{name}.h"\n' for name in ("stdio", "complex", *headers))
    with open("main.c", "w") as file:
        file.write(f"{includes}int main(void) {{\n{body}\nreturn 0;\n}}\n")
    return "main.c"


def c_array(type, name, array):
    return f"static {type} {name}[] = {{{', '.join(map(repr, array.ravel().tolist()))}}};\n"


def test_the_example_runs_without_python():
    run_command(command, [str(EXAMPLES / "spmv.mlir"), "--emit", "spmv"]).checked()
    assert output_of(EXAMPLES / "spmv.c", "spmv.o") == ["201.5 30.5"]
    if shutil.which("c++"):
        assert run_process("c++", *STRICT, "-fsyntax-only", "-xc++", "spmv.h") == (0, "", "")


def test_two_kernels_with_sparse_results_and_threads_in_one_program():
    a = scipy.sparse.random_array((600, 600), density=0.05, format="csr", rng=0)
    a.data = np.ceil(8 * a.data)
    for name, text in (
        ("square.o", sparse_opt.einsum_ir("ij,jk->ik", a, a, format="csr")),
        ("in-blocks", sparse_opt.einsum_ir("ij->ij", a, format="bsr2x3")),
    ):
        paths = sparse_opt.compile(text, threads=2).export(name)
    assert [*map(str, paths)] == ["in-blocks.o", "in-blocks.h"]
    matrix = f"{{{{600, 600}}, {{starts, 601}}, {{columns, {a.nnz}}}, {{entries, {a.nnz}}}}}"
    body = f"""
    {c_array("int32_t", "starts", a.indptr)} {c_array("int32_t", "columns", a.indices)}
    {c_array("double", "entries", a.data)}
    square_arg1 left = {matrix};
    square_arg2 right = {matrix};
    in_blocks_arg1 source = {matrix};
    square_results product;
    in_blocks_results blocks;
    for (int round = 0; round < 3; round++) {{
      if (round == 1) columns[{a.nnz - 1}] += 600;
      if (round == 2) columns[{a.nnz - 1}] -= 600;
      const char *problem = square_run(&left, &right, &product);
      double sum = 0;
      for (int i = 0; i < product.result1.shape[0]; i++)
        for (int p = product.result1.positions1.data[i]; p < product.result1.positions1.data[i + 1]; p++)
          sum += product.result1.values.data[p] * (i + 2 * product.result1.coordinates1.data[p]);
      if (problem) puts(problem); else printf("%d %.0f\\n", (int)product.result1.values.size, sum);
      square_free(&product);
      square_free(&product);
    }}
    if (in_blocks_run(&source, &blocks)) return 1;
    printf("%d %d\\n", (int)blocks.result1.shape[1], (int)blocks.result1.coordinates1.size);
    in_blocks_free(&blocks);
    right.shape[0] = 599;
    puts(square_run(&left, &right, &product));
    """  # noqa: E501
    square = (a @ a).tocoo()
    summary = f"{square.nnz} {square.data @ (square.row + 2 * square.col):.0f}"
    assert output_of(program(["square", "in-blocks"], body), "square.o", "in-blocks.o") == [
        summary,
        "the indices of an argument are out of range, out of order or repeated",
        summary,
        f"600 {len(a.tobsr((2, 3)).indices)}",
        "dimension 0 of argument 2 (%B) differs from dimension 1 of argument 1 (%A)",
    ]


def test_numbers_several_results_and_faults():
    sparse_opt.compile(WINDOWS, threads=1).export("f")
    bits = np.float16([1, 2, 4, 0.5, 3, 0, 0, 6.5, 13]).view(np.uint16)
    body = f"""
    {c_array("uint16_t", "bits", bits)}
    f_arg1 x = {{{{3}}, bits}};
    f_arg2 w = {{{{2}}, bits + 3}};
    f_arg3 y = {{{{2}}, bits + 5}};
    f_results r;
    if (f_run(&x, &w, &y, -4, 1 + 2 * I, &r)) return 1;
    printf("%d %d %d ", r.result1.values[0], r.result1.values[1], r.result2);
    printf("%g %g\\n", creal(r.result3), cimag(r.result3));
    f_free(&r);
    puts(f_run(&x, &w, &y, 0, 0, &r));
    x.shape[0] = 2;
    puts(f_run(&x, &w, &y, 1, 0, &r));
    w.shape[0] = 1;
    puts(f_run(&x, &w, &y, 1, 0, &r));
    """
    numbers, fault, overreach, misfit = output_of(program(["f"], body), "f.o")
    assert numbers == f"{bits[-2]} {bits[-1]} -3 -3 4"
    assert fault.startswith("<string>:7:8: error:") and "by zero" in fault
    assert overreach == "the subscript d0 + d1 runs outside dimension 0 of argument 1 (%x)"
    assert misfit == "dimension 0 of argument 2 (%w) differs from 2"


def test_what_needs_python_is_refused_and_writes_nothing(tmp_path):
    kernel = sparse_opt.compile("""
    func.func private @printMemrefF32(memref<*xf32>)
    func.func @f(%a: memref<?xf32>) {
      %any = memref.cast %a : memref<?xf32> to memref<*xf32>
      call @printMemrefF32(%any) : (memref<*xf32>) -> ()
      return
    }""")
    with pytest.raises(SparseOptError, match=r":2:5: .* calls @printMemrefF32, which needs Python"):
        kernel.export("f")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--emit", "2d"], "named after the file"),
        (["--emit", ""], "named after the file"),
        (["--emit", "nowhere/f"], "cannot write 'nowhere/f.o'"),
        (["--emit", "f", "--arg", "ones"], "--arg has no use"),
    ],
)
def test_misuses_of_emit(flags, message):
    status, _, err = run_command(command, [str(EXAMPLES / "spmv.mlir"), *flags])
    assert status == 1 and message in err
