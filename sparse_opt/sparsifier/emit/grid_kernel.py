"""Chooses the nest and the writers for a kernel on a grid."""

from __future__ import annotations

from sparse_opt.algebra.assembly import output_tiers, pattern_source
from sparse_opt.algebra.conflicts import needs_atomics
from sparse_opt.algebra.plan import Plan
from sparse_opt.algebra.schedule import Assembly
from sparse_opt.dialects import bufferization, memref, sparse_tensor
from sparse_opt.ir import Builder, Value
from sparse_opt.sparsifier.emit.dealing import DealingNest
from sparse_opt.sparsifier.emit.grid_assemblies import GridAssembler
from sparse_opt.sparsifier.emit.grid_nest import Combining, GridNest
from sparse_opt.sparsifier.emit.state import Scope
from sparse_opt.sparsifier.emit.writers import Storing, Writer
from sparse_opt.sparsifier.iterators.runs import searching_runs
from sparse_opt.sparsifier.reader import KernelReader


def emit_for_grid(b: Builder, reader: KernelReader, plan: Plan) -> Value:
    counts = plan.schedule.assembly is Assembly.COUNT_THEN_FILL
    nest = (DealingNest if counts else GridNest)(b, reader, plan, searching_runs)
    if plan.schedule.assembly in (Assembly.STORE, Assembly.INSERT):
        return nest.run_once(Combining if needs_atomics(plan) else Storing)
    result = GridAssembler(nest).result() if output_tiers(plan) else _overwrite_copy(nest)
    nest.close()
    return result


def _overwrite_copy(nest: GridNest) -> Value:
    """For a shared pattern in levels that cannot be appended to."""
    b, number = nest.b, pattern_source(nest.plan)
    assert number is not None
    source, type = nest.operands[number].value, nest.operands[nest.output].value.type
    if source.type is type:
        copy = bufferization.alloc_tensor(b, type, copy=source)
    else:
        copy = sparse_tensor.convert(b, source, type)
    nest.run(_Overwriting(nest, number, sparse_tensor.values(b, copy)))
    return sparse_tensor.load(b, copy)


class _Overwriting(Writer):
    """Each value goes to the place that its entry has in an input."""

    def __init__(self, nest: GridNest, input: int, values: Value) -> None:
        super().__init__(nest.b, nest.plan)
        self._input, self._values = nest.operands[input], values

    def write(self, scope: Scope, value: Value, touched: Value | None = None) -> None:
        memref.store(self.b, value, self._values, self._input.subscripts(self.b, scope))
