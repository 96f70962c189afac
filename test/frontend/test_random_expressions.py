"""Random expressions over random formats and dtypes give what they give without `jit`."""

import os
import random

import numpy as np
import pytest
import scipy.sparse as sp
from jit_agreement import assert_same, plainly

import sparse_opt

SEEDS = range(*map(int, os.environ.get("JIT_SEEDS", "0:12").split(":")))
FORMATS = [sp.csr_array, sp.csr_array, sp.csc_array, sp.coo_array, sp.bsr_array, sp.csr_matrix]
DTYPES = ["float64", "float64", "float32", "int64", "int32", "uint8", "bool", "complex128"]
STEPS = """
    X + Y; X - Y; X * Y; X.multiply(Y); X @ Y; X.T @ Y; X @ Y.T; X / (abs(Y) + 1); X * t; X / 4
    -X; abs(X); X ** 2; X.power(3); X != 0; X > Y; X > t; X <= 1; X.maximum(Y); X.minimum(1)
    X.T; X[1:]; X[:, ::2]; X[1]; X[:, None]; X[None]; X[::-1]; X.reshape(-1, 2); X.diagonal(1)
    X.sum(); X.sum(axis=0); X.sum(axis=-1, keepdims=True); X.mean(axis=0); X.max(axis=1); X.min()
    X.astype("float64"); X.toarray(); np.maximum(X, Y); np.where(X > 0, Y, 2); np.tanh(X * 0.5)
    np.tril(X); sp.triu(X, 1); np.linalg.norm(X); np.einsum("ij,kj->ik", X, Y); X + 2; X // 2
"""
TEMPLATES = [step.strip() for step in STEPS.replace("\n", ";").split(";") if step.strip()]


def operands(choose, rng):
    def values(*shape):
        dtype = np.dtype(choose.choice(DTYPES))
        numbers = rng.integers(0 if dtype.kind == "u" else -3, 4, shape)
        return (numbers * (1 + 0.5j) if dtype.kind == "c" else numbers).astype(dtype)

    def sparse():
        return choose.choice(FORMATS)(values(4, 4) * (rng.random((4, 4)) < 0.5))

    return {"a": sparse(), "b": sparse(), "d": values(4, 4), "x": values(4), "t": 0.5}


def is_meaningful(step, result, inputs):
    """NumPy takes a sparse array for one object, and complex numbers are not ordered here."""
    if step.startswith("np.") and any(map(sp.issparse, inputs)):
        return False
    if (" + " in step or " - " in step) and any(not each.ndim for each in inputs):
        return False  # SciPy adds a number only if it is zero.
    is_ordering = any(word in step for word in ("<", ">", "max", "min", "astype"))
    if is_ordering and any(np.iscomplexobj(each) for each in inputs):
        return False
    if step.startswith("sp.") and np.ndim(inputs[0]) != 2:
        return False
    is_flat_triangle = "tril" in step and np.ndim(inputs[0]) < 2
    return result.dtype.kind != "O" and result.ndim < 4 and not is_flat_triangle


def draw(seed):
    """The source of a function, whose steps are those that NumPy and SciPy take, and arguments."""
    choose = random.Random(seed)
    arguments = operands(choose, np.random.default_rng(seed))
    known = {"np": np, "sp": sp, **arguments}
    names, lines = ["a", "b", "d", "x"], []
    while len(lines) < 6:
        template = choose.choice(TEMPLATES)
        x, y = choose.choice(names + names[-2:] + names[:2]), choose.choice(names)
        step = template.replace("X", x).replace("Y", y)
        try:
            result = plainly(eval, step, known)
            if not is_meaningful(step, result, [known[x], *[known[y]] * ("Y" in template)]):
                continue
        except (TypeError, ValueError, IndexError, AttributeError, NotImplementedError):
            continue
        names.append(f"v{len(lines)}")
        known[names[-1]] = result
        lines.append(f"    {names[-1]} = {step}\n")
    unused = [name for name in names[4:] if "".join(lines).count(name) == 1]
    return f"def f(a, b, d, x, t):\n{''.join(lines)}    return {', '.join(unused)},\n", arguments


@pytest.mark.parametrize("seed", SEEDS)
def test_agrees_with_the_plain_function(seed):
    source, arguments = draw(seed)
    print(source, {name: repr(value) for name, value in arguments.items()})
    names = {"np": np, "sp": sp}
    exec(source, names)
    got = sparse_opt.jit(names["f"], threads=1 + seed % 2)(**arguments)
    assert_same(got, plainly(names["f"], **arguments), tolerance=1e-5)
