"""The custom syntax of linalg ops: see grammar/linalg.lark."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sparse_opt.dialects.linalg.attributes import IteratorType
from sparse_opt.ir import (
    ArrayAttr,
    Attribute,
    IntegerAttr,
    Malformed,
    Op,
    StringAttr,
    Type,
    suggest,
)
from sparse_opt.syntax import Form, Printer, Reader, Tree
from sparse_opt.syntax.forms import Dictionary

if TYPE_CHECKING:
    from sparse_opt.dialects.linalg.generic_op import GenericOp
    from sparse_opt.dialects.linalg.named import NamedOp
    from sparse_opt.dialects.linalg.structured import IndexOp, StructuredOp

_LEADING_ATTRIBUTES = ("doc", "indexing_maps", "iterator_types", "library_call")


def spell_operands(p: Printer, op: StructuredOp) -> str:
    groups = (("ins", op.inputs), ("outs", op.outputs))
    return "".join(f" {word}({p.typed_names(values)})" for word, values in groups if values)


def spell_results(p: Printer, op: Op) -> str:
    return f" -> {p.result_types(op.result_types)}" if op.results else ""


def _read_iterator(kind: Attribute) -> Attribute:
    if not isinstance(kind, StringAttr):
        return kind
    if kind.value not in IteratorType.cases:
        hint = suggest(kind.value, IteratorType.cases)
        raise Malformed(f'an iterator is "parallel" or "reduction", not {kind}{hint}')
    return IteratorType(kind.value)


class Generic(Form, terminal="LINALG_GENERIC_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        leading: Dictionary,
        inputs: Tree | None,
        outputs: Tree | None,
        trailing: Dictionary,
        body: Tree,
        results: list[Type] | None,
    ) -> Op:
        attributes = {**(leading or {}), **(trailing or {})}
        if isinstance(iterators := attributes.get("iterator_types"), ArrayAttr):
            attributes["iterator_types"] = ArrayAttr(tuple(map(_read_iterator, iterators)))
        return kind.create(
            r.typed_values(inputs),
            r.typed_values(outputs),
            results=results or (),
            attributes=attributes,
            regions=[r.region(body)],
        )

    def write(self, p: Printer, op: GenericOp) -> None:
        leading = {key: op.attributes[key] for key in _LEADING_ATTRIBUTES if key in op.attributes}
        leading["iterator_types"] = ArrayAttr(tuple(map(StringAttr, op.iterator_types)))
        p.write(p.dictionary(leading) + spell_operands(p, op))
        trailing = p.attributes(op, *_LEADING_ATTRIBUTES)
        p.write(f" attrs = {trailing} " if trailing else " ")
        p.region(op.region)
        p.write(spell_results(p, op))


class Index(Form, terminal="LINALG_INDEX_OP"):
    def read(self, r: Reader, kind: type[Op], dim: int, attributes: Dictionary, type: Type) -> Op:
        return kind.create(
            results=[type], attributes={**(attributes or {}), "dim": IntegerAttr(dim)}
        )

    def write(self, p: Printer, op: IndexOp) -> None:
        p.write(f" {op.dim.value}{p.attributes(op, 'dim')} : {p(op.result.type)}")


class Named(Form, terminal="LINALG_NAMED_OP"):
    def read(
        self,
        r: Reader,
        kind: type[NamedOp],
        *parts: Tree,
    ) -> Op:
        *clauses, leading, inputs, outputs, trailing, results = parts
        op = kind.create(
            r.typed_values(inputs),
            r.typed_values(outputs),
            results=results or (),
            attributes={**(leading or {}), **(trailing or {})},
            loc=r.loc,
        )
        op.add_body()
        return op

    def write(self, p: Printer, op: NamedOp) -> None:
        p.write(p.attributes(op) + spell_operands(p, op) + spell_results(p, op))
