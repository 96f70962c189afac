"""Routes a conversion through a sorted list of coordinates, where direct insertion cannot work."""

from __future__ import annotations

from sparse_opt.dialects import arith, bufferization, sparse_tensor
from sparse_opt.dialects.sparse_tensor import ConcatenateOp, ConvertOp, ReorderCOOOp
from sparse_opt.formats import COMPRESSED, Levels, levels_of
from sparse_opt.ir import UNIT, Builder, Op, SparseElementsAttr, TensorType, Value
from sparse_opt.passes.decisions import announce_addition
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern
from sparse_opt.storage import filling
from sparse_opt.storage.sinks import InsertingSink

_DISTINCT = "sparse_opt.distinct_{}"


def mark_distinct(function: Op, argument: int) -> None:
    """For an argument whose callers see to it that no coordinates come twice."""
    function.attributes[_DISTINCT.format(argument)] = UNIT


def may_repeat(tensor: Value) -> bool:
    """Whether two entries may have the same coordinates, as those of a user's COO may."""
    while not all(lvl_type.unique for lvl_type in levels_of(tensor).lvl_types):
        if isinstance(tensor.op, ConcatenateOp):
            return any(map(may_repeat, tensor.op.inputs))
        if tensor.op is None and (owner := tensor.block.parent_op):
            is_first_block = tensor.block is owner.regions[0].entry
            return not (is_first_block and _DISTINCT.format(tensor.index) in owner.attributes)
        if not isinstance(tensor.op, ConvertOp | ReorderCOOOp):
            return True
        tensor = tensor.op.operands[0]
    return False


def starts_over(tensor: Value) -> bool:
    """Whether a repeated coordinate may have lower levels of its own, which breaks their order."""
    return may_repeat(tensor) and levels_of(tensor).repeating_parent is not None


def is_sorted(tensor: Value) -> bool:
    return levels_of(tensor).is_all_ordered and not starts_over(tensor)


def takes_any_order(target: Levels) -> bool:
    """Whether entries can be inserted as they come."""
    unordered = not any(lvl_type.ordered for lvl_type in target.lvl_types)
    return target.is_all_dense or (unordered and target.is_coo(unique=False))


def is_sparse_constant(tensor: Value) -> bool:
    return isinstance(tensor.constant, SparseElementsAttr)


def _comes_in_order(source: Value, target: Levels) -> bool:
    levels = levels_of(source)
    if levels.dim_to_lvl is not target.dim_to_lvl:
        return is_sparse_constant(source) and target.is_permutation
    if starts_over(source):
        return False
    pairs = zip(levels.lvl_types, target.lvl_types, strict=True)
    return levels.is_all_ordered or all(old == new for old, new in pairs)


def needs_sort(op: ConvertOp | ConcatenateOp) -> bool:
    target = levels_of(op.result)
    if not target.has_encoding:
        return False
    if target.is_all_dense:
        # Only sorting brings repeated coordinates together to be summed.
        return any(may_repeat(v) and not is_sorted(v) for v in op.operands)
    if takes_any_order(target):
        return target.lvl_types[0].unique and any(map(may_repeat, op.operands))
    if isinstance(op, ConvertOp):
        return not (target.lvl_types[-1].is_padded or _comes_in_order(op.source, target))
    appends = op.dimension.value == 0 and target.is_identity
    return not (appends and all(_comes_in_order(part, target) for part in op.inputs))


def list_type(target: Levels) -> TensorType:
    """An unordered list for `sort_into` in which coordinates may repeat."""
    type = target.coo_type(ordered=False)
    if target.lvl_rank > 1:
        return type
    repeating = (COMPRESSED.replace(unique=False, ordered=False),)
    return target.with_encoding(levels_of(type).encoding.replace(lvl_types=repeating))


def _sum_into_vector(b: Builder, source: Value, target: Levels, *, widens: bool) -> Value:
    """A list with one level can be sorted only if it is unique, so this one gets a second."""
    column = levels_of(TensorType((*target.dim_shape, 1), target.element))
    sizes = filling.dimension_sizes(b, source)
    zero, one = arith.index_constant(b, 0), arith.index_constant(b, 1)
    listed = InsertingSink(b, column.coo_type(ordered=False), [*sizes, one])
    listed.take(filling.moved_entries(b, source, lambda at: [*at, zero]))
    ordered = sparse_tensor.reorder_coo(
        b, listed.finish(), column.coo_type(ordered=True), sparse_tensor.HYBRID_QUICK_SORT
    )
    summed = InsertingSink(b, target.type, sizes)
    summed.take_summed(filling.entries_of(b, ordered), column.type, widens=widens)
    bufferization.dealloc_tensor(b, ordered)
    return summed.finish()


def sort_into(
    rewriter: Rewriter, unordered: Value, target: Levels, *, repeats: bool, widens: bool
) -> Value:
    """Sorts a temporary list of coordinates, converts it to `target`, and frees it."""
    announce_addition(rewriter, "sort", "entries come in another order than they are to be stored")
    if not levels_of(unordered).is_coo():
        result = _sum_into_vector(rewriter, unordered, target, widens=widens)
        bufferization.dealloc_tensor(rewriter, unordered)
        return result
    ordered_type = target.coo_type(ordered=True)
    ordered = sparse_tensor.reorder_coo(
        rewriter, unordered, ordered_type, sparse_tensor.HYBRID_QUICK_SORT
    )
    if ordered_type is not target.type:
        result = sparse_tensor.convert(rewriter, ordered, target.type)
    elif repeats:
        # A convert to the same type would fold away, and sum nothing.
        summed = InsertingSink(rewriter, target.type, filling.dimension_sizes(rewriter, ordered))
        summed.take_summed(filling.entries_of(rewriter, ordered), ordered_type, widens=widens)
        result = summed.finish()
    else:
        return ordered
    bufferization.dealloc_tensor(rewriter, ordered)
    return result


@pattern(ConvertOp, ConcatenateOp)
def stage_with_sort(op: ConvertOp | ConcatenateOp, rewriter: Rewriter, widens: bool) -> Outcome:
    if not needs_sort(op):
        return NoMatch("the entries come in an order that the result can take")
    return replace_with_stages(op, rewriter, widens=widens)


def replace_with_stages(
    op: ConvertOp | ConcatenateOp, rewriter: Rewriter, *, widens: bool = False
) -> Outcome:
    """`op` into an unordered COO, a sort, and a conversion that inserts in order."""
    target = levels_of(op.result)
    repeats = any(map(may_repeat, op.operands))
    unordered_type = list_type(target) if repeats else target.coo_type(ordered=False)
    if isinstance(op, ConvertOp) and op.source.type is unordered_type:
        # The sort works in place, and a convert to the same type would fold away.
        unordered = copy_of_list(rewriter, op.source)
    else:
        unordered = rewriter.insert(op.with_parts(op.operands, [unordered_type])).result
    result = sort_into(rewriter, unordered, target, repeats=repeats, widens=widens)
    return rewriter.replace(op, result)


def copy_of_list(rewriter: Rewriter, coo: Value) -> Value:
    sizes = filling.dimension_sizes(rewriter, coo)
    count = sparse_tensor.number_of_entries(rewriter, coo)
    copy = InsertingSink(rewriter, levels_of(coo).type, sizes, count)
    copy.take(filling.entries_of(rewriter, coo))
    return copy.finish()
