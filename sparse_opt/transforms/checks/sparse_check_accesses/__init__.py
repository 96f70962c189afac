"""The sparse-check-accesses pass.

Each op states claims about its sizes and subscripts, as polynomials over the function's values.
A claim that follows from what is known costs nothing. Any other becomes a cf.assert, outside all
the loops in which it is linear. What is left in the body of a kernel becomes a cf.guard, which
has no effects to keep the kernel from being fused, sparsified or run in parallel.
"""

from __future__ import annotations

from sparse_opt.ir import Op
from sparse_opt.passes import Pass
from sparse_opt.transforms.checks.sparse_check_accesses import kernels, shapes, subscripts, vectors
from sparse_opt.transforms.checks.sparse_check_accesses.checker import Checker

_RULES = (*kernels.RULES, *shapes.RULES, *subscripts.RULES, *vectors.RULES)


class SparseCheckAccesses(Pass, anchor="func.func"):
    """Stop the program where sizes disagree or a subscript or a slice is out of bounds.

    It checks only what it cannot prove. sparse-check-arithmetic must follow, after the loops.
    """

    def run(self, op: Op) -> None:
        checker = Checker(op)
        for inner in op.walk()[1:]:
            checker.enter(inner)
            for kinds, rule in _RULES:
                if isinstance(inner, kinds):
                    rule(inner, checker)
