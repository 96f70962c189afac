"""The interpreter gives what docs/semantics.md says, and stops at each fault."""

import importlib
import math
import sys

import numpy as np
import pytest
import scipy.sparse
from support import EXAMPLES, run_command, run_process

import sparse_opt
from sparse_opt.cli.run_command import command
from sparse_opt.interpreter import Entries, ProgramError, interpret
from sparse_opt.interpreter.machine import can_run
from sparse_opt.interpreter.ops import linalg
from sparse_opt.ir import registry

ENCODINGS = {
    "CSR": "i : dense, j : compressed",
    "DCSC": "j : compressed, i : compressed",
    "COO": "i : compressed(nonunique), j : singleton",
    "SOA": "i : compressed(nonunique, nonordered), j : singleton(nonordered, soa)",
    "LOOSE": "i : dense, j : loose_compressed",
    "BSR": "i floordiv 2 : dense, j floordiv 2 : compressed, i mod 2 : dense, j mod 2 : dense",
    "BATCH": "i : batch, j : compressed",
    "NM": "i : dense, j floordiv 4 : dense, j mod 4 : structured[2, 4]",
}
ALIASES = "#V = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>\n" + "".join(
    f"#{name} = #sparse_tensor.encoding<{{ map = (i, j) -> ({levels}) }}>\n"
    for name, levels in ENCODINGS.items()
)
MATRIX = np.array([[0, 1, 0, 2], [0, 0, 0, 0], [3, 0, 0, 0], [0, 0, 4, 5]], float)
VECTOR = "tensor<4xf64, #V>"


def call(text, *arguments):
    return interpret(sparse_opt.parse(ALIASES + text, name="t"), "f", arguments)


def elementwise(body, a, b):
    """The entries that a kernel on two sparse vectors stores."""
    text = f"""func.func @f(%x: {VECTOR}, %y: {VECTOR}) -> {VECTOR} {{
      %e = tensor.empty() : {VECTOR}
      %v = linalg.map ins(%x, %y : {VECTOR}, {VECTOR}) outs(%e : {VECTOR})
        (%a: f64, %b: f64, %o: f64) {{ {body}
        linalg.yield %r : f64 }}
      return %v : {VECTOR} }}"""
    return {point: value for (point,), value in call(text, a, b).results[0].items()}


def test_every_op_has_a_handler():
    for dialect in registry.DIALECTS:
        importlib.import_module(f"sparse_opt.dialects.{dialect}")
    symbols = ("builtin.module", "func.func", "memref.global")
    symbols += ("ml_program.func", "ml_program.global", "ml_program.subgraph")
    symbols += ("gpu.module", "gpu.func", "gpu.binary")
    kinds = [kind for name, kind in registry.OPS.items() if name not in symbols]
    ours = [kind for kind in kinds if kind.__module__.startswith("sparse_opt.dialects")]
    missing = [kind.name for kind in ours if not can_run(kind)]
    missing.remove("tensor.parallel_insert_slice")  # Its scf.forall runs it.
    only_read = ("llvm.", "test.", "linalg.winograd_", "gpu.subgroup_mma_", "gpu.warp_execute_")
    only_read += ("nvvm.barrier0", "nvvm.shfl.", "nvvm.redux.")  # They come with llvm ops.
    assert [name for name in missing if not name.startswith(only_read)] == []


@pytest.mark.parametrize(
    ("body", "stored"),
    [
        ("%r = arith.mulf %a, %b : f64", {1: -4}),
        ("%r = arith.addf %a, %b : f64", {0: math.inf, 1: 0, 2: 3}),
        ("%r = arith.negf %b : f64", {1: 2, 2: -3}),
        ("%r = math.cos %b : f64", {0: 1, 1: math.cos(2), 2: math.cos(3), 3: 1}),
        ("%z = arith.constant 0.0 : f64\n%r = arith.maximumf %b, %z : f64", {1: 0, 2: 3}),
        (
            "%r = sparse_tensor.binary %a, %b : f64, f64 to f64 overlap={} left={} right=identity",
            {2: 3},
        ),
        (
            "%r = sparse_tensor.unary %a : f64 to f64 present={} absent={\n"
            "%z = arith.constant 0.0 : f64\n sparse_tensor.yield %z : f64 }",
            {2: 0, 3: 0},
        ),
    ],
    ids=range(7),
)
def test_which_entries_a_kernel_stores(body, stored):
    assert elementwise(body, [math.inf, 2, 0, 0], [0, -2, 3, 0]) == stored


