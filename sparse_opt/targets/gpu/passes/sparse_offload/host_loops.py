"""Loops that need both the host and the device's memory: those of solvers, and of input and output.

Any other would take a launch and a wait for each element, and is refused.
"""

from __future__ import annotations

from sparse_opt.bufferize.sharing import is_buffer
from sparse_opt.dialects import func, memref, scf
from sparse_opt.ir import Diagnostic, Op, SparseOptError, error, note
from sparse_opt.ir.effects import is_effect_free
from sparse_opt.sparsifier.emit.loops import is_kernel_loop
from sparse_opt.targets.gpu.origins import Origins
from sparse_opt.targets.gpu.passes.sparse_offload.needs import (
    HOST_ONLY,
    Need,
    Needs,
    host_need,
    is_device_work,
)
from sparse_opt.targets.gpu.passes.sparse_offload.program import Program
from sparse_opt.targets.gpu.passes.sparse_offload.staging import Staging

_READER = "getSparseTensorReaderReadToBuffers"


def is_staged(loop: Op, program: Program, staging: Staging) -> bool:
    """Or else its body is placed, as that of a solver is. Refuses a launch for each element."""
    needs = program.needs.of(loop)
    if not program.touches_device(loop) and not is_device_work(needs):
        return False
    if _only_does_io(loop, needs, staging):
        return True
    if growth := _growth(loop, program.origins):
        reason = note(growth.loc, "it grows a buffer here, which only the host can do")
    elif not is_kernel_loop(loop) and (Need.GRID in needs or is_device_work(needs)):
        return False
    elif cause := host_need(needs):
        reason = note(needs[cause].loc, HOST_ONLY[cause])
    else:
        reason = note(loop.loc, "it chooses the buffers that it gives as it runs")
    raise _launch_for_each("this loop", loop, reason)


def _only_does_io(loop: Op, needs: Needs, staging: Staging) -> bool:
    computes = is_device_work(needs) or Need.GRID in needs or Need.ALLOCATION in needs
    gives_buffers = any(map(is_buffer, loop.result_types))
    is_fit = Need.LIBRARY in needs and not computes and not gives_buffers
    return is_fit and not staging.obstacle(loop)


def _growth(loop: Op, origins: Origins) -> Op | None:
    """Where a buffer that the loop carries is reallocated."""
    blocks = [block for region in loop.regions for block in region.blocks]
    carried = [value for block in blocks for value in block.arguments if is_buffer(value.type)]
    holders, within = [loop], set[Op]()
    for holder in holders:
        within.update(ops := holder.walk())
        holders += dict.fromkeys(f for f in map(origins.body_of, ops) if f and f not in holders)
    users = (use.op for value in carried for use in origins.uses(value))
    return next((op for op in users if isinstance(op, memref.ReallocOp) and op in within), None)


def check_recursion(call: Op, callee: func.FuncOp, program: Program) -> None:
    needs = program.needs.of(call)
    is_serial = Need.GRID not in needs and program.touches_device(call)
    if is_serial and Need.RECURSION in needs and callee.contains(needs[Need.RECURSION]):
        reason = note(needs[Need.RECURSION].loc, HOST_ONLY[Need.RECURSION])
        raise _launch_for_each(f"the recursion of {callee.symbol}", call, reason)


def sorts_a_file(op: Op) -> bool:
    """The reader says whether the entries were in order. Sorting them is part of reading."""
    test = op.condition.op if isinstance(op, scf.IfOp) else None
    source = test.operands[0].op if test and test.operands else None
    is_of_reader = isinstance(source, func.CallOp) and source.callee.name.startswith(_READER)
    return is_of_reader and all(map(_is_sorting, op.children()))


def _is_sorting(op: Op) -> bool:
    is_sort = isinstance(op, func.CallOp) and op.callee.name.startswith("_sparse_")
    return is_sort or is_effect_free(op)


def _launch_for_each(what: str, op: Op, reason: Diagnostic) -> SparseOptError:
    return error(
        f"{what} cannot run on a GPU, since each of its steps needs both the device's memory and "
        "the host; express it by linalg.generic or sparse_tensor.convert, or run it on the CPU",
        op.loc,
        reason,
    )
