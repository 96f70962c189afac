"""Complex arithmetic, compiled or interpreted, keeps infinities and NaNs as NumPy does."""

import itertools

import numpy as np
import pytest

import sparse_opt
from sparse_opt.interpreter import interpret

pytest.importorskip("llvmlite")

PARTS = [0.0, -0.0, 1, -1, 0.25, 2, 3, -5, 7.5, np.inf, -np.inf, np.nan]
LARGE_PARTS = [89, 710, -750, 1e30]
UNARY = {
    "neg": np.negative,
    "conj": np.conj,
    "abs": np.abs,
    "angle": np.angle,
    "sqrt": np.sqrt,
    "rsqrt": lambda z: 1 / np.sqrt(z),
    **{
        name: getattr(np, name)
        for name in ["exp", "expm1", "log", "log1p", "sin", "cos", "tan", "tanh"]
    },
}
if np.lib.NumpyVersion(np.__version__) >= "2.0.0":  # Before that, it meant something else.
    UNARY["sign"] = np.sign
BINARY = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "pow": np.power}
PROGRAM = """
func.func @f(%a: tensor<?xZ>, %b: tensor<?xW>, %out: tensor<?xRESULT>) -> tensor<?xRESULT> {
  %r = linalg.map ins(%a, %b : tensor<?xZ>, tensor<?xW>) outs(%out : tensor<?xRESULT>)
    (%z: Z, %w: W, %old: RESULT) {
      BEFORE
      %value = OP
      linalg.yield %value : RESULT
    }
  return %r : tensor<?xRESULT>
}
"""
TYPES = {"complex64": "complex<f32>", "complex128": "complex<f64>", "int32": "i32"}
TYPES |= {"float32": "f32", "float64": "f64"}


def grid(parts, dtype):
    return np.array([complex(*pair) for pair in itertools.product(parts, repeat=2)], dtype)


def assert_as_numpy(op, z, w, expected, before=""):
    text = PROGRAM.replace("OP", op).replace("BEFORE", before)
    for name, array in {"RESULT": expected, "Z": z, "W": w}.items():
        text = text.replace(name, TYPES[array.dtype.name])
    arguments = z, w, np.zeros_like(expected)
    compiled = sparse_opt.compile(text, threads=1)(*arguments)
    (interpreted,) = interpret(sparse_opt.parse(text), "f", arguments).results
    for actual in compiled, interpreted:
        assert_close(actual, expected, z, w)


def assert_close(actual, expected, z, w):
    with np.errstate(all="ignore"):
        size = np.nan_to_num(np.abs(expected), nan=0, posinf=0)
        tolerance = 200 * np.finfo(z.dtype).eps
        close = [
            np.isclose(part(actual), part(expected), tolerance, 0, equal_nan=True)
            | (np.abs(part(actual) - part(expected)) <= tolerance * size)
            for part in (np.real, np.imag)
        ]
    wrong = np.flatnonzero(~(close[0] & close[1]))
    assert not [(z[n], w[n], actual[n], expected[n]) for n in wrong[:8]]


@pytest.fixture(params=[np.complex64, np.complex128])
def dtype(request):
    with np.errstate(all="ignore"):
        yield request.param


@pytest.mark.parametrize("name", UNARY)
def test_functions(name, dtype):
    # NumPy's expm1 overflows on the way to some results that fit.
    z = grid(PARTS + ([] if name == "expm1" else LARGE_PARTS), dtype)
    assert_as_numpy(f"complex.{name} %z : Z", z, z, UNARY[name](z))


@pytest.mark.parametrize("name", BINARY)
def test_operators(name, dtype):
    z, w = (numbers.ravel() for numbers in np.meshgrid(grid(PARTS, dtype), grid(PARTS, dtype)))
    assert_as_numpy(f"complex.{name} %z, %w : Z", z, w, BINARY[name](z, w))


def test_integer_powers(dtype):
    exponents = np.array([0, 1, 2, 3, 4, 13, -1, -2, -7], np.int32)
    z, w = (numbers.ravel() for numbers in np.meshgrid(grid(PARTS, dtype), exponents))
    assert_as_numpy("complex.powi %z, %w : Z, W", z, w, np.power(z, w.astype(dtype)))


def test_the_sign_of_zero_picks_the_side_of_a_cut(dtype):
    z = np.array([complex(-4, 0.0), complex(-4, -0.0)], dtype)
    assert_as_numpy("complex.sqrt %z : Z", z, z, np.array([2j, -2j], dtype))


def test_log1p_keeps_the_digits_that_numpy_loses(dtype):
    z = np.array([1e-30, -1e-20 + 1e-25j], dtype)
    assert_as_numpy("complex.log1p %z : Z", z, z, z)


LAWS = {
    "add %t, %w": ("sub %z, %w", lambda z, w: (z - w) + w),
    "add %w, %t": ("sub %z, %w", lambda z, w: w + (z - w)),
    "sub %t, %w": ("add %z, %w", lambda z, w: (z + w) - w),
    "exp %t": ("log %z", lambda z, w: np.exp(np.log(z))),
    "mul %z, %t": ("constant [1.0, 0.0]", lambda z, w: z * np.ones_like(z)),
    "div %z, %t": ("constant [1.0, 0.0]", lambda z, w: z / np.ones_like(z)),
}


@pytest.mark.parametrize("last", LAWS)
@np.errstate(all="ignore")
def test_laws_that_infinities_break_are_not_applied(last):
    first, function = LAWS[last]
    z = grid(PARTS, np.complex128)
    w = np.roll(z, 29)
    op = f"complex.{last} : Z"
    assert_as_numpy(op, z, w, function(z, w), before=f"%t = complex.{first} : Z")
