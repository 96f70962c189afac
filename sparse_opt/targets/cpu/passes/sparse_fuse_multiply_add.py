"""The sparse-fuse-multiply-add pass.

It sets the flag `contract`. Unlike math.fma, that costs nothing on a processor without the
instruction.
"""

from __future__ import annotations

from sparse_opt.dialects import arith
from sparse_opt.ir import Op, element_type
from sparse_opt.passes import Pass
from sparse_opt.sparsifier.emit.loops import is_kernel_loop
from sparse_opt.targets.cpu.loops.kernels import WIDE_FLOATS


class SparseFuseMultiplyAdd(Pass):
    """Let a product in a kernel's loop fuse with the sum that uses it, with one rounding."""

    def run(self, op: Op) -> None:
        for product in op.find_all(arith.MulFOp):
            value = product.result
            if not value.has_one_use or element_type(value.type) not in WIDE_FLOATS:
                continue
            (total,) = value.users
            if isinstance(total, arith.AddFOp) and is_kernel_loop(total.parent_op):
                for part in product, total:
                    part.fastmath = arith.FastMathFlags((*part.fastmath.flags, "contract"))
