"""Chooses the nest and the writers for a kernel on a grid."""

from __future__ import annotations

from sparse_opt.algebra.conflicts import needs_atomics
from sparse_opt.algebra.plan import Plan
from sparse_opt.algebra.schedule import Assembly
from sparse_opt.ir import Builder, Value
from sparse_opt.sparsifier.emit.dealing import DealingNest
from sparse_opt.sparsifier.emit.grid_assemblies import GridAssembler
from sparse_opt.sparsifier.emit.grid_nest import Combining, GridNest
from sparse_opt.sparsifier.emit.writers import Storing
from sparse_opt.sparsifier.iterators.runs import searching_runs
from sparse_opt.sparsifier.reader import KernelReader


def emit_for_grid(b: Builder, reader: KernelReader, plan: Plan) -> Value:

    counts = plan.schedule.assembly is Assembly.COUNT_THEN_FILL
    nest = (DealingNest if counts else GridNest)(b, reader, plan, searching_runs)
    if plan.schedule.assembly in (Assembly.STORE, Assembly.INSERT):
        return nest.run_once(Combining if needs_atomics(plan) else Storing)
    result = GridAssembler(nest).result()
    nest.close()
    return result
