"""Atomic updates, by many threads that meet in a few neighbouring elements."""

import numpy as np
import pytest
from gpu.launching import DTYPES, launch

pytestmark = pytest.mark.usefixtures("cuda")


def _viewed(ufunc, kind):
    def combine(a, b):
        if a.dtype == bool:  # As a signed number, true is -1.
            return ~ufunc(~a, ~b) if kind == "i" else ufunc(a, b)
        return ufunc(*(v.view(f"{kind}{v.itemsize}") for v in (a, b))).view(a.dtype)

    return combine


ON_INTEGERS = {
    "addi": lambda a, b: a ^ b if a.dtype == bool else a + b,
    "muli": np.multiply,
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
    "maxs": _viewed(np.maximum, "i"),
    "mins": _viewed(np.minimum, "i"),
    "maxu": _viewed(np.maximum, "u"),
    "minu": _viewed(np.minimum, "u"),
}
ON_FLOATS = {
    "addf": np.add,
    "mulf": np.multiply,
    "maximumf": np.maximum,
    "minimumf": np.minimum,
    "maxnumf": np.fmax,
    "minnumf": np.fmin,
}
SCALARS = [type for type in DTYPES if "complex" not in type]
PLACES, THREADS = 3, 48
AT = f"""
  %places = arith.constant {PLACES} : index
  %at = arith.remui %i, %places : index
  %v = memref.load %x[%i] : $x
"""


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("type", SCALARS)
def test_each_kind(type):
    kinds, rng = ON_FLOATS if "f" in type else ON_INTEGERS, np.random.default_rng(0)
    choices = [0.5, -1, 2, 1] if "f" in type else [0, 1] if type == "i1" else [-7, -1, 3, 5, 77]
    x = rng.choice(choices, THREADS).astype(DTYPES[type])
    x[4] = np.nan if "f" in type else x[4]
    out = np.ones((len(kinds), PLACES), x.dtype)
    expected = out.copy()
    steps = [
        f"""%row{n} = arith.constant {n} : index
        %old{n} = memref.atomic_rmw {kind} %v, %out[%row{n}, %at] : ({type}, $out) -> {type}"""
        for n, kind in enumerate(kinds)
    ]
    launch(AT + "\n".join(steps), grid=2, block=THREADS // 2, x=x, out=out)
    for n, combine in enumerate(kinds.values()):
        for values in x.reshape(-1, PLACES):
            expected[n] = combine(expected[n], values)
    np.testing.assert_array_equal(out.astype(float), expected.astype(float))


@pytest.mark.parametrize("type", SCALARS)
def test_assignments_lose_no_value(type):
    x = (np.arange(THREADS) % (2 if type == "i1" else 100)).astype(DTYPES[type])
    out, olds = np.zeros(PLACES, x.dtype), np.zeros_like(x)
    body = f"""
      %old = memref.atomic_rmw assign %v, %out[%at] : ({type}, $out) -> {type}
      memref.store %old, %olds[%i] : $olds"""
    launch(AT + body, block=THREADS, x=x, out=out, olds=olds)
    assert sorted(map(float, [*olds, *out])) == sorted(map(float, [*x, *[0] * PLACES]))


@pytest.mark.parametrize("type", ["i8", "i64", "f16", "f64"])
def test_a_body_sees_each_value_once(type):
    x = np.ones(THREADS, DTYPES[type])
    out, olds = np.zeros(PLACES, x.dtype), np.zeros_like(x)
    body = f"""
      %old = memref.generic_atomic_rmw %out[%at] : $out {{
      ^bb0(%found: {type}):
        %new = arith.sub{type[0]} %found, %v : {type}
        memref.atomic_yield %new : {type}
      }}
      memref.store %old, %olds[%i] : $olds"""
    launch(AT + body, block=THREADS, x=x, out=out, olds=olds)
    assert sorted(-olds) == sorted(np.arange(THREADS) // PLACES)
    assert out.tolist() == [-THREADS // PLACES] * PLACES


def test_sums_of_f32_keep_subnormals():
    tiny, least = np.finfo(np.float32).smallest_subnormal, np.finfo(np.float32).tiny
    edges = [0, tiny, -3 * tiny, least - tiny, least, -1.5 * least, 2.0**-102, 2.0**-101, 1]
    edges += [-(2.0**-101), -np.nextafter(np.float32(2.0**-101), np.float32(0))]
    out, x = (np.ascontiguousarray(v.ravel()) for v in np.meshgrid(*[np.float32(edges)] * 2))
    expected = out + x
    body = """
      %v = memref.load %x[%i] : $x
      %old = memref.atomic_rmw addf %v, %out[%i] : (f32, $out) -> f32"""
    launch(body, block=len(x), x=x, out=out)
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("type", ["i8", "f32", "f64"])
def test_in_shared_and_private_memory(type):
    x, out = np.ones(THREADS, DTYPES[type]), np.zeros(THREADS, DTYPES[type])
    shared, own = f"memref<{PLACES}x{type}, #gpu.address_space<workgroup>>", f"memref<3x{type}>"
    body = f"""
      %own = memref.alloca() : {own}
      memref.store %v, %own[%at] : {own}
      %first = arith.cmpi ult, %i, %places : index
      scf.if %first {{
        memref.store %v, %shared[%i] : {shared}
      }}
      gpu.barrier
      %0 = memref.atomic_rmw add{type[0]} %v, %shared[%at] : ({type}, {shared}) -> {type}
      gpu.barrier
      %sum = memref.load %shared[%at] : {shared}
      %1 = memref.atomic_rmw add{type[0]} %sum, %own[%at] : ({type}, {own}) -> {type}
      %total = memref.load %own[%at] : {own}
      memref.store %total, %out[%i] : $out"""
    launch(AT + body, block=THREADS, clauses=f"workgroup(%shared : {shared})", x=x, out=out)
    assert out.tolist() == [THREADS // PLACES + 2] * THREADS
