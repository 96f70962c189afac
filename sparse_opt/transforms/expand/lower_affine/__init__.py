"""The lower-affine pass."""

from __future__ import annotations

from sparse_opt.ir import Op
from sparse_opt.passes import Pass
from sparse_opt.transforms._expansion import expand_ops
from sparse_opt.transforms.expand.lower_affine import control, indices, memory

PATTERNS = [*indices.PATTERNS, *memory.PATTERNS, *control.PATTERNS]


class LowerAffine(Pass, title="LowerAffinePass"):
    """Turn affine ops into those of arith, memref, scf and vector."""

    def run(self, op: Op) -> None:
        into = ("arith", "memref", "scf", "vector")
        expand_ops(op, PATTERNS, into=into, expands=lambda op: op.dialect == "affine")
