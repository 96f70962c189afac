"""Reads a linalg op into the values of the algebra."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from functools import cached_property, partial
from typing import Any, NamedTuple

from sparse_opt.algebra.at_zero import KEEPS_ZERO, TABLE, UNKNOWN, AtZero
from sparse_opt.algebra.declined import Declined, Reason
from sparse_opt.algebra.expression import (
    Apply,
    Element,
    Expr,
    Invariant,
    LoopIndex,
    Number,
    ScalarOp,
    Zero,
    applications,
    constant_number,
    fold,
    is_relu,
    nodes,
)
from sparse_opt.algebra.kernel import Kernel
from sparse_opt.algebra.loop_nest import Contents, KernelOperand, LoopNest
from sparse_opt.dialects import arith, linalg, scalar_table, sparse_tensor
from sparse_opt.formats import has_sparse_level, is_sparse, levels_of
from sparse_opt.ir import AffineMap, IntegerAttr, MemRefType, Op, TensorType, Value
from sparse_opt.ir.effects import is_effect_free, is_removable
from sparse_opt.sparsifier.origins import is_all_zero, is_fresh, uncut, zero_padding

SORTED = "sorted"
"""The attribute by which sparse-reinterpret-map says that the loops are in their final order."""
LEGALIZED = "legalized"
"""The unit attribute for `Kernel.is_legalized`."""
SAME_PATTERN = "sparse_opt.same_pattern_{}"
"""The attribute for an input that stores just the entries of another, whose number it gives."""
HAS_TERMS = "sparse_opt.has_terms"
"""The unit attribute for a kernel that only runs where none of its reduction loops is empty."""

SEMIRING_OPS = (
    sparse_tensor.UnaryOp,
    sparse_tensor.BinaryOp,
    sparse_tensor.ReduceOp,
    sparse_tensor.SelectOp,
)

_MOST_REPEATED_NODES = 256
_SLOW_OP = 64
_ARRAYS = TensorType | MemRefType
_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


def is_sparse_kernel(op: Op) -> bool:
    return isinstance(op, linalg.StructuredOp) and any(map(is_sparse, op.operand_types))


def read_nest(op: linalg.StructuredOp) -> LoopNest:
    first: dict[Value, int] = {}
    operands = tuple(
        KernelOperand(
            value.type,
            map,
            first.setdefault(value, number),
            _contents(value) if number >= len(op.inputs) else Contents.ANYTHING,
            op.reads_operand(number),
            zero_padding(value) is not None,
            uncut(value) is None,
        )
        for number, (value, map) in enumerate(zip(op.operands, op.indexing_maps, strict=True))
    )
    is_reduction = tuple(kind == linalg.REDUCTION for kind in op.iterator_types)
    return LoopNest(operands, is_reduction, AffineMap.identity(len(is_reduction)))


def _contents(value: Value) -> Contents:
    if is_fresh(value):
        return Contents.NOTHING
    return Contents.ZEROS if is_all_zero(value) else Contents.ANYTHING


def why_unreadable(op: linalg.StructuredOp) -> Declined | None:
    """What keeps an op from being a `Kernel`."""
    if not isinstance(op, linalg.GenericOp):
        return Declined(Reason.MAP if isinstance(op, linalg.MapOp) else Reason.NAMED_OP)
    if not op.is_on_tensors:
        return Declined(Reason.BUFFERS)
    return None if len(op.outputs) == 1 else Declined(Reason.SEVERAL_RESULTS)


class Site(NamedTuple):
    """Where a `ScalarOp` came from."""

    op: Op
    result: int
    inputs: Sequence[Value]


class KernelReader:
    """Remembers what each node stands for, so that code can be built from it."""

    def __init__(self, op: linalg.StructuredOp) -> None:
        self.op = op
        self.sites: list[Site] = []
        self.invariants: list[Value] = []

    @cached_property
    def kernel(self) -> Kernel:
        """For an op on tensors that has one result."""
        op, root = self.op, self.expression()
        marks = SORTED in op.attributes, LEGALIZED in op.attributes
        return Kernel(read_nest(op), _as_tree(root), *marks, self._fault(root))

    def expression(self, result: int = 0) -> Expr:
        """What the op yields for one of its results, with a node for each value."""
        kernel = self.op
        known: dict[Value, Expr] = {
            argument: Element(leader_of(kernel, n), n)
            if isinstance(value.type, _ARRAYS)
            else self.invariant(value)
            for n, (argument, value) in enumerate(
                zip(kernel.body.arguments, kernel.operands, strict=True)
            )
        }
        for op in kernel.body:
            if isinstance(op, linalg.IndexOp):
                known[op.result] = LoopIndex(op.dim.value)
            elif op.results:
                inputs = [*op.operands, *(v for v in captured(op) if not self._is_fetched(op, v))]
                operands = [known.get(value) or self.invariant(value) for value in inputs]
                known.update((value, self.apply(value, inputs, operands)) for value in op.results)
        return known.get(kernel.yielded[result]) or self.invariant(kernel.yielded[result])

    def invariant(self, value: Value) -> Invariant:
        self.invariants.append(value)
        return Invariant(len(self.invariants) - 1, constant_number(value.constant))

    def apply(self, result: Value, inputs: Sequence[Value], operands: Sequence[Expr]) -> Apply:
        op = result.op
        assert op is not None
        site, types = len(self.sites), tuple(value.type for value in inputs)
        self.sites.append(Site(op, result.index, inputs))
        is_quiet = all(map(is_removable, [op, *_inner_ops(op)]))
        constant, compute = constant_number(result.constant), None
        if op.name in scalar_table.TABLE:
            compute = partial(_computed, scalar_table.evaluator(op), result.index)
        read = ScalarOp(op.name, site, result.type, types, at_zero(op), compute, constant, is_quiet)
        read = read._replace(cost=_cost(op))
        return Apply(
            _semiring(read, op, inputs) if isinstance(op, SEMIRING_OPS) else read, operands
        )

    def _is_fetched(self, op: Op, value: Value) -> bool:
        """A semiring region fetches loop indices and dense inputs itself, if it runs at all."""
        if not isinstance(op, SEMIRING_OPS):
            return False
        if value.op is not None:
            return isinstance(value.op, linalg.IndexOp)
        inputs = self.op.inputs
        return value.index < len(inputs) and not is_sparse(inputs[value.index].type)

    def _fault(self, root: Expr) -> Declined | None:
        used = {self.sites[node.op.site].op: node for node in applications(root)}
        for op in self.op.body:
            if op not in used and op is not self.op.body.last and not is_removable(op):
                self.sites.append(Site(op, 0, ()))
                return Declined(Reason.SIDE_EFFECTS, op.name, site=len(self.sites) - 1)
        for op, node in used.items():
            if node.op.is_semiring and (detail := _semiring_fault(op, node)):
                return Declined(Reason.SEMIRING, detail, site=node.op.site)
        return None


def leader_of(kernel: linalg.StructuredOp, number: int) -> int:
    """The operand at whose positions this one is read, which is mostly itself."""
    leader = kernel.attributes.get(SAME_PATTERN.format(number))
    if isinstance(leader, IntegerAttr) and are_stored_alike(kernel, leader.value, number):
        return leader.value
    return number


def are_stored_alike(kernel: linalg.StructuredOp, first: int, second: int) -> bool:
    """Whether two sparse operands would have each entry at one position, given equal entries."""
    if first not in range(len(kernel.operands)):
        return False
    one, other = (levels_of(kernel.operands[number]) for number in (first, second))
    is_plain = all(type.is_packed and type.unique and type.ordered for type in one.lvl_types)
    return (
        has_sparse_level(one.type)
        and is_plain
        and not (one.encoding.is_slice or other.encoding.is_slice)
        and (one.lvl_types, one.dim_to_lvl) == (other.lvl_types, other.dim_to_lvl)
        and kernel.indexing_maps[first] is kernel.indexing_maps[second]
    )


def captured(op: Op) -> list[Value]:
    """The values of the op's own block that its regions use."""
    if not op.regions:
        return []
    used = (value for inner in op.walk()[1:] for value in inner.operands)
    return list(dict.fromkeys(value for value in used if value.block is op.block))


