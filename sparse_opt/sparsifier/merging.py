"""Two ways to merge that mlir-opt lacks, for kernels that sparse-legalize has marked."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.sparsifier.access import Access
from sparse_opt.sparsifier.lattice import Lattice, is_total

_MOST_NESTS = 6
"""The cases of a loop, times the loops inside it."""


def seekers(accesses: Sequence[Access], lattice: Lattice, loop: int) -> tuple[int, ...]:
    """The operands that should jump ahead to the coordinates of the others.

    Stepping through `x` in `A(i, j) * x(j)` would take all of `x` for each row.
    """
    if is_total(lattice):
        return ()
    alone = [point.stored for point in lattice]
    return tuple(
        tensor
        for tensor in lattice[0].tensors
        if 1 << tensor not in alone and _starts_over(accesses[tensor], loop)
    )


def _starts_over(access: Access, loop: int) -> bool:
    """Whether an outer loop brings the operand back to the same entries."""
    return access.is_plain and not all(map(access.step_of, range(loop)))


def can_share_loops(
    accesses: Sequence[Access], lattice: Lattice, loop: int, loop_count: int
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
