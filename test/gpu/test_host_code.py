"""Copies, fills and tokens, in hand-written programs."""

import numpy as np
import pytest
from gpu.launching import DTYPES, run

pytestmark = pytest.mark.usefixtures("cuda")

VIEWS = {
    "[1, 0, 0] [2, 4, 5] [1, 1, 1]": ("2x4x5", "[20, 5, 1], offset: 20", np.s_[1:]),
    "[0, 1, 0] [3, 2, 5] [1, 1, 1]": ("3x2x5", "[20, 5, 1], offset: 5", np.s_[:, 1:3]),
    "[0, 0, 1] [2, 4, 2] [2, 1, 2]": ("2x4x2", "[40, 5, 2], offset: 1", np.s_[::2, :, 1::2]),
    "[0, 0, 0] [3, 0, 5] [1, 1, 1]": ("3x0x5", "[20, 5, 1]", np.s_[:, :0]),
}


def view_type(box, element):
    shape, layout, _ = VIEWS[box]
    return f"memref<{shape}x{element}, strided<{layout}>>"


@pytest.mark.parametrize(("box", "copies"), list(zip(VIEWS, [1, 3, 16, 0], strict=True)))
def test_a_view_is_copied_in_its_longest_runs(emulator, box, copies):
    x, y = np.arange(60.0).reshape(3, 4, 5), np.zeros((3, 4, 5))
    view, any = view_type(box, "f64"), "memref<?x?x?xf64, strided<[?, ?, ?], offset: ?>>"
    body = f"""
      %device = gpu.alloc () : $x
      gpu.memcpy %device, %x : $x, $x
      %from = memref.subview %device{box} : $x to {view}
      %to = memref.subview %y{box} : $y to {view}
      %open = memref.cast %to : {view} to {any}
      gpu.memcpy %open, %from : {any}, {view}
      gpu.dealloc %device : $x"""
    run(body, x=x, y=y)
    expected, where = np.zeros_like(x), VIEWS[box][2]
    expected[where] = x[where]
    np.testing.assert_array_equal(y, expected)
    assert emulator.calls().count("cuMemcpyAsync") == 1 + copies


@pytest.mark.parametrize("type", DTYPES)
def test_fills_of_each_type(type):
    box = list(VIEWS)[2]
    x, value = np.ones((3, 4, 5), DTYPES[type]), np.array(3, DTYPES[type])
    y, view = np.zeros_like(x), view_type(box, type)
    zero = "0.0" if "f" in type else "0"
    zero = (
        f"complex.constant [0.0 : {type[8:-1]}, 0.0 : {type[8:-1]}]"
        if "<" in type
        else f"arith.constant {zero}"
    )
    body = f"""
      %zero = {zero} : {type}
      %v = memref.load %value[] : $value
      %device = gpu.alloc () : $x
      gpu.memset %device, %v : $x, {type}
      gpu.memcpy %y, %device : $x, $x
      %part = memref.subview %device{box} : $x to {view}
      %0 = gpu.wait async
      %1 = gpu.memset async [%0] %device, %zero : $x, {type}
      %2 = gpu.memset async [%1] %part, %v : {view}, {type}
      %3 = gpu.memcpy async [%2] %x, %device : $x, $x
      gpu.dealloc [%3] %device : $x"""
    run(body, x=x, y=y, value=value)
    expected = np.zeros_like(x)
    expected[VIEWS[box][2]] = value
    np.testing.assert_array_equal(x, expected)
    np.testing.assert_array_equal(y, np.full_like(y, value))


def test_tokens_through_loops_branches_and_calls():
    token = "!gpu.async.token"
    definitions = f"""
      func.func private @double(%after: {token}, %device: $x) -> {token} {{
        %one = arith.constant 1 : index
        %four = arith.constant 4 : index
        %done = gpu.launch async [%after]
            blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
            threads(%i, %ty, %tz) in (%sx = %four, %sy = %one, %sz = %one) {{
          %old = memref.load %device[%i] : $x
          %new = arith.addi %old, %old : i64
          memref.store %new, %device[%i] : $x
          gpu.terminator
        }}
        return %done : {token}
      }}"""
    body = f"""
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %three = arith.constant 3 : index
      %device, %allocated = gpu.alloc async () : $x
      %copied = gpu.memcpy async [%allocated] %device, %x : $x, $x
      %done = scf.for %n = %zero to %three step %one iter_args(%last = %copied) -> {token} {{
        %is_odd = arith.cmpi eq, %n, %one : index
        %next = scf.if %is_odd -> {token} {{
          scf.yield %last : {token}
        }} else {{
          %doubled = func.call @double(%last, %device) : ({token}, $x) -> {token}
          scf.yield %doubled : {token}
        }}
        scf.yield %next : {token}
      }}
      %first = gpu.memcpy async [%done] %x, %device : $x, $x
      %fork = gpu.wait async [%done]
      %second = gpu.memcpy async [%fork] %y, %device : $x, $x
      %freed = gpu.dealloc async [%second, %first] %device : $x
      gpu.wait [%freed]
      gpu.wait [%freed, %first]"""
    x, y = np.arange(4), np.zeros(4, int)
    run(body, definitions=definitions, x=x, y=y)
    assert x.tolist() == y.tolist() == [0, 4, 8, 12]
