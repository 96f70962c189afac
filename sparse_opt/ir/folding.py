"""Asks an op to fold, and turns the attributes that come of it into constants."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from sparse_opt.ir import registry
from sparse_opt.ir.attributes import ArrayAttr, SymbolRefAttr
from sparse_opt.ir.core import IN_PLACE, Folded, Op
from sparse_opt.ir.locations import Location
from sparse_opt.ir.spelling import Attribute, DialectAttribute, Type
from sparse_opt.ir.traits import COMMUTATIVE, CONSTANT_LIKE
from sparse_opt.ir.types import i1, index
from sparse_opt.ir.values import Value

FoldT = TypeVar("FoldT", bound=Callable[..., Folded])


def folder(*kinds: type[Op]) -> Callable[[FoldT], FoldT]:
    """Makes a function the `fold` of these ops, for folders that must know of other ops."""

    def attach(fold: FoldT) -> FoldT:
        for kind in kinds:
            kind.fold = fold  # type: ignore[method-assign]
        return fold

    return attach


def fold_results(op: Op) -> Sequence[Value | Attribute] | None:
    """What each result equals; empty if the op changed in place; None if nothing folds."""
    folded = op.fold()
    if folded is None:
        return IN_PLACE if COMMUTATIVE in op.traits and _move_constants_last(op) else None
    if isinstance(folded, (Value, Attribute)):
        return IN_PLACE if folded is op.results[0] else (folded,)
    return folded


def _is_constant(value: Value) -> bool:
    return value.op is not None and CONSTANT_LIKE in value.op.traits


def _move_constants_last(op: Op) -> bool:
    first = op.operands[0].op
    if len(op.operands) == 2 and (first is None or CONSTANT_LIKE not in first.traits):
        return False
    ordered = sorted(op.operands, key=_is_constant)
    if ordered == op.operands:
        return False
    op.set_operands(ordered)
    return True


def constant_op(value: Attribute, type: Type, loc: Location, dialect: str = "") -> Op:
    """A detached op whose result is `value`, which an op of `dialect` folded to."""
    name = "arith.constant"
    if dialect == "index" and type in (index, i1):
        name = "index.constant" if type is index else "index.bool.constant"
    elif isinstance(value, ArrayAttr):
        name = "complex.constant"
    elif isinstance(value, SymbolRefAttr):
        name = "func.constant"
    elif isinstance(value, DialectAttribute) and value.name == "ub.poison":
        name = "ub.poison"
    kind = registry.find_op(name)
    assert kind is not None
    return kind([], (type,), {"value": value}, loc=loc)
