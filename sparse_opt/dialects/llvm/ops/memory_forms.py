"""The custom syntax of globals and memory accesses: see grammar/llvm.lark."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from sparse_opt.dialects.llvm.attributes import (
    ATOMIC_OPERATIONS,
    NO_WRAP_BITS,
    ORDERINGS,
    UNNAMED_ADDRESSES,
    VISIBILITIES,
    Linkage,
    set_flags,
)
from sparse_opt.dialects.llvm.types import ArrayType, StructType, string_bytes
from sparse_opt.dialects.shaped.forms import read_functional, spell_functional, spell_mixed
from sparse_opt.ir import (
    UNIT,
    Attribute,
    IntegerAttr,
    Malformed,
    Op,
    StringAttr,
    SymbolRefAttr,
    Type,
    TypeAttr,
    i1,
    i8,
    i32,
    i32_array,
)
from sparse_opt.syntax import Form, Printer, Reader, Token, Tree
from sparse_opt.syntax.dialect_symbols import read_keyword
from sparse_opt.syntax.forms import Dictionary, Regular, share

if TYPE_CHECKING:
    from sparse_opt.dialects.llvm.ops import memory

DYNAMIC_INDEX = -(2**31)

Keywords = Mapping[str, tuple[str, Attribute]]
"""The attribute that each keyword sets, in the order in which keywords are written."""


def numbered(key: str, words: Sequence[str]) -> Keywords:
    """For an attribute that is a position in `words`; the first is never written."""
    return {word: (key, IntegerAttr(n)) for n, word in enumerate(words) if n and word}


def read_keywords(words: Sequence[Token], table: Keywords) -> dict[str, Attribute]:
    return dict(table[read_keyword(word, list(table))] for word in words)


def spell_keywords(op: Op, table: Keywords) -> str:
    return "".join(
        f" {word}" for word, (k, value) in table.items() if op.attributes.get(k) is value
    )


def keys_of(table: Keywords) -> list[str]:
    return [key for key, _ in table.values()]


LINKING: Keywords = {
    **{word: ("linkage", Linkage(word)) for word in Linkage.cases},
    **numbered("visibility_", VISIBILITIES),
    "thread_local": ("thread_local_", UNIT),
    **numbered("unnamed_addr", UNNAMED_ADDRESSES),
}
_GLOBAL: Keywords = {**LINKING, "constant": ("constant", UNIT)}


class Global(Form, terminal="LLVM_GLOBAL_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        words: list[Token],
        name: SymbolRefAttr,
        value: Attribute | None,
        attributes: Dictionary,
        type: Type | None,
        initializer: Tree | None,
    ) -> Op:
        if type is None:
            if not isinstance(value, StringAttr):
                raise Malformed("only a string can do without the global's type")
            type = ArrayType(len(string_bytes(value)), i8)
        header = {"sym_name": StringAttr(name.name), "value": value, "global_type": TypeAttr(type)}
        return kind.create(
            attributes={**read_keywords(words, _GLOBAL), **header, **(attributes or {})},
            regions=[r.region(initializer)],
        )

    def write(self, p: Printer, op: memory.GlobalOp) -> None:
        value = p(op.value) if op.value else ""
        p.write(f"{spell_keywords(op, _GLOBAL)} {SymbolRefAttr(op.sym_name.value)}({value})")
        shown = "sym_name", "value", "global_type", *keys_of(_GLOBAL)
        p.write(p.dictionary({k: a for k, a in op.attributes.items() if k not in shown}))
        if not isinstance(op.value, StringAttr):
            p.write(f" : {p(op.global_type.value)}")
        if op.initializer.blocks:
            p.write(" ")
            p.region(op.initializer)


class AddressOf(Form, terminal="LLVM_ADDRESS_OP"):
    def read(
        self, r: Reader, kind: type[Op], name: SymbolRefAttr, attributes: Dictionary, type: Type
    ) -> Op:
        return kind.create(results=[type], attributes={"global_name": name, **(attributes or {})})

    def write(self, p: Printer, op: memory.AddressOfOp) -> None:
        p.write(f" {op.global_name}{p.attributes(op, 'global_name')} : {p(op.res.type)}")


class Alloca(Form, terminal="LLVM_ALLOCA_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        count: Token,
        element: Type,
        attributes: Dictionary,
        type: Type,
    ) -> Op:
        attributes = {"elem_type": TypeAttr(element), **(attributes or {})}
        return read_functional(r, kind, [count], attributes, type)

    def write(self, p: Printer, op: memory.AllocaOp) -> None:
        p.write(f" {p.name(op.array_size)} x {p(op.elem_type)}")
        p.write(spell_functional(p, op, "elem_type"))


class ElementPointer(Form, terminal="LLVM_GEP_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        words: list[Token],
        base: Token,
        indices: list[Token | int] | None,
        attributes: Dictionary,
        type: Type,
        element: Type,
    ) -> Op:
        bits, items = 0, indices or []
        for word in words:
            bits |= NO_WRAP_BITS[read_keyword(word, list(NO_WRAP_BITS))]
        if any(isinstance(n, int) and abs(n) >> 31 for n in items):
            raise Malformed("a constant index must fit in 32 bits; pass a larger one as a value")
        raw = i32_array(n if isinstance(n, int) else DYNAMIC_INDEX for n in items)
        attributes = {
            "rawConstantIndices": raw,
            "elem_type": TypeAttr(element),
            "noWrapFlags": IntegerAttr(bits, i32),
            **(attributes or {}),
        }
        uses = [base, *(item for item in items if isinstance(item, Token))]
        return read_functional(r, kind, uses, attributes, type)

    def write(self, p: Printer, op: memory.GEPOp) -> None:
        flags = "|".join(set_flags(op.no_wrap_flags.value, NO_WRAP_BITS))
        p.write(f"{flags and ' '}{flags} {p.name(op.base)}{spell_mixed(p, op.indices)}")
        rest = spell_functional(p, op, "rawConstantIndices", "elem_type", "noWrapFlags")
        p.write(f"{rest}, {p(op.elem_type)}")


_BEFORE_ACCESS: Keywords = {"volatile": ("volatile_", UNIT)}
_AFTER_ACCESS: Keywords = {**numbered("ordering", ORDERINGS), "invariant": ("invariant", UNIT)}


class Access(Regular, terminal="LLVM_ACCESS_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        leading: list[Token],
        uses: list[Token],
        trailing: list[Token],
        attributes: Dictionary,
        signature: Tree,
    ) -> Op:
        attributes = {
            **read_keywords(leading, _BEFORE_ACCESS),
            **read_keywords([word for word in trailing if word.text != "atomic"], _AFTER_ACCESS),
            **(attributes or {}),
        }
        groups = share(uses, kind.declared.operands, "operand")
        return self.create(r, kind, groups, attributes, signature)

    def write(self, p: Printer, op: memory.AccessOp) -> None:
        p.write(f"{' volatile' * op.volatile} {p.names(op.operands)}")
        if op.ordering.value or "invariant" in op.attributes:
            p.write(" atomic" * bool(op.ordering.value) + spell_keywords(op, _AFTER_ACCESS))
        p.write(p.attributes(op, "volatile_", "ordering", "invariant") + self.signature(p, op))


class Atomic(Form, terminal="LLVM_ACCESS_OP"):
    """Two keywords set the attributes `keys`. An operation goes before the operands."""

    def __init__(self, keys: tuple[str, str]) -> None:
        self.keywords = {key: ATOMIC_OPERATIONS if key == "bin_op" else ORDERINGS for key in keys}

    def read(
        self,
        r: Reader,
        kind: type[Op],
        leading: list[Token],
        uses: list[Token],
        trailing: list[Token],
        attributes: Dictionary,
        signature: Tree,
    ) -> Op:
        words, types = leading + trailing, signature[0]
        if len(words) != 2 or len(types) != 2 or signature[1]:
            raise Malformed(f"{kind.name} takes two keywords, a pointer type and a value type")
        named = {
            key: IntegerAttr(cases.index(read_keyword(word, cases)))
            for word, (key, cases) in zip(words, self.keywords.items(), strict=True)
        }
        operands = r.value(uses[0], types[0]), *r.values(uses[1:], types[1])
        result = types[1] if "bin_op" in named else StructType((types[1], i1))
        return kind.create(*operands, results=[result], attributes={**named, **(attributes or {})})

    def spelled_keywords(self, op: Op) -> list[str]:
        return [cases[getattr(op, key).value] for key, cases in self.keywords.items()]

    def write(self, p: Printer, op: Op) -> None:
        words = self.spelled_keywords(op)
        words.insert("bin_op" in self.keywords, p.names(op.operands))
        p.write(f" {' '.join(words)}{p.attributes(op, *self.keywords)}")
        p.write(f" : {p.types(op.operands[:2])}")
