"""The sparse-fuse-multiply-add pass.

It sets the flag `contract`. Unlike math.fma, that costs nothing on a processor without the
instruction.
"""

from __future__ import annotations

from sparse_opt.dialects import arith, scf
from sparse_opt.ir import Op, Value, element_type
from sparse_opt.passes import Pass
from sparse_opt.sparsifier.emit.loops import is_kernel_loop
from sparse_opt.targets._loops.kernels import WIDE_FLOATS


class SparseFuseMultiplyAdd(Pass):
    """Let a product in a kernel's loop fuse with the sum that uses it, with one rounding."""

    def run(self, op: Op) -> None:
        for product in op.find_all(arith.MulFOp):
            value = product.result
            if not value.has_one_use or element_type(value.type) not in WIDE_FLOATS:
                continue
            (user,) = value.users
            total = _combiner(user, value) if isinstance(user, scf.ReduceOp) else user
            if isinstance(total, arith.AddFOp) and is_kernel_loop(user.parent_op):
                for part in product, total:
                    part.fastmath = arith.FastMathFlags((*part.fastmath.flags, "contract"))


def _combiner(op: scf.ReduceOp, term: Value) -> Op | None:
    """The first op of the region that takes the term."""
    return op.regions[op.operands.index(term)].entry.first
