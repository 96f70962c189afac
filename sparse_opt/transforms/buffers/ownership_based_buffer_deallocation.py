"""The ownership-based-buffer-deallocation pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.bufferize.deallocation.ownership import insert_deallocations
from sparse_opt.ir import Op
from sparse_opt.passes import Pass, option

DYNAMIC_OWNERSHIP = "Let a private function say whether its caller owns a result, and not clone it."


@dataclass(frozen=True)
class OwnershipBasedBufferDeallocation(Pass, title="OwnershipBasedBufferDeallocationPass"):
    """End each block with a bufferization.dealloc of the buffers that it owns and drops."""

    private_function_dynamic_ownership: bool = option(False, DYNAMIC_OWNERSHIP)

    def run(self, op: Op) -> None:
        insert_deallocations(op, private_functions_tell=self.private_function_dynamic_ownership)
