"""Forms for regular ops, which need no grammar of their own. Their rules are in forms.lark.

Each takes the text after the op's colon with field names in place of types, such as
`"source to dest"`. A field left out has the one type that its constraint accepts, or the type
that a keyword argument computes from the listed ones, or else the first listed type:

    Subscripted("memref", value=element_type)      memref.store %v, %m[%i] : memref<?xf32>
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from sparse_opt.ir import Attribute, Malformed, Op, Type, Value
from sparse_opt.ir.diagnostics import plural
from sparse_opt.ir.fields import ValueField
from sparse_opt.syntax.form import Form
from sparse_opt.syntax.tokens import Token, Tree

if TYPE_CHECKING:
    from sparse_opt.syntax.printer import Printer
    from sparse_opt.syntax.reader import Reader

T = TypeVar("T")
Dictionary = Mapping[str, Attribute] | None


def share(items: Sequence[T], fields: Sequence[ValueField], noun: str) -> list[Sequence[T]]:
    """Gives each field one item, and the one that varies, if any, what is left over."""
    least = sum(field.arity == "one" for field in fields)
    spare = len(items) - least
    if spare < 0 or (spare and least == len(fields)):
        raise Malformed(f"expected {plural(least, noun)}, but found {len(items)}")
    groups, start = [], 0
    for field in fields:
        size = 1
        if field.arity != "one":
            size, spare = spare, 0
        groups.append(items[start : start + size])
        start += size
    return groups


class Regular(Form):
    """The types after the colon, for the forms below."""

    def __init__(self, signature: str = "", **inferred: Callable[..., Type]) -> None:
        left, *rest = re.split(r" (to|into|from|->) ", signature)
        self.connective = rest[0] if rest else None
        self.sides = [side.split(", ") for side in (left, *rest[1:]) if side]
        self.inferred = inferred

    def _fields(self, kind: type[Op], names: Sequence[str]) -> list[Any]:
        return [kind.declared.fields[name] for name in names]

    def _listed_types(self, kind: type[Op], signature: Tree | None) -> dict[str, Sequence[Type]]:
        left, connective, right = signature or ((), None, None)
        if (connective and connective.text) != self.connective:
            if connective:
                wanted = f"'{self.connective}'" if self.connective else "the end of the op"
                raise connective.error(f"expected {wanted}, but found '{connective.text}'")
            raise Malformed(f"expected '{self.connective}' and a type at the end of {kind.name}")
        if left and not self.sides:
            raise Malformed(f"{kind.name} is written without types")
        listed: dict[str, Sequence[Type]] = {}
        for names, types in zip(self.sides, (left, right or ()), strict=False):
            listed.update(zip(names, share(types, self._fields(kind, names), "type"), strict=True))
        return listed

    def _implied_type(self, field: ValueField, listed: Mapping[str, Sequence[Type]]) -> Type:
        if field.name not in self.inferred and field.constraint.only:
            return field.constraint.only
        types = [type for group in listed.values() for type in group]
        infer = self.inferred.get(field.name)
        return infer(*types) if infer else types[0]

    def create(
        self,
        r: Reader,
        kind: type[Op],
        uses: Sequence[Sequence[Token]],
        attributes: Dictionary,
        signature: Tree | None,
    ) -> Op:
        """The op, from a group of uses for each operand field and the grammar's `signature`."""
        declared = kind.declared
        listed = self._listed_types(kind, signature)
        for field in (*declared.operands, *declared.results):
            # Before any type is inferred from these.
            for type in listed.get(field.name, ()) if self.inferred else ():
                if not field.constraint.accepts(type):
                    raise Malformed(f"expected {field.constraint.description}, but found {type}")
        operands = [
            r.values(group, listed[f.name] if f.name in listed else self._implied_type(f, listed))
            for f, group in zip(declared.operands, uses, strict=False)
        ]
        results: list[Type] = []
        for field in declared.results:
            results += (
                listed[field.name] if field.name in listed else [self._implied_type(field, listed)]
            )
        return kind.create(*operands, results=results, attributes=attributes)

    def signature(self, p: Printer, op: Op) -> str:
        """` : types`, or nothing if there are none."""
        fields: Mapping[str, Any] = op.declared.fields
        sides = []
        for names in self.sides:
            values: list[Value] = []
            for name in names:
                values += fields[name].values(op)
            sides.append(p.types(values))
        text = f" {self.connective} ".join(sides)
        return f" : {text}" if text else ""


class Listed(Regular, terminal="LISTED_OP"):
    """`op %a, %b {attributes} : types`"""

    def read(
        self,
        r: Reader,
        kind: type[Op],
        uses: list[Token] | None,
        attributes: Dictionary,
        signature: Tree | None,
    ) -> Op:
        groups = share(uses or (), kind.declared.operands, "operand")
        return self.create(r, kind, groups, attributes, signature)

    def write(self, p: Printer, op: Op) -> None:
        operands = f" {p.names(op.operands)}" if op.operands else ""
        p.write(f"{operands}{p.attributes(op)}{self.signature(p, op)}")


class AttributesFirst(Regular, terminal="ATTRIBUTES_FIRST_OP"):
    """`op {attributes} %a, %b : types`"""

    def read(
        self,
        r: Reader,
        kind: type[Op],
        attributes: Dictionary,
        uses: list[Token] | None,
        signature: Tree | None,
    ) -> Op:
        groups = share(uses or (), kind.declared.operands, "operand")
        return self.create(r, kind, groups, attributes, signature)

    def write(self, p: Printer, op: Op) -> None:
        operands = f" {p.names(op.operands)}" if op.operands else ""
        p.write(f"{p.attributes(op)}{operands}{self.signature(p, op)}")


class Subscripted(Regular, terminal="SUBSCRIPTED_OP"):
    """`op %container[%i, %j] {attributes} : types`; `%value,` or `%value into` may come first."""

    def __init__(self, signature: str, lead_in: str = ",", **inferred: Callable[..., Type]) -> None:
        super().__init__(signature, **inferred)
        self.lead_in = lead_in

    def read(
        self,
        r: Reader,
        kind: type[Op],
        value: Token | None,
        lead_in: Token | None,
        container: Token,
        subscripts: list[Token] | None,
        attributes: Dictionary,
        signature: Tree,
    ) -> Op:
        groups = [*([[value]] if value else []), [container], subscripts or []]
        if len(groups) != len(kind.declared.operands):
            raise Malformed(
                f"{kind.name} takes {'no' if value else 'a'} value before its container"
            )
        if lead_in and lead_in.text != self.lead_in:
            raise lead_in.error(f"expected '{self.lead_in}', but found '{lead_in.text}'")
        return self.create(r, kind, groups, attributes, signature)

    def write(self, p: Printer, op: Op) -> None:
        container = len(op.declared.operands) - 2
        names = list(map(p.name, op.operands))
        separator = "," if self.lead_in == "," else f" {self.lead_in}"
        value = f" {names[0]}{separator}" if container else ""
        access = f"{names[container]}[{', '.join(names[container + 1 :])}]"
        p.write(f"{value} {access}{self.dictionary(p, op)}{self.signature(p, op)}")

    def dictionary(self, p: Printer, op: Op) -> str:
        return p.attributes(op)


RETURN_LIKE = AttributesFirst("values")
"""`op %a, %b : types`, for an op whose only field is `values = Operands()`."""

INDEXED_QUERY = AttributesFirst("source")
"""`op %source, %index : type`, as tensor.dim has it."""
