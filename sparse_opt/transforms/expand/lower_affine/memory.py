"""The affine ops that access memory."""

from __future__ import annotations

from sparse_opt.dialects import affine, memref, vector
from sparse_opt.dialects.affine.dma import DmaOp, DmaStartOp
from sparse_opt.dialects.memref import dma
from sparse_opt.ir import Builder, Value
from sparse_opt.rewrite import Outcome, Rewriter, pattern
from sparse_opt.transforms.expand.lower_affine.expressions import compute_all


def _subscripts(b: Builder, op: affine.AccessOp) -> list[Value]:
    return compute_all(b, affine.Applied(op.map, op.indices))


@pattern(affine.LoadOp)
def _load(op: affine.LoadOp, b: Rewriter) -> Outcome:
    return b.replace(op, memref.load(b, op.memref, _subscripts(b, op)))


@pattern(affine.StoreOp)
def _store(op: affine.StoreOp, b: Rewriter) -> Outcome:
    return b.replace(op, memref.store(b, op.value, op.memref, _subscripts(b, op)))


@pattern(affine.VectorLoadOp)
def _vector_load(op: affine.VectorLoadOp, b: Rewriter) -> Outcome:
    return b.replace(op, vector.load(b, op.memref, _subscripts(b, op), op.value.type))


@pattern(affine.VectorStoreOp)
def _vector_store(op: affine.VectorStoreOp, b: Rewriter) -> Outcome:
    return b.replace(op, vector.store(b, op.value, op.memref, _subscripts(b, op)))


@pattern(affine.PrefetchOp)
def _prefetch(op: affine.PrefetchOp, b: Rewriter) -> Outcome:
    hints = {"isWrite": op.is_write, "localityHint": op.locality, "isDataCache": op.is_data}
    b.create(memref.PrefetchOp, op.memref, _subscripts(b, op), attributes=hints)
    return b.erase(op)


@pattern(DmaOp)
def _dma(op: DmaOp, b: Rewriter) -> Outcome:
    places, (count, *strides) = op.places()
    *ends, tag = ([buffer, *compute_all(b, subscripts)] for buffer, subscripts in places)
    if isinstance(op, DmaStartOp):
        b.create(dma.DmaStartOp, [*ends[0], *ends[1], count, *tag, *strides])
    else:
        b.create(dma.DmaWaitOp, tag[0], tag[1:], count)
    return b.erase(op)


PATTERNS = [_load, _store, _vector_load, _vector_store, _prefetch, _dma]