@pytest.mark.parametrize("name", ENCODINGS)
def test_an_encoding_never_changes_the_answer(name, monkeypatch):
    type = f"tensor<4x4xf64, #{name}>"
    text = f"""func.func @f(%a: {type}, %c: tensor<4x4xf64>) -> (tensor<4x4xf64>, {type}) {{
      %r = linalg.matmul ins(%a, %a : {type}, {type}) outs(%c : tensor<4x4xf64>) -> tensor<4x4xf64>
      %s = linalg.add ins(%a, %a : {type}, {type}) outs(%a : {type}) -> {type}
      return %r, %s : tensor<4x4xf64>, {type} }}"""
    for most_points in (math.inf, 0):
        monkeypatch.setattr(linalg, "MOST_POINTS_TO_VISIT_BLINDLY", most_points)
        product, total = call(text, MATRIX, np.ones((4, 4))).results
        assert product.tolist() == (MATRIX @ MATRIX + 1).tolist()
        assert total.toarray().tolist() == (2 * MATRIX).tolist()


def test_cost_follows_the_stored_entries():
    size = 100_000
    matrix = scipy.sparse.coo_array(([2.0, 3.0], ([5, size - 1], [7, 0])), (size, size))
    module = sparse_opt.parse((EXAMPLES / "spmv.mlir").read_text())
    (result,) = interpret(module, "spmv", [matrix, np.ones(size), np.zeros(size)]).results
    assert (result == matrix @ np.ones(size)).all()


def test_convert_sums_duplicates_and_print_shows_the_arrays():
    printed = call("""func.func @f() {
      %p = arith.constant dense<[0, 3]> : tensor<2xindex>
      %c = arith.constant dense<[[0, 1], [0, 1], [1, 0]]> : tensor<3x2xindex>
      %v = arith.constant dense<[4.0, 5.5, 0.0]> : tensor<3xf64>
      %a = sparse_tensor.assemble (%p, %c), %v
        : (tensor<2xindex>, tensor<3x2xindex>), tensor<3xf64> to tensor<2x2xf64, #COO>
      %b = sparse_tensor.convert %a : tensor<2x2xf64, #COO> to tensor<2x2xf64, #CSR>
      sparse_tensor.print %b : tensor<2x2xf64, #CSR>
      return }""").printed
    assert printed.splitlines()[4:7] == [
        "pos[1] : ( 0, 1, 2 )",
        "crd[1] : ( 1, 0 )",
        "values : ( 9.5, 0 )",
    ]


def test_buffers_alias_their_tensors_but_not_the_arguments():
    given = Entries((4,), np.array([[2]]), np.array([1.0])), np.zeros(1)
    sparse, dense = call(
        f"""func.func @f(%a: {VECTOR}, %t: tensor<1xf64>) -> ({VECTOR}, tensor<1xf64>) {{
      %c0 = arith.constant 0 : index
      %nine = arith.constant 9.0 : f64
      %v = sparse_tensor.values %a : {VECTOR} to memref<?xf64>
      %m = bufferization.to_buffer %t : tensor<1xf64> to memref<1xf64>
      memref.store %nine, %v[%c0] : memref<?xf64>
      memref.store %nine, %m[%c0] : memref<1xf64>
      return %a, %t : {VECTOR}, tensor<1xf64> }}""",
        *given,
    ).results
    assert (sparse.items(), dense.tolist()) == ([((2,), 9)], [9])
    assert (given[0].values.tolist(), given[1].tolist()) == ([1], [0])


def test_recursion_keeps_each_call_apart():
    text = """func.func @f(%n: i8) -> i8 {
      %one = arith.constant 1 : i8
      %last = arith.cmpi sle, %n, %one : i8
      cf.cond_br %last, ^done(%one : i8), ^more
    ^more:
      %m = arith.subi %n, %one : i8
      %rest = call @f(%m) : (i8) -> i8
      %product = arith.muli %n, %rest : i8
      cf.br ^done(%product : i8)
    ^done(%r: i8):
      return %r : i8 }"""
    assert call(text, 6).results == [720 - 3 * 256]


def with_buffer(body):
    return f"""func.func @f(%a: {VECTOR}) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %m = memref.alloc() : memref<4xindex>
      %n = memref.alloc() : memref<i8>
      {body}
      return }}"""


def parallel(body):
    return f"scf.parallel (%i) = (%c0) to (%c4) step (%c1) {{\n{body} }}"


