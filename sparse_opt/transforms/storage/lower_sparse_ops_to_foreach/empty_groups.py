"""Pads a new n:m tensor that is read without any insertion.

Loops expect n entries in each group. A tensor that is yet to be filled must stay as it is, since
its insertions would find every group full.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sparse_opt.dialects import bufferization, func, tensor
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.dialects.shaped.sizes import as_value, mix
from sparse_opt.formats import is_sparse, levels_of
from sparse_opt.ir import Builder, Op, SymbolTables, Value, after
from sparse_opt.ir.traits import TERMINATOR
from sparse_opt.sparsifier.origins import is_fresh
from sparse_opt.storage import filling

_BLIND_TO_ENTRIES = (bufferization.DeallocTensorOp, st.LvlOp, tensor.DimOp)


def pad_empty_tensors(module: Op, *, on_grid: bool) -> None:
    symbols = SymbolTables()
    for op in module.walk():
        if op.results and is_fresh(op.results[0]) and _has_groups(op.result):
            _pad_for_readers(op, symbols, on_grid=on_grid)


def _has_groups(value: Value) -> bool:
    return is_sparse(value.type) and levels_of(value).lvl_types[-1].is_padded


def _pad_for_readers(op: Op, symbols: SymbolTables, *, on_grid: bool) -> None:
    b, users = Builder(after(op), op.loc), list(op.result.users)
    others = [user for user in users if not _leads_to_insertion(op.result, user, symbols)]
    readers = [user for user in others if not isinstance(user, _BLIND_TO_ENTRIES)]
    if readers and len(others) == len(users):
        op.result.replace_uses(_padded(b, op, on_grid=on_grid), users)
    elif readers:
        op.result.replace_uses(_padded(b, b.clone(op), on_grid=on_grid), readers)


def _padded(b: Builder, empty: Op, *, on_grid: bool) -> Value:
    """By insertions, since LLVM's runtime library pads nothing itself."""
    plain = levels_of(empty.result).with_encoding(None)
    sizes = [as_value(b, size) for size in mix(plain.shape, empty.operands)]
    zeros = filling.allocate_zeros(b, plain, sizes)
    if on_grid:
        from sparse_opt.storage.bulk import can_fill, stand_ins  # noqa: PLC0415 - start-up

        if can_fill(new := levels_of(empty.result)):
            return stand_ins.replace(b, zeros, new, sizes)
    return filling.finish_insertions(b, filling.insert_groups(b, zeros, empty.result))


def _leads_to_insertion(value: Value, user: Op, symbols: SymbolTables) -> bool:
    uses, seen = [(value, user)], {value}
    for used, op in uses:
        is_finish = isinstance(op, st.LoadOp) and op.has_inserts
        if is_finish or isinstance(op, tensor.InsertOp | st.ExpandOp | st.CompressOp):
            return True
        for later in _later_names(used, op, symbols):
            if later not in seen and _has_groups(later):
                seen.add(later)
                uses += [(later, next_user) for next_user in later.users]
    return False


def _later_names(value: Value, user: Op, symbols: SymbolTables) -> Iterator[Value]:
    """At least the values that `user` may hand `value` on to."""
    if isinstance(user, st.ForeachOp) and value not in user.init_args:
        return
    holders: Sequence[Op | None] = [user.parent_op if TERMINATOR in user.traits else user]
    if isinstance(user, func.CallOp):
        holders = [symbols.lookup(user, user.callee)]
    elif isinstance(user, func.ReturnOp) and (function := user.enclosing(func.FuncOp)):
        holders = function.callers()
    for holder in filter(None, holders):
        yield from holder.results
        for block in [*user.successors, *(b for region in holder.regions for b in region.blocks)]:
            yield from block.arguments
