"""Parallel loops for the grid of a GPU. They mean what any scf.parallel does.

An outermost one is a launch, and a group of threads takes each of its iterations. The threads of a
group, its lanes, share the outermost parallel loops inside it, and do all else as one.
"""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, scf
from sparse_opt.dialects.scf.builders import Combiner, ParallelLoop
from sparse_opt.ir import (
    Attribute,
    Builder,
    ComplexType,
    IntegerAttr,
    Op,
    Type,
    Value,
    index,
    registry,
)

GROUP = "sparse_opt.group"
"""On an outermost scf.parallel: how many threads a group has, a power of two. One if absent.

On a loop that lanes share, unless it reduces: how many of them take each iteration, as a team.
"""


def group_of(loop: Op) -> int:
    threads = loop.attributes.get(GROUP)
    return threads.value if isinstance(threads, IntegerAttr) else 1


def in_groups_of(threads: int) -> dict[str, Attribute]:
    return {GROUP: IntegerAttr(threads)} if threads > 1 else {}


def on_grid(
    b: Builder, *sizes: Value, group: int = 1, initial: Sequence[Value] = ()
) -> ParallelLoop:
    """A launch with a group of threads for each point of a box."""
    zeros = [arith.zero(b, index)] * len(sizes)
    return scf.parallel(b, zeros, sizes, initial=initial, attributes=in_groups_of(group))


def combining(b: Builder, name: str) -> Combiner:
    """What builds the op of that name."""
    kind = registry.find_op(name)
    assert kind is not None
    return lambda lhs, rhs: b.value(kind, lhs, rhs, type=lhs.type)


def neutral_element(b: Builder, name: str, type: Type) -> Value:
    """The number that the op of that name can combine with any other to no effect."""
    if isinstance(type, ComplexType):
        return arith.zero(b, type)
    return arith.number(b, arith.neutral_number(name.removeprefix("arith."), type), type)
