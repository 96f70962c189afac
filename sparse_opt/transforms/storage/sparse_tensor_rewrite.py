"""The sparse-tensor-rewrite pass, which older pipelines name."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from sparse_opt.passes import Pipeline, Step, option
from sparse_opt.passes.registry import named_pass


@dataclass(frozen=True)
class SparseTensorRewrite(Pipeline, anchor="builtin.module"):
    """The rewrites before and after sparsification in one pass, as LLVM 16 had it.

    Kernels that are not sparsified yet stay valid input for sparsification.
    """

    enable_runtime_library: bool = option(True, "Leave the reading of files to the library.")
    enable_foreach: bool = option(True, "Lower sparse_tensor.foreach to loops.")
    enable_convert: bool = option(True, "Lower sparse_tensor.convert to foreach.")

    def steps(self) -> Iterator[Step]:
        yield named_pass("pre-sparsification-rewrite")
        # It stages what it lowers, so conversions that stay are left whole.
        yield named_pass(
            "lower-sparse-ops-to-foreach",
            enable_runtime_library=self.enable_runtime_library,
            enable_convert=self.enable_convert,
        )
        if self.enable_foreach:
            yield named_pass("sparse-reinterpret-map", scope="except-generic")
            yield named_pass("lower-sparse-foreach-to-scf")
