"""Rewrites of scalar ops that must not skip absent entries into the semiring ops."""

from __future__ import annotations

from sparse_opt.dialects import arith, linalg, sparse_tensor, tensor
from sparse_opt.formats import has_sparse_level, is_sparse
from sparse_opt.ir import Block, Op, Region, Value, before, end_of, start_of
from sparse_opt.ir.effects import is_effect_free
from sparse_opt.rewrite import REWRITTEN, NoMatch, Outcome, Rewriter, pattern

_CHANGED_BY_ZERO = (
    *(arith.AndIOp, arith.MulIOp, arith.MulFOp),
    *(arith.MinimumFOp, arith.MinSIOp, arith.MinUIOp),
    *(arith.MaximumFOp, arith.MaxSIOp, arith.MaxUIOp),
)


@pattern(linalg.GenericOp)
def reduce_over_absent_entries(op: linalg.GenericOp, rewriter: Rewriter) -> Outcome:
    """A product, minimum or maximum has to see the zeros that are not stored."""
    if len(op.results) != 1 or len(op.inputs) != 1 or not op.has_reduction:
        return NoMatch("the kernel is not a reduction of one tensor")
    element, accumulator = op.body.arguments
    step = op.yielded[0].op
    if not has_sparse_level(op.inputs[0].type) or not isinstance(step, _CHANGED_BY_ZERO):
        return NoMatch("absent entries do not matter")
    if step.operands not in ([element, accumulator], [accumulator, element]):
        return NoMatch("the reduction is not of the plain elements")

    (output,) = op.outputs
    # A custom reduction starts from one value, so it suits only a single output element.
    initial = None if linalg.shape_of(output) else tensor.extract(rewriter, output)
    rewriter.point = start_of(op.body)
    dense = _zero_if_absent(rewriter, element)
    if initial is None:
        return rewriter.replace_uses(element, dense, [step])
    region = Region(Block([element.type] * 2, op.loc))
    custom = rewriter.create(
        sparse_tensor.ReduceOp, dense, accumulator, initial, results=[dense.type], regions=[region]
    )
    with rewriter.at(end_of(region.entry)):
        mapping = dict[Value, Value](zip(step.operands, region.entry.arguments, strict=True))
        sparse_tensor.yield_(rewriter, rewriter.clone(step, mapping).result)
    return rewriter.replace(step, custom)


def _zero_if_absent(rewriter: Rewriter, element: Value) -> Value:
    present, absent = Block([element.type], rewriter.loc), Block()
    regions = [Region(present), Region(absent)]
    op = rewriter.create(sparse_tensor.UnaryOp, element, results=[element.type], regions=regions)
    with rewriter.at(end_of(present)):
        sparse_tensor.yield_(rewriter, present.arguments[0])
    with rewriter.at(end_of(absent)):
        sparse_tensor.yield_(rewriter, arith.zero(rewriter, element.type))
    return op.result


@pattern(linalg.GenericOp)
def select_as_binary(op: linalg.GenericOp, rewriter: Rewriter) -> Outcome:
    """A choice between two elements is absent where both are."""
    selects = [inner for inner in op.body if isinstance(inner, arith.SelectOp)]
    if not selects or not any(map(is_sparse, op.operand_types)):
        return NoMatch("the kernel is not a sparse one with a select")
    sparse = _sparse_values(op)
    selects = [select for select in selects if _can_be_binary(select, op, sparse)]
    binaries = [_binary_for(select, sparse, rewriter) for select in selects]
    for select, binary in zip(selects, binaries, strict=True):
        rewriter.replace(select, binary)
    return REWRITTEN if selects else NoMatch("no select chooses between elements by a dense test")


def _sparse_values(op: linalg.GenericOp) -> set[Value]:
    """The values of the body that depend on an element that may be absent."""
    pairs = zip(op.body.arguments, op.operand_types, strict=True)
    found: set[Value] = {argument for argument, type in pairs if has_sparse_level(type)}
    for inner in op.body:
        if any(operand in found for nested in inner.walk() for operand in nested.operands):
            found.update(inner.results)
    return found


def _can_be_binary(select: Op, op: linalg.GenericOp, sparse: set[Value]) -> bool:
    def is_at_hand(value: Value) -> bool:
        return value not in sparse and (value.op is None or value.block is not op.body)

    condition, *choices = select.operands
    if any(choice.op for choice in choices):
        return False
    test = condition.op
    if is_at_hand(condition):
        return True
    if not isinstance(test, arith.CmpIOp | arith.CmpFOp):
        return False
    # A region sees no sparse element but the two that are chosen between.
    visible = all(side in choices or side not in sparse for side in test.operands)
    return visible and any(map(is_at_hand, test.operands))


def _binary_for(select: Op, sparse: set[Value], rewriter: Rewriter) -> Op:
    condition, left, right = select.operands
    type, test = left.type, condition.op
    rewriter.point = before(select)
    zero = arith.zero(rewriter, type)
    both, only_left, only_right = (Block([type] * count, rewriter.loc) for count in (2, 1, 1))
    regions = [Region(both), Region(only_left), Region(only_right)]
    binary = rewriter.create(sparse_tensor.BinaryOp, left, right, results=[type], regions=regions)
    for block, (x, y) in (
        (both, both.arguments),
        (only_left, (only_left.arguments[0], zero)),
        (only_right, (zero, only_right.arguments[0])),
    ):
        rewriter.point = end_of(block)
        mapping: dict[Value, Value] = {left: x, right: y}
        if test is not None and is_effect_free(test):
            seen = {outer: inner for outer, inner in mapping.items() if outer in sparse}
            mapping[condition] = rewriter.clone(test, seen).results[condition.index]
        sparse_tensor.yield_(rewriter, rewriter.clone(select, mapping).result)
    return binary
