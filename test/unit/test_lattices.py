"""Lattices as tables, and the table of ops at zero against the ops' own values."""

import itertools

import pytest
from formulas import Formula

import sparse_opt
from sparse_opt.algebra import at_zero
from sparse_opt.algebra.declined import DeclineError
from sparse_opt.algebra.expression import nodes, spell
from sparse_opt.algebra.lattice import build_lattice
from sparse_opt.dialects import scalar_table
from sparse_opt.sparsifier.reader import KernelReader


def lattice(expression, sparse):
    formula = Formula(f"x = {expression}")
    bits = sum(1 << formula.names.index(name) for name in sparse)
    return [
        ("".join(formula.names[n] for n in point.tensors), spell(point.expression, formula.names))
        for point in build_lattice(KernelReader(formula.kernel()).expression(), bits)
    ]


LATTICES = [
    ("a * b", "ab", [("ab", "a * b")]),
    ("a * b", "a", [("a", "a * b")]),
    ("a * b", "", [("", "a * b")]),
    ("a + b", "ab", [("ab", "a + b"), ("a", "a"), ("b", "b")]),
    ("a + b", "a", [("a", "a + b"), ("", "b")]),
    ("a - b", "ab", [("ab", "a - b"), ("a", "a"), ("b", "0 - b")]),
    ("a + a", "a", [("a", "a + a")]),
    ("a + 1", "a", [("a", "a + 1"), ("", "1")]),
    ("a * b + c", "abc", [("abc", "(a * b) + c"), ("ab", "a * b"), ("c", "c")]),
    ("(a + b) * c", "abc", [("abc", "(a + b) * c"), ("ac", "a * c"), ("bc", "b * c")]),
    ("(a + b) * a", "ab", [("ab", "(a + b) * a"), ("a", "a * a")]),
    ("abs(a + b)", "ab", [("ab", "absf(a + b)"), ("a", "absf(a)"), ("b", "absf(b)")]),
    ("a / 2", "a", [("a", "a / 2")]),
    ("a / 0", "a", [("a", "a / 0"), ("", "0 / 0")]),
    ("a / b", "a", [("a", "a / b"), ("", "0 / b")]),
    ("tan(a)", "a", [("a", "tan(a)")]),
    ("exp(a)", "a", [("a", "exp(a)"), ("", "exp(0)")]),
    ("exp(a) * b", "ab", [("ab", "exp(a) * b"), ("b", "exp(0) * b")]),
    ("max(a, 0)", "a", [("a", "maximumf(a, 0)")]),
    ("max(a, 1)", "a", [("a", "maximumf(a, 1)"), ("", "maximumf(0, 1)")]),
    (
        "max(a, b)",
        "ab",
        [("ab", "maximumf(a, b)"), ("a", "maximumf(a, 0)"), ("b", "maximumf(0, b)")],
    ),
]


@pytest.mark.parametrize(("expression", "sparse", "points"), LATTICES)
def test_lattice(expression, sparse, points):
    assert lattice(expression, sparse) == points


@pytest.mark.parametrize(
    ("predicate", "needs"), [("ogt", ["ab", "a", "b"]), ("oeq", ["ab", "a", "b", ""])]
)
def test_a_comparison_is_dense_only_if_it_holds_for_zeros(predicate, needs):
    assert [stored for stored, _ in lattice(f"{predicate}(a, b)", "ab")] == needs


def test_a_union_is_declined_past_256_points():
    assert len(lattice(" + ".join("abcdefgh"), "abcdefgh")) == 255
    with pytest.raises(DeclineError, match="more than 256 points"):
        lattice(" + ".join("abcdefghm"), "abcdefghm")


def test_reused_values_stay_shared():
    formula = Formula("x = a + b")
    for n in range(200):
        formula.result = formula.define(f"arith.addf %{n}, %{n} : f64")
    points = build_lattice(KernelReader(formula.kernel()).expression(), 0b11)
    assert [len(nodes(point.expression)) for point in points] == [203, 201, 201]


def binary_op(name):
    type = {"complex": "complex<f64>", "math": "f64"}.get(name.partition(".")[0])
    type = type or ("f64" if name.endswith("f") else "i32")
    text = f"func.func @f(%a: {type}) {{ %0 = {name} %a, %a : {type} return }}"
    return next(op for op in sparse_opt.parse(text).walk() if op.name == name)


def test_binary_rows_agree_with_the_values_of_their_ops():
    rows = {n: row for n, row in at_zero.TABLE.items() if row.symbol or row.regroups}
    for name, row in rows.items():
        compute = scalar_table.evaluator(binary_op(name))
        for present in itertools.product([True, False], repeat=2):
            operands = [
                number * is_present for number, is_present in zip([5, 3], present, strict=True)
            ]
            if row.is_absent(present) and (present[1] or row.symbol != "/"):
                assert compute(*operands) == 0, name
            elif (passed := row.passed_on(present)) is not None:
                assert compute(*operands) == operands[passed], name
        if row.regroups:
            assert compute(compute(5, 3), -6) == compute(compute(-6, 5), 3), name
