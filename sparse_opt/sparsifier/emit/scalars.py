"""Builds the scalar ops of an expression."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sparse_opt.algebra import at_zero
from sparse_opt.algebra.expression import Apply, Element, Expr, Invariant, LoopIndex, Zero, fold
from sparse_opt.dialects import arith, linalg, sparse_tensor
from sparse_opt.ir import (
    AffineBinary,
    AffineConstant,
    AffineDim,
    AffineExpr,
    Builder,
    Op,
    Region,
    Value,
    registry,
)
from sparse_opt.sparsifier.reader import KernelReader, Site

_REBUILT = {**at_zero.ALWAYS_SPARSE, **at_zero.DIVISIONS, **at_zero.SHIFTS}
WIDENED = "sparse_opt.widened"
"""Marks the cast of a term that the program itself would add as it is."""
_MEANINGFUL_ATTRIBUTES = ("predicate", "roundingmode", WIDENED)
"""Of those ops mlir-opt keeps no other attributes, such as fast-math flags."""


def subscript_value(b: Builder, subscript: AffineExpr, indices: Sequence[Value]) -> Value:
    if isinstance(subscript, AffineDim):
        return indices[subscript.position]
    if isinstance(subscript, AffineConstant):
        return arith.index_constant(b, subscript.value)
    assert isinstance(subscript, AffineBinary)
    lhs, rhs = (subscript_value(b, side, indices) for side in (subscript.lhs, subscript.rhs))
    if subscript.kind == "mod":
        return arith.subi(b, lhs, arith.muli(b, arith.floordivsi(b, lhs, rhs), rhs))
    builders = {
        "+": arith.addi,
        "*": arith.muli,
        "floordiv": arith.floordivsi,
        "ceildiv": arith.ceildivsi,
    }
    return builders[subscript.kind](b, lhs, rhs)


class Scalars(NamedTuple):
    """Computes expressions at one point of the loops. None stands for no value."""

    b: Builder
    reader: KernelReader
    indices: Sequence[Value]
    read: Callable[[Element], Value]

    def compute(self, root: Expr | None) -> Value | None:
        return fold(root, self._compute_node) if root else None

    def compute_selected(self, node: Apply) -> tuple[Value, Value] | None:
        """For a sparse_tensor.select: whether it keeps its operand, and the operand."""
        values = [self.compute(operand) for operand in node.operands]
        return (self._selects(node, values), values[0]) if values[0] else None

    def _compute_node(self, node: Expr, values: list[Value | None]) -> Value | None:
        match node:
            case Element():
                return self.read(node)
            case Invariant():
                return self.reader.invariants[node.slot]
            case LoopIndex():
                return self.indices[node.loop]
            case Zero():
                return arith.zero(self.b, node.type)
        assert isinstance(node, Apply)
        if None in values:
            behaviour, present = node.op.at_zero, [v is not None for v in values]
            if behaviour.is_absent(present):
                return None
            if (passed := behaviour.passed_on(present)) is not None:
                return values[passed]
            if behaviour.negation:
                return self._create(behaviour.negation, node, self._zero_filled(node, values, 1))
        if node.op.is_semiring:
            return self._semiring(node, values)
        operands = self._zero_filled(node, values)
        if node.op.name in _REBUILT:
            return self._create(node.op.name, node, operands)
        op, result, inputs = self._site(node)
        return self.b.clone(op, dict(zip(inputs, operands, strict=True))).results[result]

    def _site(self, node: Apply) -> Site:
        return self.reader.sites[node.op.site]

    def _zero_filled(
        self, node: Apply, values: Sequence[Value | None], first: int = 0
    ) -> list[Value]:
        pairs = zip(values[first:], node.op.input_types[first:], strict=True)
        return [value or arith.zero(self.b, type) for value, type in pairs]

    def _create(self, name: str, node: Apply, operands: Sequence[Value]) -> Value:
        kind = registry.find_op(name)
        assert kind is not None
        attributes = {
            key: self._site(node).op.attributes.get(key) for key in _MEANINGFUL_ATTRIBUTES
        }
        return self.b.value(kind, *operands, type=node.op.type, attributes=attributes)

    def _semiring(self, node: Apply, values: list[Value | None]) -> Value | None:
        op, first = self._site(node).op, values[0]
        if isinstance(op, sparse_tensor.SelectOp):
            assert first is not None
            keeps = self._selects(node, values)
            return arith.select(self.b, keeps, first, arith.zero(self.b, first.type))
        if isinstance(op, sparse_tensor.UnaryOp):
            region = op.present_region if first else op.absent_region
            return self._inline(node, values, region, [first] if first else [])
        arguments = [value for value in values[:2] if value]
        region = op.regions[0]
        if isinstance(op, sparse_tensor.BinaryOp) and len(arguments) == 1:
            region = op.left_region if first else op.right_region
        return self._inline(node, values, region, arguments)

    def _selects(self, node: Apply, values: Sequence[Value | None]) -> Value:
        test = self._site(node).op.regions[0]
        keeps = values[0] and self._inline(node, values, test, [values[0]])
        assert keeps is not None
        return keeps

    def _inline(
        self, node: Apply, values: Sequence[Value | None], region: Region, arguments: list[Value]
    ) -> Value | None:
        if not region.blocks:
            return None
        site = self._site(node)
        own = len(site.op.operands)
        mapping = dict(zip(site.inputs[own:], self._zero_filled(node, values, own), strict=True))
        mapping.update(zip(region.entry.arguments, arguments, strict=True))
        *ops, terminator = region.entry
        for op in ops:
            fetched = self._fetch_for(op, mapping)
            mapping.update(fetched)
            self.b.clone(op, mapping)
            # The next op loads its own, as in mlir-opt.
            for value in fetched:
                del mapping[value]
        result = terminator.operands[0]
        return mapping.get(result) or self._fetch_for(terminator, mapping).get(result, result)

    def _fetch_for(self, op: Op, mapping: dict[Value, Value]) -> dict[Value, Value]:
        """The loop indices and dense elements that an op of a region takes from the body."""
        fetched: dict[Value, Value] = {}
        for value in (value for inner in op.walk() for value in inner.operands):
            if value in mapping or value in fetched or value.block is not self.reader.op.body:
                continue
            if isinstance(value.op, linalg.IndexOp):
                fetched[value] = self.indices[value.op.dim.value]
            else:
                fetched[value] = self.read(Element(value.index))
        return fetched
