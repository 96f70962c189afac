"""What an op needs of its indices and sizes, and the same need as seen from outside a loop."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from sparse_opt.ir import Op
from sparse_opt.transforms.checks.sparse_check_accesses.facts import Facts
from sparse_opt.transforms.checks.sparse_check_accesses.inference import is_inside
from sparse_opt.transforms.checks.sparse_check_accesses.polynomials import ZERO, Polynomial


class Claim(NamedTuple):
    """If no premise is negative, then neither is `number`; or, with `is_equation`, it is zero."""

    number: Polynomial
    premises: tuple[Polynomial, ...] = ()
    is_equation: bool = False

    @property
    def unknowns(self) -> list[int]:
        return [unknown for part in (self.number, *self.premises) for unknown in part.unknowns]


def unproved(facts: Facts, claims: Iterable[Claim]) -> list[Claim]:
    """The claims that need a check, without the premises that always hold."""
    left = []
    for number, premises, is_equation in claims:
        holds = number == ZERO if is_equation else facts.proves(number) or number in premises
        if not holds and not any((premise.constant or 0) < 0 for premise in premises):
            open_premises = tuple(dict.fromkeys(p for p in premises if not facts.is_natural(p)))
            left.append(Claim(number, open_premises, is_equation))
    return list(dict.fromkeys(left))


def at_ends(
    facts: Facts, claim: Claim, index: int, first: Polynomial, last: Polynomial
) -> list[Claim] | None:
    """What is true just if the claim is for each value of a loop's index; None if not linear."""
    parts = claim.number.linear_in(index)
    if parts is None or any(index in premise.unknowns for premise in claim.premises):
        return None
    slope, rest = parts
    ends = [first, last]
    if not claim.is_equation and (facts.is_natural(slope) or facts.is_natural(ZERO - slope)):
        ends = [first if facts.is_natural(slope) else last]
    return [claim._replace(number=slope * end + rest) for end in ends]


def by_bounds(facts: Facts, number: Polynomial, loop: Op) -> Claim | None:
    """A claim outside `loop` which implies that `number` is never negative inside it."""
    bound: Polynomial | None = number
    premises: list[Polynomial] = []
    while bound is not None:
        inner = [unknown for unknown in bound.unknowns if is_inside(facts, unknown, loop)]
        if not inner:
            return Claim(bound, tuple(premises))
        least, most = facts.bounds.get(inner[-1], (None, None))
        if least is None or most is None:
            return None
        if not any(is_inside(facts, unknown, loop) for unknown in (most - least).unknowns):
            premises.append(most - least)
        bound = facts.lowered(bound, inner[-1])
    return None
