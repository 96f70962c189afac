"""Moves the body of a parallel loop into a function that runs a range of its iterations."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from sparse_opt.dialects import arith, func, memref, scf
from sparse_opt.ir import (
    Builder,
    ComplexType,
    FloatType,
    IndexType,
    IntegerType,
    MemRefType,
    Op,
    Value,
    VectorType,
    after,
    before,
    end_of,
    i1,
    index,
    start_of,
)
from sparse_opt.storage.control import choose, copy_block
from sparse_opt.targets.cpu.passes.outline_parallel_loops.split import split
from sparse_opt.targets.cpu.passes.outline_parallel_loops.work import Work

TASK_ATTRIBUTE = "sparse_opt.task"

_STORABLE = (IntegerType, IndexType, FloatType, ComplexType, VectorType)

Mapping = dict[Value, Value]


class Copies(NamedTuple):
    """Of a buffer, for a loop in which each task needs its own."""

    most_tasks: Value
    number: Value
    """A constant that stands for the number of the task."""


def can_outline(loop: scf.ParallelOp) -> bool:
    """A loop that prints stays on one thread, to keep its output readable."""
    prints = any(op.name == "vector.print" for op in loop.walk())
    is_storable = all(isinstance(result.type, _STORABLE) for result in loop.results)
    combiners = [op for region in loop.reduce_op.regions for op in region.walk()]
    combines_anywhere = all(
        value.block is not loop.body or value.constant is not None
        for op in combiners
        for value in op.operands
    )
    return not prints and is_storable and combines_anywhere


def outline(
    loop: scf.ParallelOp,
    home: func.FuncOp,
    names: dict[str, Op],
    most_tasks: int,
    grain: int,
    copies: Copies | None,
) -> None:
    b = Builder(before(loop), loop.loc)
    work = Work(b, loop)
    is_static = isinstance(work.trips, int) and isinstance(work.uniform, int) and not work.segments
    if is_static and isinstance(total := work.of_first(work.trips), int) and total < 2 * grain:
        return
    with b.at(start_of(home.body.entry)):
        bounds = memref.alloca(b, MemRefType((most_tasks + 1,), index))
        # For each task, whether it has reduced anything, and to what.
        types = [i1, *loop.result_types] if loop.results else []
        partials = [memref.alloca(b, MemRefType((most_tasks,), type)) for type in types]
    most = copies.most_tasks if copies else arith.index_constant(b, most_tasks)
    count = split(b, work, bounds, most_tasks=most, grain=grain)
    constants, captured = _captured(loop)
    passed = [bounds, *partials, *captured]
    with b.at(after(home)):
        task = _new_function(b, f"{home.sym_name.value}_task", names, passed)
        fork = _new_function(b, f"{home.sym_name.value}_fork", names, passed)
    mapping = _fill_task(task, loop, constants, passed, len(partials))
    if copies:
        mapping[copies.number].replace_uses(task.arguments[0])
    _fill_fork(fork, task)
    func.call(b, fork, [count, *passed])
    if partials:
        totals = _combine_partials(b, loop, partials, count)
        for result, total_value in zip(loop.results, totals, strict=True):
            result.replace_uses(total_value)
    loop.erase()


def _captured(loop: scf.ParallelOp) -> tuple[list[Op], list[Value]]:
    """What the loop uses from outside: the constants, which are copied, and the other values."""
    used = dict.fromkeys(value for op in loop.walk() for value in op.operands)
    outer = [value for value in used if not loop.defines(value)]
    constants = [value.op for value in outer if value.op and value.constant is not None]
    return constants, [value for value in outer if value.constant is None]


def _new_function(
    b: Builder, stem: str, names: dict[str, Op], passed: Sequence[Value]
) -> func.FuncOp:
    name = next(name for n in itertools.count() if (name := f"{stem}{n or ''}") not in names)
    function = func.function(b, name, [index, *(value.type for value in passed)], private=True)
    names[name] = function
    return function


def _fill_fork(fork: func.FuncOp, task: func.FuncOp) -> None:
    fork.attributes[TASK_ATTRIBUTE] = task.symbol
    b = Builder(end_of(fork.body.entry), fork.loc)
    count, *passed = fork.arguments
    with scf.for_(b, arith.zero(b, index), count) as each:
        func.call(b, task, [each.index, *passed])
    func.return_(b)


def _fill_task(
    task: func.FuncOp,
    loop: scf.ParallelOp,
    constants: Sequence[Op],
    passed: Sequence[Value],
    partial_count: int,
) -> Mapping:
    """Gives what stands in the task for each value of the loop."""
    b = Builder(end_of(task.body.entry), task.loc)
    number, bounds, *rest = task.arguments
    mapping: Mapping = dict(zip(passed, [bounds, *rest], strict=True))
    for constant in constants:
        b.clone(constant, mapping)
    ranges = [
        [mapping[bound] for bound in triple]
        for triple in zip(loop.lower_bound, loop.upper_bound, loop.step, strict=True)
    ]
    lower, _, step = ranges[0]
    for end, slot in enumerate([number, arith.addi(b, number, arith.one(b, index))]):
        ranges[0][end] = arith.addi(b, lower, arith.muli(b, memref.load(b, bounds, [slot]), step))
    # Only the first task starts from the initial values, which need not be neutral.
    state = [mapping[initial] for initial in loop.init_vals]
    if state:
        state.insert(0, arith.cmpi(b, "eq", number, arith.zero(b, index)))
    state = _iterate(b, loop, ranges, state, mapping)
    for value, array in zip(state, rest[:partial_count], strict=True):
        memref.store(b, value, array, [number])
    func.return_(b)
    return mapping


def _iterate(
    b: Builder,
    loop: scf.ParallelOp,
    ranges: Sequence[Sequence[Value]],
    state: Sequence[Value],
    mapping: Mapping,
) -> list[Value]:
    """A nest of scf.for over `ranges`, which are the loop's last."""
    if not ranges:
        for op in list(loop.body)[:-1]:
            b.clone(op, mapping)
        return _accumulate(b, loop, state, mapping) if state else []
    lower, upper, step = ranges[0]
    with scf.for_(b, lower, upper, step, carry=state) as nest:
        mapping[loop.induction_vars[-len(ranges)]] = nest.index
        nest.yield_(*_iterate(b, loop, ranges[1:], nest.carried, mapping))
    return list(nest.results)


