"""The sparse-bypass-cache pass.

An ordinary store first reads its cache line, and then keeps it, in place of an operand's. For a
result that is too large to stay in the caches anyway, both are a waste:

    if out is large and out[i, k] starts a cache line:
      out[i, k:k+32] = tile       nontemporal
    else:
      out[i, k:k+32] = tile
"""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.dialects import arith, memref, scf, vector
from sparse_opt.ir import TRUE, Builder, IntegerAttr, Op, Value, before, bit_width, i64, index
from sparse_opt.passes import Pass, option
from sparse_opt.sparsifier.emit.loops import is_kernel_loop
from sparse_opt.targets import Target, target_option
from sparse_opt.targets._loops import aliasing


@dataclass(frozen=True)
class SparseBypassCache(Pass):
    """Store the lines of a large new result, which a kernel only writes, past the caches."""

    least_bytes: int | None = option(
        None, "A smaller result is stored as usual. By default, 3/4 of the shared cache.", minimum=0
    )
    target: Target = target_option()

    def run(self, op: Op) -> None:
        line = self.target.line_bytes
        for store in op.find_all(vector.StoreOp):
            is_whole = _is_new_and_aligned(store.base, line) and _fills_lines(store, line)
            if is_whole and _is_not_read(store):
                self._bypass(store)

    def _bypass(self, store: vector.StoreOp) -> None:
        b, target = Builder(before(store), store.loc), self.target
        least = target.shared_cache_bytes * 3 // 4 if self.least_bytes is None else self.least_bytes
        size = aliasing.size_in_bytes(b, store.base)
        is_large = arith.cmpi(b, "uge", size, arith.index_constant(b, least))
        choice = scf.if_(b, arith.andi(b, is_large, _starts_line(b, store, target)))
        with choice.then():
            b.clone(store).attributes.update(
                nontemporal=TRUE, alignment=IntegerAttr(target.line_bytes, i64)
            )
        with choice.otherwise():
            b.insert(store.detach())


def _is_new_and_aligned(buffer: Value, line_bytes: int) -> bool:
    alloc = buffer.defined_by(memref.AllocOp)
    is_aligned = alloc and alloc.alignment and alloc.alignment.value % line_bytes == 0
    return bool(is_aligned) and aliasing.has_extent(buffer)


def _fills_lines(store: vector.StoreOp, line_bytes: int) -> bool:
    type = store.vector_type
    is_plain = type.rank == 1 and not any(type.scalable) and store.nontemporal is None
    return is_plain and type.shape[0] * bit_width(type.element) % (8 * line_bytes) == 0


def _is_not_read(store: vector.StoreOp) -> bool:
    """Whether the kernel around `store` has no use for the buffer but to store in it."""
    kernels = [op for op in store.ancestors() if is_kernel_loop(op)]
    harmless = vector.StoreOp, vector.MaskedStoreOp, memref.DimOp
    users = (user for user in store.base.users if not isinstance(user, harmless))
    return bool(kernels) and not any(map(kernels[-1].contains, users))


def _starts_line(b: Builder, store: vector.StoreOp, target: Target) -> Value:
    offset = arith.zero(b, index)
    for dimension, subscript in enumerate(store.indices):
        size = memref.dim(b, store.base, dimension)
        offset = arith.addi(b, arith.muli(b, offset, size), subscript)
    line = arith.index_constant(b, target.per_line(store.vector_type.element))
    return arith.cmpi(b, "eq", arith.remui(b, offset, line), arith.zero(b, index))
