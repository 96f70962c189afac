"""What LLVM cannot do with bf16, f80 and f128 by itself compiles at once, to the right values."""

import itertools
import platform

import numpy as np
import pytest

import sparse_opt
from sparse_opt.interpreter import interpret

pytest.importorskip("llvmlite")
bfloat16 = pytest.importorskip("ml_dtypes").bfloat16

from sparse_opt.lowering import backend_process  # noqa: E402
from sparse_opt.runtime.native.platforms import missing_floats  # noqa: E402

_MISSING = missing_floats(f"{platform.machine()}-{'apple' * (platform.system() == 'Darwin')}")
WIDE = [type for type in ("f80", "f128") if type not in _MISSING]
NAMES = {"bfloat16": "bf16", "float32": "f32", "float64": "f64"}
EVERY_BF16 = np.arange(1 << 16, dtype=np.uint16).view(bfloat16)
SPECIAL = [0.0, -0.0, 1, -2.5, np.inf, -np.inf, np.nan]


@pytest.fixture(autouse=True)
def no_second_attempt(monkeypatch):
    def build(**request):
        try:
            return attempt(**request)
        except backend_process.CrashError as crash:
            pytest.fail(f"LLVM aborted: {crash}")

    attempt = backend_process.build
    monkeypatch.setattr(backend_process, "build", build)
    with np.errstate(all="ignore"):
        yield


def compiled(text):
    return sparse_opt.compile(text, threads=1, cache=False)


def mapped(body, a, b, dtype):
    given, made = NAMES[a.dtype.name], NAMES[np.dtype(dtype).name]
    return compiled(f"""
        !in = tensor<?x{given}>
        !out = tensor<?x{made}>
        func.func @f(%a: !in, %b: !in, %out: !out) -> !out {{
          %all = linalg.map ins(%a, %b : !in, !in) outs(%out : !out)
            (%x: {given}, %y: {given}, %old: {made}) {{
              {body}
              linalg.yield %r : {made}
            }}
          return %all : !out
        }}""")(a, b, np.zeros(len(a), dtype))


def assert_identical(actual, expected):
    actual, expected = np.asarray(actual, np.float64), np.asarray(expected, np.float64)
    np.testing.assert_array_equal(actual, expected)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(actual[numbers]), np.signbit(expected[numbers]))


@pytest.mark.parametrize(
    ("op", "function"),
    [("mulf", np.multiply), ("addf", np.add), ("divf", np.divide), ("remf", np.fmod)],
)
def test_bf16_arithmetic_keeps_subnormals(op, function):
    a, b = EVERY_BF16, np.roll(EVERY_BF16, 3)
    for other in b, np.full_like(b, 0.75):
        expected = function(a.astype(np.float32), other.astype(np.float32)).astype(bfloat16)
        assert_identical(mapped(f"%r = arith.{op} %x, %y : bf16", a, other, bfloat16), expected)


@pytest.mark.parametrize("wide", ["f64", *WIDE])
def test_bf16_widens_exactly(wide):
    body = f"%w = arith.extf %x : bf16 to {wide}\n%s = math.absf %w : {wide}\n"
    body += f"%d = arith.addf %s, %w : {wide}\n%r = arith.truncf %d : {wide} to bf16"
    exact = EVERY_BF16.astype(np.float32)
    assert_identical(mapped(body, EVERY_BF16, EVERY_BF16, bfloat16), np.abs(exact) + exact)


@pytest.mark.parametrize("wide", ["f64", *WIDE])
def test_rounding_to_bf16_happens_once(wide):
    low, high = (EVERY_BF16[start : start + 0x7F7F].astype(np.float64) for start in (0, 1))
    middle, even = (low + high) / 2, np.where(np.arange(len(low)) % 2, high, low)
    x = np.concatenate([np.nextafter(middle, 0), middle, np.nextafter(middle, np.inf), [1e300]])
    body = "%r = arith.truncf %x : f64 to bf16"
    if wide != "f64":
        body = f"%w = arith.extf %x : f64 to {wide}\n%v = arith.extf %y : f64 to {wide}\n"
        body += f"%s = arith.subf %w, %v : {wide}\n%r = arith.truncf %s : {wide} to bf16"
    x, expected = np.append(x, -x), np.concatenate([low, even, high, [np.inf]])
    assert_identical(mapped(body, x, np.zeros_like(x), bfloat16), np.append(expected, -expected))


@pytest.mark.parametrize("type", ["bf16", *WIDE])
@pytest.mark.parametrize("op", ["maximumf", "minimumf", "maxnumf", "minnumf"])
@pytest.mark.parametrize("is_reduction", [False, True])
def test_extremes(op, type, is_reduction):
    there, back = ("truncf", "extf") if type == "bf16" else ("extf", "truncf")
    extreme = f"%m = arith.{op} %p, %q : {type}"
    if is_reduction:
        extreme = f"""%v = vector.from_elements %p, %q, %p : vector<3x{type}>
            %m = vector.reduction <{op}>, %v : vector<3x{type}> into {type}"""
    body = f"""%p = arith.{there} %x : f64 to {type}
        %q = arith.{there} %y : f64 to {type}
        {extreme}
        %r = arith.{back} %m : {type} to f64"""
    a, b = np.array(list(itertools.product(SPECIAL, repeat=2))).T.copy()
    actual = mapped(body, a, b, np.float64)
    if "num" in op:
        np.testing.assert_array_equal(actual, getattr(np, "f" + op[:3])(a, b))
    else:
        zero = np.where(np.signbit(a) == (op == "maximumf"), b, a)
        assert_identical(actual, np.where(a == b, zero, getattr(np, op[:-1])(a, b)))


