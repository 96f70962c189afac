"""A kernel sees the sum of the entries that a COO operand stores for one coordinate."""

import numpy as np
import pytest
from legalized_kernels import DOT, check, dense, kernel, overlap, reduce, result_of, to_loops

import sparse_opt
from sparse_opt.interpreter import Entries
from sparse_opt.transforms.sparse_legalize import Goals, legalize

AT = np.array([[0, 1], [0, 1], [0, 2], [2, 0], [2, 0], [2, 0], [2, 2]])
REPEATS = Entries((3, 3), AT, np.array([1.0, 2, 4, 5, -7, 1, 3]))
A = np.array([[0.0, 3, 4], [0, 0, 0], [-1, 0, 3]])
B = np.array([[0.0, 2, 0], [1, 0, 0], [3, 0, 5]])
X = np.array([1.0, 2, 3])
LISTS = [
    "coo",
    "(i, j) -> (i : compressed(nonunique), j : singleton)",
    "(i, j) -> (i : dense, j : compressed(nonunique))",
    "(i, j) -> (i : compressed(nonunique, nonordered), j : singleton(nonordered))",
]
BODIES = {
    "%r = arith.negf %a": -A,
    "%r = arith.mulf %a, %a": A * A,
    "%r = math.absf %a": abs(A),
    "%r = math.exp %a": np.exp(A),
    "%r = arith.maximumf %a, %zero": np.maximum(A, 0),
}


@pytest.mark.parametrize("output", ["dense", "csr", "coo"])
@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize("format", LISTS)
def test_elementwise(format, body, output):
    text = kernel("ij->ij", f"{format}|{output}", body, new=True)
    check(text, [REPEATS], BODIES[body], optimize=False)


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize("other", ["dense", "csr", "coo", "csc"])
@pytest.mark.parametrize("format", LISTS)
def test_with_another_operand(format, other, optimize):
    formats = f"{format}|{other}|csr"
    for subscripts, body, expected in [
        ("ij,ij->ij", "%r = arith.addf %a, %b", A + B),
        ("ij,ij->ij", "%r = arith.mulf %a, %b", A * B),
        ("ik,kj->ij", DOT, A @ B),
    ]:
        text = kernel(subscripts, formats, body, new=True)
        check(text, [REPEATS, B], expected, optimize=optimize)


@pytest.mark.parametrize("format", LISTS)
def test_reductions(format):
    squares = "%m = arith.mulf %a, %a; %r = arith.addf %o, %m"
    check(kernel("ij->i", f"{format}|dense", squares), [REPEATS, X], X + (A * A).sum(1))
    largest = kernel("ij->i", f"{format}|dense", "%r = arith.maximumf %o, %a")
    check(largest, [REPEATS, -X], A.max(1))
    min_plus = overlap("%p", "%a", "%b", "arith.addf %x, %y") + ";"
    min_plus += reduce("%p", "arith.minimumf", "%inf")
    text = kernel("ij,j->i", f"{format}|dense|dense", min_plus, new=True)
    check(text, [REPEATS, X], [5, np.inf, 0])


@pytest.mark.parametrize("format", LISTS)
def test_an_output_with_repeats(format):
    text = kernel("ij->ij", f"dense|{format}", "%m = arith.mulf %o, %o; %r = arith.mulf %m, %a")
    np.testing.assert_allclose(dense(result_of(to_loops(text), [B, REPEATS])), A * A * B)


def test_a_product_takes_the_entries_as_they_come():
    text = kernel("ij,j->i", "coo|dense|dense", DOT)
    assert legalize(sparse_opt.parse(text), Goals(follow_entries=True)) == []
    check(text, [REPEATS, X, X], X + A @ X)
