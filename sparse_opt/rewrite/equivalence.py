"""Whether two ops, or two regions, compute the same."""

from __future__ import annotations

from sparse_opt.ir import Block, Op, Region, UnregisteredOp, Value
from sparse_opt.ir.traits import COMMUTATIVE


def op_shape(op: Op) -> tuple[object, ...]:
    """A key that is equal for ops that differ only in operands, successors and regions."""
    kind = (op.name, op.properties) if isinstance(op, UnregisteredOp) else type(op)
    attributes, results = frozenset(op.attributes.items()), op.results
    if len(results) == 1:
        return kind, attributes, results[0].type
    return kind, attributes, *[result.type for result in results]


def same_regions(left: Op, right: Op, paired: dict[Value, Value] | None = None) -> bool:
    """Whether the regions of two ops are equal but for the names of their own values."""
    paired = {} if paired is None else paired
    return len(left.regions) == len(right.regions) and all(
        _same_region(a, b, paired) for a, b in zip(left.regions, right.regions, strict=True)
    )


def _same_region(left: Region, right: Region, paired: dict[Value, Value]) -> bool:
    if len(left.blocks) != len(right.blocks):
        return False
    blocks = dict(zip(left.blocks, right.blocks, strict=True))
    for a, b in blocks.items():
        if a.argument_types != b.argument_types:
            return False
        paired.update(zip(a.arguments, b.arguments, strict=True))
        first, second = a.first, b.first
        while first is not None and second is not None:
            if not _same_op(first, second, paired, blocks):
                return False
            first, second = first.next, second.next
        if first is not second:
            return False
    return True


def _same_op(left: Op, right: Op, paired: dict[Value, Value], blocks: dict[Block, Block]) -> bool:
    if op_shape(left) != op_shape(right):
        return False
    operands = [paired.get(value, value) for value in left.operands]
    if operands != right.operands and not (
        COMMUTATIVE in left.traits and sorted(operands, key=id) == sorted(right.operands, key=id)
    ):
        return False
    paired.update(zip(left.results, right.results, strict=True))
    successors = tuple(blocks[block] for block in left.successors)
    return successors == right.successors and same_regions(left, right, paired)
