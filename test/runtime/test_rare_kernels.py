"""Cases that are too rare for the first seeds of the random programs, with their right values."""

import re

import numpy as np
import pytest

import sparse_opt
from sparse_opt.interpreter import interpret


def compiled(text, *arguments):
    return sparse_opt.compile(text, threads=1, cache=False)(*arguments)


def interpreted(text, *arguments):
    (result,) = interpret(sparse_opt.parse(text), "main", arguments).results
    return result


@pytest.mark.parametrize("encoding", ["", ", #SV"])
def test_an_empty_reduction_keeps_an_output_that_it_does_not_read(encoding):
    text = f"""
    #SV = #sparse_tensor.encoding<{{ map = (i) -> (i : compressed) }}>
    !v = tensor<?xf64{encoding}>
    func.func @main(%a: !v, %o: tensor<f64>) -> (tensor<f64>, tensor<f64>) {{
      %last = linalg.generic {{
        indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
        iterator_types = ["reduction"]
      }} ins(%a : !v) outs(%o : tensor<f64>) {{
      ^bb0(%x: f64, %unread: f64):
        linalg.yield %x : f64
      }} -> tensor<f64>
      return %last, %o : tensor<f64>, tensor<f64>
    }}"""
    assert compiled(text, np.zeros(0), np.array(7.0)) == (7, 7)


def test_an_absent_entry_is_a_complex_zero():
    text = """
    #SV = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>
    !sparse = tensor<2xcomplex<f64>, #SV>
    !dense = tensor<2xcomplex<f64>>
    func.func @main(%a: !sparse) -> !dense {
      %e = tensor.empty() : !dense
      %r = linalg.generic {
        indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
        iterator_types = ["parallel"]
      } ins(%a : !sparse) outs(%e : !dense) {
      ^bb0(%x: complex<f64>, %unread: complex<f64>):
        %y = complex.conj %x : complex<f64>
        %z = complex.exp %y : complex<f64>
        linalg.yield %z : complex<f64>
      } -> !dense
      return %r : !dense
    }"""
    assert np.allclose(compiled(text, np.array([0, 1j])), np.exp([0, -1j]))


@pytest.mark.parametrize("run", [compiled, interpreted])
@pytest.mark.parametrize(
    "levels",
    [
        "i : compressed(nonunique), j : dense",
        "i : compressed(nonunique), j floordiv 2 : singleton(nonunique), j mod 2 : dense",
    ],
)
def test_a_block_under_a_nonunique_level_is_stored_once(run, levels):
    text = f"""
    !blocks = tensor<2x4xf64, #sparse_tensor.encoding<{{ map = (i, j) -> ({levels}) }}>>
    func.func @main(%a: tensor<2x4xf64>) -> !blocks {{
      %b = sparse_tensor.convert %a : tensor<2x4xf64> to !blocks
      return %b : !blocks
    }}"""
    assert run(text, np.array([[0.0, 0, 0, 0], [1, 2, 3, 4]])).values.tolist() == [1, 2, 3, 4]


def test_a_run_time_test_compiles_once_its_zeros_are_folded():
    text = """
    !v = tensor<2xf32, #sparse_tensor.encoding<{ map = (i) -> (i : dense) }>>
    #DCSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : compressed) }>
    func.func @main(%v: !v, %m: tensor<2x2xf32, #DCSR>, %o: tensor<f32>) -> tensor<f32> {
      %three = arith.constant 3.0 : f32
      %r = linalg.generic {
        indexing_maps = [
          affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> ()>
        ],
        iterator_types = ["reduction", "reduction"]
      } ins(%v, %m : !v, tensor<2x2xf32, #DCSR>) outs(%o : tensor<f32>) {
      ^bb0(%x: f32, %y: f32, %sum: f32):
        %difference = arith.subf %x, %y : f32
        %term = arith.maximumf %difference, %three : f32
        %next = arith.addf %sum, %term : f32
        linalg.yield %next : f32
      } -> tensor<f32>
      return %r : tensor<f32>
    }"""
    assert compiled(text, np.float32([5, 0]), np.float32([[1, 0], [0, 0]]), np.float32(0)) == 15


GROUPS = """
#NM = #sparse_tensor.encoding<{ map = (i) -> (i floordiv 4 : dense, i mod 4 : structured[2, 4]) }>
!groups = tensor<8xf32, #NM>
func.func private @new() -> !groups {
  %empty = tensor.empty() : !groups
  return %empty : !groups
}
func.func private @fill(%empty: !groups) -> !groups {
  %c5 = arith.constant 5 : index
  %one = arith.constant 1.0 : f32
  %0 = tensor.insert %one into %empty[%c5] : !groups
  %1 = sparse_tensor.load %0 hasInserts : !groups
  return %1 : !groups
}
func.func @main(%flag: i1) -> (!groups, tensor<8xf32>) {
  BODY
  %dense = sparse_tensor.convert %read : !groups to tensor<8xf32>
  return %result, %dense : !groups, tensor<8xf32>
}
"""


@pytest.mark.parametrize(
    ("body", "values"),
    [
        (
            "%result = bufferization.alloc_tensor() : !groups\n%read = call @new() : () -> !groups",
            [0, 0, 0, 0],
        ),
        (
            """%read = tensor.empty() : !groups
            %result = call @fill(%read) : (!groups) -> !groups""",
            [0, 0, 0, 1],
        ),
        (
            """%empty = call @new() : () -> !groups
            %result = call @fill(%empty) : (!groups) -> !groups
            %read = scf.if %flag -> !groups {
              %0 = tensor.empty() : !groups
              scf.yield %0 : !groups
            } else {
              scf.yield %result : !groups
            }""",
            [0, 0, 0, 1],
        ),
    ],
)
@pytest.mark.parametrize("is_dynamic", [False, True])
def test_a_new_tensor_of_groups_reads_as_zeros(body, values, is_dynamic):
    text = GROUPS.replace("BODY", body)
    if is_dynamic:
        text = text.replace("<8x", "<?x").replace("() : !groups", "(%c8) : !groups")
        text = re.sub(r"(?m)^func.*", r"\g<0> %c8 = arith.constant 8 : index", text)
    result, dense = compiled(text, True)
    assert (result.values.tolist(), dense.tolist()) == (values, [0] * 8)


def test_a_size_beside_a_zero_is_taken_from_the_output_shape():
    text = """
    #SV = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>
    #CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
    func.func @main(%a: tensor<?xf64, #SV>, %rows: index) -> tensor<?x0xf64, #CSR> {
      %0 = tensor.expand_shape %a [[0, 1]] output_shape [%rows, 0]
        : tensor<?xf64, #SV> into tensor<?x0xf64, #CSR>
      return %0 : tensor<?x0xf64, #CSR>
    }"""
    assert compiled(text, np.zeros(0), 4).shape == (4, 0)
