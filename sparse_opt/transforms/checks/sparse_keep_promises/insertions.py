"""Marks the insertions that the program wrote, for storage lowering to check."""

from __future__ import annotations

from sparse_opt.dialects import linalg, tensor
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import Levels, is_sparse, levels_of
from sparse_opt.ir import UNIT, Builder, Op, StringAttr, before
from sparse_opt.sparsifier.emit.loops import LOOP_TAG
from sparse_opt.storage.order import CHECKS_ORDER
from sparse_opt.transforms.checks.sparse_keep_promises import structure


def distrust(module: Op, *, for_library: bool) -> None:
    loads = [op for op in module.find_all(st.LoadOp) if op.has_inserts]
    written = (
        [op for op in module.walk() if _inserts(op) and not _is_sparsified(op)] if loads else []
    )
    for op in written:
        _by_levels(op).attributes[CHECKS_ORDER] = UNIT
    filled = {levels_of(op.result).lvl_types for op in written}
    for load in loads:
        levels = levels_of(load.result)
        if levels.lvl_types in filled and _escapes_checks(levels, for_library=for_library):
            structure.check_loaded(load)


def _inserts(op: Op) -> bool:
    return isinstance(op, tensor.InsertOp | st.CompressOp) and is_sparse(op.result.type)


def _is_sparsified(op: Op) -> bool:
    tag = StringAttr(linalg.GenericOp.name)
    return any(loop.attributes.get(LOOP_TAG) is tag for loop in op.ancestors())


def _by_levels(op: Op) -> Op:
    """Later passes would build another op, without the mark."""
    levels = levels_of(op.result)
    if not isinstance(op, tensor.InsertOp) or levels.is_identity or not levels.encoding.lvl_to_dim:
        return op
    b = Builder(before(op), op.loc)
    coordinates = st.crd_translate(b, op.indices, st.DIM_TO_LVL, levels.encoding)
    inserted = tensor.insert(b, op.scalar, st.demap(b, op.dest), coordinates)
    op.result.replace_uses(st.remap(b, inserted, levels.type))
    op.erase()
    assert inserted.op is not None
    return inserted.op


def _escapes_checks(levels: Levels, *, for_library: bool) -> bool:
    """A look at the last entry shows neither an earlier equal one, nor a last group left short."""
    is_unique = all(lvl_type.unique for lvl_type in levels.lvl_types)
    is_grouped = for_library and levels.lvl_types[-1].is_padded
    return is_grouped or (is_unique and not levels.is_all_ordered)