@pytest.mark.parametrize(
    "rounding",
    [
        "%s = arith.truncf %x : f64 to bf16\n%y = arith.extf %s : bf16 to f64",
        "%s = arith.fptosi %x : f64 to i65\n%y = arith.sitofp %s : i65 to f64",
    ],
)
def test_a_running_maximum_beside_costly_casts(rounding):
    kernel = compiled(f"""
        func.func @f(%a: tensor<?xf64>, %start: tensor<f64>) -> tensor<f64> {{
          %r = linalg.reduce ins(%a : tensor<?xf64>) outs(%start : tensor<f64>) dimensions = [0]
            (%x: f64, %old: f64) {{
              {rounding}
              %sine = math.sin %y : f64
              %new = arith.maxnumf %old, %sine : f64
              linalg.yield %new : f64
            }}
          return %r : tensor<f64>
        }}""")
    x = np.arange(-50.0, 50)
    assert kernel(x, np.array(np.nan)) == pytest.approx(np.sin(x).max())


@pytest.mark.parametrize("type", WIDE)
def test_vectors_lie_in_memory_as_their_elements_do(type):
    kernel = compiled(f"""
        func.func @f(%x: f64, %lane: index) -> f64 {{
          %c0 = arith.constant 0 : index
          %wide = arith.extf %x : f64 to {type}
          %from = memref.alloca() : memref<4x{type}>
          %ones = arith.constant dense<1.0> : vector<4x{type}>
          vector.store %ones, %from[%c0] : memref<4x{type}>, vector<4x{type}>
          memref.store %wide, %from[%lane] : memref<4x{type}>
          %v = vector.load %from[%c0] : memref<4x{type}>, vector<4x{type}>
          %sum = vector.reduction <add>, %v : vector<4x{type}> into {type}
          %r = arith.truncf %sum : {type} to f64
          return %r : f64
        }}""")
    assert [kernel(0.5, lane) for lane in range(4)] == [3.5] * 4


@pytest.mark.parametrize(
    ("integer", "type"),
    [("i32", "bf16"), ("i64", "bf16"), *(("i200", type) for type in ("bf16", "f16", "f32", "f64"))],
)
def test_an_integer_is_rounded_once_and_may_overflow(integer, type):
    fit = {"i32": "trunci", "i64": "bitcast", "i200": "extsi"}[integer]
    widen = "bitcast" if type == "f64" else "extf"
    text = f"""func.func @f(%x: i64, %places: i64) -> (f64, f64) {{
      %n = arith.{fit} %x : i64 to {integer}
      %by = arith.{fit} %places : i64 to {integer}
      %one = arith.constant 1 : {integer}
      %high = arith.shli %n, %by : {integer}
      %odd = arith.ori %high, %one : {integer}
      %signed = arith.sitofp %odd : {integer} to {type}
      %unsigned = arith.uitofp %odd : {integer} to {type}
      %s = arith.{widen} %signed : {type} to f64
      %u = arith.{widen} %unsigned : {type} to f64
      return %s, %u : f64, f64
    }}"""
    kernel, module = compiled(text), sparse_opt.parse(text)
    ties = [2**8 + 1, 2**24 + 1, 2**53 + 1]
    shifts = [places for places in (0, 20, 53, 100, 140) if places < int(integer[1:])]
    for arguments in itertools.product([0, -1, 7, *ties, *(-tie for tie in ties)], shifts):
        assert_identical(kernel(*arguments), interpret(module, "f", arguments).results)


@pytest.mark.parametrize("type", ["bf16", "f32", *WIDE])
def test_a_float_goes_to_a_very_wide_integer_and_back(type):
    there, back = ("extf", "truncf") if type in WIDE else ("truncf", "extf")
    body = f"""%p = arith.{there} %x : f64 to {type}
        %q = arith.{there} %y : f64 to {type}
        %m = arith.fptosi %p : {type} to i200
        %n = arith.fptosi %q : {type} to i200
        %sum = arith.addi %m, %n : i200
        %s = arith.sitofp %sum : i200 to {type}
        %r = arith.{back} %s : {type} to f64"""
    numbers = [0, 0.75, -5.5, 2.0**63, 3 * 2.0**63, -129 * 2.0**60, 2.0**127]
    a, b = np.array(list(itertools.product(numbers, repeat=2))).T.copy()
    rounded = {"bf16": bfloat16, "f32": np.float32}.get(type, np.float64)
    expected = (np.trunc(a) + np.trunc(b)).astype(rounded)
    assert_identical(mapped(body, a, b, np.float64), expected)
