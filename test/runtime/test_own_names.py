"""A program's own function is never taken for the C library's, nor the library's for it."""

import math

import pytest

import sparse_opt

pytest.importorskip("llvmlite")


@pytest.mark.parametrize("name", ["exp", "log", "sqrt", "sin", "cbrt"])
def test_a_function_named_like_one_of_libm(name):
    kernel = sparse_opt.compile(f"""
        func.func private @{name}(%x: f64) -> f64 attributes {{no_inline}} {{
          %r = arith.negf %x : f64
          return %r : f64
        }}
        func.func @main(%x: f64) -> (f64, f64, f64) {{
          %two = arith.constant 2.0 : f64
          %of_constant = call @{name}(%two) : (f64) -> f64
          %own = call @{name}(%x) : (f64) -> f64
          %theirs = math.{name} %x : f64
          return %of_constant, %own, %theirs : f64, f64, f64
        }}""")
    assert kernel(3.0) == pytest.approx((-2, -3, getattr(math, name)(3)))


@pytest.mark.parametrize("name", ["malloc", "free", "memset", "abort", "cexp"])
def test_a_function_named_like_one_that_lowered_code_calls(name):
    kernel = sparse_opt.compile(f"""
        func.func private @{name}(%n: index) -> index attributes {{no_inline}} {{
          %r = arith.addi %n, %n : index
          return %r : index
        }}
        func.func @main(%n: index, %z: complex<f64>) -> tensor<?xcomplex<f64>> {{
          %size = call @{name}(%n) : (index) -> index
          %power = complex.exp %z : complex<f64>
          %r = tensor.splat %power[%size] : tensor<?xcomplex<f64>>
          return %r : tensor<?xcomplex<f64>>
        }}""")
    assert kernel(2, 0j).tolist() == [1] * 4
