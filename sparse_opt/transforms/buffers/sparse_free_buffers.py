"""The sparse-free-buffers pass."""

from __future__ import annotations

from sparse_opt.bufferize.freeing import free_buffers
from sparse_opt.ir import Op
from sparse_opt.passes import Pass


class SparseFreeBuffers(Pass, anchor="builtin.module"):
    """Free each buffer, and each tensor of the runtime library, after its last use.

    It leaves what the program frees itself, returns, or hands to code that cannot be seen.
    """

    def run(self, op: Op) -> None:
        free_buffers(op)
