"""Arithmetic on the device, beside NumPy's."""

import itertools
import math

import ml_dtypes
import numpy as np
import pytest
from gpu.launching import DTYPES, launch, rows

from sparse_opt.ir import registry

pytestmark = [pytest.mark.usefixtures("cuda"), pytest.mark.filterwarnings("ignore::RuntimeWarning")]

FLOATS = ["f16", "bf16", "f32", "f64"]
SAME_NAME = "ceil cos cosh exp exp2 expm1 floor log log10 log1p log2 sin sinh sqrt tan tanh trunc"
UNARY = {
    **{f"math.{name}": getattr(np, name) for name in f"{SAME_NAME} cbrt".split()},
    **{f"math.a{f}": getattr(np, f"arc{f}") for f in ("cos", "cosh", "sin", "sinh", "tan", "tanh")},
    "math.absf": np.abs,
    "math.erf": np.vectorize(math.erf),
    "math.erfc": np.vectorize(math.erfc),
    "math.round": lambda x: np.where(
        abs(x - np.trunc(x)) >= 0.5, np.trunc(x) + np.sign(x), np.trunc(x)
    ),
    "math.roundeven": np.rint,
    "math.rsqrt": lambda x: 1 / np.sqrt(x),
    "arith.negf": np.negative,
}
BINARY = {
    "math.atan2": np.arctan2,
    "math.copysign": np.copysign,
    "math.powf": np.power,
    "arith.addf": np.add,
    "arith.mulf": np.multiply,
    "arith.divf": np.divide,
    "arith.remf": np.fmod,
    "arith.maximumf": np.maximum,
    "arith.minimumf": np.minimum,
    "arith.maxnumf": np.fmax,
    "arith.minnumf": np.fmin,
}
EXACT = "ceil floor trunc sqrt absf round roundeven negf copysign addf mulf divf remf fma"
CLASSES = {"isnan": np.isnan, "isinf": np.isinf, "isfinite": np.isfinite}
ON_INTEGERS = ("absi", "ctlz", "cttz", "ctpop", "ipowi")
LOAD = "%a = memref.load %x[%i] : $x\n%b = memref.load %y[%i] : $y\n"


def pairs(values, dtype):
    x, y = np.array(list(itertools.product(values, repeat=2))).T.astype(dtype)
    return np.ascontiguousarray(x), np.ascontiguousarray(y)


def each(steps, x, y, dtype=None):
    """A row for each step, on `%a` and `%b`."""
    out = np.zeros((len(steps), len(x)), dtype or x.dtype)
    launch(LOAD + rows(steps), grid=len(x), block=1, x=x, y=y, out=out)
    return out


def float_steps(type):
    steps = {name: (f"%r# = {name} %a : {type}", f) for name, f in UNARY.items()}
    steps |= {name: (f"%r# = {name} %a, %b : {type}", f) for name, f in BINARY.items()}
    return steps | {
        "math.sincos": (f"%s#, %r# = math.sincos %a : {type}", np.cos),
        "math.fma": (f"%r# = math.fma %a, %b, %a : {type}", lambda a, b: a * b + a),
        "math.clampf": (
            f"%r# = math.clampf %a to [%b, %b] : {type}",
            lambda a, b: np.maximum(np.minimum(a, b), b),
        ),
        "math.fpowi": (
            f"%n# = arith.constant -3 : i32\n%r# = math.fpowi %a, %n# : {type}, i32",
            lambda a: a**-3.0,
        ),
    }


def test_the_tables_have_every_function():
    registry.load_all()
    others = [f"math.{name}" for name in (*CLASSES, "isnormal", *ON_INTEGERS)]
    known = {*float_steps("f32"), *others}
    assert {name for name in registry.OPS if name.startswith("math.")} <= known


