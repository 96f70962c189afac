"""What llvm ops have in common, and how a row of a table becomes an op."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import new_class

from sparse_opt.dialects.arith.bases import numbers_keyword
from sparse_opt.dialects.llvm.attributes import NO_FASTMATH, FastMathFlags
from sparse_opt.dialects.llvm.types import POINTER, VALUE
from sparse_opt.ir import Attr, IntegerAttr, Op, OptionalAttr, element_type, i64
from sparse_opt.ir.constraints import FLOAT, INTEGER, Constraint


def _or_vector(scalar: Constraint) -> Constraint:
    return Constraint(
        f"{scalar.description}, or a one-dimensional vector of that",
        lambda type: VALUE.accepts(type) and scalar.accepts(element_type(type)),
    )


INTEGERS, FLOATS, POINTERS = map(_or_vector, (INTEGER, FLOAT, POINTER))


class HasFastMath(Op):
    fastmath = Attr(FastMathFlags, key="fastmathFlags", default=NO_FASTMATH)


class HasAlignment(Op):
    alignment = OptionalAttr(IntegerAttr)


def keyword_attr(keywords: Sequence[str], key: str = "") -> Attr[IntegerAttr]:
    """A position in `keywords`, by default the first."""
    return Attr(IntegerAttr, key=key, default=IntegerAttr(0), where=numbers_keyword(keywords, i64))


def define(mnemonics: str, *bases: type[Op], fields: Mapping[str, object] | None = None) -> None:
    """Declares `llvm.<mnemonic>` for each word of `mnemonics`."""
    for mnemonic in mnemonics.split():
        name = f"llvm.{mnemonic}"
        new_class(name, bases, {"name": name}, lambda namespace: namespace.update(fields or {}))
