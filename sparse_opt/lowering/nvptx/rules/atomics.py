"""Atomic updates. Relaxed, at the scope of the device: barriers and launches order them."""

from __future__ import annotations

from typing import TypeAlias

from sparse_opt.dialects import gpu, llvm, memref
from sparse_opt.dialects.llvm import ops
from sparse_opt.dialects.llvm.attributes import ATOMIC_OPERATIONS, ORDERINGS
from sparse_opt.dialects.memref.access import ATOMIC_KINDS
from sparse_opt.ir import (
    IntegerAttr,
    IntegerType,
    MemRefType,
    StringAttr,
    Value,
    f16,
    f32,
    f64,
    i1,
    i32,
    i64,
)
from sparse_opt.lowering.function import Lowering, lowers_on_device
from sparse_opt.lowering.nvptx.rules.shuffles import intrinsic
from sparse_opt.lowering.nvptx.spaces import LOCAL, SHARED, space_of
from sparse_opt.lowering.rules.memref.access import from_bits, to_bits, updated
from sparse_opt.lowering.types import WORD, ConflictError, size_of

_Atomic: TypeAlias = memref.AtomicRMWOp | memref.GenericAtomicRMWOp

_RELAXED = IntegerAttr(ORDERINGS.index("monotonic"))
_DEVICE = StringAttr("device")
_ON_INTEGERS = {
    "addi": "add",
    "andi": "_and",
    "ori": "_or",
    "xori": "_xor",
    "maxs": "max",
    "mins": "min",
    "maxu": "umax",
    "minu": "umin",
}
# On global memory, atom.add.f32 flushes subnormal operands and results to zero. From this size of
# the addend on, no sum is subnormal, and a subnormal in memory is lost to rounding anyway.
_LEAST_SAFE_ADDEND = 2.0**-101


def _instruction(c: Lowering, operation: str, address: Value, value: Value) -> Value:
    number = IntegerAttr(ATOMIC_OPERATIONS.index(operation))
    settings = {"bin_op": number, "ordering": _RELAXED, "syncscope": _DEVICE}
    return c.op("atomicrmw", address, value, type=value.type, **settings)


def _by_exchange(c: Lowering, op: _Atomic, address: Value) -> Value:
    """Tries until no other thread got in between. An update that changes nothing only reads."""
    type = c.llvm_type(op.result.type)
    bits, size = IntegerType(8 * size_of(type)), IntegerAttr(size_of(type))
    attempt, exchange, done = c.new_block([bits]), c.new_block(), c.new_block()
    first = c.op("load", address, type=bits, ordering=_RELAXED, syncscope=_DEVICE, alignment=size)
    c.jump(attempt, [first])
    (expected,) = c.enter(attempt)
    old = from_bits(c, expected, type)
    new = to_bits(c, updated(c, op, old))
    c.branch(c.compare("eq", new, expected), done, exchange)
    c.enter(exchange)
    outcome = c.op(
        "cmpxchg",
        *(address, expected, new),
        type=llvm.StructType((bits, i1)),
        success_ordering=_RELAXED,
        failure_ordering=_RELAXED,
        syncscope=_DEVICE,
    )
    found, has_won = c.member(outcome, 0), c.member(outcome, 1)
    c.create(ops.CondBrOp, has_won, [], [found], successors=[done, attempt])
    c.enter(done)
    return old


def _add_f32(c: Lowering, op: memref.AtomicRMWOp, address: Value) -> Value:
    value = c[op.value]
    tiny, usual, done = c.new_block(), c.new_block(), c.new_block([f32])
    c.branch(c.compare_floats("olt", c.op("intr.fabs", value), _LEAST_SAFE_ADDEND), tiny, usual)
    c.enter(usual)
    c.jump(done, [_instruction(c, "fadd", address, value)])
    c.enter(tiny)
    c.jump(done, [_by_exchange(c, op, address)])
    return c.enter(done)[0]


def _is_private(buffer: Value) -> bool | None:
    """Whether it is a thread's own memory, on which PTX has no atomics. None if it may be."""
    while not (space := space_of(buffer.typed(MemRefType))):
        op, function = buffer.op, buffer.block.parent_op
        if op is None:
            is_kernel = function is not None and gpu.KERNEL in function.attributes
            return False if is_kernel and not buffer.block.predecessors else None
        if isinstance(op, memref.AllocaOp | memref.GetGlobalOp):
            return isinstance(op, memref.AllocaOp)
        if op.dialect != "memref" or not op.operands or isinstance(op, memref.LoadOp):
            return None
        if not isinstance((buffer := op.operands[0]).type, MemRefType):
            return None
    return space == LOCAL


@lowers_on_device(memref.AtomicRMWOp, memref.GenericAtomicRMWOp)
def _atomic(c: Lowering, op: _Atomic) -> Value:
    address = c.memref(op.memref).address(c, c.all(op.indices), inside=True)
    if (is_private := _is_private(op.memref)) is not None:
        return (_alone if is_private else _among_others)(c, op, address)
    own, common, done = c.new_block(), c.new_block(), c.block_for(op.results)
    c.branch(intrinsic(c, "isspacep.local", i1, address), own, common)
    for block, update in (own, _alone), (common, _among_others):
        c.enter(block)
        c.jump(done, [update(c, op, address)])
    return c.enter(done)[0]


def _alone(c: Lowering, op: _Atomic, address: Value) -> Value:
    old = c.load(address, c.llvm_type(op.result.type))
    c.do("store", updated(c, op, old), address)
    return old


def _among_others(c: Lowering, op: _Atomic, address: Value) -> Value:
    type = c.llvm_type(op.result.type)
    if size_of(type) > WORD:
        raise ConflictError(f"cannot update {type} on a GPU, whose atomics have at most 64 bits")
    if isinstance(op, memref.GenericAtomicRMWOp):
        return _by_exchange(c, op, address)
    kind, value = ATOMIC_KINDS[op.kind.value], c[op.value]
    if kind == "addf" and type is f32 and space_of(op.memref.typed(MemRefType)) != SHARED:
        return _add_f32(c, op, address)
    if kind == "addf" and type in (f16, f32, f64):
        return _instruction(c, "fadd", address, value)
    if kind == "assign" and type in (i32, i64, f32, f64):
        return from_bits(c, _instruction(c, "xchg", address, to_bits(c, value)), type)
    if kind in _ON_INTEGERS and type in (i32, i64):
        return _instruction(c, _ON_INTEGERS[kind], address, value)
    return _by_exchange(c, op, address)
