"""A bad size, subscript, slice or division raises an error at its op, and a good one does not."""

import numpy as np
import pytest
import scipy.sparse
from support import EXAMPLES, mlir_runner
from support import sparse_opt as run_sparse_opt

import sparse_opt
from sparse_opt.frontend.einsum.public import einsum_ir

HEAD = """
#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
#SV = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>
#Dense = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : dense) }>
#i = affine_map<(i) -> (i)>
!v = tensor<?xf64>
!m = tensor<?x?xf64>
!buffer = memref<?xf64>
!csr = tensor<?x?xf64, #CSR>
!sv = tensor<?xf64, #SV>
"""
CONSTANTS = """
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%c2 = arith.constant 2 : index
%zero = arith.constant 0.0 : f64
"""
X = np.arange(1.0, 5.0)
M = np.arange(1.0, 13.0).reshape(3, 4)
A = scipy.sparse.csr_array(M * (M % 2))


def program(arguments, result, body):
    ending = f"return %r : {result}"
    return f"{HEAD} func.func @main({arguments}) -> {result} {{ {CONSTANTS} {body}\n {ending} }}"


class Checked:
    def __init__(self, arguments, result, body, threads=1):
        self.kernel = sparse_opt.compile(
            program(arguments, result, body), threads=threads, cache=False
        )

    def gives(self, expected, *arguments):
        result = self.kernel(*arguments)
        result = result.toarray() if hasattr(result, "toarray") else result
        np.testing.assert_array_equal(result, expected, strict=False)

    def refuses(self, message, *arguments):
        with pytest.raises(sparse_opt.SparseOptError, match=message):
            self.kernel(*arguments)


@pytest.mark.parametrize(
    ("type", "op"),
    [("!v", "tensor.extract"), ("!buffer", "memref.load"), ("!sv", "tensor.extract")],
)
def test_a_subscript_must_lie_in_its_dimension(type, op):
    f = Checked(f"%x: {type}, %i: index", "f64", f"%r = {op} %x[%i] : {type}")
    f.gives(4, X, 3)
    for subscript in (4, -1, 2**61):
        f.refuses(f"'{op}' has a subscript out of bounds in dimension 0", X, subscript)


def test_a_column_past_the_end_does_not_reach_the_next_row():
    f = Checked("%m: !m, %j: index", "!m", "%r = tensor.insert %zero into %m[%c0, %j] : !m")
    f.gives(M * (M != 4), M, 3)
    f.refuses("'tensor.insert' .* dimension 1", M, 4)


STRIDED_SUM = """
%r = scf.for %i = %from to %to step %by iter_args(%s = %zero) -> f64 {
  %e = tensor.extract %x[%i] : !v
  %t = arith.addf %s, %e : f64
  scf.yield %t : f64
}"""


def test_a_loop_is_held_to_the_subscripts_that_it_reaches():
    f = Checked("%x: !v, %from: index, %to: index, %by: index", "f64", STRIDED_SUM)
    for start in range(-1, 6):
        for stop in range(-1, 8):
            for step in (1, 2, 3):
                visited = range(start, stop, step)
                if all(0 <= i < len(X) for i in visited):
                    f.gives(X[list(visited)].sum(), X, start, stop, step)
                else:
                    f.refuses("'tensor.extract'", X, start, stop, step)
    f.refuses("step that is not positive", X, 0, 4, 0)


@pytest.mark.parametrize("output", ["", "vector.print %s : f64"], ids=["quiet", "printing"])
def test_an_invariant_subscript_counts_only_if_the_loop_runs(output):
    body = STRIDED_SUM.replace(
        "%e = tensor.extract %x[%i]", f"{output}\n%e = tensor.extract %x[%k]"
    )
    f = Checked("%x: !v, %k: index, %from: index, %to: index, %by: index", "f64", body)
    f.gives(6, X, 2, 0, 2, 1)
    f.gives(0, X, 2**40, 0, 0, 1)
    f.refuses("'tensor.extract'", X, 2**40, 0, 2, 1)


