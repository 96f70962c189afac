"""Control flow that many passes build: choices, loops, and copies of blocks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from sparse_opt.dialects import arith, scf
from sparse_opt.dialects.scf.builders import WhileLoop
from sparse_opt.ir import Block, Builder, Type, Value

Arm = Value | Callable[[], Value]
Arms = Sequence[Value] | Callable[[], Sequence[Value]]
"""What one side of a branch yields, or a function that builds it there."""


def choose(
    b: Builder, test: Value, types: Sequence[Type], then: Arms, otherwise: Arms
) -> tuple[Value, ...]:
    branch = scf.if_(b, test, types)
    for inside, arm in (branch.then, then), (branch.otherwise, otherwise):
        with inside():
            branch.yield_(*(arm() if callable(arm) else arm))
    return branch.results


def either(b: Builder, test: Value, type: Type, then: Arm, otherwise: Arm) -> Value:
    def listed(arm: Arm) -> Arms:
        return [arm] if isinstance(arm, Value) else lambda: [arm()]

    return choose(b, test, [type], listed(then), listed(otherwise))[0]


def while_true(b: Builder, carry: Sequence[Value], test: Callable[..., Value]) -> WhileLoop:
    """A loop that runs while `test` holds of the carried values. Its `after` is left to build."""
    loop = scf.while_(b, carry)
    with loop.before() as carried:
        loop.condition(test(*carried), carried)
    return loop


def bisect(
    b: Builder, among: Sequence[Value], key: Callable[[Value], Value], predicate: str, bound: Value
) -> Value:
    """The first of a range whose ascending key does not compare to `bound` like that."""
    search = while_true(b, among, partial(arith.cmpi, b, "ult"))
    with search.after() as (low, high):
        middle = arith.shrui(b, arith.addi(b, low, high), arith.index_constant(b, 1))
        is_early = arith.cmpi(b, predicate, key(middle), bound)
        search.yield_(
            arith.select(b, is_early, arith.addi(b, middle, arith.index_constant(b, 1)), low),
            arith.select(b, is_early, high, middle),
        )
    return search.results[0]


def copy_block(
    b: Builder, block: Block, arguments: Sequence[Value], mapping: dict[Value, Value]
) -> list[Value]:
    """Builds its ops for these arguments, and gives what it yields. It adds to `mapping`."""
    mapping.update(zip(block.arguments, arguments, strict=True))
    *ops, terminator = block
    for op in ops:
        b.clone(op, mapping)
    return [mapping.get(value, value) for value in terminator.operands]
