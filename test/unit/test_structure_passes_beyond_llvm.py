"""Where mlir-opt's passes on structure are wrong or crash, ours keep the meaning or refuse."""

import numpy as np
import pytest
from support import sparse_opt as run

import sparse_opt
from sparse_opt.interpreter import interpret

CUBE = np.arange(24.0).reshape(2, 3, 4)
MASK = np.array([[1, 0, 1, 1], [0, 1, 1, 0]], bool)
MASKED_READ = """func.func @f(%m: memref<2x3x4xf64>, %k: vector<2x4xi1>) -> vector<4x2xf64> {
  %0 = arith.constant 0 : index
  %p = arith.constant -1.0 : f64
  %v = vector.transfer_read %m[%0, %0, %0], %p, %k
    {permutation_map = affine_map<(i, j, k) -> (k, i)>} : memref<2x3x4xf64>, vector<4x2xf64>
  return %v : vector<4x2xf64> }"""
MASKED_WRITE = """func.func @f(%m: memref<2x3x4xf64>, %k: vector<2x4xi1>) -> f64 {
  %0 = arith.constant 0 : index
  %3 = arith.constant 3 : index
  %v = arith.constant dense<-1.0> : vector<4x2xf64>
  vector.transfer_write %v, %m[%0, %0, %0], %k
    {permutation_map = affine_map<(i, j, k) -> (k, i)>} : vector<4x2xf64>, memref<2x3x4xf64>
  %x = memref.load %m[%0, %0, %3] : memref<2x3x4xf64>
  return %x : f64 }"""
LARGE_CASE = """func.func @f(%i: index) -> index {
  %0 = arith.constant 0 : index
  %r = scf.index_switch %i -> index
    case 4294967298 { scf.yield %0 : index } default { scf.yield %i : index }
  return %r : index }"""
TWO_UNKNOWN_SIZES = """func.func @f(%m: memref<?xf64>, %i: index, %j: index) -> f64 {
  %1 = arith.constant 1 : index
  %e = memref.expand_shape %m [[0, 1]] output_shape [%i, %j] : memref<?xf64> into memref<?x?xf64>
  %x = memref.load %e[%1, %1] : memref<?x?xf64>
  return %x : f64 }"""
UNROLLED = "convert-vector-to-scf{full-unroll}"


@pytest.mark.parametrize(
    ("pipeline", "text", "arguments", "expected"),
    [
        (UNROLLED, MASKED_READ, [CUBE, MASK], np.where(MASK, CUBE[:, 0], -1).T),
        (UNROLLED, MASKED_WRITE, [CUBE, MASK], -1),
        ("convert-scf-to-cf", LARGE_CASE, [2], 2),
        ("expand-strided-metadata", TWO_UNKNOWN_SIZES, [CUBE.ravel(), 4, 6], 7),
    ],
    ids=["masked read", "masked write", "large case", "two unknown sizes"],
)
def test_the_meaning_stays(pipeline, text, arguments, expected):
    before = str(module := sparse_opt.parse(text))
    assert str(sparse_opt.run_pipeline(module, pipeline)) != before
    np.testing.assert_array_equal(interpret(module, "f", arguments).results[0], expected)


@pytest.mark.parametrize(
    ("flag", "body", "message"),
    [
        ("convert-scf-to-cf", "affine.for %i = 0 to 4 { scf.if %c {} }", "holds a single block"),
        ("arith-expand", "%r = arith.ceildivui %t, %t : tensor<?xi32>", "dynamic shape"),
        ("lower-affine", "%x = affine.load %m[%n mod -2] : memref<?xi32>", "must be positive"),
        ("buffer-deallocation-pipeline", "memref.dealloc %m : memref<?xi32>", "frees a buffer"),
        (
            "one-shot-bufferize=must-infer-memory-space",
            "%x = tensor.extract %t[%n] : tensor<?xi32>",
            "memory space",
        ),
    ],
)
def test_refusals(flag, body, message):
    parameters = "%c: i1, %n: index, %t: tensor<?xi32>, %m: memref<?xi32>"
    status, _, err = run(f"--{flag}", stdin=f"func.func @f({parameters}) {{\n{body}\nreturn }}")
    assert status == 1
    assert message in err
    assert err.startswith("<stdin>:")