@pytest.mark.parametrize("type", FLOATS)
def test_functions_of_floats(type):
    info = ml_dtypes.finfo(DTYPES[type])
    tiny, below_half = float(info.smallest_subnormal), 0.5 - float(info.eps) / 4
    values = [
        0,
        -0.0,
        tiny,
        -5 * tiny,
        below_half,
        0.5,
        -0.75,
        1,
        2.5,
        -3,
        9.7,
        1000,
        float(info.max),
    ]
    x, y = pairs([*values, np.inf, -np.inf, np.nan], DTYPES[type])
    steps = float_steps(type)
    out = each([text for text, _ in steps.values()], x, y)
    for (name, (text, function)), row in zip(steps.items(), out, strict=True):
        operands = [x, y] if "%b" in text else [x]
        expected = function(*(v.astype(float) for v in operands)).astype(x.dtype).astype(float)
        ulps = 0 if name.split(".")[1] in EXACT.split()[:-1] else 6 if info.bits > 16 else 1
        if name == "math.fma":  # NumPy's product overflows first.
            row, expected = row[abs(x) < 2000], expected[abs(x) < 2000]
        tolerance = {"rtol": ulps * float(info.eps), "atol": ulps * tiny}
        np.testing.assert_allclose(row.astype(float), expected, **tolerance, err_msg=name)


@pytest.mark.parametrize("type", FLOATS)
def test_classes_of_floats(type):
    info = ml_dtypes.finfo(DTYPES[type])
    x = np.array([0, info.smallest_subnormal, -info.tiny, 1, np.inf, np.nan], DTYPES[type])
    out = each([f"%r# = math.{name} %a : {type}" for name in (*CLASSES, "isnormal")], x, x, bool)
    expected = [*(f(x.astype(float)) for f in CLASSES.values()), [0, 0, 1, 1, 0, 0]]
    np.testing.assert_array_equal(out, expected)


def test_a_product_and_a_sum_are_rounded_apart():
    x = np.array([1 + 2**-12], np.float32)
    steps = ["%p# = arith.mulf %a, %a : f32\n%r# = arith.subf %p#, %b : f32"]
    assert each(steps, x, x * x).item() == 0


@pytest.mark.parametrize("type", ["i8", "i32", "i64"])
def test_functions_of_integers(type):
    x, y = pairs([0, 1, -1, 2, 6, -7, 100], DTYPES[type])
    steps = [f"%r# = math.{name} %a : {type}" for name in ON_INTEGERS[:-1]]
    out = each([*steps, f"%r# = math.ipowi %a, %b : {type}"], x, y)
    width = 8 * x.itemsize
    bits = [format(n % 2**width, f"0{width}b") for n in x.tolist()]
    counts = [
        [width - len(text.lstrip("0")) for text in bits],
        [width - len(text.rstrip("0")) for text in bits],
        [text.count("1") for text in bits],
    ]
    np.testing.assert_array_equal(out[:-1], [abs(x), *counts])
    np.testing.assert_array_equal(out[-1][y >= 0], x[y >= 0] ** y[y >= 0])


@pytest.mark.parametrize("width", [72, 128, 256])
def test_wide_integers(width):
    x, y = pairs([3, -7, 2**33 + 1, -(2**35) + 5], np.int64)
    type = f"i{width}"
    product = f"""
      %x# = arith.extsi %a : i64 to {type}
      %y# = arith.extsi %b : i64 to {type}
      %p# = arith.muli %x#, %y# : {type}\n"""
    ends = [
        f"%w# = arith.divsi %p#, %y# : {type}",
        f"%s# = arith.addi %p#, %x# : {type}\n%w# = arith.remsi %s#, %y# : {type}",
        f"%f# = arith.sitofp %p# : {type} to f64\n%w# = arith.fptosi %f# : f64 to {type}",
        f"%f# = arith.sitofp %x# : {type} to f32\n%w# = arith.fptosi %f# : f32 to {type}",
    ]
    out = each([f"{product}{end}\n%r# = arith.trunci %w# : {type} to i64" for end in ends], x, y)
    products = [a * b for a, b in zip(x.tolist(), y.tolist(), strict=True)]
    sums = zip(products, x.tolist(), y.tolist(), strict=True)
    rests = [abs(p + a) % abs(b) * (1 if p + a > 0 else -1) for p, a, b in sums]
    rounded = [(int(float(p)) + 2**63) % 2**64 - 2**63 for p in products]
    assert out.tolist() == [x.tolist(), rests, rounded, x.astype("f4").astype(int).tolist()]


