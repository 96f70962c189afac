"""Lets each case of a merge advance its own cursors.

The next iteration then hangs on the predicted branch, and need not wait for the coordinates.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

from sparse_opt.dialects import arith, scf
from sparse_opt.ir import Builder, Op, Value, before

Outcome = tuple[bool, ...]
"""What each of the tests gives."""


def step_in_cases(b: Builder, root: scf.IfOp, choices: Sequence[arith.SelectOp]) -> None:
    """Replaces each `test ? cursor + 1 : cursor` that follows `root` with a result of it."""
    steps = [choice for choice in choices if _can_move(choice, root)]
    outcomes = list(product((False, True), repeat=len(steps)))
    for old, new in zip(steps, _decide(b, root, steps, outcomes), strict=True):
        old.result.replace_uses(new)
        old.erase()


def _can_move(choice: arith.SelectOp, root: Op) -> bool:
    test, following, cursor = choice.operands
    if not (isinstance(test.op, arith.CmpIOp) and isinstance(following.op, arith.AddIOp)):
        return False
    needed = cursor, *test.op.operands, *following.op.operands
    return (
        choice.block is root.block
        and root.is_before(choice)
        and all(
            value.op is None or value.block is not root.block or value.op.is_before(root)
            for value in needed
        )
    )


def _decide(
    b: Builder, branch: scf.IfOp, steps: Sequence[Op], outcomes: Sequence[Outcome]
) -> list[Value]:
    """`outcomes` are those with which the program can come to `branch`."""
    tests = [step.operands[0] for step in steps]
    for region, taken in zip(branch.regions, (True, False), strict=True):
        possible = [o for o in outcomes if _evaluate(branch.condition, tests, o) in (taken, None)]
        end = region.entry.terminator
        if isinstance(end.previous, scf.IfOp):
            cursors = _decide(b, end.previous, steps, possible)
        else:
            with b.at(before(end)):
                cursors = [_step(b, op, [o[n] for o in possible]) for n, op in enumerate(steps)]
        end.set_operands([*end.operands, *cursors])
    return [branch.add_result(step.result.type) for step in steps]


def _step(b: Builder, choice: Op, answers: Sequence[bool]) -> Value:
    """`answers` are what the test can give here."""
    test, following, cursor = choice.operands
    if not any(answers):
        return cursor
    assert test.op is not None and following.op is not None
    following = b.clone(following.op).result
    return (
        following if all(answers) else arith.select(b, b.clone(test.op).result, following, cursor)
    )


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
