"""Turns the host's ops that allocate, copy and free device buffers into gpu ops."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.bufferize.sharing import is_buffer
from sparse_opt.dialects import arith, func, gpu, memref, scf
from sparse_opt.dialects.shaped.sizes import as_value, mix
from sparse_opt.ir import (
    Builder,
    MemRefType,
    Op,
    SymbolTables,
    Value,
    after,
    before,
    element_type,
)
from sparse_opt.rewrite import Rewriter
from sparse_opt.targets.gpu.passes.sparse_offload.program import Program


def move_to_device(program: Program, host_ops: Sequence[Op]) -> None:
    """What outlives its function, and is never freed, goes when the call from outside ends."""
    moved = {
        op: [
            v for v in (*op.operands, *op.results) if is_buffer(v.type) and program.is_on_device(v)
        ]
        for op in host_ops
        if not op.erased
    }
    ends = {op: _ends_of_life(op.result, program) for op in moved if moved[op] and _is_lent(op)}
    changed = {op for op in ends if _is_changed_global(op, program)}
    for op, buffers in moved.items():
        b = Rewriter.before(op)
        if not buffers:
            continue
        if isinstance(op, memref.CopyOp):
            gpu.memcpy(b, op.target, op.source)
            if len(buffers) == 1:
                gpu.wait(b)
            op.erase()
        elif isinstance(op, memref.DeallocOp):
            gpu.dealloc(b, _ranked(b, op.memref))
            op.erase()
        elif isinstance(op, memref.ReallocOp):
            b.replace(op, _reallocated(b, op))
        elif isinstance(op, memref.AllocLikeOp):
            new = gpu.enqueue(
                b, gpu.AllocOp, op.dynamic_sizes, op.symbol_operands, results=op.result_types
            )
            b.replace(op, new)
            _free(new.result, ends.get(op, ()))
        elif isinstance(op, memref.GetGlobalOp):
            copy = _upload(op.result)
            if op in changed:
                _save(op, copy)
            _free(copy, ends[op])
        elif isinstance(op, func.CallOp) and not program.origins.body_of(op):
            for result in op.results:
                if result in buffers:
                    _upload(result)


def _is_lent(op: Op) -> bool:
    """Whether it gives a buffer that the program does not free."""
    return isinstance(op, memref.AllocaOp | memref.GetGlobalOp)


def _returns(function: Op) -> list[Op]:
    return [op for op in function.children() if isinstance(op, func.ReturnOp)]


def _ends_of_life(buffer: Value, program: Program) -> list[Op]:
    """The terminators before which it can be freed."""
    block, holder = buffer.block, buffer.block.parent_op
    assert holder is not None and block.parent is not None
    if block is not block.parent.entry:
        return []
    ends = [b.terminator for b in block.parent.blocks if not b.successors]
    return [] if any(use.op in ends for use in program.origins.uses(buffer)) else ends


def _is_changed_global(op: Op, program: Program) -> bool:
    function = op.enclosing(func.FuncOp)
    assert function is not None
    if not isinstance(op, memref.GetGlobalOp):
        return False
    if getattr(SymbolTables().lookup(op, op.symbol), "constant", False):
        return False
    for pointer in program.module.find_all(func.ConstantOp):
        raise pointer.error(f"may be called while the GPU holds the value of {op.symbol}")
    return op.result in program.origins.footprint(function).written


def _free(buffer: Value, ends: Sequence[Op]) -> None:
    for end in ends:
        gpu.dealloc(Builder(before(end), buffer.loc), buffer)


def _upload(buffer: Value) -> Value:
    """Its users get a copy on the device."""
    assert buffer.op is not None
    type, users = buffer.type, [*buffer.users]
    if not isinstance(type, MemRefType) or type.layout is not None:
        raise buffer.op.error(f"gives {type}, but only a plain ranked buffer can move to a GPU")
    b = Builder(after(buffer.op), buffer.loc)
    copy = gpu.alloc(b, type, memref.dynamic_sizes(b, buffer)).memref
    gpu.memcpy(b, copy, buffer)
    gpu.wait(b)
    buffer.replace_uses(copy, users)
    return copy


def _save(get: memref.GetGlobalOp, copy: Value) -> None:
    """Between calls, the host has the value of a global."""
    assert get.parent_op is not None
    for end in _returns(get.parent_op):
        b = Builder(before(end), get.loc)
        gpu.memcpy(b, get.result, copy)
        gpu.wait(b)


def _ranked(b: Builder, buffer: Value) -> Value:
    if isinstance(buffer.type, MemRefType):
        return buffer
    return memref.reinterpret_cast(b, buffer, 0, [], [], MemRefType((), element_type(buffer.type)))


def _reallocated(b: Builder, op: memref.ReallocOp) -> Value:
    """A buffer that shrinks stays where it is."""
    type, old = op.memref.typed(MemRefType), op.source
    (size,) = mix(type.shape, op.operands[1:])
    (used,) = mix(old.typed(MemRefType).shape, memref.dynamic_sizes(b, old))
    grows = scf.if_(b, arith.cmpi(b, "ult", as_value(b, used), as_value(b, size)), [type])
    with grows.then():
        new = gpu.alloc(b, type, op.operands[1:]).memref
        gpu.memcpy(b, memref.reinterpret_cast(b, new, 0, [used], [1], old.type), old)
        gpu.dealloc(b, old)
        grows.yield_(new)
    with grows.otherwise():
        grows.yield_(memref.reinterpret_cast(b, old, 0, [size], [1], type))
    return grows.results[0]
