"""Lets each case of a merge say which cursors it advances.

The next iteration then hangs on the predicted branch, and need not wait for the coordinates.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

from sparse_opt.dialects import arith, scf
from sparse_opt.ir import Builder, Value, before, i1

Outcome = tuple[bool, ...]
"""What each of the tests gives."""


def decide_in_cases(b: Builder, root: scf.IfOp, tests: Sequence[Value]) -> None:
    """Replaces the comparisons among `tests` that follow `root` with results of it."""
    ops = [test.defined_by(arith.CmpIOp) for test in dict.fromkeys(tests)]
    later = [op for op in ops if op and op.block is root.block and root.is_before(op)]
    movable = [op for op in later if all(_precedes(operand, root) for operand in op.operands)]
    originals = [op.result for op in movable]
    with b.at(before(root)):
        copies = [b.clone(op).result for op in movable]
    outcomes = list(product((False, True), repeat=len(copies)))
    for old, new in zip(originals, _decide(b, root, copies, outcomes), strict=True):
        old.replace_uses(new)
    for op in movable:
        op.erase()


def _precedes(value: Value, root: scf.IfOp) -> bool:
    return value.op is None or value.block is not root.block or value.op.is_before(root)


def _decide(
    b: Builder, branch: scf.IfOp, tests: Sequence[Value], outcomes: Sequence[Outcome]
) -> list[Value]:
    """`outcomes` are those with which the program can come to `branch`."""
    for region, taken in zip(branch.regions, (True, False), strict=True):
        possible = [o for o in outcomes if _evaluate(branch.condition, tests, o) in (taken, None)]
        end = region.entry.terminator
        if isinstance(end.previous, scf.IfOp):
            known = _decide(b, end.previous, tests, possible)
        else:
            with b.at(before(end)):
                known = [_known(b, test, [o[n] for o in possible]) for n, test in enumerate(tests)]
        end.set_operands([*end.operands, *known])
    return [branch.add_result(i1) for _ in tests]


def _known(b: Builder, test: Value, answers: Sequence[bool]) -> Value:
    return arith.bool_constant(b, answers[0]) if len(set(answers)) == 1 else test


def _evaluate(condition: Value, tests: Sequence[Value], outcome: Outcome) -> bool | None:
    """None if the tests do not tell."""
    if both := condition.defined_by(arith.AndIOp):
        sides = [_evaluate(side, tests, outcome) for side in both.operands]
        return False if False in sides else None if None in sides else True
    answers = (
        answer for test, answer in zip(tests, outcome, strict=True) if _is_same(condition, test)
    )
    return next(answers, None)


def _is_same(first: Value, second: Value) -> bool:
    x, y = (value.defined_by(arith.CmpIOp) for value in (first, second))
    return bool(x and y and (x.predicate, x.operands) == (y.predicate, y.operands))
