"""From an assembly format, its grammar rule and what makes an op of the rule's tree."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from sparse_opt.ir import UNIT, Attribute, Block, Malformed, Op, Region, Type, Value, registry
from sparse_opt.ir.constraints import Derived
from sparse_opt.ir.diagnostics import plural
from sparse_opt.ir.fields import AttrField, ValueField
from sparse_opt.ir.traits import NO_TERMINATOR, SAME_TYPES
from sparse_opt.syntax.directives import Directive, Keyword, Listing, Variable, as_list
from sparse_opt.syntax.format_elements import AttrDict, Element, Group, format_error
from sparse_opt.syntax.tokens import Tree

if TYPE_CHECKING:
    from sparse_opt.syntax.reader import Reader

Items = dict[Any, Any]
"""What the text gives for each variable, by its key."""

_DICTIONARY = "attr-dict"
_ONE_SYMBOL = re.compile(r"\[?\w+\]?")


class Expansion:
    """The rule of a sequence of elements. It has a child for each that is no literal.

    Rules do not mention fields, so that formats of one shape share a rule and its tables.
    """

    def __init__(
        self, elements: Sequence[Element], definitions: list[str], group: Group | None = None
    ) -> None:
        """`definitions` takes the rules that this one needs."""
        self._definitions = definitions
        self._keys: list[object] = []
        self._directives: list[tuple[object, Directive]] = []
        self._groups: list[tuple[int, Expansion, Expansion | None]] = []
        self._flags = {e.key: UNIT for e in elements if isinstance(e, Variable)}
        spelled = [e for e in elements if not isinstance(e, Variable) and not _is_space(e)]
        symbols = []
        for element in spelled:
            if isinstance(element, str):
                symbols.append(f'"{element}"')
            elif isinstance(element, AttrDict):
                self._keys.append(_DICTIONARY)
                symbols.append("[keyword_dictionary]" if element.keyword else "[DICTIONARY]")
            elif isinstance(element, Group):
                symbols.append(self._group(element))
            elif isinstance(element, Directive):
                symbols.append(self._directive(element, group, spelled))
        self.text = " ".join(symbols)

    def _define(self, marks: str, rule: str) -> str:
        name = f"part{len(self._definitions)}"
        self._definitions.append(f"{marks}{name}: {rule}")
        return name

    def _group(self, group: Group) -> str:
        then = Expansion(group.then, self._definitions, group)
        otherwise = Expansion(group.otherwise, self._definitions) if group.otherwise else None
        key = len(self._keys)
        self._keys.append(key)
        if otherwise and otherwise.text:
            self._groups.append((key, then, otherwise))
            return self._define("", f"{then.text} -> then | {otherwise.text} -> otherwise")
        self._groups.append((key, then, None))
        return f"[{self._define('', then.text)}]"

    def _directive(self, directive: Directive, group: Group | None, spelled: list[Any]) -> str:
        variable = directive.variables[0]
        self._keys.append(variable.key)
        if type(directive).read is not Directive.read or directive.variables[1:]:
            self._directives.append((variable.key, directive))
        leads = group is not None and directive is spelled[0]
        rule = directive.leading_rule if leads else directive.rule
        if not _ONE_SYMBOL.fullmatch(rule):
            return self._define("!?" if isinstance(directive, Keyword) else "?", rule)
        if not isinstance(directive, Listing) or variable.arity == "one" or leads:
            return rule
        # A list may be empty, unless it is all that makes its group be there.
        anchor = group.anchor if group else None
        if anchor is None or (variable.arity == "many" and anchor not in (spelled[0], spelled[-1])):
            return f"[{rule}]"
        return rule if anchor.field is variable.field else f"[{rule}]"

    def read(self, r: Reader, children: Sequence[Tree], items: Items) -> None:
        items.update(zip(self._keys, children, strict=True))
        if self._flags:
            items.update(self._flags)
        for key, directive in self._directives:
            found = directive.read(r, items[key])
            if directive.variables[1:]:
                items.update(zip([v.key for v in directive.variables], found, strict=True))
            else:
                items[key] = found
        for key, then, otherwise in self._groups:
            tree = children[key]
            if otherwise:
                (then if tree[0] == "then" else otherwise).read(r, tree[1:], items)
            elif tree is not None:
                then.read(r, tree, items)


def _is_space(element: Element) -> bool:
    return isinstance(element, str) and not element.strip()


class OpMaker:
    """Makes an op from the items of its format, and infers the types that the text leaves out."""

    def __init__(self, kind: type[Op], variables: Mapping[str, Variable]) -> None:
        self._kind = kind
        self._declared = declared = kind.declared
        self._attributes = [
            (key, v.field.key) for key, v in variables.items() if isinstance(v.field, AttrField)
        ]
        self._operands = [(f.name, _type_key(f), f.arity == "one") for f in declared.operands]
        self._results = [(_type_key(f), f.arity == "one") for f in declared.results]
        self._lists_all = any(variable.field is None for variable in variables.values())
        self._fixed_types: Items = {}
        self._copied_types: list[tuple[str, str]] = []
        self._derived_types: list[tuple[str, Derived]] = []
        self._even_results = [_type_key(f) for f in declared.results if f.arity != "one"]
        needed = [*declared.regions, *declared.successors]
        for field in needed if "operands" in variables else [*declared.operands, *needed]:
            if field.name not in variables:
                raise format_error(kind, f"leaves out ${field.name}")
        known = [key for key in variables if key.startswith("type(")]
        if "type(operands)" in variables:
            known += map(_type_key, declared.operands)
        if "type(results)" in variables:
            self._results, self._even_results = [("type(results)", False)], []
        self._written_types = frozenset(known)
        results = [] if "type(results)" in variables else declared.results
        self._plan_inference([*declared.operands, *results], known)

    def _plan_inference(self, fields: list[ValueField], known: list[str]) -> None:
        while missing := [field for field in fields if _type_key(field) not in known]:
            count = len(known)
            known += [_type_key(field) for field in missing if self._infers(field, fields, known)]
            if len(known) == count:
                name = missing[0].name
                advice = f"write type(${name}), or give the field a 'type='"
                raise format_error(self._kind, f"does not tell the type of ${name}; {advice}")

    def _infers(self, field: ValueField, fields: list[ValueField], known: list[str]) -> bool:
        key, declared = _type_key(field), self._declared
        if derived := field.derived:
            sources = [declared.fields.get(name) for name in derived.sources]
            if not all(isinstance(f, AttrField) or (f and _type_key(f) in known) for f in sources):
                return False
            self._derived_types.append((key, derived))
            return True
        if field.arity != "one" and field in declared.results:
            return False
        if field.constraint.only:
            self._fixed_types[key] = field.constraint.only
            return True
        single = [_type_key(f) for f in fields if f.arity == "one"]
        single = [other for other in single if other in self._written_types]
        if SAME_TYPES in self._kind.traits and single:
            self._copied_types.append((key, single[0]))
            return True
        return False

    def make(self, r: Reader, items: Items) -> Op:
        declared = self._declared
        attributes = {**declared.defaults, **(items[_DICTIONARY] or {})}
        for key, name in self._attributes:
            if (attribute := items.get(key)) is not None:
                attributes[name] = attribute
        if self._lists_all:
            self._share_out(items)
        items.update(self._fixed_types)
        for key, source in self._copied_types:
            items[key] = items[source]
        for key, (function, sources) in self._derived_types:
            items[key] = function(*[self._source(name, items, attributes) for name in sources])
        groups: list[Any] = [
            r.value(items[name], items[key]) if single else self._values(r, items, name, key)
            for name, key, single in self._operands
        ]
        results: list[Type] = []
        for key, single in self._results:
            results += (items[key],) if single else as_list(items.get(key))
        if self._even_results[1:] and len({len(items[k] or ()) for k in self._even_results}) > 1:
            raise Malformed(f"{self._kind.name} needs equally many results in each of its lists")
        successors = [b for f in declared.successors for b in as_list(items.get(f.name))]
        return self._kind.create(
            *groups,
            results=results,
            attributes=attributes,
            regions=self._regions(r, items) if declared.regions else (),
            successors=successors,
        )

    def _values(self, r: Reader, items: Items, name: str, key: str) -> list[Value]:
        uses, types = as_list(items.get(name)), items.get(key)
        return r.values(uses, as_list(types) if key in self._written_types else types)

    def _source(self, name: str, items: Items, attributes: Mapping[str, Attribute]) -> Any:
        """What a type is derived from. The verifier has not seen it yet."""
        field: Any = self._declared.fields[name]
        if isinstance(field, AttrField):
            attribute = attributes.get(field.key)
            if (attribute or field.required) and not isinstance(attribute, field.kind):
                raise Malformed(f"expected the attribute '{field.key}', a {field.kind.__name__}")
            return attribute
        item = items.get(_type_key(field))
        for type in as_list(item):
            if not field.constraint.accepts(type):
                raise Malformed(f"expected {field.constraint.description}, but found {type}")
        return as_list(item) if field.arity == "many" else item

    def _share_out(self, items: Items) -> None:
        """Gives each field its part of `operands` and of `type(operands)`."""
        fields = self._declared.operands
        if "operands" in items:
            uses = list(items["operands"] or ())
            least = sum(field.arity == "one" for field in fields)
            spare = len(uses) - least
            if spare < 0 or (spare and least == len(fields)):
                raise Malformed(f"expected {plural(least, 'operand')}, but found {len(uses)}")
            for field in fields:
                if field.arity == "one":
                    items[field.name] = uses.pop(0)
                else:
                    items[field.name], uses, spare = uses[:spare], uses[spare:], 0
        if "type(operands)" in items:
            types: Sequence[Type] = items["type(operands)"] or ()
            counts = [len(as_list(items.get(field.name))) for field in fields]
            if sum(counts) != len(types):
                given = f"{plural(sum(counts), 'value')} but {plural(len(types), 'type')}"
                raise Malformed(f"{given} given")
            for (_, key, single), count in zip(self._operands, counts, strict=True):
                items[key], types = types[0] if single else types[:count], types[count:]

    def _regions(self, r: Reader, items: Items) -> list[Region]:
        regions = []
        for field in self._declared.regions:
            terminator = registry.OPS[field.terminator] if field.terminator else None
            item = items.get(field.name)
            is_open = field.blocks == "one" and NO_TERMINATOR in self._kind.traits
            for given in item or () if field.variadic else (item,):
                tree, arguments = given if isinstance(given, tuple) else (given, ())
                regions.append(r.region(tree, arguments, terminator))
                # With no terminator to show for it, `{}` is one empty block.
                if is_open and not regions[-1].blocks:
                    regions[-1].insert(Block())
        return regions


def _type_key(field: Any) -> str:
    return f"type({field.name})"
