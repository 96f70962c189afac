"""What llvm ops have in common, and how a row of a table becomes an op."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import new_class
from typing import ClassVar

from sparse_opt.dialects.llvm.attributes import NO_FASTMATH, FastMathFlags, set_flags
from sparse_opt.dialects.llvm.records import record_directive
from sparse_opt.dialects.llvm.types import POINTER, VALUE
from sparse_opt.ir import (
    ArrayAttr,
    Attr,
    Attribute,
    Flag,
    IntegerAttr,
    Op,
    OptionalAttr,
    element_type,
    i32,
)
from sparse_opt.ir.constraints import FLOAT, INTEGER, Constraint
from sparse_opt.syntax import Directive, Printer, Reader, Token
from sparse_opt.syntax.dialect_symbols import read_keyword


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


class HasAliasInfo(Op):
    access_groups = OptionalAttr(ArrayAttr)
    alias_scopes = OptionalAttr(ArrayAttr)
    noalias_scopes = OptionalAttr(ArrayAttr)
    tbaa = OptionalAttr(ArrayAttr)


class HasDereferenceable(Op):
    directives = (record_directive("dereferenceable"),)
    dereferenceable = OptionalAttr(Attribute)


DEREFERENCEABLE = "(`dereferenceable` `` record($dereferenceable)^)?"
SYNCSCOPE = "(`syncscope` `(` $syncscope^ `)`)?"


def keyword_attr(keywords: Sequence[str], key: str = "") -> Attr[IntegerAttr]:
    """A position in `keywords`, by default the first."""
    return Attr(IntegerAttr, key=key, default=IntegerAttr(0), cases=keywords)


def flag_keys(kind: type[Op]) -> dict[str, str]:
    """The attribute behind each keyword that can follow the op's name."""
    return {f.name: f.key for f in kind.declared.attributes.values() if isinstance(f, Flag)}


class Bits(Directive):
    """An i32 as the keywords that make it up."""

    bits: ClassVar[dict[str, int]]
    separator: ClassVar[str]

    def read(self, r: Reader, words: list[Token]) -> IntegerAttr:
        number = 0
        for word in words:
            number |= self.bits.get(read_keyword(word, ["none", *self.bits]), 0)
        return IntegerAttr(number, i32)

    def write(self, p: Printer, number: IntegerAttr) -> str:
        return self.separator.join(set_flags(number.value, self.bits))


def define(mnemonics: str, *bases: type[Op], fields: Mapping[str, object] | None = None) -> None:
    """Declares `llvm.<mnemonic>` for each word of `mnemonics`."""
    for mnemonic in mnemonics.split():
        name = f"llvm.{mnemonic}"
        new_class(name, bases, {"name": name}, lambda namespace: namespace.update(fields or {}))
