"""Puts a sparse result together with the threads of a grid."""

from __future__ import annotations

from sparse_opt.levels import Span, SparseLevel
from sparse_opt.sparsifier.emit.appending import Sharing
from sparse_opt.sparsifier.emit.assemblies import Assembler
from sparse_opt.sparsifier.emit.grid_nest import GridNest
from sparse_opt.storage.arrays import plus
from sparse_opt.storage.grid import on_grid


class GridAssembler(Assembler):
    nest: GridNest

    def __init__(self, nest: GridNest) -> None:
        super().__init__(nest, threads=1)

    def _copy_segments(self, old: SparseLevel, new: SparseLevel, parents: Span) -> None:
        with on_grid(self.b, parents.end) as parent:
            super()._copy_segments(old, new, Span(parent.index, plus(self.b, parent.index, 1)))

    def _run_anywhere(self, writer: Sharing) -> None:
        self.nest.run(writer)
