"""The sparse-buffer-rewrite pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.ir import Op
from sparse_opt.passes import Pass, option
from sparse_opt.rewrite import apply_patterns
from sparse_opt.storage.growth import push_back
from sparse_opt.storage.helpers import Helpers
from sparse_opt.storage.sorting import sort


@dataclass(frozen=True)
class SparseBufferRewrite(Pass, anchor="builtin.module"):
    """Turn sparse_tensor.push_back and sparse_tensor.sort into loops and functions on memrefs."""

    enable_buffer_initialization: bool = option(False, "Zero the new room of a buffer that grows.")
    recursion: bool = option(True, "Without it, as on a GPU, heapsort stands in for quicksort.")

    def run(self, op: Op) -> None:
        growing = push_back.bind(self.enable_buffer_initialization)
        apply_patterns(op, [growing, sort.bind(Helpers(), self.recursion)])
