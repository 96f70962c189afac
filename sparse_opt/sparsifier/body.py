"""Reads the body of a linalg.generic into an expression."""

from __future__ import annotations

from sparse_opt.dialects import arith, linalg, sparse_tensor
from sparse_opt.formats import is_sparse
from sparse_opt.ir import Op, TensorType, Value
from sparse_opt.ir.effects import is_removable
from sparse_opt.sparsifier import at_zero
from sparse_opt.sparsifier.declined import DeclineError, Reason
from sparse_opt.sparsifier.expression import (
    Apply,
    Element,
    Expr,
    Invariant,
    LoopIndex,
    Zero,
    applications,
    evaluate,
    fold,
    is_element,
    nodes,
)

_MOST_REPEATED_NODES = 256


def read_body(kernel: linalg.StructuredOp, result: int = 0) -> Expr:
    """What the kernel yields for one of its results, with a node for each value."""
    known: dict[Value, Expr] = {
        argument: Element(n) if isinstance(operand.type, TensorType) else Invariant(operand)
        for n, (argument, operand) in enumerate(
            zip(kernel.body.arguments, kernel.operands, strict=True)
        )
    }
    for op in kernel.body:
        if isinstance(op, linalg.IndexOp):
            known[op.result] = LoopIndex(op.dim.value)
            continue
        inputs = [*op.operands, *(v for v in captured(op) if not _is_read_in_place(kernel, op, v))]
        operands = [known.get(value) or Invariant(value) for value in inputs]
        known.update((value, Apply(value, inputs, operands)) for value in op.results)
    yielded = kernel.yielded[result]
    return known.get(yielded) or Invariant(yielded)


def captured(op: Op) -> list[Value]:
    """The values of the op's own block that its regions use."""
    used = (value for inner in op.walk()[1:] for value in inner.operands)
    return list(dict.fromkeys(value for value in used if value.block is op.block))


def _is_read_in_place(kernel: linalg.StructuredOp, op: Op, value: Value) -> bool:
    """A semiring region fetches loop indices and dense inputs itself, if it runs at all."""
    if not isinstance(op, at_zero.SEMIRING_OPS):
        return False
    if value.op is not None:
        return isinstance(value.op, linalg.IndexOp)
    return value.index < len(kernel.inputs) and not is_sparse(kernel.operands[value.index].type)


def as_tree(root: Expr) -> Expr:
    """Gives each use of a value its own node, as mlir-opt does, unless that would be too many."""
    size = fold(root, lambda _, sizes: 1 + sum(size or 0 for size in sizes)) or 0
    has_effects = not all(is_removable(node.op) for node in applications(root))
    if has_effects or size > 2 * len(nodes(root)) + _MOST_REPEATED_NODES:
        return root
    copies: list[Expr] = []
    pending = [(root, False)]
    while pending:
        node, expanded = pending.pop()
        if not isinstance(node, Apply):
            copies.append(Element(node.tensor) if isinstance(node, Element) else node)
        elif _is_relu(node):
            copies.append(_relu_with_one_load(node))
        elif expanded:
            first = len(copies) - len(node.operands)
            copies[first:] = [Apply(node.result, node.inputs, copies[first:])]
        else:
            pending.append((node, True))
            pending += [(operand, False) for operand in reversed(node.operands) if operand]
    return copies[0]


def _is_relu(node: Apply) -> bool:
    """`a > 0 ? a : 0`, or the like with another comparison."""
    if not isinstance(node.op, arith.SelectOp):
        return False
    test, kept, otherwise = node.operands
    if not (isinstance(test, Apply) and isinstance(test.op, arith.CmpIOp | arith.CmpFOp)):
        return False
    zeros = (otherwise, test.operands[1])
    return (
        isinstance(kept, Element)
        and is_element(test.operands[0], kept.tensor)
        and all(zero and not zero.operands and evaluate(zero) == 0 for zero in zeros)
    )


def _relu_with_one_load(node: Apply) -> Apply:
    test, kept, _ = node.operands
    assert isinstance(test, Apply) and isinstance(kept, Element)
    element, zero = Element(kept.tensor), Zero(node.result.type)
    test = Apply(test.result, test.inputs, [element, zero])
    return Apply(node.result, node.inputs, [test, element, zero])


def check_body(kernel: linalg.StructuredOp, root: Expr) -> None:
    """Declines the bodies that the loops could not run faithfully."""
    used = {node.op: node for node in applications(root)}
    for op in kernel.body:
        if op not in used and op is not kernel.body.last and not is_removable(op):
            raise DeclineError(Reason.SIDE_EFFECTS, op.name, op=op)
    for op, node in used.items():
        if isinstance(op, sparse_tensor.ReduceOp):
            identity = node.operands[2]
            if identity is None or any(
                isinstance(part, Element | LoopIndex) for part in nodes(identity)
            ):
                raise DeclineError(Reason.SEMIRING, "its identity varies", op=op)
        if isinstance(op, at_zero.SEMIRING_OPS):
            if any(len(region.blocks) > 1 for region in op.regions):
                raise DeclineError(Reason.SEMIRING, "a region has several blocks", op=op)
            if any(value.defined_by(sparse_tensor.SelectOp) for value in op.operands):
                raise DeclineError(Reason.SEMIRING, "it takes what select keeps", op=op)


def check_stays_sparse(kernel: linalg.StructuredOp, root: Expr) -> None:
    """Declines the bodies for which the loops might have to visit every absent entry."""

    def may_be_absent(node: Expr, operands: list[bool | None]) -> bool:
        if not isinstance(node, Apply):
            return isinstance(node, Element) and is_sparse(kernel.operands[node.tensor].type)
        if any(operands) and not _keeps_sparsity(node):
            raise DeclineError(Reason.SCALAR_OP, node.op.name, op=node.op)
        is_union = at_zero.at_zero(node.op).needs_one_of and node.op.name in at_zero.ALWAYS_SPARSE
        return all(operands) if is_union else any(operands)

    if kernel.has_reduction and not _is_sum(root, len(kernel.inputs)):
        op = root.op if isinstance(root, Apply) else None
        raise DeclineError(Reason.REDUCTION, op.name if op else "", op=op)
    fold(root, may_be_absent)


def _keeps_sparsity(node: Apply) -> bool:
    name = node.op.name
    if name in at_zero.DIVISIONS or name in at_zero.SHIFTS:
        second = node.operands[1]
        assert second is not None
        if name in at_zero.SHIFTS:
            return isinstance(second, Invariant) or evaluate(second) is not None
        return bool(evaluate(second))
    is_semiring = isinstance(node.op, at_zero.SEMIRING_OPS)
    return is_semiring or name in at_zero.ALWAYS_SPARSE or _is_relu(node)


def _is_sum(root: Expr, output: int) -> bool:
    if not isinstance(root, Apply):
        return False
    if isinstance(root.op, sparse_tensor.ReduceOp):
        return True
    behaviour = at_zero.ALWAYS_SPARSE.get(root.op.name)
    if behaviour is None or not behaviour.accumulates:
        return False
    subtracted = None if behaviour.regroups else root.operands[1]
    return subtracted is None or not subtracted.reads(output)
