"""The scalar ops of one kernel.

What is sparse here is written so that the sparsifier sees it from the ops alone: as sums and
products, and as semiring ops where they would not show it, as for `a != 0`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce

from sparse_opt.dialects import arith, linalg, sparse_tensor, tensor
from sparse_opt.frontend import fusion, graph, scalars
from sparse_opt.frontend.graph import Node, Use
from sparse_opt.ir import Block, Builder, Region, Type, Value, end_of, i1, i64, index

_PLAINLY_SPARSE = ("copy", "multiply", "negative", "square", "absolute", "where", "bitwise_and")
_UNIONS = ("add", "subtract", "bitwise_or", "bitwise_xor")
"""With a number, even zero, these would store every element."""


class Body:
    def __init__(
        self,
        b: Builder,
        outside: dict[Node, Value],
        fused: set[Node],
        reads: dict[Use, Value],
        loops: Sequence[int],
    ) -> None:
        """`loops` has the kernel's loop for each axis of its node."""
        self.b, self.outside, self.fused, self.loops = b, outside, fused, loops
        self.known = reads

    def __getitem__(self, use: Use) -> Value:
        if use not in self.known:
            is_inside = use.node in self.fused
            self.known[use] = self.compute(use) if is_inside else self.outside[use.node]
        return self.known[use]

    def compute(self, use: Use) -> Value:
        b, (node, dims) = self.b, use
        if isinstance(node, graph.Iota):
            return arith.index_cast(b, linalg.index(b, self.loops[dims[0]]), i64)
        operands = [self[inner.through(dims)] for inner in fusion.uses_of(node)]
        if isinstance(node, graph.Gather):
            subscripts = [arith.index_cast(b, operand, index) for operand in operands]
            return tensor.extract(b, self.outside[node.source], subscripts)
        assert isinstance(node, graph.Apply)
        sparse = [n for n, inner in enumerate(node.uses) if inner.node.encoding and node.encoding]
        if node.name == "where" and sparse and sparse[0] == 0 and 1 not in sparse:
            return self._chosen_by_entries(node, *operands)
        is_plain = node.name in _PLAINLY_SPARSE or (node.name == "cast" and node.dtype.kind != "b")
        if not sparse or is_plain or (node.name in _UNIONS and len(sparse) > 1):
            return self._apply(node, operands)
        if len(sparse) > 1:
            if node.dtype.kind != "b":
                return self._apply(node, operands)
            either = arith.ori(b, *(self._one_if_stored(operand, i1) for operand in operands))
            return arith.andi(b, either, self._apply(node, operands))
        before, (entry, *after) = operands[: sparse[0]], operands[sparse[0] :]
        return self._if_stored(entry, lambda value: self._apply(node, [*before, value, *after]))

    def combine(self, node: Node, total: Value) -> Value:
        assert isinstance(node, graph.Reduce)
        b, rule = self.b, self._rule(node.name, node)
        masked = fusion.masked_term(node, self.fused)
        if masked is None or node.term.encoding:
            return rule(total, self[node.term.whole])
        test, term = (self[use] for use in masked)
        identity = scalars.number(b, graph.identity_of(node.name, node.dtype), total.type)
        chosen = arith.select(b, test, term, identity)
        entry = self._rule("multiply", node)(self._one_if_stored(test, total.type), chosen)
        step = self._region([total.type] * 2, rule)
        kind = sparse_tensor.ReduceOp
        return b.create(kind, total, entry, identity, results=[total.type], regions=[step]).result

    def _rule(self, name: str, like: Node) -> Callable[..., Value]:
        rule = scalars.rule_for(name, like.dtype)
        assert rule is not None
        return partial(rule, self.b)

    def _apply(self, node: graph.Apply, operands: Sequence[Value]) -> Value:
        last = node.uses[-1].node
        if node.name == "cast":
            return scalars.cast(self.b, operands[0], last.dtype, node.dtype)
        rule = self._rule(node.name, last)
        return reduce(rule, operands) if node.name == "multiply" else rule(*operands)

    def _chosen_by_entries(self, node: graph.Apply, test: Value, x: Value, y: Value) -> Value:
        """`where(test, x, y)` for a dense `x`."""
        b, zero = self.b, arith.zero(self.b, x.type)
        one = self._one_if_stored(test, x.type)
        chosen = self._rule("multiply", node)(one, arith.select(b, test, x, zero))
        if not node.uses[2].node.encoding:
            return chosen
        others = self._one_if_stored(y, x.type), arith.select(b, test, zero, y)
        return self._rule("add", node)(chosen, self._rule("multiply", node)(*others))

    def _one_if_stored(self, entry: Value, type: Type) -> Value:
        return self._if_stored(entry, lambda _: arith.one(self.b, type))

    def _if_stored(self, entry: Value, compute: Callable[[Value], Value]) -> Value:
        present = self._region([entry.type], compute)
        results, regions = present.entry.terminator.operand_types, [present, Region()]
        return self.b.create(sparse_tensor.UnaryOp, entry, results=results, regions=regions).result

    def _region(self, types: Sequence[Type], compute: Callable[..., Value]) -> Region:
        block = Block(types, self.b.loc)
        with self.b.at(end_of(block)):
            sparse_tensor.yield_(self.b, compute(*block.arguments))
        return Region(block)
