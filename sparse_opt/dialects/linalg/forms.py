"""The custom syntax of linalg ops: see grammar/linalg.lark."""

from __future__ import annotations

from sparse_opt.dialects.linalg.attributes import MEMOIZED_MAPS, IteratorType
from sparse_opt.dialects.linalg.generic_op import GenericOp
from sparse_opt.dialects.linalg.named import NamedOp
from sparse_opt.dialects.linalg.primitives import BroadcastOp, MapOp, ReduceOp, TransposeOp
from sparse_opt.dialects.linalg.structured import StructuredOp, YieldOp
from sparse_opt.dialects.shaped.iterators import read_iterator_types
from sparse_opt.ir import (
    ArrayAttr,
    Attribute,
    Block,
    Builder,
    DenseArrayAttr,
    FlagsAttr,
    Malformed,
    Op,
    StringAttr,
    TensorType,
    Type,
    Value,
    element_type,
    end_of,
    i64_array,
    registry,
    suggest,
)
from sparse_opt.syntax import Dictionary, Form, Printer, Reader, Token, Tree

_CLAUSES = ("kind", "indexing_maps")
_LEADING_ATTRIBUTES = ("doc", "indexing_maps", "iterator_types", "library_call")


def spell_operands(p: Printer, op: StructuredOp) -> str:
    groups = (("ins", op.inputs), ("outs", op.outputs))
    return "".join(f" {word}({p.typed_names(values)})" for word, values in groups if values)


class Generic(Form, of=[GenericOp]):
    rule = "_linalg_generic"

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
        read_iterator_types(attributes, IteratorType)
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
        trailing = p.attributes(op, MEMOIZED_MAPS, *_LEADING_ATTRIBUTES)
        p.write(f" attrs = {trailing} " if trailing else " ")
        p.region(op.region)
        p.write(p.optional_results(op))


class Named(Form, of=[NamedOp]):
    rule = "_linalg_named"

    def read(
        self,
        r: Reader,
        kind: type[NamedOp],
        clauses: list[tuple[Token, Attribute]],
        operands: Tree,
        trailing: Dictionary,
        results: list[Type] | None,
    ) -> Op:
        leading, inputs, outputs = operands
        attributes = {**(leading or {}), **(trailing or {})}
        for word, value in clauses:
            if word.text not in _CLAUSES or word.text not in kind.declared.attributes:
                raise word.error(f"{kind.name} takes no '{word.text} =' here")
            attributes[word.text] = value
        for key, field in kind.declared.attributes.items():
            if field.required and not isinstance(attributes.get(key), field.kind):
                raise Malformed(f"{kind.name} needs '{key}=' and one of its keywords")
        op = kind.create(
            r.typed_values(inputs),
            r.typed_values(outputs),
            results=results or (),
            attributes=attributes,
            loc=r.loc,
        )
        op.add_body()
        return op

    def write(self, p: Printer, op: NamedOp) -> None:
        clauses = [key for key in _CLAUSES if key in op.declared.attributes]
        if "kind" in clauses:
            p.write(f" kind={p(op.attributes['kind'])}")
        if "indexing_maps" in clauses and op.indexing_maps != op.default_maps:
            p.write(f" indexing_maps = {p(op.attributes['indexing_maps'])}")
        attributes = p.attributes(op, MEMOIZED_MAPS, *clauses)
        p.write(attributes + spell_operands(p, op) + p.optional_results(op))


