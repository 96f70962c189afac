"""The sparse-match-patterns pass.

    T(i, j) = M(i, j) * sum_k Q(i, k) * K(j, k)
    W(i, j) = M(i, j) * exp(T(i, j))

The second kernel merges the rows of M and T, which the lanes of a group can hardly share. But if T
has just the entries of M, the kernel can follow M alone:

    W.values[p] = M.values[p] * exp(T.values[p])

Where every kernel that reads T does so, nothing needs its positions or coordinates.
"""

from __future__ import annotations

from sparse_opt.ir import Op
from sparse_opt.passes import Pass
from sparse_opt.targets.gpu.passes.sparse_match_patterns.by_count import match_by_count
from sparse_opt.targets.gpu.passes.sparse_match_patterns.known import match_known


class SparseMatchPatterns(Pass, anchor="func.func"):
    """Let a kernel read a result at the positions of an operand that has the same entries."""

    def run(self, op: Op) -> None:
        match_by_count(match_known(op))