def _accumulate(
    b: Builder, loop: scf.ParallelOp, state: Sequence[Value], mapping: Mapping
) -> list[Value]:
    has_any, *totals = state
    values = [mapping[value] for value in loop.reduce_op.operands]
    combined = partial(_combine, b, loop, totals, values, mapping)
    totals = [*choose(b, has_any, loop.result_types, combined, values)]
    return [arith.bool_constant(b, True), *totals]


def _combine(
    b: Builder,
    loop: scf.ParallelOp,
    firsts: Sequence[Value],
    seconds: Sequence[Value],
    mapping: Mapping,
) -> list[Value]:
    """A copy of each region of the loop's scf.reduce."""
    steps = zip(loop.reduce_op.regions, firsts, seconds, strict=True)
    return [copy_block(b, region.entry, pair, mapping)[0] for region, *pair in steps]


def _combine_partials(
    b: Builder, loop: scf.ParallelOp, partials: Sequence[Value], count: Value
) -> Sequence[Value]:
    """In the order of the tasks, so that the result does not depend on which thread ran which."""
    has_any, *values = partials
    zero = arith.zero(b, index)
    mapping: Mapping = {}
    for constant in loop.body:
        if constant.results and constant.results[0].constant is not None:
            b.clone(constant, mapping)
    firsts = [memref.load(b, array, [zero]) for array in values]
    with scf.for_(b, arith.one(b, index), count, carry=firsts) as each:
        branch = scf.if_(b, memref.load(b, has_any, [each.index]), loop.result_types)
        with branch.then():
            seconds = [memref.load(b, array, [each.index]) for array in values]
            branch.yield_(*_combine(b, loop, each.carried, seconds, mapping))
        with branch.otherwise():
            branch.yield_(*each.carried)
        each.yield_(*branch.results)
    return each.results
