"""The sparse-gpu-codegen pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.dialects import linalg, scf
from sparse_opt.ir import Op
from sparse_opt.passes import Pass, option
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, apply_patterns, pattern
from sparse_opt.transforms._outputs import protect_outputs
from sparse_opt.transforms.gpu.sparse_gpu_codegen import launches, loops, products
from sparse_opt.transforms.gpu.sparse_gpu_codegen.library_calls import call_library

_LARGEST_BLOCK = 1024


@dataclass(frozen=True)
class SparseGpuCodegen(Pass, anchor="builtin.module", title="SparseGPUCodegen"):
    """Launch the parallel loops of sparsification on a GPU, or call its sparse library.

    Operands stay in the host's memory, and are copied for each launch or call. With
    `num-threads=0` it runs before sparsification instead, and takes each linalg.generic that is a
    SpMV, SpMM, SpGEMM, SDDMM or 2:4 product. A loop or product that stays on the host gets a
    warning that says why.
    """

    num_threads: int = option(
        _LARGEST_BLOCK, "The threads that share a loop; 0 for library calls.", minimum=0
    )
    enable_runtime_library: bool = option(
        True, "Whether LLVM's runtime library will hold the tensors, which COO needs."
    )
    for_cusparse: bool = option(
        False,
        "Depart from mlir-opt for code that is to run: take only the elements and blocks that"
        " cuSPARSE has, take COO in any storage, and let a SpGEMM's result own its arrays.",
    )

    def run(self, op: Op) -> None:
        declined: dict[Op, str] = {}
        if self.num_threads:
            if self.num_threads > _LARGEST_BLOCK:
                op.warn(f"num-threads is lowered to {_LARGEST_BLOCK}, the most that a block has")
            threads = min(self.num_threads, _LARGEST_BLOCK)
            apply_patterns(op, [_launch_loop.bind(threads, declined)])
        else:
            library = products.Library(self.enable_runtime_library, self.for_cusparse)
            protect_outputs(op, library.overwrites_output, library.overwrites_output)
            apply_patterns(op, [_call_library.bind(library, declined)])
        for left in op.walk() if declined else ():
            if left in declined:
                left.warn(f"'{left.name}' stays on the host: {declined[left]}")


@pattern(scf.ParallelOp)
def _launch_loop(
    loop: scf.ParallelOp, rewriter: Rewriter, threads: int, declined: dict[Op, str]
) -> Outcome:
    if not loops.is_candidate(loop):
        return NoMatch("it is not an outermost loop of sparsification")
    captures = loops.captures_of(loop)
    if isinstance(captures, str):
        declined[loop] = captures
        return NoMatch(captures)
    launches.launch(rewriter, loop, captures, threads)
    return rewriter.erase(loop)


@pattern(linalg.GenericOp)
def _call_library(
    op: linalg.GenericOp, rewriter: Rewriter, library: products.Library, declined: dict[Op, str]
) -> Outcome:
    product = products.product_of(op)
    if product is None:
        return NoMatch("it is not a sparse product")
    if reason := library.obstacle(op, product):
        declined[op] = reason
        return NoMatch(reason)
    return rewriter.replace(op, call_library(rewriter, op, product, library))
