"""The ops of arith and math work on whole plain tensors."""

import numpy as np
import pytest

import sparse_opt

X, Y = np.array([[1.5, -2, 0], [4, 0.25, -6]]), np.array([[2.0, -3, 1], [4, 0, 7]])


@pytest.mark.parametrize(("shape", "at"), [("2x3x", ...), ("?x?x", ...), ("?x", 1), ("", (0, 1))])
def test_ops_on_plain_tensors(shape, at):
    real, whole, flags = (f"tensor<{shape}{element}>" for element in ("f64", "i32", "i1"))
    kernel = sparse_opt.compile(f"""
    func.func @f(%x: {real}, %y: {real}, %first: i1) -> ({real}, {whole}, {whole}, {real}) {{
      %less = arith.cmpf olt, %x, %y : {real}
      %e = math.exp %x : {real}
      %f = math.fma %x, %y, %e : {real}
      %mixed = arith.select %less, %f, %y : {flags}, {real}
      %n = arith.fptosi %x : {real} to {whole}
      %low, %high = arith.mulsi_extended %n, %n : {whole}
      %either = arith.select %first, %e, %f : {real}
      return %mixed, %n, %low, %either : {real}, {whole}, {whole}, {real}
    }}""")
    x, y = np.array(X[at]), np.array(Y[at])
    expected = np.where(x < y, x * y + np.exp(x), y), np.trunc(x), np.trunc(x) ** 2, np.exp(x)
    for got, wanted in zip(kernel(x, y, True), expected, strict=True):
        np.testing.assert_allclose(got, wanted)
    np.testing.assert_array_equal(x, X[at])
