"""What a kernel computes at one point of its loops, as a DAG of immutable nodes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from sparse_opt.dialects import arith, scalar_table
from sparse_opt.ir import ArrayAttr, Attribute, FloatAttr, IntegerAttr, Op, Type, Value
from sparse_opt.sparsifier.at_zero import SEMIRING_OPS, at_zero

T = TypeVar("T")

_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


class Expr:
    """Nodes are compared by identity."""

    operands: tuple[Expr | None, ...] = ()
    """None stands for an operand that is known to be absent."""
    tensors = 0
    """A bit for each operand of the kernel whose element is read."""
    node_order: list[Expr] | None = None
    """What `nodes` found, since an expression never changes."""

    def reads(self, tensor: int) -> bool:
        return bool(self.tensors >> tensor & 1)


class Element(Expr):
    """The current element of one of the kernel's operands."""

    def __init__(self, tensor: int) -> None:
        self.tensor = tensor
        self.tensors = 1 << tensor


class Invariant(Expr):
    """A value from outside the kernel."""

    def __init__(self, value: Value) -> None:
        self.value = value


class LoopIndex(Expr):
    def __init__(self, loop: int) -> None:
        self.loop = loop


class Zero(Expr):
    """A zero that has to be stored."""

    def __init__(self, type: Type) -> None:
        self.type = type


class Apply(Expr):
    """The op that defines `result`, on `operands` in the place of its `inputs`.

    The inputs are the op's operands, followed by the values that its regions take from the body.
    """

    def __init__(
        self, result: Value, inputs: Sequence[Value], operands: Sequence[Expr | None]
    ) -> None:
        assert result.op is not None
        self.result = result
        self.op: Op = result.op
        self.inputs = inputs
        self.operands = tuple(operands)
        for operand in operands:
            if operand is not None:
                self.tensors |= operand.tensors

    def on(self, operands: Sequence[Expr | None]) -> Expr | None:
        """The op on other operands, simplified where some are absent; None if it is absent."""
        if None in operands:
            behaviour, present = at_zero(self.op), [operand is not None for operand in operands]
            if behaviour.is_absent(present):
                return None
            if (passed := behaviour.passed_on(present)) is not None:
                return operands[passed]
        return Apply(self.result, self.inputs, operands)


def is_element(expr: Expr | None, tensor: int) -> bool:
    return isinstance(expr, Element) and expr.tensor == tensor


def nodes(root: Expr) -> list[Expr]:
    """Each node once, operands first and from left to right."""
    if not root.operands:
        return [root]
    if root.node_order is None:
        root.node_order = _nodes_in_order(root)
    return root.node_order[:]


def _nodes_in_order(root: Expr) -> list[Expr]:
    found: dict[Expr, None] = {}
    pending = [(root, False)]
    while pending:
        node, expanded = pending.pop()
        if expanded:
            found[node] = None
        elif node not in found:
            pending.append((node, True))
            pending += [(operand, False) for operand in reversed(node.operands) if operand]
    return list(found)


def fold(root: Expr, combine: Callable[[Expr, list[T | None]], T | None]) -> T | None:
    """Combines each node, once, with what its operands came to; None for absent ones."""
    results: dict[Expr | None, T | None] = {None: None}
    for node in nodes(root):
        results[node] = combine(node, [results[operand] for operand in node.operands])
    return results[root]


def applications(root: Expr) -> list[Apply]:
    return [node for node in nodes(root) if isinstance(node, Apply)]


def has_semiring_ops(root: Expr) -> bool:
    """Whether the expression can tell a stored zero from an absent entry."""
    return any(isinstance(node.op, SEMIRING_OPS) for node in applications(root))


def constant_number(constant: Attribute | None) -> scalar_table.Number | None:
    """The number that a scalar constant is."""
    if isinstance(constant, ArrayAttr):
        return complex(*(part.value for part in constant if isinstance(part, FloatAttr)))
    return constant.value if isinstance(constant, IntegerAttr | FloatAttr) else None


def evaluate(root: Expr) -> scalar_table.Number | None:
    """The value of an expression, if it is the same for all inputs and known."""
    return fold(root, _evaluate_node)


def _evaluate_node(
    node: Expr, numbers: list[scalar_table.Number | None]
) -> scalar_table.Number | None:
    if isinstance(node, Invariant):
        return constant_number(node.value.constant)
    if not isinstance(node, Apply):
        return 0 if isinstance(node, Zero) else None
    if node.result.constant is not None:
        return constant_number(node.result.constant)
    known = [
        number if operand else zero_of(value.type)
        for number, operand, value in zip(numbers, node.operands, node.inputs, strict=True)
    ]
    if isinstance(node.op, arith.SelectOp) and known[0] is not None:
        return known[1 if known[0] else 2]
    if None in known or node.op.name not in scalar_table.TABLE:
        return None
    try:
        number = scalar_table.evaluator(node.op)(*known)
    except scalar_table.Undefined:
        return None
    result: scalar_table.Number = number[node.result.index] if isinstance(number, tuple) else number
    return result


def zero_of(type: Type) -> scalar_table.Number | None:
    return constant_number(arith.number_attr(0, type))


def spell(
    root: Expr,
    elements: Sequence[str],
    loops: Sequence[str] = (),
    with_regions: Callable[[Apply, list[str]], str] | None = None,
) -> str:
    """Index notation, given the text of each operand's element and the names of the loops.

    An op whose result is used more than once gets a name: `t0 * t0 where t0 = a + b`.
    `with_regions` spells an op that has regions, given the text of its operands.
    """
    uses: dict[Expr | None, int] = {}
    for node in nodes(root):
        for operand in node.operands:
            uses[operand] = uses.get(operand, 0) + 1
    definitions: list[str] = []

    def combine(node: Expr, texts: list[str | None]) -> str:
        if not isinstance(node, Apply) or node.result.constant is not None:
            return _spell_leaf(node, elements, loops)
        spell_op = with_regions if with_regions and node.op.regions else _spell_application
        text = spell_op(node, [text or "0" for text in texts])
        if uses.get(node, 0) < 2:
            return text
        definitions.append(f"t{len(definitions)} = {_bare(text)}")
        return f"t{len(definitions) - 1}"

    text = _bare(fold(root, combine) or "")
    return f"{text} where {', '.join(definitions)}" if definitions else text


def _bare(text: str) -> str:
    return text[1:-1] if text.startswith("(") else text


def _spell_leaf(node: Expr, elements: Sequence[str], loops: Sequence[str]) -> str:
    if isinstance(node, Element):
        return elements[node.tensor]
    if isinstance(node, LoopIndex):
        return loops[node.loop] if loops else f"d{node.loop}"
    number = evaluate(node)
    return "scalar" if number is None else f"{number:g}".strip("()")


def _spell_application(node: Apply, texts: list[str]) -> str:
    symbol = at_zero(node.op).symbol
    if isinstance(node.op, arith.CmpIOp | arith.CmpFOp):
        predicate = node.op.predicate
        symbol = _RELATIONS.get(predicate[-2:], predicate)
    if symbol:
        return f"({texts[0]} {symbol} {texts[1]})"
    return f"{node.op.name.partition('.')[2]}({', '.join(map(_bare, texts))})"
