"""Chooses what a kernel's loops are made of."""

from __future__ import annotations

from enum import Enum

from sparse_opt.algebra.plan import Plan
from sparse_opt.algebra.schedule import Assembly, Merge
from sparse_opt.ir import Builder, Value
from sparse_opt.sparsifier.emit.scf_nest import ScfNest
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
    if strategy is EmitStrategy.DEBUG_INTERFACE and Merge.SELECT not in schedule.merges:
        from sparse_opt.sparsifier.iterators.traced import traced  # noqa: PLC0415 - start-up

        return ScfNest(b, reader, plan, traced).run_once()
    if strategy is EmitStrategy.SPARSE_ITERATOR:
        from sparse_opt.sparsifier.emit import space_nest  # noqa: PLC0415 - start-up

        if space_nest.fits_spaces(plan):
            return space_nest.SpaceNest(b, reader, plan).run_once()
    return ScfNest(b, reader, plan).run_once()
