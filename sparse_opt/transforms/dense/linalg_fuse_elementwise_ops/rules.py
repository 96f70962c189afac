"""What the rewrites of this pass have to preserve."""

from __future__ import annotations

from collections.abc import Iterable

from sparse_opt.dialects import linalg
from sparse_opt.ir import AffineDim, AffineMap


def bound_all_loops(maps: Iterable[AffineMap], loop_count: int) -> bool:
    """Whether operands with these maps give each loop its size."""
    plain = {result for map in maps for result in map.results if isinstance(result, AffineDim)}
    return len(plain) == loop_count


def sees_stored_entries(op: linalg.StructuredOp) -> bool:
    """Whether the body tells an absent entry from a stored zero."""
    return any(inner.dialect == "sparse_tensor" for inner in op.body)
