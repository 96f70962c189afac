"""The lower-sparse-ops-to-foreach pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.ir import Op
from sparse_opt.passes import Pass, option
from sparse_opt.rewrite import apply_patterns
from sparse_opt.storage.runtime_calls import RuntimeCalls
from sparse_opt.storage.sinks import Manner
from sparse_opt.targets import Target, target_option
from sparse_opt.transforms.kernels.pre_sparsification_rewrite import print_arrays
from sparse_opt.transforms.storage.lower_sparse_ops_to_foreach import (
    copies,
    empty_groups,
    files,
    reshapes,
    sizes,
)


@dataclass(frozen=True)
class LowerSparseOpsToForeach(Pass, anchor="builtin.module"):
    """Turn convert, concatenate, reshapes, dim, new, out and print into loops and insertions."""

    enable_runtime_library: bool = option(True, "Leave the reading of files to the library.")
    enable_convert: bool = option(True, "Lower sparse_tensor.convert too.")
    append: bool = option(False, "Fill sparse results with plain stores, into arrays sized ahead.")
    widen_sums: bool = option(False, "Add up repeated entries of f16, bf16 and f32 in f64.")
    target: Target = target_option()

    def run(self, op: Op) -> None:
        manner = Manner(self.append, self.widen_sums, self.target.is_device)
        patterns = [p.bind(manner) for p in (copies.concatenate, *reshapes.MOVING_PATTERNS)]
        patterns += [reshapes.reshape_densely, sizes.dim_from_levels, print_arrays]
        patterns.append(files.write_entries.bind(RuntimeCalls()))
        if self.enable_convert:
            patterns.append(copies.convert.bind(manner))
        if not self.enable_runtime_library:
            patterns.append(files.read_through_coo)
        if manner.on_grid:
            from . import on_grid  # noqa: PLC0415 - start-up

            patterns[:0] = [on_grid.concatenate.bind(manner)]
            patterns[:0] = [on_grid.convert.bind(manner)] * self.enable_convert
        apply_patterns(op, patterns)
        empty_groups.pad_empty_tensors(op, on_grid=manner.on_grid)
