"""The buffer-deallocation-simplification pass."""

from __future__ import annotations

from sparse_opt.bufferize.deallocation.origins import Origins
from sparse_opt.bufferize.deallocation.simplification import PATTERNS
from sparse_opt.dialects.bufferization import DeallocOp
from sparse_opt.ir import Op
from sparse_opt.passes import Pass
from sparse_opt.rewrite import RegionSimplification, apply_patterns
from sparse_opt.transforms.general.canonicalize import CanonicalPatterns


class BufferDeallocationSimplification(Pass, title="BufferDeallocationSimplificationPass"):
    """Spare each bufferization.dealloc the checks for aliases whose outcome is known."""

    def run(self, op: Op) -> None:
        origins = Origins(op)
        patterns = [pattern.bind(origins) for pattern in PATTERNS]
        patterns += CanonicalPatterns()[DeallocOp]
        apply_patterns(op, patterns, regions=RegionSimplification.NORMAL)
