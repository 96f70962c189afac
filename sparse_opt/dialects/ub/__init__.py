"""The ub dialect: values and places that a correct program never depends on."""

from __future__ import annotations

from sparse_opt.ir import Attr, Builder, DialectAttribute, Folded, Op, Result, Type, Value
from sparse_opt.ir.traits import CONSTANT_LIKE, TERMINATOR


class PoisonAttr(DialectAttribute, name="ub.poison"):
    pass


POISON = PoisonAttr()


class PoisonOp(Op, name="ub.poison", traits=[CONSTANT_LIKE]):
    syntax = "attr-dict (`<` $value^ `>`)? `:` type($output)"
    value = Attr(PoisonAttr, default=POISON)
    output = Result()

    def fold(self) -> Folded:
        return self.value


class UnreachableOp(Op, name="ub.unreachable", traits=[TERMINATOR]):
    syntax = "attr-dict"


def poison(b: Builder, type: Type) -> Value:
    return b.value(PoisonOp, type=type)
