"""The one-shot-bufferize pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.bufferize.conversion import bufferize
from sparse_opt.bufferize.copies import annotate_decisions, insert_copies
from sparse_opt.bufferize.options import Layout, Options, Order
from sparse_opt.ir import Op, error
from sparse_opt.passes import Pass, option


@dataclass(frozen=True)
class OneShotBufferize(Pass, anchor="builtin.module", title="OneShotBufferizePass"):
    """Turn dense tensors into memrefs: in place where that is safe, with a copy where not."""

    allow_return_allocs_from_loops: bool = option(False, "Let a loop yield a new buffer.")
    allow_unknown_ops: bool = option(False, "Leave ops that have no form on buffers as they are.")
    analysis_heuristic: Order = option(Order.BOTTOM_UP, "Which writes get to be in place first.")
    buffer_alignment: int = option(64, "The alignment of new buffers, in bytes.", minimum=0)
    bufferize_function_boundaries: bool = option(False, "Also convert signatures and calls.")
    copy_before_write: bool = option(False, "Skip the analysis, and copy before every write.")
    dialect_filter: tuple[str, ...] = option((), "The only dialects whose ops to convert.")
    function_boundary_type_conversion: Layout = option(
        Layout.INFER, "The layout of memrefs in signatures."
    )
    test_analysis_only: bool = option(False, "Only mark each operand as in place or not.")
    unknown_type_conversion: Layout = option(
        Layout.FULLY_DYNAMIC, "The layout of a memref that comes from an op that is not converted."
    )

    def __post_init__(self) -> None:
        if self.unknown_type_conversion is Layout.INFER:
            raise error(f"'unknown-type-conversion' cannot be {Layout.INFER.value}: nothing tells")
        if self.buffer_alignment.bit_count() > 1:
            raise error(f"'buffer-alignment' must be a power of two, not {self.buffer_alignment}")

    def run(self, op: Op) -> None:
        options = Options(
            function_boundaries=self.bufferize_function_boundaries,
            boundary_layout=self.function_boundary_type_conversion,
            unknown_layout=self.unknown_type_conversion,
            copy_before_write=self.copy_before_write,
            allow_allocs_from_loops=self.allow_return_allocs_from_loops,
            allow_unknown_ops=self.allow_unknown_ops,
            alignment=self.buffer_alignment,
            dialects=self.dialect_filter,
            order=self.analysis_heuristic,
        )
        if self.test_analysis_only:
            annotate_decisions(op, options)
        else:
            insert_copies(op, options)
            bufferize(op, options)