class Primitive(Form):
    """A body that is a single op on the arguments is written as `{ that.op }`, its payload."""

    rule = "_linalg_primitive"

    def __init__(self, keyword: str = "", *, output_first: bool = False) -> None:
        """`keyword` names the list of dimensions; with `output_first` the payload accumulates."""
        self.keyword = keyword
        self.output_first = output_first

    def read(
        self,
        r: Reader,
        kind: type[StructuredOp],
        payload: tuple[Token, Dictionary] | None,
        operands: Tree,
        dimensions: tuple[Token, list[int] | None] | None,
        trailing: Dictionary,
        body: Tree | None,
    ) -> Op:
        leading, inputs, outputs = operands[0], *map(r.typed_values, operands[1:])
        attributes = {**(leading or {}), **(trailing or {}), **self._dimensions(kind, dimensions)}
        op = kind.create(
            inputs,
            outputs,
            results=[output.type for output in outputs if isinstance(output.type, TensorType)],
            attributes=attributes,
            regions=[r.region(body[1], body[0] or ())] if body else (),
            loc=r.loc,
        )
        if len(op.outputs) != len(outputs) or len(op.inputs) != len(inputs):
            raise Malformed(f"{kind.name} has the wrong number of inputs or outputs")
        if isinstance(op, NamedOp):
            if payload or body:
                raise Malformed(f"{kind.name} takes no body")
            op.add_body()
        elif bool(payload) == bool(body):
            # The name of an unknown op, alone in braces, reads as an attribute.
            hint = "".join(suggest(word, registry.OPS) for word in leading or ())
            raise Malformed(f"{kind.name} needs either a body or an op in braces{hint}")
        elif payload:
            self._add_payload(op, *payload)
        return op

    def _dimensions(self, kind: type[Op], given: Tree | None) -> dict[str, Attribute]:
        if (given[0].text if given else "") != self.keyword:
            wanted = f"'{self.keyword} = [...]'" if self.keyword else "no list of dimensions"
            raise Malformed(f"{kind.name} takes {wanted} after its outputs")
        if given and any(abs(dimension) >= 2**63 for dimension in given[1] or ()):
            raise given[0].error("a dimension must fit in 64 bits")
        return {self.keyword: i64_array(given[1] or ())} if given else {}

    def _payload_operands(self, body: Block) -> list[Value]:
        inputs, output = body.arguments[:-1], body.arguments[-1:]
        return [*output, *inputs] if self.output_first else [*inputs]

    def _add_payload(self, op: StructuredOp, name: Token, attributes: Dictionary) -> None:
        kind = registry.find_op(name.text)
        if kind is None:
            raise name.error(f"unknown op '{name.text}'{suggest(name.text, registry.OPS)}")
        body = op.region.insert(Block(map(element_type, op.operand_types), op.loc))
        b, type = Builder(end_of(body), op.loc), body.arguments[-1].type
        b.create(
            YieldOp, b.value(kind, self._payload_operands(body), type=type, attributes=attributes)
        )

    def _payload(self, body: Block) -> Op | None:
        op = body.first
        if op is None or op.next is not body.last or op.regions or len(op.results) != 1:
            return None
        if body.terminator.operands != [op.result] or not op.operands:
            return None
        return op if op.operands == self._payload_operands(body) else None

    def write(self, p: Printer, op: StructuredOp) -> None:
        payload = self._payload(op.body)
        if payload:
            shown = {k: v for k, v in payload.attributes.items() if not _is_no_fastmath(v)}
            p.write(f" {{ {payload.name}{p.dictionary(shown)} }}")
        p.write(spell_operands(p, op))
        if isinstance(dimensions := op.attributes.get(self.keyword), DenseArrayAttr):
            p.write(f" {self.keyword} = {list(dimensions.values)} ")
        p.write(p.attributes(op, self.keyword))
        if not payload and not isinstance(op, NamedOp):
            outer, p.indent = p.indent, p.indent + "  "
            p.newline()
            p.write(f"({', '.join(map(p.argument, op.body.arguments))}) ")
            p.region(op.region, entry_arguments=False)
            p.indent = outer


def _is_no_fastmath(attribute: Attribute) -> bool:
    return (
        isinstance(attribute, FlagsAttr)
        and attribute.name == "arith.fastmath"
        and not attribute.flags
    )


MapOp.syntax = Primitive()
ReduceOp.syntax = Primitive("dimensions", output_first=True)
TransposeOp.syntax = Primitive("permutation")
BroadcastOp.syntax = Primitive("dimensions")
