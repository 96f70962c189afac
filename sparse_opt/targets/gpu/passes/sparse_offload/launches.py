"""Turns an outermost scf.parallel into a gpu.launch, whose groups stride over its iterations."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack

from sparse_opt.algebra.schedule import BLOCK, LARGEST_GROUP
from sparse_opt.dialects import arith, gpu, nvvm, scf
from sparse_opt.ir import (
    Builder,
    IntegerAttr,
    Op,
    SymbolRefAttr,
    before,
    index,
)
from sparse_opt.storage.grid import GROUP, group_of
from sparse_opt.targets.gpu.passes.sparse_offload import loops
from sparse_opt.targets.gpu.passes.sparse_offload.assertions import Assertions, Rejoining
from sparse_opt.targets.gpu.passes.sparse_offload.functions import DeviceFunctions
from sparse_opt.targets.gpu.passes.sparse_offload.groups import Group
from sparse_opt.targets.gpu.passes.sparse_offload.lanes import Division
from sparse_opt.targets.gpu.passes.sparse_offload.program import Program
from sparse_opt.targets.gpu.passes.sparse_offload.scratch import (
    SharedMemory,
    check_shared_memory,
    hoist_private_memory,
)

MOST_BLOCKS = 2**31 - 1


def launch_all(program: Program, launches: Iterable[scf.ParallelOp], most_blocks: int) -> None:
    assertions = Assertions(program)
    functions = DeviceFunctions(program, assertions)
    # In one module, the kernels are compiled and loaded at once.
    home = SymbolRefAttr(program.unused_name("kernels"))
    for loop in launches:
        launch = _launch(program, loop, most_blocks, assertions)
        launch.module = home
        check_shared_memory(launch)
        hoist_private_memory(launch.body)
        with assertions.watching(launch) as status:
            functions.adapt(launch, status)


def _launch(
    program: Program, loop: scf.ParallelOp, most_blocks: int, assertions: Assertions
) -> gpu.LaunchOp:
    size, count = _group_size(loop), loops.static_count(loop)
    division = Division(loop, program.origins) if size > 1 else None
    may_fail = division is not None and any(map(assertions.may_fail, division.divergent_ops()))
    shared = SharedMemory(division.shared if division else [], has_counter=may_fail)
    groups = 1 if size > nvvm.WARP_SIZE else shared.most_groups(BLOCK // size)
    if count:
        groups = min(groups, 1 << (count - 1).bit_length())

    b = Builder(before(loop), loop.loc)
    iterations = loops.Iterations(b, loop)
    blocks = loops.shares(b, iterations.total, groups, most_blocks)
    threads = arith.index_constant(b, groups * size)
    with ExitStack() as inside:
        if not count:
            is_needed = arith.cmpi(b, "ne", iterations.total, arith.zero(b, index))
            inside.enter_context(scf.if_(b, is_needed))
        launch = inside.enter_context(
            gpu.launch(b, [blocks], [threads], workgroup=shared.types(groups))
        )
        thread = launch.thread_ids[0]
        slot = b.folded(arith.divui(b, thread, arith.index_constant(b, size)))
        if division:
            group = Group.of_thread(b, size, thread)
            counter = shared.counter(launch, slot)
            rejoining = Rejoining(assertions, group, counter) if counter else None
            division.carry_out(group, rejoining, repeats=count != 1)
            shared.assign(launch, slot)
        else:
            for op in loop.body:
                loops.serialize(op)
        number = arith.zero(b, index)
        if count != 1:
            each = arith.index_constant(b, groups)
            first = loops.plus(b, loops.times(b, launch.block_ids[0], each), slot)
            stride = loops.times(b, launch.grid_dims[0], each)
            number = inside.enter_context(scf.for_(b, first, iterations.total, stride)).index
        loops.take_body(b, loop, iterations.point(b, number))
    loop.erase()
    return launch


def _group_size(loop: Op) -> int:
    size, given = group_of(loop), loop.attributes.get(GROUP, IntegerAttr(1))
    if not isinstance(given, IntegerAttr) or not 0 < size <= LARGEST_GROUP or size.bit_count() > 1:
        raise loop.error(f"needs a power of two up to {LARGEST_GROUP} for {GROUP}, not {given}")
    return size
