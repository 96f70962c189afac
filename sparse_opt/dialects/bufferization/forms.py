"""The irregular syntax of bufferization ops: see grammar/shaped.lark."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sparse_opt.dialects.shaped.forms import (
    read_functional,
    read_type_pair,
    spell_functional,
    spell_type_pair,
)
from sparse_opt.ir import UNIT, Attribute, Op, Type, i1, index
from sparse_opt.syntax import Form, Printer, Reader, Token, Tree
from sparse_opt.syntax.dialect_symbols import read_keyword
from sparse_opt.syntax.forms import Dictionary

if TYPE_CHECKING:
    from sparse_opt.dialects.bufferization.ops import AllocTensorOp, DeallocOp


def _with_flags(kind: type[Op], words: list[Token], given: Dictionary) -> dict[str, Attribute]:
    """Each attribute that these ops declare is a flag, written as a keyword."""
    allowed = list(kind.declared.attributes)
    return {**(given or {}), **{read_keyword(word, allowed): UNIT for word in words}}


def _spell_flags(op: Op) -> str:
    return "".join(f" {flag}" for flag in op.declared.attributes if flag in op.attributes)


class Bridge(Form, terminal="BRIDGE_OP"):
    """`op %source flags : type to type`"""

    def read(
        self,
        r: Reader,
        kind: type[Op],
        source: Token,
        flags: list[Token],
        attributes: Dictionary,
        signature: Tree,
    ) -> Op:
        source_type, type = read_type_pair(signature)
        attributes = _with_flags(kind, flags, attributes)
        return kind.create(r.value(source, source_type), results=[type], attributes=attributes)

    def write(self, p: Printer, op: Op) -> None:
        p.write(f" {p.name(op.operands[0])}{_spell_flags(op)}")
        p.write(p.attributes(op, *op.declared.attributes) + spell_type_pair(p, op))


class AllocTensor(Form, terminal="ALLOC_TENSOR_OP"):
    def read(self, r: Reader, kind: type[Op], *parts: Tree) -> Op:
        sizes, copy, size_hint, attributes, type = parts
        return kind.create(
            r.values(sizes, index),
            copy and r.value(copy, type),
            size_hint and r.value(size_hint, index),
            results=[type],
            attributes=attributes,
        )

    def write(self, p: Printer, op: AllocTensorOp) -> None:
        copy = f" copy({p.name(op.copy)})" if op.copy else ""
        size_hint = f" size_hint={p.name(op.size_hint)}" if op.size_hint else ""
        p.write(f"({p.names(op.dynamic_sizes)}){copy}{size_hint}")
        p.write(f"{p.attributes(op)} : {p(op.result.type)}")


class Materialize(Form, terminal="MATERIALIZE_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        source: Token,
        flags: list[Token],
        dest: Token,
        attributes: Dictionary,
        type: Type,
    ) -> Op:
        return read_functional(r, kind, [source, dest], _with_flags(kind, flags, attributes), type)

    def write(self, p: Printer, op: Op) -> None:
        source, dest = map(p.name, op.operands)
        p.write(f" {source} in{_spell_flags(op)} {dest}")
        p.write(spell_functional(p, op, *op.declared.attributes))


class Dealloc(Form, terminal="CONDITIONAL_DEALLOC_OP"):
    def read(self, r: Reader, kind: type[Op], *parts: Tree) -> Op:
        memrefs, conditions, retained, attributes = parts
        groups = r.typed_values(memrefs), r.values(conditions, i1), r.typed_values(retained)
        return kind.create(*groups, results=[i1] * len(groups[2]), attributes=attributes)

    def write(self, p: Printer, op: DeallocOp) -> None:
        if op.memrefs:
            p.write(f" ({p.typed_names(op.memrefs)}) if ({p.names(op.conditions)})")
        if op.retained:
            p.write(f" retain ({p.typed_names(op.retained)})")
        p.write(p.attributes(op))
