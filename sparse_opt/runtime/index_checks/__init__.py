"""Code that checks the index arrays of SciPy's formats on every call.

They are the caller's, and may have changed since the last. So a function checks them itself, for
what it needs of them: at its entry, or as it reads them. If a check fails, Python finds out why,
and either refuses the argument or calls again with a tidy copy.
"""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import func, memref
from sparse_opt.formats import encoding_of, levels_of
from sparse_opt.ir import Op, Value
from sparse_opt.passes import Instrumentation, Pass
from sparse_opt.pipelines import Sparsifier
from sparse_opt.runtime.index_checks.needs import Needs, needs_of, needs_on_grid
from sparse_opt.runtime.index_checks.placement import GridPlacer, Placer
from sparse_opt.runtime.signature import Signature, find_entry
from sparse_opt.storage.staging import mark_distinct, may_repeat


class IndexChecks(Instrumentation):
    """Watches the passes, to see the kernels before they become loops."""

    def __init__(self, signature: Signature, pipeline: Sparsifier) -> None:
        self._signature, self._pipeline = signature, pipeline
        self._is_on_grid = pipeline.target.is_device
        self._needs: dict[int, Needs] = {}

    def vouch_for_arguments(self, module: Op) -> None:
        """Tells the passes which lists of coordinates have no repeats wherever those matter."""
        entry = find_entry(module, self._signature.name)
        if not isinstance(entry, func.FuncOp) or entry.callers():
            return
        for argument in filter(_has_twin, entry.arguments):
            levels = levels_of(argument)
            if may_repeat(argument) and levels.is_all_ordered and levels.lvl_types[-1].unique:
                mark_distinct(entry, argument.index)

    def before_pass(self, running: Pass, op: Op) -> None:
        if running.name == "sparsification":
            entry = find_entry(op, self._signature.name)
            needs = needs_on_grid if self._is_on_grid else needs_of
            for argument in entry.regions[0].entry.arguments:
                if _has_twin(argument):
                    self._needs[argument.index] = needs(argument, self._pipeline)

    def insert(
        self, entry: Op, parts: Sequence[Sequence[Value]], *, writes: bool, has_threads: bool
    ) -> Signature:
        """`parts` stand for each parameter, on buffers. The new signature tells which it checks."""
        # A function that calls itself has arguments of its own making too, with room to grow.
        if not isinstance(entry, func.FuncOp) or not self._needs or entry.callers():
            return self._signature
        parameters = list(self._signature.parameters)
        can_start_over = not (writes or any(map(_leaves_a_trace, entry.walk())))
        kind = GridPlacer if self._is_on_grid else Placer
        placer = kind(entry, can_start_over=can_start_over, has_threads=has_threads)
        for number, needs in self._needs.items():
            checked = placer.check(levels_of(parameters[number].type), parts[number], needs)
            parameters[number] = parameters[number]._replace(checked=checked)
        return self._signature._replace(parameters=tuple(parameters))


def _has_twin(argument: Value) -> bool:
    if encoding := encoding_of(argument.type):
        from sparse_opt.runtime.data.scipy_arrays import twin_of  # noqa: PLC0415 - slow to import

        return twin_of(encoding) is not None
    return False


def _leaves_a_trace(op: Op) -> bool:
    is_call = op.name in ("func.call", "func.call_indirect", "llvm.call")
    return is_call or isinstance(op, memref.GetGlobalOp) or op.name == "vector.print"
