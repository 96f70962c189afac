"""Appends to an array, doubling its capacity when it is full."""

from __future__ import annotations

from sparse_opt.dialects import arith, linalg, memref, scf
from sparse_opt.dialects.sparse_tensor import PushBackOp
from sparse_opt.ir import DYNAMIC, Builder, MemRefType, Value
from sparse_opt.rewrite import Outcome, Rewriter, pattern
from sparse_opt.storage.abi import array_of


@pattern(PushBackOp)
def push_back(op: PushBackOp, b: Rewriter, zeroed: bool) -> Outcome:
    zero, buffer = arith.index_constant(b, 0), op.in_buffer
    capacity = b.folded(memref.dim(b, buffer, zero))
    count = op.n or arith.index_constant(b, 1)
    size = arith.addi(b, op.cur_size, count)
    if not op.inbounds:
        type = buffer.typed(MemRefType)
        if type.shape != (DYNAMIC,) or type.layout is not None:
            raise op.error(f"cannot grow a {type}; use {array_of(type.element)} or inbounds")
        full = scf.if_(b, arith.cmpi(b, "ugt", size, capacity), [type])
        with full.then():
            capacity = _grown_capacity(b, op, capacity, size)
            grown = memref.realloc(b, buffer, capacity)
            if zeroed:
                spare = arith.subi(b, capacity, size)
                _fill(b, arith.zero(b, type.element), grown, size, spare)
            full.yield_(grown)
        with full.otherwise():
            full.yield_(buffer)
        (buffer,) = full.results
    if count.constant_int == 1:
        memref.store(b, op.value, buffer, [op.cur_size])
    else:
        _fill(b, op.value, buffer, op.cur_size, count)
    return b.replace(op, [buffer, size])


def _grown_capacity(b: Builder, op: PushBackOp, capacity: Value, size: Value) -> Value:
    two = arith.index_constant(b, 2)
    if _may_be_empty(op.in_buffer, capacity):
        return arith.maxui(b, arith.muli(b, capacity, two), size)
    if op.n is None or op.n.constant_int == 1:
        return arith.muli(b, capacity, two)
    loop = scf.while_(b, [capacity])
    with loop.before() as (small,):
        doubled = arith.muli(b, small, two)
        loop.condition(arith.cmpi(b, "ugt", size, doubled), [doubled])
    with loop.after() as carried:
        loop.yield_(*carried)
    return loop.results[0]


def _may_be_empty(buffer: Value, capacity: Value) -> bool:
    """Whether this function makes the buffer with a capacity that doubling might leave at zero."""
    made_here = isinstance(buffer.op, memref.AllocOp | memref.CastOp)
    return made_here and not _is_positive(capacity)


def _is_positive(size: Value) -> bool:
    """Whether `size` is a constant other than zero, or a product of such that is not yet folded."""
    factors = [size]
    for factor in factors:
        if product := factor.defined_by(arith.MulIOp):
            factors += [operand for operand in product.operands if operand not in factors]
        elif not factor.constant_int:
            return False
    return True


def _fill(b: Builder, value: Value, buffer: Value, start: Value, count: Value) -> None:
    linalg.fill(b, value, memref.subview(b, buffer, [start], [count], [arith.index_constant(b, 1)]))
