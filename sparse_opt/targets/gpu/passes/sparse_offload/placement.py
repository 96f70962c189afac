"""Decides for each op of the host's functions whether the host runs it, or a launch."""

from __future__ import annotations

from sparse_opt.bufferize.sharing import is_buffer, is_only_compared
from sparse_opt.dialects import cf, func, gpu, memref, scf
from sparse_opt.ir import (
    Block,
    Builder,
    Location,
    MemRefType,
    Op,
    Value,
    before,
    note,
)
from sparse_opt.ir.effects import is_effect_free
from sparse_opt.ir.traits import TERMINATOR
from sparse_opt.sparsifier.emit.loops import is_kernel_loop
from sparse_opt.targets.gpu.origins import inputs_of
from sparse_opt.targets.gpu.passes.sparse_offload import deferring, host_loops, reductions, runs
from sparse_opt.targets.gpu.passes.sparse_offload.fetching import fetch_loads
from sparse_opt.targets.gpu.passes.sparse_offload.needs import (
    HOST_ONLY,
    Need,
    host_need,
    is_device_work,
    is_loop,
)
from sparse_opt.targets.gpu.passes.sparse_offload.program import Program
from sparse_opt.targets.gpu.passes.sparse_offload.runs import Role, can_store
from sparse_opt.targets.gpu.passes.sparse_offload.staging import Staging

_MANAGING = (memref.AllocLikeOp, memref.ReallocOp, memref.DeallocOp, memref.CopyOp)


class Placement:
    def __init__(self, program: Program) -> None:
        self._program, self._needs = program, program.needs
        self._staging = Staging(program)
        self._defined = [op for op in program.module.children() if isinstance(op, func.FuncOp)]
        self._functions = [*program.entries]
        """Those that the host runs, as far as they are found."""
        self._in_one_block: set[Op] = set()
        self._remarked: set[Location] = set()
        self.launches: dict[scf.ParallelOp, None] = {}
        self.host_ops: list[Op] = []
        """Those that the host runs, with device buffers where they have any."""

    def run(self) -> None:
        for function in self._functions:
            for block in function.body.blocks:
                self._place_block(block)

    def unused_functions(self) -> list[func.FuncOp]:
        return [f for f in self._defined if not f.is_declaration and f not in self._functions]

    def _place_block(self, block: Block) -> None:
        deferring.forward_stores(block, self._program)
        for op in block:
            if isinstance(op, scf.ParallelOp):
                self._prepare_launch(op)
        roles = {op: self._role(op) for op in block}
        for run in runs.find_runs(roles, self._needs):
            for op in run:
                self._remark_on_loops(op)
            self.launches[runs.enclose(run, self._program.origins)] = None
        for op in block:
            if op not in self.launches:
                self._place_on_host(op)
        deferring.defer_loads(block, self.launches, self._program)
        fetch_loads(block, self._program)

    def _prepare_launch(self, loop: scf.ParallelOp) -> None:
        needs = self._needs.of(loop)
        if cause := host_need(needs):
            raise loop.error("cannot run on a GPU", note(needs[cause].loc, HOST_ONLY[cause]))
        if not all(map(can_store, loop.result_types)):
            raise loop.error("can reduce only numbers and vectors on a GPU")
        if loop.results and Need.GRID in needs:
            splits = reductions.is_worth_splitting(loop)
            self._in_one_block.add(reductions.split_reduction(loop) if splits else loop)

    def _role(self, op: Op) -> Role:
        program, needs = self._program, self._needs.of(op)
        if op in self._in_one_block:
            return Role.SERIAL
        if TERMINATOR in op.traits or (Need.GRID in needs and not _is_serial_kernel(op)):
            return Role.BORDER
        if Need.CLOCK in needs or host_loops.sorts_a_file(op):
            return Role.BORDER
        if isinstance(op, memref.DeallocOp):
            return Role.FREE
        if not program.touches_device(op) and not is_device_work(needs):
            is_movable = isinstance(op, cf.AssertOp) or (is_effect_free(op) and not needs)
            is_movable = is_movable and all(map(program.is_on_device, _buffers_of(op)))
            return Role.ANYWHERE if is_movable else Role.HOST
        if host_need(needs) or any(r.users and not can_store(r.type) for r in op.results):
            return Role.BORDER
        if isinstance(op, memref.LoadOp):
            has_strides = memref.layouts.strided_layout(op.memref.typed(MemRefType))
            return Role.LOAD if has_strides else Role.SERIAL
        is_vector_read = op.dialect == "vector" and not program.origins.footprint(op).written
        return Role.BORDER if is_vector_read and _is_only_printed(op) else Role.SERIAL

    def _place_on_host(self, op: Op) -> None:
        program = self._program
        if isinstance(op, scf.ParallelOp):
            self.launches[op] = None
            return
        self.host_ops.append(op)
        if callee := program.origins.body_of(op):
            host_loops.check_recursion(op, callee, program)
            self._functions += [callee] * (callee not in self._functions)
        elif isinstance(op, (*_MANAGING, memref.LoadOp)):
            return
        elif host_loops.sorts_a_file(op) or (
            is_loop(op) and host_loops.is_staged(op, program, self._staging)
        ):
            self._staging.stage(op)
        elif op.regions and not isinstance(op, memref.GenericAtomicRMWOp):
            for block in (block for region in op.regions for block in region.blocks):
                self._place_block(block)
        elif program.touches_device(op):
            if obstacle := self._staging.obstacle(op):
                raise op.error(f"needs a copy of the GPU's buffers on the host, but {obstacle}")
            self._staging.stage(op)
        elif Need.CLOCK in self._needs.of(op):
            gpu.wait(Builder(before(op), op.loc))
        elif _takes_address(op) and any(map(program.is_on_device, _buffers_of(op))):
            raise op.error("takes the address of memory of the GPU, which the host cannot follow")

    def _remark_on_loops(self, op: Op) -> None:
        loop = self._needs.of(op).get(Need.LOOP)
        if loop and loop.loc not in self._remarked and op not in self._in_one_block:
            self._remarked.add(loop.loc)
            threads = "one block of threads" if op.find_all(scf.ParallelOp) else "one thread"
            loop.remark(f"this is a serial loop, so it runs on {threads} of the GPU, slowly")


def _buffers_of(op: Op) -> list[Value]:
    return [value for value in inputs_of(op) if is_buffer(value.type)]


def _is_serial_kernel(op: Op) -> bool:
    """It has too many iterations to launch the parallel loops in each."""
    return is_kernel_loop(op) and not isinstance(op, scf.ParallelOp)


def _is_only_printed(op: Op) -> bool:
    return all(user.name == "vector.print" for result in op.results for user in result.users)


def _takes_address(op: Op) -> bool:
    if isinstance(op, memref.ExtractAlignedPointerAsIndexOp):
        return not is_only_compared(op.result)
    return op.name == "builtin.unrealized_conversion_cast"
