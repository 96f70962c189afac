"""Makes a parallel loop of one whose iterations add to the same elements, as in CSC's SpMV.

    for j: for p in column j: y[i[p]] += ...

gives each task a copy of `y` to add to, where the loop's work pays for the copies:

    copies[:, :] = 0
    parallel j: for p in column j: copies[task, i[p]] += ...
    y[:] += copies[0, :] + copies[1, :] + ...
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from typing import NamedTuple

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import DYNAMIC, Builder, IntegerType, MemRefType, Op, Value, before, index
from sparse_opt.sparsifier.emit.loops import is_kernel_loop
from sparse_opt.storage.control import copy_block
from sparse_opt.targets._loops import aliasing, kernels
from sparse_opt.targets.cpu.passes.outline_parallel_loops.split import total_work
from sparse_opt.targets.cpu.passes.outline_parallel_loops.tasks import Copies
from sparse_opt.targets.cpu.passes.outline_parallel_loops.work import Work

_WORK_FOR_AN_ELEMENT = 32
"""A copy must come with so many ops for each of its elements, several times what it costs."""


class Scatter(NamedTuple):
    loop: scf.ForOp
    out: Value
    """The only buffer that the loop writes. It reads an element only to add to it."""
    suspects: list[Value]
    """The buffers that it reads and that may overlap `out`."""

    @staticmethod
    def of(loop: scf.ForOp) -> Scatter | None:
        if loop.results or not is_kernel_loop(loop) or not kernels.is_counting(loop):
            return None
        accesses = kernels.accesses(loop)
        if accesses is None or len({store.memref for store in accesses.stores}) != 1:
            return None
        out, stores = accesses.stores[0].memref, accesses.stores
        added_to = {_old_element(store) for store in stores}
        if loop.defines(out) or None in added_to or not _can_copy(out):
            return None
        others = [load.operands[0] for load in accesses.loads if load not in added_to]
        suspects = aliasing.testable_overlaps(out, others, loop)
        return None if suspects is None else Scatter(loop, out, suspects)


def _can_copy(buffer: Value) -> bool:
    type = buffer.typed(MemRefType)
    is_exact = isinstance(type.element, IntegerType)
    is_summable = is_exact or type.element in kernels.WIDE_FLOATS
    return is_summable and type.rank > 0 and aliasing.has_extent(buffer)


def _old_element(store: memref.StoreOp) -> Op | None:
    """The load in `out[place] = out[place] + term`, if nothing else sees the element or the sum."""
    total = store.value.op
    if not isinstance(total, arith.AddFOp | arith.AddIOp) or not store.value.has_one_use:
        return None
    if isinstance(total, arith.AddIOp) and total.overflow_flags.flags:
        return None  # A part of the sum may overflow where the whole does not.
    op = store.previous
    while op is not None and not isinstance(op, memref.StoreOp) and not op.regions:
        if isinstance(op, memref.LoadOp) and op.operands == store.operands[1:]:
            return op if op.result.has_one_use and op.result in total.operands else None
        op = op.previous
    return None


def privatize(scatter: Scatter, most_copies: int, grain: int) -> tuple[scf.ParallelOp, Copies]:
    """Until the parallel loop is outlined, all its iterations add to the first copy."""
    loop, out, suspects = scatter
    b, type = Builder(before(loop), loop.loc), out.typed(MemRefType)
    sizes = [memref.dim(b, out, dimension) for dimension in range(type.rank)]
    with scf.parallel(b, loop.lower_bound, loop.upper_bound) as parallel:
        copy_block(b, loop.body, [parallel.index], {})
    count = _count_copies(b, Work(b, parallel.op), sizes, most_copies, grain)
    pays = arith.cmpi(b, "ugt", count, arith.one(b, index))
    if suspects:
        pays = arith.andi(b, pays, aliasing.test_disjoint(b, out, suspects))
    choice = scf.if_(b, pays)
    with choice.then():
        shape = (DYNAMIC,) * (1 + type.rank)
        copies = memref.alloc(b, type.replace(shape=shape), [count, *sizes])
        _clear(b, copies, [count, *sizes])
        task = arith.zero(b, index)
        _redirect(b.insert(parallel.op.detach()), out, [copies, task])
        _add_up(b, copies, count, out, sizes)
        memref.dealloc(b, copies)
    with choice.otherwise():
        b.insert(loop.detach())
    return parallel.op, Copies(count, task)


def _count_copies(b: Builder, work: Work, sizes: Sequence[Value], most: int, grain: int) -> Value:
    cost = reduce(partial(arith.muli, b), sizes, arith.index_constant(b, _WORK_FOR_AN_ELEMENT))
    cost = arith.maxui(b, cost, arith.index_constant(b, grain))
    affordable = arith.divui(b, total_work(b, work), cost)
    return arith.minui(b, affordable, arith.index_constant(b, most))


def _redirect(loop: Op, out: Value, copy: Sequence[Value]) -> None:
    for user in [user for user in out.users if loop.contains(user)]:
        if isinstance(user, memref.LoadOp | memref.StoreOp):
            at = user.operands.index(out)
            user.set_operands([*user.operands[:at], *copy, *user.operands[at + 1 :]])


@contextmanager
def _each_element(b: Builder, sizes: Sequence[Value]) -> Iterator[list[Value]]:
    with scf.parallel(b, [arith.zero(b, index)] * len(sizes), sizes) as loop:
        yield [*loop.op.induction_vars]


def _clear(b: Builder, copies: Value, sizes: Sequence[Value]) -> None:
    element = copies.typed(MemRefType).element
    zero = (
        kernels.empty_sum(b, element) if element in kernels.WIDE_FLOATS else arith.zero(b, element)
    )
    with _each_element(b, sizes) as place:
        memref.store(b, zero, copies, place)


def _add_up(b: Builder, copies: Value, count: Value, out: Value, sizes: Sequence[Value]) -> None:
    """In the order of the tasks, so that the result does not depend on which thread ran which."""
    add = arith.addf if out.typed(MemRefType).element in kernels.WIDE_FLOATS else arith.addi
    with scf.for_(b, arith.zero(b, index), count) as each, _each_element(b, sizes) as place:
        term = memref.load(b, copies, [each.index, *place])
        memref.store(b, add(b, memref.load(b, out, place), term), out, place)
