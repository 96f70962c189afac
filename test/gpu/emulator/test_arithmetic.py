"""The emulator computes what LLVM IR means: each operation, through PTX, against a reference."""

import math
import operator
import re
from fractions import Fraction

import numpy as np
import pytest
from ml_dtypes import bfloat16, finfo

from .kernels import compile_ir, run

pytestmark = [
    pytest.mark.usefixtures("context"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]

COUNT = 256
INTEGERS = {"i8": np.int8, "i16": np.int16, "i32": np.int32, "i64": np.int64}
FLOATS = {"half": np.float16, "bfloat": bfloat16, "float": np.float32, "double": np.float64}
DTYPES = INTEGERS | FLOATS
CHIPS = ("sm_70", "sm_80", "sm_90")


def samples(type_):
    """Two arrays with each pair of edge cases, and then random values."""
    random, dtype = np.random.default_rng(0), DTYPES[type_]
    if type_ in INTEGERS:
        info = np.iinfo(dtype)
        edges = [0, 1, -1, 2, 7, info.min, info.max, info.min + 1]
        values = random.integers(info.min, info.max, (2, COUNT), dtype)
        values >>= random.integers(0, info.bits, (2, COUNT), dtype)
    else:
        info = finfo(dtype)
        edges = [0.0, -0.0, 1, -2.5, np.inf, -np.inf, np.nan, info.max, info.smallest_subnormal]
        values = random.normal(size=(2, COUNT)) * 4.0 ** random.integers(-6, 7, (2, COUNT))
        values = values.astype(dtype)
    values[:, : len(edges) ** 2] = np.reshape(np.meshgrid(edges, edges), (2, -1))
    return values


def computed(bodies, type_, operands, result=None, *, lanes=1, chip="sm_80", declarations=""):
    """A row for each body, which makes %r of %a and %b. `T` and `R` stand for their types."""
    result = result or type_
    source, target = (t if lanes == 1 else f"<{lanes} x {t}>" for t in (type_, result))
    lines = []
    for i, body in enumerate(bodies):
        stored = f"""{body}
          %row = getelementptr [{COUNT // lanes} x R], ptr %out, i32 {i}, i32 %t.
          store R %r, ptr %row"""
        lines.append(re.sub(r"%(?![ab]\b|out\b|t\.)(\w+)", rf"%\1.{i}", stored))
    body = "\n".join(lines).replace(";", "\n")
    kernel = f"""{declarations}
    define ptx_kernel void @kernel(ptr %in, ptr %out) {{
      %t. = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
      %at.a = getelementptr [{COUNT // lanes} x T], ptr %in, i32 0, i32 %t.
      %at.b = getelementptr [{COUNT // lanes} x T], ptr %in, i32 1, i32 %t.
      %a = load T, ptr %at.a
      %b = load T, ptr %at.b
      {body}
      ret void
    }}"""
    kernel = re.sub(r"\bR\b", target, re.sub(r"\bT\b", source, kernel))
    kernel = kernel.replace("COND", "i1" if lanes == 1 else f"<{lanes} x i1>")
    kernel = re.sub(r"splat\((\d+)\)", r"\1" if lanes == 1 else rf"splat ({type_} \1)", kernel)
    rows = np.zeros((len(bodies), COUNT), DTYPES[result])
    run(compile_ir(kernel, chip), np.ascontiguousarray(operands), rows, block=COUNT // lanes)
    return dict(zip(bodies, rows, strict=True))


def intrinsic(name, *operands):
    typed = ", ".join(f"T %{o}" if o in ("a", "b") else o for o in operands or "ab")
    return f"%r = call R @llvm.{name}({typed})"


def integer_references(bits):
    """On Python's integers. None stands for a result that is undefined."""
    mask, least, most = 2**bits - 1, -(2 ** (bits - 1)), 2 ** (bits - 1) - 1

    def unsigned(function):
        return lambda a, b: function(a & mask, b & mask)

    def quotient(a, b):
        return math.trunc(Fraction(a, b)) if b and (a, b) != (least, -1) else None

    def shift(name):
        return f"%n = and T %b, splat({bits - 1}); %r = {name} T %a, %n"

    references = {
        f"%r = {name} T %a, %b": getattr(operator, f"__{name}__")
        for name in ("add", "sub", "mul", "and", "or", "xor")
    }
    for name in ("lt", "le", "gt", "ge"):
        compare = getattr(operator, name)
        references[f"%p = icmp s{name} T %a, %b; %r = zext COND %p to T"] = compare
        references[f"%p = icmp u{name} T %a, %b; %r = zext COND %p to T"] = unsigned(compare)
    return references | {
        "%r = sdiv T %a, %b": quotient,
        "%r = srem T %a, %b": lambda a, b: None if (q := quotient(a, b)) is None else a - q * b,
        "%r = udiv T %a, %b": unsigned(lambda a, b: a // b if b else None),
        "%r = urem T %a, %b": unsigned(lambda a, b: a % b if b else None),
        "%r = sdiv T %a, splat(7)": lambda a, _: quotient(a, 7),
        "%r = urem T %a, splat(10)": unsigned(lambda a, _: a % 10),
        "%x = lshr T %a, splat(2); %r = and T %x, splat(15)": lambda a, _: a >> 2 & 15,
        "%x = shl T %a, splat(2); %r = ashr T %x, splat(5)": (
            lambda a, _: ((a << 2) - least & mask) + least >> 5
        ),
        shift("shl"): lambda a, b: a << b % bits,
        shift("ashr"): lambda a, b: a >> b % bits,
        shift("lshr"): unsigned(lambda a, b: a >> b % bits),
        intrinsic("smin"): min,
        intrinsic("umax"): unsigned(max),
        intrinsic("sadd.sat"): lambda a, b: max(least, min(a + b, most)),
        intrinsic("abs", "a", "i1 0"): lambda a, _: abs(a),
        intrinsic("ctpop", "a"): unsigned(lambda a, _: a.bit_count()),
        intrinsic("ctlz", "a", "i1 0"): unsigned(lambda a, _: bits - a.bit_length()),
        intrinsic("cttz", "a", "i1 0"): lambda a, _: (a & -a).bit_length() - 1 if a else bits,
        intrinsic("bitreverse", "a"): unsigned(lambda a, _: int(f"{a:0{bits}b}"[::-1], 2)),
        intrinsic("fshl", "a", "b", "b"): unsigned(
            lambda a, b: (a << bits | b) << b % bits >> bits
        ),
        intrinsic("fshr", "a", "b", "b"): unsigned(lambda a, b: (a << bits | b) >> b % bits),
    }


@pytest.mark.parametrize(("lanes", "chip"), [(1, "sm_70"), (4, "sm_90")])
@pytest.mark.parametrize("type_", INTEGERS)
def test_integers(type_, lanes, chip):
    bits, operands = int(type_[1:]), samples(type_)
    references = integer_references(bits)
    for body, row in computed(references, type_, operands, lanes=lanes, chip=chip).items():
        for a, b, got in zip(*operands.tolist(), row.tolist(), strict=True):
            expected = references[body](a, b)
            assert expected is None or (got - expected) % 2**bits == 0, (body, a, b)


def test_wide_integers():
    widen = "%x = sext T %a to i128; %y = zext T %b to i128"
    high = "%h = lshr i128 %z, 64; %r = trunc i128 %h to T"
    references = {
        f"{widen}; %z = {name} i128 %x, %y; {high}": getattr(operator, name)
        for name in ("add", "sub", "mul")
    }
    operands = samples("i64")
    for body, row in computed(references, "i64", operands).items():
        expected = [references[body](a, b % 2**64) >> 64 for a, b in operands.T.tolist()]
        assert row.tolist() == expected, body


def chosen_if(predicate):
    return f"%p = fcmp {predicate} T %a, %b; %r = select COND %p, T %a, T %b"


FLOAT_REFERENCES = {
    "%r = fadd T %a, %b": np.add,
    "%r = fsub T %a, %b": np.subtract,
    "%r = fmul T %a, %b": np.multiply,
    "%r = fdiv T %a, %b": np.divide,
    "%r = fneg T %a": lambda a, _: -a,
    intrinsic("sqrt", "a"): lambda a, _: np.sqrt(a),
    intrinsic("fabs", "a"): lambda a, _: abs(a),
    intrinsic("floor", "a"): lambda a, _: np.floor(a),
    intrinsic("ceil", "a"): lambda a, _: np.ceil(a),
    intrinsic("trunc", "a"): lambda a, _: np.trunc(a),
    intrinsic("roundeven", "a"): lambda a, _: np.rint(a),
    intrinsic("copysign"): np.copysign,
    intrinsic("minnum"): np.fmin,
    intrinsic("maximum"): np.maximum,
    chosen_if("olt"): lambda a, b: np.where(a < b, a, b),
    chosen_if("uge"): lambda a, b: np.where(a < b, b, a),
    chosen_if("uno"): lambda a, b: np.where(np.isnan(a) | np.isnan(b), a, b),
}


def assert_equal(got, expected, body):
    expected = expected.astype(got.dtype)
    np.testing.assert_array_equal(got.astype(float), expected.astype(float), err_msg=body)


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("lanes", [1, 2])
@pytest.mark.parametrize("type_", FLOATS)
def test_floats(type_, lanes, chip):
    operands = samples(type_)
    for body, row in computed(FLOAT_REFERENCES, type_, operands, lanes=lanes, chip=chip).items():
        assert_equal(row, FLOAT_REFERENCES[body](*operands.astype(float)), body)


@pytest.mark.parametrize("chip", ["sm_70", "sm_90"])
@pytest.mark.parametrize("source", DTYPES)
def test_conversions(source, chip):
    for target, dtype in DTYPES.items():
        operands = samples(source)
        is_wider = np.dtype(dtype).itemsize > operands.itemsize
        if source in FLOATS and target in INTEGERS:
            name = "fptosi"
            operands[~(abs(operands.astype(float)) < np.iinfo(dtype).max)] = 0
        elif source in INTEGERS and target in FLOATS:
            name = "sitofp"
        elif np.dtype(dtype).itemsize == operands.itemsize:
            continue
        else:
            name = ["trunc", "sext", "fptrunc", "fpext"][2 * (source in FLOATS) + is_wider]
        body = f"%r = {name} T %a to R"
        row = computed([body], source, operands, target, lanes=2, chip=chip)[body]
        assert_equal(row, operands[0], f"{source} to {target}")


@pytest.mark.parametrize("type_", ["float", "double"])
def test_rounding_modes(type_):
    operands = samples(type_)
    operands[:, :81] = 3
    exact = {"add": operator.add, "mul": operator.mul, "div": operator.truediv}
    exact["fma"] = lambda a, b: a * b + a
    for name, function in exact.items():
        arguments = "aba" if name == "fma" else "ab"
        bodies = [intrinsic(f"nvvm.{name}.{m}.{type_[0]}", *arguments) for m in ("rm", "rp", "rz")]
        rows = computed(bodies, type_, operands).values()
        for a, b, down, up, inward in zip(*operands.tolist(), *rows, strict=True):
            value = function(Fraction(a), Fraction(b))
            assert float(down) <= value <= float(up)
            assert up == (down if float(down) == value else np.nextafter(down, up + abs(up)))
            assert inward == (down if value > 0 else up)


LIBDEVICE = {
    **{name: getattr(np, name) for name in ["exp", "exp2", "expm1", "log", "log2", "log10"]},
    **{name: getattr(np, name) for name in ["log1p", "sin", "cos", "tan", "sinh", "cosh", "tanh"]},
    **{name: getattr(np, f"arc{name[1:]}") for name in ["asin", "acos", "atan", "asinh", "atan2"]},
    **{name: getattr(np, name) for name in ["cbrt", "fmod", "hypot"]},
    **{name: np.frompyfunc(getattr(math, name), 1, 1) for name in ["erf", "erfc"]},
    "pow": np.power,
}


@pytest.mark.parametrize(("type_", "suffix"), [("float", "f"), ("double", "")])
def test_libdevice(type_, suffix):
    operands = samples(type_)
    operands[operands == finfo(operands.dtype).max] /= 2  # Or a last digit too many overflows.
    operands[0, -8:] *= 1e20  # Where the sine needs hundreds of digits of pi.
    references, declarations = {}, ""
    for name, function in LIBDEVICE.items():
        arguments = ["T %a", "T %b"][: function.nin]
        references[f"%r = call T @__nv_{name}{suffix}({', '.join(arguments)})"] = function
        declarations += f"declare T @__nv_{name}{suffix}({', '.join(arguments)})\n"
    info = finfo(operands.dtype)
    for body, row in computed(references, type_, operands, declarations=declarations).items():
        function = references[body]
        expected = function(*operands[: function.nin].astype(float)).astype(row.dtype)
        np.testing.assert_allclose(row, expected, 5 * info.eps, info.smallest_normal, err_msg=body)


@pytest.mark.parametrize("chip", ["sm_70", "sm_90"])
@pytest.mark.parametrize("type_", DTYPES)
def test_atomics(type_, chip):
    if type_ in INTEGERS:
        references = {
            "add": np.sum,
            "min": np.min,
            "umax": lambda _: -1,
            "or": np.bitwise_or.reduce,
        }
    else:
        references = {"fadd": np.sum, "fmax": np.max, "fminimum": np.min}
    updates = "\n".join(
        f"%at{i} = getelementptr {type_}, ptr %out, i32 {i}\n"
        f"atomicrmw {name} ptr %at{i}, {type_} %value monotonic"
        for i, name in enumerate(references)
    )
    kernel = f"""define ptx_kernel void @kernel(ptr %in, ptr %out) {{
      %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
      %own = getelementptr {type_}, ptr %in, i32 %t
      %value = load {type_}, ptr %own
      {updates}
      ret void
    }}"""
    values, results = np.arange(64) % 7 - 2, np.zeros(4, DTYPES[type_])
    run(compile_ir(kernel, chip), values.astype(results.dtype), results, block=64)
    assert results[: len(references)].tolist() == [f(values) for f in references.values()]