def test_a_kernel_without_elements_reads_nothing():
    body = GATHER.replace("TYPE", "tensor<?xi64, #SV>").replace("cast %k", "cast %far")
    f = Checked("%x: !v, %far: i64, %at: tensor<?xi64, #SV>, %out: !v", "!v", body)
    f.gives([3, 3], X, 2, [1, 1], np.zeros(2))
    f.gives([], X, 2**40, np.zeros(0, int), np.zeros(0))


def test_a_subscript_that_a_branch_protects_is_no_error():
    body = """
    %size = tensor.dim %x, %c0 : !v
    %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> f64 {
      %inside = arith.cmpi ult, %i, %size : index
      %e = scf.if %inside -> f64 {
        %e = tensor.extract %x[%i] : !v
        scf.yield %e : f64
      } else {
        scf.yield %zero : f64
      }
      %t = arith.addf %s, %e : f64
      scf.yield %t : f64
    }"""
    Checked("%x: !v, %n: index", "f64", body).gives(10, X, 9)


GATHER = """
%r = linalg.generic {indexing_maps = [#i, #i], iterator_types = ["parallel"]}
    ins(%at : TYPE) outs(%out : !v) {
^bb0(%k: i64, %old: f64):
  %i = arith.index_cast %k : i64 to index
  %e = tensor.extract %x[%i] : !v
  linalg.yield %e : f64
} -> !v"""


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("type", ["tensor<?xi64>", "tensor<?xi64, #SV>"])
def test_a_gather_checks_each_index(type, threads):
    f = Checked(f"%x: !v, %at: {type}, %out: !v", "!v", GATHER.replace("TYPE", type), threads)
    at = np.arange(200_000) % 4
    f.gives(X[at], X, at, np.zeros(len(at)))
    at[-7] = 4
    f.refuses("'tensor.extract' has a subscript out of bounds", X, at, np.zeros(len(at)))


@pytest.mark.parametrize(("type", "operand"), [("!m", M), ("!csr", A)])
def test_a_slice_must_lie_in_its_source(type, operand):
    body = f"%r = tensor.extract_slice %a[%at, 0] [%n, 4] [%by, 1] : {type} to "
    body = body.replace("%r", "%s") + f"tensor<?x4xf64{', #CSR' * (type == '!csr')}>"
    body += f"\n %r = sparse_tensor.convert %s : {body.rsplit(' to ', 1)[1]} to !m"
    f = Checked(f"%a: {type}, %at: index, %n: index, %by: index", "!m", body)
    dense = scipy.sparse.csr_array(operand).toarray()
    f.gives(dense[::2], operand, 0, 2, 2)
    f.gives(dense[3:], operand, 3, 0, 1)
    for box in [(2, 2, 1), (-1, 2, 1), (1, 2, 2), (0, 5, 2**62)]:
        f.refuses("'tensor.extract_slice' has a slice that is out of bounds", operand, *box)
    f.refuses("negative size", operand, 0, -1, 1)


SHAPES = {
    "insert_slice": (
        "%r = tensor.insert_slice %x into %y[%c1] [%c2] [1] : !v into !v",
        (X[:2], X, [1, 1, 2, 4]),
        [(X[:2], X[:2]), (X[:3], X)],
    ),
    "cast": (
        "%s = tensor.cast %x : !v to tensor<4xf64>\n %t = tensor.concat dim(0) %s, %y"
        " : (tensor<4xf64>, !v) -> tensor<6xf64>\n %r = tensor.cast %t : tensor<6xf64> to !v",
        (X, X[:2], [1, 2, 3, 4, 1, 2]),
        [(X, X)],
    ),
    "elementwise": (
        "%d = tensor.concat dim(0) %x, %x : (!v, !v) -> !v\n %r = arith.addf %d, %y : !v",
        (X[:2], X, [2, 4, 4, 6]),
        [(X, X), (X[:1], X)],
    ),
    "window": (
        "%w = arith.constant dense<1.0> : tensor<2xf64>\n"
        "%r = linalg.conv_1d ins(%x, %w : !v, tensor<2xf64>) outs(%y : !v) -> !v",
        (X, np.zeros(3), [3, 5, 7]),
        [(X, np.zeros(4))],
    ),
    "expand_shape": (
        "%n = tensor.dim %y, %c0 : !v\n"
        "%e = tensor.expand_shape %x [[0, 1]] output_shape [%n, 2] : !v into tensor<?x2xf64>\n"
        "%r = tensor.collapse_shape %e [[0, 1]] : tensor<?x2xf64> into !v",
        (X, X[:2], X),
        [(X, X[:3])],
    ),
}


