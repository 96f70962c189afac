"""The one-shot-bufferize pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.bufferize.annotations import annotate_decisions
from sparse_opt.bufferize.conversion import bufferize
from sparse_opt.bufferize.copies import insert_copies
from sparse_opt.bufferize.options import Layout, Options, Order, Spaces
from sparse_opt.ir import Op, error
from sparse_opt.passes import Pass, option


@dataclass(frozen=True)
class OneShotBufferize(Pass, anchor="builtin.module", title="OneShotBufferizePass"):
    """Turn dense tensors into memrefs: in place where that is safe, with a copy where not."""

    allow_return_allocs_from_loops: bool = option(False, "Let a loop yield a new buffer.")
    allow_unknown_ops: bool = option(False, "Leave ops that have no form on buffers as they are.")
    analysis_fuzzer_seed: int = option(0, "The seed of analysis-heuristic=fuzzer.", minimum=0)
    analysis_heuristic: Order = option(Order.BOTTOM_UP, "Which writes get to be in place first.")
    buffer_alignment: int = option(64, "The alignment of new buffers, in bytes.", minimum=0)
    bufferize_function_boundaries: bool = option(False, "Also convert signatures and calls.")
    check_parallel_regions: bool = option(True, "Copy what all iterations of a loop would write.")
    copy_before_write: bool = option(False, "Skip the analysis, and copy before every write.")
    dialect_filter: tuple[str, ...] = option((), "The only dialects whose ops to convert.")
    dump_alias_sets: bool = option(False, "With test-analysis-only, list what shares each buffer.")
    function_boundary_type_conversion: Layout = option(
        Layout.INFER, "The layout of memrefs in signatures."
    )
    must_infer_memory_space: bool = option(False, "Refuse a buffer of unknown memory space.")
    no_analysis_func_filter: tuple[str, ...] = option((), "Functions that copy before every write.")
    print_conflicts: bool = option(False, "With test-analysis-only, mark what causes each copy.")
    test_analysis_only: bool = option(False, "Only mark each operand as in place or not.")
    unknown_type_conversion: Layout = option(
        Layout.FULLY_DYNAMIC, "The layout of a memref that comes from an op that is not converted."
    )
    use_encoding_for_memory_space: bool = option(False, "Read encodings as memory spaces.")

    def __post_init__(self) -> None:
        if (self.print_conflicts or self.dump_alias_sets) and not self.test_analysis_only:
            raise error("'print-conflicts' and 'dump-alias-sets' need 'test-analysis-only'")
        if self.must_infer_memory_space and self.use_encoding_for_memory_space:
            raise error(
                "give 'must-infer-memory-space' or 'use-encoding-for-memory-space', not both"
            )
        if self.unknown_type_conversion is Layout.INFER:
            raise error(f"'unknown-type-conversion' cannot be {Layout.INFER.value}: nothing tells")
        if self.buffer_alignment.bit_count() > 1:
            raise error(f"'buffer-alignment' must be a power of two, not {self.buffer_alignment}")

    def run(self, op: Op) -> None:
        spaces = Spaces.ENCODING if self.use_encoding_for_memory_space else Spaces.DEFAULT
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
            seed=self.analysis_fuzzer_seed,
            unanalyzed=self.no_analysis_func_filter,
            minds_parallel_loops=self.check_parallel_regions,
            spaces=Spaces.NONE if self.must_infer_memory_space else spaces,
        )
        if self.test_analysis_only:
            annotate_decisions(
                op, options, conflicts=self.print_conflicts, alias_sets=self.dump_alias_sets
            )
        else:
            if any(inner.dialect == "ml_program" and options.covers(inner) for inner in op.walk()):
                from sparse_opt.bufferize import variables  # noqa: PLC0415 - start-up time counts

                variables.to_buffers(op, only_tensors=True)
            insert_copies(op, options)
            bufferize(op, options)
