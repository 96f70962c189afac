"""Clones, conditional frees, and copies by DMA, which a CPU makes at once."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.bufferize.deallocation.lowering import Helpers, lower_clone, lower_dealloc
from sparse_opt.dialects import arith, memref, scf
from sparse_opt.dialects.memref.dma import DmaStartOp, DmaWaitOp
from sparse_opt.ir import Builder, Op, Value, element_type
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern
from sparse_opt.transforms.expand.sparse_decompose.rules import replace_each


def decompose(root: Op) -> None:
    replace_each(root, [lower_clone, lower_dealloc.bind(Helpers()), _distinct, _start, _wait])


@pattern(memref.DistinctObjectsOp)
def _distinct(op: memref.DistinctObjectsOp, b: Rewriter) -> Outcome:
    return b.replace(op, list(op.operands))


def _advanced(b: Builder, buffer: Value, start: Sequence[Value], steps: Value) -> list[Value]:
    """The subscripts that many elements on, in row-major order."""
    subscripts, carry = list(start), steps
    for dim in reversed(range(len(start))):
        subscripts[dim] = total = arith.addi(b, start[dim], carry)
        if dim:
            size = memref.dim(b, buffer, dim)
            carry, subscripts[dim] = arith.divui(b, total, size), arith.remui(b, total, size)
    return subscripts


@pattern(DmaStartOp)
def _start(op: DmaStartOp, b: Rewriter) -> Outcome:
    (source, *origin), (target, *place), (count,), _, strides = op.parts()
    if strides or element_type(source.type) is not element_type(target.type):
        return NoMatch("only a copy without a stride, of one type of element, has a meaning here")
    with scf.for_(b, arith.index_constant(b, 0), count) as loop:
        element = memref.load(b, source, _advanced(b, source, origin, loop.index))
        memref.store(b, element, target, _advanced(b, target, place, loop.index))
    return b.erase(op)


@pattern(DmaWaitOp)
def _wait(op: DmaWaitOp, b: Rewriter) -> Outcome:
    return b.erase(op)
