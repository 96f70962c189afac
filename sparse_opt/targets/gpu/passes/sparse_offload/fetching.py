"""Turns the host's loads from device memory into copies, with one wait for as many as possible."""

from __future__ import annotations

from math import prod

from sparse_opt.dialects import func, gpu, memref
from sparse_opt.dialects.shaped.slices import Box
from sparse_opt.ir import Block, Builder, MemRefType, Op, Value, before, start_of
from sparse_opt.ir.traits import NO_EFFECTS, TERMINATOR
from sparse_opt.targets.gpu.passes.sparse_offload.program import Program

_FEW_ELEMENTS = 16


def host_copy_of(b: Builder, buffer: Value) -> Value:
    """Of a small contiguous buffer, on the stack. It is there after the next wait."""
    type, function = buffer.typed(MemRefType), b.block.terminator.enclosing(func.FuncOp)
    assert function is not None
    with b.at(start_of(function.body.entry)):
        copy = memref.alloca(b, MemRefType(type.shape, type.element))
    gpu.memcpy(b, copy, buffer)
    return copy


def fetch_loads(block: Block, program: Program) -> None:
    waiting: dict[Op, None] = {}
    """The loads from copies that are under way, and what is computed from them."""
    copies: dict[Value, Value] = {}
    for op in block:
        is_dependent = any(value.op in waiting for value in op.operands)
        is_load = isinstance(op, memref.LoadOp) and program.is_on_device(op.memref)
        only_computes = NO_EFFECTS in op.traits and TERMINATOR not in op.traits and not op.regions
        if waiting and not only_computes and (is_dependent or not is_load):
            b = Builder(before(op), next(iter(waiting)).loc)
            gpu.wait(b)
            for delayed in waiting:
                b.insert(delayed.detach())
            waiting, copies = {}, {}
        if is_load:
            assert isinstance(op, memref.LoadOp)
            _read_from_copy(op, copies)
        if is_load or (only_computes and is_dependent):
            waiting[op] = None


def _read_from_copy(load: memref.LoadOp, copies: dict[Value, Value]) -> None:
    b, buffer = Builder(before(load), load.loc), load.memref
    type = buffer.typed(MemRefType)
    if type.is_static and type.layout is None and prod(type.shape) <= _FEW_ELEMENTS:
        if buffer not in copies:
            copies[buffer] = host_copy_of(b, buffer)
        load.memref = copies[buffer]
    else:
        box = Box(load.indices, [1] * type.rank, [1] * type.rank)
        element = memref.subview(b, buffer, *box, memref.layouts.subview_type(type, box, []))
        load.set_operands([host_copy_of(b, element)])
