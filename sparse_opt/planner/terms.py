"""Index notation with sums inside it, in which the planner sees a whole graph of kernels.

An index is a small number, and a set of indices has a bit for each.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from sparse_opt.algebra.expression import Number, ScalarOp
from sparse_opt.ir.spelling import Type
from sparse_opt.planner.semirings import Reduction
from sparse_opt.planner.tensors import Tensor


def bits(indices: Iterable[int]) -> int:
    found = 0
    for index in indices:
        found |= 1 << index
    return found


def members(indices: int) -> Iterator[int]:
    while indices:
        lowest = indices & -indices
        yield lowest.bit_length() - 1
        indices ^= lowest


class Operation(NamedTuple):
    scalar: ScalarOp
    key: Hashable
    """Equal for those that compute the same."""
    combiner: str
    """The op that it applies to its two operands, if it may be the product of a semiring."""
    source: object
    """For whoever emits it."""

    @property
    def absorbs(self) -> bool:
        """Whether it is absent where either operand is."""
        return self.scalar.at_zero.absorbing == (0, 1)


class Term:
    """Terms are compared by identity."""

    type: Type
    operands: tuple[Term, ...] = ()
    indices = 0
    """Those on which it depends."""
    masks: tuple[Read, ...] = ()
    """The sparse elements without which it is absent."""
    may_be_absent = False
    constant: Number | None = None

    def on(self, operands: Sequence[Term]) -> Term:
        return self


class Read(Term):
    """Made by `element`, so that there is one for each."""

    def __init__(self, tensor: Tensor, subscripts: tuple[int, ...]) -> None:
        self.tensor, self.subscripts, self.type = tensor, subscripts, tensor.element
        self.indices = bits(subscripts)
        if tensor.is_sparse:
            self.masks, self.may_be_absent = (self,), True


def element(tensor: Tensor, subscripts: Iterable[int]) -> Read:
    key = tuple(subscripts)
    if key not in tensor.reads:
        tensor.reads[key] = Read(tensor, key)
    return tensor.reads[key]


class Scalar(Term):
    """A value from outside the kernels."""

    def __init__(self, source: Hashable, type: Type, constant: Number | None) -> None:
        self.source, self.type, self.constant = source, type, constant


class Apply(Term):
    def __init__(self, op: Operation, operands: Sequence[Term]) -> None:
        self.op, self.operands, self.type = op, tuple(operands), op.scalar.type
        self.constant, rule = op.scalar.constant, op.scalar.at_zero
        for operand in operands:
            self.indices |= operand.indices
        masks = [mask for n in rule.absorbing for mask in operands[n].masks]
        choices = [operands[n] for n in rule.needs_one_of]
        for mask in choices[0].masks if choices else ():
            masks += [mask] * all(mask in choice.masks for choice in choices)
        self.masks = tuple(dict.fromkeys(masks))
        is_filled = not rule.absorbing and any(c.indices and not c.may_be_absent for c in choices)
        self.may_be_absent = not is_filled and any(operand.may_be_absent for operand in operands)

    def on(self, operands: Sequence[Term]) -> Term:
        return Apply(self.op, operands)


class Gate(Term):
    """A value where a sparse element is stored, and absent elsewhere."""

    may_be_absent = True

    def __init__(self, mask: Read, value: Term) -> None:
        self.mask, self.value, self.type = mask, value, value.type
        self.operands, self.indices = (mask, value), mask.indices | value.indices
        self.masks = tuple(dict.fromkeys((mask, *value.masks)))

    def on(self, operands: Sequence[Term]) -> Term:
        return Gate(self.mask, operands[1])


class Pattern(Term):
    """A factor that changes nothing where a sparse element is stored, and is absent elsewhere."""

    may_be_absent = True

    def __init__(self, mask: Read) -> None:
        self.mask, self.type = mask, mask.type
        self.operands, self.indices, self.masks = (mask,), mask.indices, (mask,)


class Sum(Term):
    """A reduction from its identity. Walks stop at it, unless they ask not to."""

    def __init__(self, reduction: Reduction, summed: int, term: Term, *, was_dense: bool) -> None:
        self.reduction, self.summed, self.term, self.type = reduction, summed, term, term.type
        self.was_dense = was_dense
        """Whether the program kept it in a dense tensor."""
        self.indices = term.indices & ~summed
        self.may_be_absent = term.may_be_absent and reduction.skips_absent


def parts(term: Term, *, into_sums: bool = False) -> tuple[Term, ...]:
    return (term.term,) if into_sums and isinstance(term, Sum) else term.operands


def nodes(roots: Iterable[Term], *, into_sums: bool = False) -> list[Term]:
    """Each once, operands first."""
    found: dict[Term, None] = {}
    pending = [(root, False) for root in reversed([*roots])]
    while pending:
        node, is_expanded = pending.pop()
        if is_expanded or not (inner := parts(node, into_sums=into_sums)):
            found[node] = None
        elif node not in found:
            pending.append((node, True))
            pending += [(operand, False) for operand in reversed(inner)]
    return list(found)


def reads(roots: Iterable[Term]) -> list[Read]:
    return [node for node in nodes(roots) if isinstance(node, Read)]


def rewritten(roots: Sequence[Term], change: Callable[[Term, Term], Term]) -> tuple[Term, ...]:
    """`change` gets each node, and the same on the operands that it has given before."""
    new: dict[Term, Term] = {}
    for node in nodes(roots):
        operands = tuple(new[operand] for operand in node.operands)
        new[node] = change(node, node if operands == node.operands else node.on(operands))
    return tuple(new[root] for root in roots)


def replaced(roots: Sequence[Term], old: Term, new: Term) -> tuple[Term, ...]:
    return rewritten(roots, lambda node, kept: new if node is old else kept)
