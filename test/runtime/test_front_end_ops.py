"""The ops that front ends emit give NumPy's answers, interpreted and compiled."""

import numpy as np
import pytest
import scipy.sparse
import scipy.special

import sparse_opt
from sparse_opt.interpreter import ProgramError, interpret

CSR = "#sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>"
A = np.array([[1, 0, 2, 0, 9e2], [0, 0, 0, 0, 0], [-3, 4, 0, 5, 0], [0, 6, 0, 0, 7]])
M = "tensor<4x5xf64>"
ROWS = np.array([[2], [0]], np.int32)


def tiles(matrix):
    """In tiles of 3 by 2, padded with -1, with columns outermost in both halves."""
    padded = np.pad(matrix, ((0, 2), (0, 1)), constant_values=-1)
    return padded.reshape(2, 3, 3, 2).transpose(2, 0, 3, 1)


def with_rows(matrix, rows):
    changed = matrix.copy()
    changed[ROWS[:, 0]] = rows
    return changed


TILING = "outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [2, 3]"
CASES = {
    "softmax": (
        """(%a: tensor<?x?xf64>) -> tensor<?x?xf64> {
        %r = linalg.softmax dimension(0) ins(%a : tensor<?x?xf64>) outs(%a : tensor<?x?xf64>)
          -> tensor<?x?xf64>
        return %r : tensor<?x?xf64> }""",
        [A],
        scipy.special.softmax(A, 0),
    ),
    "softmax of absent entries": (
        f"""(%a: tensor<4x5xf64, {CSR}>) -> {M} {{
        %e = tensor.empty() : {M}
        %r = linalg.softmax dimension(1) ins(%a : tensor<4x5xf64, {CSR}>) outs(%e : {M}) -> {M}
        return %r : {M} }}""",
        [scipy.sparse.csr_array(A)],
        scipy.special.softmax(A, 1),
    ),
    "softmax in place": (
        f"""(%a: {M}) -> {M} {{
        %m = memref.alloc() : memref<4x5xf64>
        bufferization.materialize_in_destination %a in writable %m : ({M}, memref<4x5xf64>) -> ()
        linalg.softmax dimension(1) ins(%m : memref<4x5xf64>) outs(%m : memref<4x5xf64>)
        %c = bufferization.clone %m : memref<4x5xf64> to memref<4x5xf64>
        %yes = arith.constant true
        %kept = bufferization.dealloc (%m, %c : memref<4x5xf64>, memref<4x5xf64>) if (%yes, %yes)
          retain (%c : memref<4x5xf64>)
        %r = bufferization.to_tensor %c restrict : memref<4x5xf64> to {M}
        return %r : {M} }}""",
        [A],
        scipy.special.softmax(A, 1),
    ),
    "pack": (
        f"""(%a: {M}) -> tensor<3x2x2x3xf64> {{
        %e = tensor.empty() : tensor<3x2x2x3xf64>
        %p = arith.constant -1.0 : f64
        %r = linalg.pack %a padding_value(%p : f64) {TILING} into %e : {M} -> tensor<3x2x2x3xf64>
        return %r : tensor<3x2x2x3xf64> }}""",
        [A],
        tiles(A),
    ),
    "unpack": (
        f"""(%a: tensor<3x2x2x3xf64>) -> {M} {{
        %e = tensor.empty() : {M}
        %r = linalg.unpack %a {TILING} into %e : tensor<3x2x2x3xf64> -> {M}
        return %r : {M} }}""",
        [np.ascontiguousarray(tiles(A))],
        A,
    ),
    "map and whole tensors": (
        f"""(%a: tensor<4x5xf64, {CSR}>) -> {M} {{
        %e = tensor.empty() : {M}
        %m = linalg.map {{ math.absf }} ins(%a : tensor<4x5xf64, {CSR}>) outs(%e : {M})
        %r = arith.mulf %m, %m : {M}
        return %r : {M} }}""",
        [scipy.sparse.csr_array(A)],
        A * A,
    ),
    "gather": (
        """(%a: tensor<?x?xf64>, %i: tensor<2x1xi32>) -> tensor<2x?xf64> {
        %r = tensor.gather %a[%i] gather_dims([0])
          : (tensor<?x?xf64>, tensor<2x1xi32>) -> tensor<2x?xf64>
        return %r : tensor<2x?xf64> }""",
        [A, ROWS],
        A[[2, 0]],
    ),
    "scatter": (
        f"""(%p: tensor<2x1x5xf64>, %a: {M}, %i: tensor<2x1xi32>) -> {M} {{
        %r = tensor.scatter %p into %a[%i] scatter_dims([0]) unique
          : (tensor<2x1x5xf64>, {M}, tensor<2x1xi32>) -> {M}
        return %r : {M} }}""",
        [-A[2:, None], A, ROWS],
        with_rows(A, -A[2:]),
    ),
    "forall": (
        f"""(%a: tensor<4x5xf64, {CSR}>, %o: {M}) -> {M} {{
        %r = scf.forall (%i) = (1) to (4) step (2) shared_outs(%s = %o) -> {M} {{
          %row = tensor.extract_slice %s[%i, 0] [1, 5] [1, 1] : {M} to tensor<5xf64>
          %new = arith.negf %row : tensor<5xf64>
          %x = tensor.extract %a[%i, %i] : tensor<4x5xf64, {CSR}>
          %set = tensor.insert %x into %new[%i] : tensor<5xf64>
          scf.forall.in_parallel {{
            tensor.parallel_insert_slice %set into %s[%i, 0] [1, 5] [1, 1] : tensor<5xf64> into {M}
          }}
        }}
        return %r : {M} }}""",
        [scipy.sparse.csr_array(A + 1), A],
        np.array([A[0], [0, 1, 0, 0, 0], A[2], [0, -6, 0, 1, -7]]),
    ),
    "affine": (
        """(%m: memref<4x5xf64>) -> f64 {
        %t = memref.alloc() : memref<20xf64>
        %tag = memref.alloca() : memref<1xi32>
        %n = arith.constant 20 : index
        affine.dma_start %m[0, 0], %t[0], %tag[0], %n
          : memref<4x5xf64>, memref<20xf64>, memref<1xi32>
        affine.dma_wait %tag[0], %n : memref<1xi32>
        affine.prefetch %t[3], read, locality<3>, data : memref<20xf64>
        %v = affine.vector_load %m[2, 1] : memref<4x5xf64>, vector<3xf64>
        affine.vector_store %v, %t[3] : memref<20xf64>, vector<3xf64>
        %r:2 = affine.parallel (%i, %j) = (0, 0) to (4, 5) reduce ("addf", "minimumf")
            -> (f64, f64) {
          %x = affine.load %t[%i * 5 + %j] : memref<20xf64>
          affine.yield %x, %x : f64, f64
        }
        %s = arith.mulf %r#0, %r#1 : f64
        return %s : f64 }""",
        [A],
        (A.sum() - 9e2 + 9) * -3,
    ),
    "globals": (
        """() -> tensor<2xf64> {
        %w = ml_program.global_load_const @weights : tensor<2xf64>
        %old = ml_program.global_load @state : tensor<2xf64>
        ml_program.global_store @state = %w : tensor<2xf64>
        %new = ml_program.global_load @state : tensor<2xf64>
        ml_program.global_store @state = %old : tensor<2xf64>
        %k = ml_program.global_load @scale : f64
        %ks = tensor.splat %k : tensor<2xf64>
        %d = arith.subf %new, %old : tensor<2xf64>
        %r = arith.mulf %d, %ks : tensor<2xf64>
        return %r : tensor<2xf64> }
        ml_program.global private @weights(dense<[5.0, 7.0]> : tensor<2xf64>) : tensor<2xf64>
        ml_program.global private mutable @state(dense<1.0> : tensor<2xf64>) : tensor<2xf64>
        ml_program.global private mutable @scale(2.0 : f64) : f64
        ml_program.global private mutable @unused : tensor<?xf64>""",
        [],
        np.array([8.0, 12]),
    ),
    "resource": (
        """() -> tensor<2xf32> {
        %w = arith.constant dense_resource<w> : tensor<2xf32>
        %r = arith.addf %w, %w : tensor<2xf32>
        return %r : tensor<2xf32> }
        {-# dialect_resources: { builtin: { w: "0x040000000000404000008040" } } #-}""",
        [],
        np.array([6, 8]),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_interpreted(name):
    text, arguments, expected = CASES[name]
    (result,) = interpret(sparse_opt.parse(f"func.func @f{text}"), "f", arguments).results
    np.testing.assert_allclose(result, expected)


@pytest.mark.filterwarnings("ignore:.*dense copy")
@pytest.mark.parametrize("name", CASES)
def test_compiled(name):
    text, arguments, expected = CASES[name]
    result = sparse_opt.compile(f"func.func @f{text}")(*(value.copy() for value in arguments))
    np.testing.assert_allclose(result, expected, atol=1e-300)


def test_an_index_out_of_bounds_stops_a_gather():
    text, (source, _), _ = CASES["gather"]
    with pytest.raises(sparse_opt.SparseOptError, match="bounds"):
        sparse_opt.compile(f"func.func @f{text}")(source, ROWS + 2)


def test_iterations_that_insert_at_one_place_conflict():
    text, arguments, _ = CASES["forall"]
    module = sparse_opt.parse("func.func @f" + text.replace("into %s[%i, 0]", "into %s[0, 0]"))
    with pytest.raises(ProgramError, match="conflict"):
        interpret(module, "f", arguments)


@pytest.mark.parametrize("hooks", ["ctors", "dtors"])
def test_constructors_and_destructors_are_a_located_error(hooks):
    text = f"""llvm.func @hook() {{ llvm.return }}
    llvm.mlir.global_{hooks} {hooks} = [@hook], priorities = [0 : i32], data = [#llvm.zero]
    func.func @main() {{ return }}"""
    with pytest.raises(sparse_opt.SparseOptError, match=f"2:5: .*global_{hooks}' is not run"):
        sparse_opt.compile(text)