def _inner_ops(op: Op) -> list[Op]:
    return [child for child in op.children() if child is not child.block.last]


def _cost(op: Op) -> int | None:
    ops = _inner_ops(op) if isinstance(op, SEMIRING_OPS) else [op]
    if not all(is_effect_free(each) and each.is_speculatable() for each in ops):
        return None
    is_quick = (
        o.dialect == "arith" and not isinstance(o, arith.DivFOp | arith.RemFOp) for o in ops
    )
    return sum(1 if quick else _SLOW_OP for quick in is_quick)


def _computed(function: scalar_table.Function, result: int, inputs: Sequence[Any]) -> Number | None:
    try:
        found = function(*inputs)
    except scalar_table.Undefined:
        return None
    number: Number = found[result] if isinstance(found, tuple) else found
    return number


def at_zero(op: Op) -> AtZero:
    """The op's row. A semiring op spells its own, by which of its regions it leaves empty."""
    match op:
        case arith.CmpIOp() | arith.CmpFOp():
            return AtZero(symbol=_RELATIONS.get(op.predicate[-2:], op.predicate))
        case sparse_tensor.UnaryOp():
            return UNKNOWN if op.absent_region.blocks else KEEPS_ZERO
        case sparse_tensor.SelectOp():
            return KEEPS_ZERO
        case sparse_tensor.ReduceOp():
            return AtZero(absorbing=(0, 1))
        case sparse_tensor.BinaryOp():
            identities = (op.right_identity, op.left_identity)
            regions = (op.right_region, op.left_region)
            return AtZero(
                absorbing=tuple(n for n in (0, 1) if not identities[n] and not regions[n].blocks),
                neutral=tuple(n for n in (0, 1) if identities[n]),
                needs_one_of=(0, 1),
            )
    return TABLE.get(op.name, UNKNOWN)


