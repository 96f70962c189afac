"""The sparse-narrow-stores pass.

    wide = alloc; ... wide[i, k:k+32] = tile ...
    out = alloc; out[:, :] = f32(wide[:, :])

is what sparse-widen-outputs leaves once the sums are in registers. It becomes

    out = alloc; ... out[i, k:k+32] = f32(tile) ...
"""

from __future__ import annotations

from sparse_opt.dialects import arith, memref, vector
from sparse_opt.ir import Builder, MemRefType, Op, Value, before, with_element
from sparse_opt.passes import Pass
from sparse_opt.targets._loops.fills import ranges_of

_STORES = memref.StoreOp, vector.StoreOp, vector.MaskedStoreOp


class SparseNarrowStores(Pass):
    """Store straight into a narrow result what would only be stored in f64 and then truncated."""

    def run(self, op: Op) -> None:
        for truncation in op.find_all(arith.TruncFOp):
            match truncation.block.parent_op.children() if truncation.block.parent_op else []:
                case [memref.LoadOp() as load, _, memref.StoreOp() as store, _]:
                    if _is_plain_copy(load, truncation, store):
                        _try_to_merge(load, store)


def _is_plain_copy(load: memref.LoadOp, truncation: arith.TruncFOp, store: memref.StoreOp) -> bool:
    is_chain = truncation.operands == [load.result] and store.value is truncation.result
    return (
        is_chain and not truncation.attributes.get("roundingmode") and load.indices == store.indices
    )


def _try_to_merge(load: memref.LoadOp, store: memref.StoreOp) -> None:
    wide, narrow = (op.memref.defined_by(memref.AllocOp) for op in (load, store))
    if not (wide and narrow and wide.block is narrow.block and wide.is_before(narrow)):
        return
    type = narrow.result.typed(MemRefType)
    if wide.operands != narrow.operands or with_element(wide.result.type, type.element) is not type:
        return
    copy = _nest_around(load, wide)
    if copy is None or any(_comes_before(user, copy) for user in narrow.result.users):
        return
    users = [user for user in wide.result.users if user is not load]
    stores = [user for user in users if not isinstance(user, memref.DimOp | memref.DeallocOp)]
    if not all(isinstance(op, _STORES) and _comes_before(op, copy) for op in stores):
        return
    copy.erase()
    narrow.move_before(wide)
    for user in users:
        if isinstance(user, memref.DeallocOp):
            user.erase()
    for user in stores:
        _narrow(user, narrow.result)
    wide.result.replace_uses(narrow.result)
    wide.erase()


def _nest_around(load: memref.LoadOp, allocation: Op) -> Op | None:
    """The loops, in the block of `allocation`, that do nothing but run through the subscripts."""
    op: Op = load
    counters: list[Value] = []
    while op.block is not allocation.block:
        loop = op.parent_op
        if (
            not (loop and ranges_of(loop))
            or loop.results
            or (counters and len(loop.children()) != 2)
        ):
            return None
        op, counters = loop, [counter for counter, _ in ranges_of(loop)] + counters
    return op if counters and counters == [*load.indices] else None


def _comes_before(user: Op, nest: Op) -> bool:
    holder = nest.block.ancestor_of(user)
    return holder is not None and holder.is_before(nest)


def _narrow(store: Op, buffer: Value) -> None:
    position = len(store.operands) - 1 if isinstance(store, vector.MaskedStoreOp) else 0
    value, element = store.operands[position], buffer.typed(MemRefType).element
    b = Builder(before(store), store.loc)
    store.set_operand(position, arith.truncf(b, value, with_element(value.type, element)))