@pytest.mark.parametrize("type", ["f16", "bf16", "f32"])
def test_conversions_round_once(type):
    half_ulp = float(ml_dtypes.finfo(DTYPES[type]).eps) / 2
    x = np.array([1 + half_ulp + 2**-40, 1 + half_ulp, 2.0**-140, np.inf])
    out = each([f"%r# = arith.truncf %a : f64 to {type}"], x, x, DTYPES[type])
    assert out.astype(float).tolist() == [[1 + 2 * half_ulp, 1, x[2] * (type == "f32"), np.inf]]


@pytest.mark.parametrize("type", FLOATS)
def test_vectors(type):
    x = (np.arange(24).reshape(2, 12) / 8).astype(DTYPES[type])
    out, vector = np.zeros((2, 2), x.dtype), f"vector<12x{type}>"
    body = f"""
      %zero = arith.constant 0 : index
      %v = vector.load %x[%i, %zero] : $x, {vector}
      %e = math.exp %v : {vector}
      %t = math.log1p %e : {vector}
      %r = vector.reduction <maximumf>, %t : {vector} into {type}
      %s = vector.reduction <add>, %v : {vector} into {type}
      %one = arith.constant 1 : index
      memref.store %r, %out[%i, %zero] : $out
      memref.store %s, %out[%i, %one] : $out"""
    launch(body, block=2, x=x, out=out)
    wide = x.astype(float)
    expected = np.stack([np.log1p(np.exp(wide)).max(1), wide.sum(1)], 1)
    np.testing.assert_allclose(out.astype(float), expected, 4 * float(ml_dtypes.finfo(x.dtype).eps))


COMPLEX = {
    **{name: getattr(np, name) for name in ["cos", "exp", "log", "sin", "sqrt", "tan", "tanh"]},
    "conj": np.conj,
    "neg": np.negative,
}
PARTS = [0, -0.0, 5e-324, 1e-20, 0.6, -0.8, 1, -3, 30, 710, -710, 1e308, np.inf, -np.inf, np.nan]


def test_complex_functions_are_those_of_c():
    z = np.array([complex(*parts) for parts in itertools.product(PARTS, repeat=2)])
    out = each([f"%r# = complex.{name} %a : complex<f64>" for name in COMPLEX], z, z)
    for (name, function), row in zip(COMPLEX.items(), out, strict=True):
        expected, is_finite = function(z), np.isfinite(z)
        # Beside a NaN, C leaves the sign of an infinity open.
        for got, wanted in ((row.real, expected.real), (row.imag, expected.imag)):
            got, wanted = (np.where(np.isnan(expected), abs(part), part) for part in (got, wanted))
            np.testing.assert_allclose(got, wanted, 1e-13, 1e-320, err_msg=name)
            assert (np.signbit(got) == np.signbit(wanted))[is_finite].all(), name


@pytest.mark.parametrize("type", ["complex<f32>", "complex<f64>"])
def test_complex_formulas(type):
    x, y = pairs([1 + 2j, -0.3 + 0.1j, 2, -1.5j], DTYPES[type])
    unary = {"expm1": np.expm1, "log1p": np.log1p, "sign": np.sign, "sqrt": np.sqrt}
    unary["rsqrt"] = lambda z: 1 / np.sqrt(z)
    binary = {"mul": np.multiply, "div": np.divide, "pow": np.power}
    steps = [f"%r# = complex.{name} %a : {type}" for name in unary]
    steps += [f"%r# = complex.{name} %a, %b : {type}" for name in binary]
    steps.append(f"""
      %m# = complex.abs %a : {type}
      %t# = complex.angle %a : {type}
      %r# = complex.create %m#, %t# : {type}""")
    expected = [f(x) for f in unary.values()] + [f(x, y) for f in binary.values()]
    expected.append(abs(x) + 1j * np.angle(x))
    np.testing.assert_allclose(each(steps, x, y), expected, 20 * np.finfo(x.dtype).eps)