@pytest.mark.parametrize("name", SHAPES)
def test_sizes_must_agree(name):
    body, (*good, expected), bad = SHAPES[name]
    f = Checked("%x: !v, %y: !v", "!v", body)
    f.gives(expected, *good)
    for arguments in bad:
        f.refuses("size|bounds|subscript", *arguments)


def test_a_vector_access_must_fit_in_the_lanes_that_it_uses():
    body = """
    %mask = vector.create_mask %n : vector<4xi1>
    %none = arith.constant dense<0.0> : vector<4xf64>
    %some = vector.maskedload %x[%i], %mask, %none
      : !buffer, vector<4xi1>, vector<4xf64> into vector<4xf64>
    %pair = vector.load %x[%j] : !buffer, vector<2xf64>
    %s = vector.reduction <add>, %some : vector<4xf64> into f64
    %r = vector.reduction <add>, %pair, %s : vector<2xf64> into f64"""
    f = Checked("%x: !buffer, %i: index, %n: index, %j: index", "f64", body)
    f.gives(14, X, 2, 2, 2)
    f.refuses("'vector.maskedload'", X, 2, 3, 2)
    f.refuses("'vector.load'", X, 2, 2, 3)


@pytest.mark.parametrize("type", ["!m", "tensor<?x?xf64, #Dense>"])
def test_a_size_must_not_overflow(type):
    body = f"""
    %e = tensor.empty(%m, %n) : {type}
    %r = linalg.fill ins(%zero : f64) outs(%e : {type}) -> {type}"""
    f = Checked("%m: index, %n: index", type, body)
    f.gives(np.zeros((2, 3)), 2, 3)
    f.refuses("negative size", 2, -3)
    for sizes in [(2**32, 2**32), (2**61, 1), (2**33 + 1, 2**31)]:
        f.refuses("overflows", *sizes)


def test_a_file_must_fit_the_other_operands(tmp_path, monkeypatch):
    body = """
    %name = func.call @getTensorFilename(%c0) : (index) -> !llvm.ptr
    %a = sparse_tensor.new %name : !llvm.ptr to !csr
    %r = linalg.matvec ins(%a, %x : !csr, !v) outs(%y : !v) -> !v"""
    text = program("%x: !v, %y: !v", "!v", body)
    text += "\nfunc.func private @getTensorFilename(index) -> !llvm.ptr"
    kernel, file = sparse_opt.compile(text, cache=False), tmp_path / "a.mtx"
    file.write_text("%%MatrixMarket matrix coordinate real general\n2 4 2\n1 1 5\n2 4 2\n")
    monkeypatch.setenv("TENSOR0", str(file))
    assert kernel(X, np.zeros(2)).tolist() == [5, 8]
    for x, y in [(X[:3], np.zeros(2)), (X, np.zeros(1)), (X, np.zeros(3))]:
        with pytest.raises(
            sparse_opt.SparseOptError, match=r"'linalg\.matvec' needs the same size"
        ):
            kernel(x, y)


