"""The convert-vector-to-scf pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.ir import Op
from sparse_opt.passes import Pass, option
from sparse_opt.rewrite import apply_patterns
from sparse_opt.transforms.expand.convert_vector_to_scf import lanes, loops, permutations, unrolling
from sparse_opt.transforms.expand.convert_vector_to_scf.printing import print_elements
from sparse_opt.transforms.expand.convert_vector_to_scf.transfer import Limits


@dataclass(frozen=True)
class ConvertVectorToScf(Pass, title="ConvertVectorToSCF"):
    """Move vectors of several dimensions row by row, and print vectors element by element."""

    full_unroll: bool = option(False, "Spell out each row, with no loop or temporary buffer.")
    target_rank: int = option(1, "The rank of the transfers that are left.", minimum=0)
    lower_tensors: bool = option(False, "Split the transfers on tensors too.")
    lower_scalable: bool = option(False, "Write the transpose of a scalable vector in a loop.")

    def run(self, op: Op) -> None:
        apply_patterns(op, permutations.PATTERNS)
        limits = Limits(self.target_rank, self.lower_tensors)
        split = unrolling.unroll_rows if self.full_unroll else loops.loop_over_rows
        patterns = [split.bind(limits), print_elements]
        if self.lower_scalable:
            patterns.append(lanes.write_scalable_transpose.bind(limits))
        if self.target_rank == 1:
            patterns.append(lanes.loop_over_lanes)
        apply_patterns(op, patterns)
