"""What a kernel computes at one point of its loops, as a DAG of immutable nodes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

from sparse_opt.algebra.at_zero import SELECT, AtZero
from sparse_opt.ir.attributes import ArrayAttr, FloatAttr, IntegerAttr
from sparse_opt.ir.spelling import Attribute, Type
from sparse_opt.ir.types import ComplexType, FloatType, IndexType, IntegerType

T = TypeVar("T")
Number: TypeAlias = int | float | complex

_ZEROS: dict[type, Number] = {IntegerType: 0, IndexType: 0, FloatType: 0.0, ComplexType: 0j}


class ScalarOp(NamedTuple):
    """All that matters here about one result of an op of the body."""

    name: str
    site: int
    """Where its reader can find the op again."""
    type: Type
    input_types: tuple[Type, ...]
    """Of its operands, and then of the values that its regions take from the body."""
    at_zero: AtZero
    compute: Callable[[Sequence[Any]], Number | None] | None = None
    """Its value for known inputs."""
    constant: Number | None = None
    is_quiet: bool = True
    """Whether it has no side effects."""
    cost: int | None = 1
    """About how many additions it takes; None if it must not run where its result is not used."""

    is_semiring: bool = False
    """Whether it can tell a stored zero from an absent entry. The rest is about such ops."""
    may_give_nothing: bool = False
    """Even with all its operands present."""
    asks_presence_only: bool = False
    """Whether it ignores the value of its first operand."""
    combiner: str = ""
    """For a reduction that may be regrouped, the one op that it applies."""
    accumulated_input: int | None = None
    """The input to which it only adds a term, in a way that may be regrouped."""
    accumulator: str = ""
    """The op by which it does so, if it gives nothing where its operand is absent."""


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

    def __init__(self, tensor: int, holder: int | None = None) -> None:
        self.tensor = tensor
        self.holder = tensor if holder is None else holder
        """The operand with the value, which stores just the entries that `tensor` does."""
        self.tensors = 1 << tensor


class Invariant(Expr):
    """A value from outside the kernel."""

    def __init__(self, slot: int, constant: Number | None) -> None:
        self.slot = slot
        """Where its reader can find the value again."""
        self.constant = constant


class LoopIndex(Expr):
    def __init__(self, loop: int) -> None:
        self.loop = loop


class Zero(Expr):
    """A zero that has to be stored."""

    def __init__(self, type: Type) -> None:
        self.type = type


class Apply(Expr):
    def __init__(self, op: ScalarOp, operands: Sequence[Expr | None]) -> None:
        self.op = op
        self.operands = tuple(operands)
        for operand in operands:
            if operand is not None:
                self.tensors |= operand.tensors

    def on(self, operands: Sequence[Expr | None]) -> Expr | None:
        """The op on other operands, simplified where some are absent; None if it is absent."""
        if None in operands:
            behaviour, present = self.op.at_zero, [operand is not None for operand in operands]
            if behaviour.is_absent(present):
                return None
            if (passed := behaviour.passed_on(present)) is not None:
                return operands[passed]
        return Apply(self.op, operands)


def is_element(expr: Expr | None, tensor: int) -> bool:
    return isinstance(expr, Element) and expr.holder == tensor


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


def always_yields(root: Expr) -> bool:
    """Whether each evaluation gives a value to store."""
    is_filter = isinstance(root, Apply) and root.op.name == SELECT
    return not is_filter and not any(node.op.may_give_nothing for node in applications(root))


def has_semiring_ops(root: Expr) -> bool:
    """Whether the expression can tell a stored zero from an absent entry."""
    return any(node.op.is_semiring for node in applications(root))


def constant_number(constant: Attribute | None) -> Number | None:
    """The number that a scalar constant is."""
    if isinstance(constant, ArrayAttr):
        return complex(*(part.value for part in constant if isinstance(part, FloatAttr)))
    return constant.value if isinstance(constant, IntegerAttr | FloatAttr) else None


def evaluate(root: Expr) -> Number | None:
    """The value of an expression, if it is the same for all inputs and known."""
    return fold(root, _evaluate_node)


def _evaluate_node(node: Expr, numbers: list[Number | None]) -> Number | None:
    if isinstance(node, Invariant):
        return node.constant
    if not isinstance(node, Apply):
        return 0 if isinstance(node, Zero) else None
    if node.op.constant is not None:
        return node.op.constant
    known = [
        number if operand else zero_of(type)
        for number, operand, type in zip(numbers, node.operands, node.op.input_types, strict=True)
    ]
    if node.op.name == "arith.select" and known[0] is not None:
        return known[1 if known[0] else 2]
    return node.op.compute(known) if node.op.compute and None not in known else None


def zero_of(type: Type) -> Number | None:
    return next((zero for kind, zero in _ZEROS.items() if isinstance(type, kind)), None)


def is_relu(node: Apply) -> bool:
    """`a > 0 ? a : 0`, or the like with another comparison."""
    if node.op.name != "arith.select":
        return False
    test, kept, otherwise = node.operands
    if not (isinstance(test, Apply) and test.op.name in ("arith.cmpi", "arith.cmpf")):
        return False
    zeros = (otherwise, test.operands[1])
    return (
        isinstance(kept, Element)
        and is_element(test.operands[0], kept.holder)
        and all(zero and not zero.operands and evaluate(zero) == 0 for zero in zeros)
    )


def spell(
    root: Expr,
    elements: Sequence[str],
    loops: Sequence[str] = (),
    with_regions: Callable[[Apply, list[str]], str | None] | None = None,
) -> str:
    """Index notation, given the text of each operand's element and the names of the loops.

    An op whose result is used more than once gets a name: `t0 * t0 where t0 = a + b`.
    `with_regions` spells an op if it has regions, given the text of its operands.
    """
    uses: dict[Expr | None, int] = {}
    for node in nodes(root):
        for operand in node.operands:
            uses[operand] = uses.get(operand, 0) + 1
    definitions: list[str] = []

    def combine(node: Expr, texts: list[str | None]) -> str:
        if not isinstance(node, Apply) or node.op.constant is not None:
            return _spell_leaf(node, elements, loops)
        words = [text or "0" for text in texts]
        text = (with_regions(node, words) if with_regions else None) or _spell_op(node.op, words)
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
        return elements[node.holder]
    if isinstance(node, LoopIndex):
        return loops[node.loop] if loops else f"d{node.loop}"
    number = evaluate(node)
    return "scalar" if number is None else f"{number:g}".strip("()")


def _spell_op(op: ScalarOp, texts: list[str]) -> str:
    if symbol := op.at_zero.symbol:
        return f"({texts[0]} {symbol} {texts[1]})"
    return f"{op.name.partition('.')[2]}({', '.join(map(_bare, texts))})"
