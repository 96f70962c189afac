"""The sparse-widen-sums pass.

    s = y[i]; for p in lo..hi: s += f(p); y[i] = s

rounds at each step, so that a sum of f16 ones stops at 2048. It becomes

    s = f64(y[i]); for p in lo..hi: s += f64(f(p)); y[i] = f16(s)

sparse-widen-outputs does the same for the sums that are kept in memory.
"""

from __future__ import annotations

from sparse_opt.dialects import arith
from sparse_opt.ir import Builder, Op, after
from sparse_opt.passes import Pass
from sparse_opt.sparsifier.emit.loops import is_kernel_loop
from sparse_opt.sparsifier.emit.scalars import WIDENED
from sparse_opt.storage.filling import WIDER
from sparse_opt.transforms.kernels._sums import Sum


class SparseWidenSums(Pass):
    """Keep in f64 the sums of narrower floats that a kernel's loops carry."""

    def run(self, op: Op) -> None:
        for loop in [*filter(is_kernel_loop, op.walk())]:
            for position, initial in enumerate([*loop.operands]):
                if initial.type in WIDER and (carried := Sum.carried_by(loop, position)):
                    _widen(carried)


def _widen(carried: Sum) -> None:
    carried.widen()
    for result in carried.root.results:
        if result not in carried.values:
            continue
        terms = [user for user in result.users if WIDENED in user.attributes]
        if users := [user for user in result.users if user not in terms]:
            b = Builder(after(carried.root), carried.root.loc)
            result.replace_uses(arith.cast(b, result, carried.type), users)
        for term in terms:  # This sum is a term of one that is wide already.
            term.result.replace_uses(result)
            term.erase()
