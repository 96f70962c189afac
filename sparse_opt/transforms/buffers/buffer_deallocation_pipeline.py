"""The buffer-deallocation-pipeline."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from sparse_opt.passes import Pipeline, Step, option
from sparse_opt.passes.registry import named_pass
from sparse_opt.transforms.buffers.ownership_based_buffer_deallocation import (
    DYNAMIC_OWNERSHIP,
    OwnershipBasedBufferDeallocation,
)


@dataclass(frozen=True)
class BufferDeallocationPipeline(Pipeline):
    """Free each buffer of a bufferized program, at the end of the block that owns it."""

    is_shorthand = True

    private_function_dynamic_ownership: bool = option(False, DYNAMIC_OWNERSHIP)

    def steps(self) -> Iterator[Step]:
        yield named_pass("expand-realloc", emit_deallocs=False)
        yield named_pass("canonicalize")
        yield OwnershipBasedBufferDeallocation(self.private_function_dynamic_ownership)
        yield named_pass("canonicalize")
        yield named_pass("buffer-deallocation-simplification")
        yield named_pass("bufferization-lower-deallocations")
        yield named_pass("cse")
        yield named_pass("canonicalize")