def _semiring(read: ScalarOp, op: Op, inputs: Sequence[Value]) -> ScalarOp:
    """Adds what the op's first region tells, which runs where all operands are present."""
    is_unary, blocks = isinstance(op, sparse_tensor.UnaryOp), op.regions[0].blocks
    is_blind = is_unary and not (blocks and blocks[0].arguments[0].users)
    read = read._replace(is_semiring=True, may_give_nothing=not blocks, asks_presence_only=is_blind)
    last = blocks[0].terminator.operands[0].op if len(blocks) == 1 else None
    if last is None or not at_zero(last).regroups:
        return read
    if isinstance(op, sparse_tensor.ReduceOp) and {*last.operands} == {*blocks[0].arguments}:
        return read._replace(combiner=last.name)
    total = op.block.arguments[-1] if is_unary and op.block.arguments else None
    if total in inputs and total in last.operands and total.has_one_use:
        name = "" if op.regions[1].blocks else last.name
        return read._replace(accumulated_input=inputs.index(total), accumulator=name)
    return read


def _semiring_fault(op: Op, node: Apply) -> str | None:
    if isinstance(op, sparse_tensor.ReduceOp):
        identity = node.operands[2]
        if identity is None or any(isinstance(n, Element | LoopIndex) for n in nodes(identity)):
            return "its identity varies"
    if any(len(region.blocks) > 1 for region in op.regions):
        return "a region has several blocks"
    if any(value.defined_by(sparse_tensor.SelectOp) for value in op.operands):
        return "it takes what select keeps"
    return None


def _as_tree(root: Expr) -> Expr:
    """Gives each use of a value its own node, as mlir-opt does, unless that would be too many."""
    size = fold(root, lambda _, sizes: 1 + sum(size or 0 for size in sizes)) or 0
    has_effects = not all(node.op.is_quiet for node in applications(root))
    if has_effects or size > 2 * len(nodes(root)) + _MOST_REPEATED_NODES:
        return root
    copies: list[Expr] = []
    pending = [(root, False)]
    while pending:
        node, expanded = pending.pop()
        if not isinstance(node, Apply):
            copies.append(copy(node) if isinstance(node, Element) else node)
        elif is_relu(node):
            copies.append(_relu_with_one_load(node))
        elif expanded:
            first = len(copies) - len(node.operands)
            copies[first:] = [Apply(node.op, copies[first:])]
        else:
            pending.append((node, True))
            pending += [(operand, False) for operand in reversed(node.operands) if operand]
    return copies[0]


def _relu_with_one_load(node: Apply) -> Apply:
    test, kept, _ = node.operands
    assert isinstance(test, Apply) and isinstance(kept, Element)
    element, zero = copy(kept), Zero(node.op.type)
    return Apply(node.op, [Apply(test.op, [element, zero]), element, zero])
