"""The scf dialect."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from typing import Any

from sparse_opt.dialects import scf
from sparse_opt.dialects.scalar_table.integers import wrap_unsigned
from sparse_opt.dialects.scf.forall import ForallOp
from sparse_opt.dialects.shaped.slices import kept_dims
from sparse_opt.dialects.tensor import ParallelInsertSliceOp
from sparse_opt.interpreter.faults import Fault
from sparse_opt.interpreter.machine import Frame, Function, Values, runs
from sparse_opt.interpreter.ops import shaped
from sparse_opt.interpreter.ops.memref import copy
from sparse_opt.interpreter.tensors import elements_of, from_array
from sparse_opt.ir import Op, ShapedType, bit_width
from sparse_opt.ir.attributes import wrap_signed


def _range(lower: int, upper: int, step: int) -> range:
    if step <= 0 and lower < upper:
        raise Fault(f"has the step {step}, which is not positive")
    return range(lower, upper, max(step, 1))


def counter(op: scf.ForOp) -> Callable[[int, int, int], Iterable[int]]:
    """From the bounds and the step to the values of the induction variable."""
    width = bit_width(op.step.type)

    def unsigned(*bounds: int) -> Iterable[int]:
        indices = _range(*(wrap_unsigned(bound, width) for bound in bounds))
        return (wrap_signed(index, width) for index in indices)

    return unsigned if op.unsigned_cmp else _range


@runs(scf.ForOp, listed=True)
def _for(op: scf.ForOp, frame: Frame) -> Function:
    body, indices = frame.body(op.region), counter(op)

    def run(lower: int, upper: int, step: int, *carried: Any) -> Values:
        values: Values = carried
        for index in indices(lower, upper, step):
            values = body((index, *values))
        return values

    return run


@runs(scf.WhileOp, listed=True)
def _while(op: scf.WhileOp, frame: Frame) -> Function:
    before, after = map(frame.body, op.regions)

    def run(*initial: Any) -> Values:
        values = before(initial)
        while values[0]:
            values = before(after(values[1:]))
        return values[1:]

    return run


def choice(op: Op, frame: Frame) -> Function:
    """From a condition to the results of the first region, or else of the second."""
    then = frame.body(op.regions[0])
    otherwise = frame.body(op.regions[1]) if op.regions[1].blocks else tuple
    return lambda condition: then(()) if condition else otherwise(())


runs(scf.IfOp, listed=True)(choice)


@runs(scf.ParallelOp, listed=True)
def _parallel(op: scf.ParallelOp, frame: Frame) -> Function:
    body, reductions = frame.body(op.region), list(map(frame.body, op.reduce_op.regions))
    bounds = [
        frame.reader(row) for row in zip(op.lower_bound, op.upper_bound, op.step, strict=True)
    ]
    initial = frame.reader(op.init_vals)

    def run(*_: Any) -> Values:
        totals: Values = initial()
        with frame.memory.parallel(op) as loop:
            for loop.iteration in itertools.product(*(_range(*bound()) for bound in bounds)):
                parts = zip(reductions, totals, body(loop.iteration), strict=True)
                totals = [combine((total, part))[0] for combine, total, part in parts]
        return totals

    return run


@runs(ForallOp, listed=True)
def _forall(op: ForallOp, frame: Frame) -> Function:
    """Each iteration sees the shared tensors as they came in, and fills its parts of copies."""
    body, memory, shared = frame.body(op.region), frame.memory, frame.reader(op.shared_outs)
    bounds = list(map(frame.reader, zip(op.lower_bound, op.upper_bound, op.step, strict=True)))
    insertions = [
        (insertion, frame.reader([insertion.source]), shaped.box_reader(insertion, frame))
        for insertion in op.in_parallel.find_all(ParallelInsertSliceOp)
    ]

    def run(*_: Any) -> Values:
        results = [memory.hold(elements_of(tensor)) for tensor in shared()]
        with memory.parallel(op) as loop:
            for loop.iteration in itertools.product(*(_range(*bound()) for bound in bounds)):
                body((*loop.iteration, *shared()))
                for insertion, source, box in insertions:
                    shape = insertion.source.typed(ShapedType).shape
                    part = results[insertion.dest.index - op.rank].box(*box())
                    dims = kept_dims(insertion.static_sizes.values, shape)
                    copy(memory.hold(elements_of(*source())), part.pick(dims))
        pairs = zip(op.result_types, results, strict=True)
        return [from_array(memory, type, result.read()) for type, result in pairs]

    return run


@runs(scf.ExecuteRegionOp, listed=True)
def _execute_region(op: scf.ExecuteRegionOp, frame: Frame) -> Function:
    body = frame.body(op.region)
    return lambda: body(())


@runs(scf.IndexSwitchOp, listed=True)
def _index_switch(op: scf.IndexSwitchOp, frame: Frame) -> Function:
    default, *bodies = map(frame.body, op.regions)
    cases = dict(zip(op.cases.values, bodies, strict=True))
    return lambda index: cases.get(index, default)(())
