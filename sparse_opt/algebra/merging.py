"""Two ways to merge that mlir-opt lacks."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.algebra.access import AccessPath
from sparse_opt.algebra.lattice import Lattice, is_total

_MOST_NESTS = 6
"""The cases of a loop, times the loops inside it."""


def eager_seekers(accesses: Sequence[AccessPath], lattice: Lattice, loop: int) -> tuple[int, ...]:
    """The operands that should jump ahead to the coordinates of the others.

    Stepping through `x` in `A(i, j) * x(j)` would take all of `x` for each row.
    """
    return tuple(n for n in _able_to_seek(accesses, lattice) if _starts_over(accesses[n], loop))


def seekers(accesses: Sequence[AccessPath], lattice: Lattice, loop: int) -> tuple[int, ...]:
    """Those that do, in a loop that seeks: the ones that start over, or else all that can."""
    merged = (a for a in accesses if (step := a.step_of(loop)) and step.type.is_sparse)
    if any(access.is_plain and _starts_over(access, loop) for access in merged):
        return eager_seekers(accesses, lattice, loop)
    return _able_to_seek(accesses, lattice)


def _able_to_seek(accesses: Sequence[AccessPath], lattice: Lattice) -> tuple[int, ...]:
    """The operands whose entries matter only where another has one too."""
    if is_total(lattice):
        return ()
    alone = [point.stored for point in lattice]
    return tuple(n for n in lattice[0].tensors if 1 << n not in alone and accesses[n].is_plain)


def _starts_over(access: AccessPath, loop: int) -> bool:
    """Whether an outer loop brings the operand back to the same entries."""
    return not all(map(access.step_of, range(loop)))


def can_share_loops(
    accesses: Sequence[AccessPath], lattice: Lattice, loop: int, loop_count: int
) -> bool:
    """Whether one nest of inner loops should serve all cases, so that code is linear in the rank.

    An operand that lacks the coordinate has no entries in the next loop, which is all that the
    cases differ in.
    """
    if len(lattice) < 2 or len(lattice) * (loop_count - loop - 1) <= _MOST_NESTS:
        return False
    merged = [accesses[tensor] for tensor in lattice[0].tensors]
    following = [access.step_of(loop + 1) for access in merged]
    is_listed = all(step and step.type.is_sparse for step in following)
    return is_listed and all(access.is_plain for access in merged)