FREE = "memref.dealloc %m : memref<4xindex>\n"
LOAD = "%x = memref.load %m[%c0] : memref<4xindex>\n"
OWN_STORE = "memref.store %i, %m[%i] : memref<4xindex>\n"


@pytest.mark.parametrize(
    ("body", "op", "message"),
    [
        ("memref.store %c0, %m[%c4] : memref<4xindex>", "memref.store", r"\[4\], which is out of"),
        ("%v = vector.load %m[%c1] : memref<4xindex>, vector<4xindex>", "vector.load", "bounds"),
        (f"%x = tensor.extract %a[%c4] : {VECTOR}", "tensor.extract", "out of bounds"),
        (
            f"%v = sparse_tensor.values %a : {VECTOR} to memref<?xf64>\n"
            "%x = memref.load %v[%c1] : memref<?xf64>",
            "memref.load",
            "out of bounds for the shape 1",
        ),
        (FREE + LOAD, "memref.load", "after it was freed"),
        (FREE + FREE, "memref.dealloc", "double free"),
        (
            "%r = memref.realloc %m : memref<4xindex> to memref<8xindex>\n" + LOAD,
            "memref.load",
            "after it was freed",
        ),
        (
            f"bufferization.dealloc_tensor %a : {VECTOR}\nsparse_tensor.print %a : {VECTOR}",
            "sparse_tensor.print",
            "after it was freed",
        ),
        (
            "%s = memref.alloca() : memref<i8>\nmemref.dealloc %s : memref<i8>",
            "memref.dealloc",
            "frees stack memory",
        ),
        (parallel("memref.store %i, %m[%c0] : memref<4xindex>"), "memref.store", "conflict"),
        (parallel(OWN_STORE + LOAD), "memref.load", r"iteration \[0\] writes it too"),
        ("%q = arith.divui %c1, %c0 : index", "arith.divui", "division by zero"),
    ],
    ids=range(12),
)
def test_fault_is_reported_at_its_op(body, op, message):
    with pytest.raises(ProgramError, match=message) as fault:
        call(with_buffer(body), [0, 1, 0, 0])
    heading, source, *_ = str(fault.value).splitlines()
    assert f"error: '{op}'" in heading
    assert op in source


@pytest.mark.parametrize(
    "body",
    [
        OWN_STORE,
        LOAD,
        "%x = memref.generic_atomic_rmw %n[] : memref<i8> {\n"
        "^bb0(%old: i8): memref.atomic_yield %old : i8 }",
        "%own = memref.alloca() : memref<index>\nmemref.store %i, %own[] : memref<index>",
    ],
    ids=range(4),
)
def test_iterations_that_do_not_conflict(body):
    assert call(with_buffer(parallel(body)), np.zeros(4)).results == []


def test_sparse_run_takes_arguments_and_writes_results(tmp_path):
    np.save(tmp_path / "a.npy", MATRIX)
    flags = ["--arg", tmp_path / "a.npy", "--arg=ones", "--arg=zeros", "-o", tmp_path / "y.npy"]
    run_command(command, ["--interpret", EXAMPLES / "spmv.mlir", "-e", "spmv", *flags]).checked()
    assert np.load(tmp_path / "y.npy").tolist() == [3, 0, 3, 9]


def test_sparse_run_needs_no_compiler_and_exits_1_on_a_fault():
    script = (
        "import sys; from sparse_opt.cli.run import main\n"
        "for name in 'llvmlite', 'sparse_opt.sparsifier', 'sparse_opt.storage':\n"
        "    sys.modules[name] = None\n"
        "sys.exit(main())"
    )
    text = ALIASES + with_buffer("vector.print %c4 : index\n" + FREE + LOAD)
    status, out, err = run_process(
        sys.executable, "-c", script, "--interpret", "--arg=ones", stdin=text
    )
    assert (status, out) == (1, "4\n")
    assert "error: 'memref.load' uses memory after it was freed" in err


def test_dense_levels_convert_to_a_plain_tensor():
    levels = "tensor<2xf64, #sparse_tensor.encoding<{ map = (i) -> (i : dense) }>>"
    module = sparse_opt.parse(f"""func.func @main(%a: {levels}) -> memref<2xf64> {{
      %0 = sparse_tensor.convert %a : {levels} to tensor<2xf64>
      %1 = bufferization.to_buffer %0 : tensor<2xf64> to memref<2xf64>
      return %1 : memref<2xf64>
    }}""")
    assert interpret(module, "main", [np.array([3.0, 0])]).results[0].tolist() == [3, 0]
