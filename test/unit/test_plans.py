"""What sparsification decides before it builds anything."""

import pytest
from formulas import Formula

from sparse_opt.algebra.completion import Policy, plan_kernel
from sparse_opt.algebra.declined import Reason
from sparse_opt.algebra.lattice import is_total
from sparse_opt.algebra.output import Mode
from sparse_opt.algebra.parallel import Serial, Strategy, objection
from sparse_opt.algebra.plan import Plan
from sparse_opt.sparsifier.reader import KernelReader

SPMV = "x[i] = x[i] + a[i, j] * b[j]"
MATMUL = "y[i, k] = y[i, k] + a[i, j] * b[j, k]"


def plan(text, levels, strategy=Strategy.NONE, any_body=False):
    formats = dict(entry.split(":") for entry in levels.split())
    kernel = KernelReader(Formula(text, **formats).kernel()).kernel
    return plan_kernel(kernel._replace(is_legalized=any_body), policy=Policy(strategy))


@pytest.mark.parametrize(
    ("text", "levels", "mode", "cleared", "zeros_from"),
    [
        ("x = a * 2", "a:c", Mode.DENSE, True, None),
        ("x = x + a", "a:c", Mode.DENSE, False, 0),
        ("x = a * 2", "a:c x:d", Mode.DENSE, False, 0),
        ("y = a * 2", "a:c y:d", Mode.DENSE, False, None),
        ("x[i, i] = a[i]", "a:c", Mode.DENSE, False, 0),
        ("x[i] = x[i] * 2 + x[i] + 0 * a[i] * x[i]", "x:c", Mode.IN_PLACE, False, None),
        ("y = a + b", "a:c b:c y:c", Mode.INSERT, False, None),
        (MATMUL, "a:dc b:dc y:dc", Mode.EXPAND, False, 1),
    ],
)
def test_output(text, levels, mode, cleared, zeros_from):
    output = plan(text, levels, any_body=True).output
    assert (output.mode, output.cleared, output.zeros_from) == (mode, cleared, zeros_from)


@pytest.mark.parametrize(
    ("text", "levels", "reason", "is_for_legalized"),
    [
        ("x = exp(a)", "a:c", Reason.SCALAR_OP, True),
        ("x = a / b", "a:c", Reason.SCALAR_OP, True),
        ("x[i] = max(x[i], a[i, j])", "a:dc", Reason.REDUCTION, True),
        ("x[i] = a[i, j] - x[i]", "a:dc", Reason.REDUCTION, True),
        ("x[i] = a[i, i]", "a:dc", Reason.SUBSCRIPT, True),
        ("x[i] = a[3, i]", "a:cc", Reason.SUBSCRIPT, True),
        ("x = x * a", "x:c", Reason.OUTPUT_NOT_EMPTY, True),
        ("x = x + a", "a:c x:c", Reason.OUTPUT_NOT_EMPTY, False),
        ("x[i, j] = a[j, i]", "a:dc", Reason.LOOP_ORDER, False),
        ("y[j, k] = y[j, k] + a[i, j] * b[i, k]", "a:dc b:dc y:dc", Reason.OUTPUT_ORDER, False),
        ("x = a + b", "a:u b:c", Reason.UNORDERED, False),
        ("y = a", "a:u y:c", Reason.UNORDERED, False),
        ("x[i, j] = a[i, j]", "a:nc", Reason.STORAGE, False),
        (
            "x[i, j] = " + " + ".join(f"{name}[i, j]" for name in "abcdefg"),
            " ".join(f"{name}:cc" for name in "abcdefg"),
            Reason.TOO_LARGE,
            True,
        ),
    ],
)
def test_declined(text, levels, reason, is_for_legalized):
    declined = plan(text, levels)
    assert declined.reason is reason
    assert str(declined).endswith("run --sparse-legalize first")
    assert isinstance(plan(text, levels, any_body=True), Plan) == is_for_legalized


ANY = Strategy.ANY_STORAGE_ANY_LOOP


@pytest.mark.parametrize(
    ("text", "levels", "strategy", "verdicts"),
    [
        (SPMV, "a:dc", Strategy.NONE, [Serial.NOT_ASKED, Serial.NOT_ASKED]),
        (SPMV, "a:dc", Strategy.DENSE_OUTER_LOOP, [None, Serial.INNER]),
        (SPMV, "a:cd", Strategy.DENSE_OUTER_LOOP, [Serial.SPARSE, Serial.INNER]),
        (SPMV, "a:cd", Strategy.ANY_STORAGE_OUTER_LOOP, [None, Serial.INNER]),
        (SPMV, "a:cd", Strategy.DENSE_ANY_LOOP, [Serial.SPARSE, None]),
        (SPMV, "a:cc", ANY, [None, None]),
        (SPMV, "a:ns b:c", ANY, [Serial.SEARCHES, Serial.SEARCHES]),
        ("x[j] = x[j] + a[i, j]", "a:dc", ANY, [Serial.RACES, None]),
        ("x[i + j] = x[i + j] + a[i, j]", "a:dc", ANY, [Serial.RACES, Serial.RACES]),
        ("x[i] = x[i] - a[i, j]", "a:dc", ANY, [None, Serial.REDUCTION]),
        ("x[()] = x[()] + a[i, j]", "a:dc", ANY, [Serial.REDUCTION, None]),
        ("y[i, j] = a[i, j]", "a:dc y:dc", ANY, [Serial.INSERTS, Serial.INSERTS]),
        (
            "x[i, j] = x[i, j] + a[i, j + k] * b[k]",
            "a:dc",
            ANY,
            [Serial.WINDOWS, Serial.SEARCHES, Serial.SEARCHES],
        ),
    ],
)
def test_parallel_loops(text, levels, strategy, verdicts):
    found = plan(text, levels, strategy)
    for stage, verdict in zip(found.stages(), verdicts, strict=True):
        point = stage.lattice[0]
        assert (strategy.objection(stage.loop, point) or objection(found, stage, point)) is verdict
        assert found.is_parallel(stage, stage.cases[0]) == (verdict is None)


def test_dense_loops_are_those_that_cannot_skip():
    def dense_loops(body):
        stages = plan(body, "a:dc").stages()
        return [s.loop for s in stages if s.lattice[0].stored and is_total(s.lattice)]

    assert dense_loops(SPMV) == []
    assert dense_loops("x[i, j] = x[i, j] * a[i, j]") == [1]


def test_planning_leaves_the_ir_alone():
    kernel = Formula(MATMUL, a="dc", b="dc", y="dc").kernel()
    before = str(kernel.parent_op)
    assert isinstance(plan_kernel(KernelReader(kernel).kernel, policy=Policy(ANY)), Plan)
    assert str(kernel.parent_op) == before
