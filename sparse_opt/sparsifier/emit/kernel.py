"""Chooses what a kernel's loops are made of."""

from __future__ import annotations

from enum import Enum

from sparse_opt.algebra.plan import Plan
from sparse_opt.algebra.schedule import Assembly, Merge
from sparse_opt.ir import Builder, Value
from sparse_opt.sparsifier.emit.nest import Nest
from sparse_opt.sparsifier.emit.scf_nest import ScfNest
from sparse_opt.sparsifier.emit.space_nest import SpaceNest, fits_spaces
from sparse_opt.sparsifier.iterators.traced import traced
from sparse_opt.sparsifier.reader import KernelReader


class EmitStrategy(Enum):
    FUNCTIONAL = "functional"
    SPARSE_ITERATOR = "sparse-iterator"
    DEBUG_INTERFACE = "debug-interface"


def emit_kernel(
    b: Builder, reader: KernelReader, plan: Plan, strategy: EmitStrategy, threads: int
) -> Value:
    """Builds the loops, and gives the result. A kernel that the strategy cannot say gets scf's."""
    schedule = plan.schedule
    if schedule.split:
        from sparse_opt.sparsifier.emit import grid_kernel  # noqa: PLC0415 - start-up

        return grid_kernel.emit_for_grid(b, reader, plan)
    if schedule.assembly not in (Assembly.STORE, Assembly.INSERT):
        from sparse_opt.sparsifier.emit.assemblies import Assembler  # noqa: PLC0415 - start-up

        scf_nest = ScfNest(b, reader, plan)
        result = Assembler(scf_nest, threads).result()
        scf_nest.close()
        return result
    nest: Nest
    if strategy is EmitStrategy.DEBUG_INTERFACE and Merge.SELECT not in schedule.merges:
        nest = ScfNest(b, reader, plan, traced)
    elif strategy is EmitStrategy.SPARSE_ITERATOR and fits_spaces(plan):
        nest = SpaceNest(b, reader, plan)
    else:
        nest = ScfNest(b, reader, plan)
    return nest.run_once()
