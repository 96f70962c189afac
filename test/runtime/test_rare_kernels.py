"""Cases that are too rare for the first seeds of the random programs, with their right values."""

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