@pytest.mark.parametrize("op", ["divsi", "remsi", "ceildivsi", "floordivsi", "divui", "remui"])
@pytest.mark.parametrize("type", ["i32", "vector<4xi32>", "tensor<4xi32>"])
def test_a_division_must_not_trap(op, type):
    spread, pick = {
        "i32": ("arith.bitcast %V : i32 to i32", "arith.bitcast %q : i32 to i32"),
        "vector<4xi32>": (
            f"vector.broadcast %V : i32 to {type}",
            "vector.extract %q[1] : i32 from ",
        ),
        "tensor<4xi32>": (f"tensor.splat %V : {type}", "tensor.extract %q[%c1] : "),
    }[type]
    body = "".join(f"%{v}{v} = {spread.replace('V', v)}\n" for v in "ab")
    body += f"%q = arith.{op} %aa, %bb : {type}\n %r = {pick}{type * (type != 'i32')}"
    f = Checked("%a: i32, %b: i32", "i32", body)
    f.gives(0 if "rem" in op else 3, 6, 2)
    f.refuses(f"'arith.{op}' .* division by zero", 6, 0)
    if op.endswith("si"):
        f.refuses(f"'arith.{op}' .* overflows", -(2**31), -1)


@pytest.mark.parametrize("op", ["sdiv", "srem", "udiv", "urem"])
def test_a_division_in_the_llvm_dialect_must_not_trap(op):
    f = Checked("%a: i32, %b: i32", "i32", f"%r = llvm.{op} %a, %b : i32")
    f.gives(1 if "rem" in op else 3, 7, 2)
    f.refuses(f"'llvm.{op}' .* division by zero", 7, 0)


def test_an_affine_division_must_not_trap():
    body = "%r = affine.apply affine_map<(i)[n] -> (i floordiv n)>(%i)[%n]"
    f = Checked("%i: index, %n: index", "index", body)
    f.gives(-4, -7, 2)
    f.refuses("division by zero", 7, 0)


@pytest.mark.parametrize(
    ("subscripts", "operands"),
    [("ij,j->i", ["csr", "dense"]), ("ij,ik,kj->ij", ["csr", "dense", "dense"])],
)
def test_an_ordinary_kernel_has_no_check_in_a_loop(subscripts, operands):
    flag = "--sparse-check-accesses"
    checked = sparse_opt.parse(run_sparse_opt(flag, stdin=einsum_ir(subscripts, *operands)).out)
    checks = [op for op in checked.walk() if op.name in ("cf.assert", "cf.guard")]
    assert {op.parent_op.name for op in checks} == {"func.func"}


def test_the_sparsifier_checks_only_when_asked():
    assert "abort" not in run_sparse_opt(EXAMPLES / "spmv.mlir", "--sparsifier").checked()
    text = """
    func.func @at(%x: memref<2xf64>, %i: index) -> f64 {
      %r = memref.load %x[%i] : memref<2xf64>
      return %r : f64
    }
    func.func @main() {
      %x = memref.alloc() : memref<2xf64>
      %i = arith.constant 2 : index
      %r = call @at(%x, %i) : (memref<2xf64>, index) -> f64
      return
    }"""
    assert "abort" not in run_sparse_opt("--sparsifier", stdin=text).checked()
    assert mlir_runner(run_sparse_opt("--sparsifier=checks", stdin=text).checked()).status != 0


def test_disassemble_needs_buffers_that_are_long_enough():
    body = """
    %p, %c, %r, %p_len, %c_len, %r_len = sparse_tensor.disassemble %a : !sv
      out_lvls(%pos, %crd : tensor<?xindex>, tensor<?xindex>) out_vals(%out : !v)
      -> (tensor<?xindex>, tensor<?xindex>), !v, (index, index), index"""
    f = Checked("%a: !sv, %pos: tensor<?xindex>, %crd: tensor<?xindex>, %out: !v", "!v", body)
    f.gives(X, X, [0] * 2, [0] * 4, np.zeros(4))
    f.refuses("too short for the coordinates", X, [0] * 2, [0] * 3, np.zeros(4))
    f.refuses("too short for the values", X, [0] * 2, [0] * 4, np.zeros(3))
