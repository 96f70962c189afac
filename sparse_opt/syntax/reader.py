"""Turns parse trees into ops, top down, resolving the names of values and blocks."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

from sparse_opt.ir import (
    FALSE,
    UNIT,
    UNKNOWN,
    Attribute,
    Block,
    DictionaryAttr,
    FunctionType,
    Location,
    Malformed,
    Op,
    Region,
    Type,
    UnregisteredOp,
    Value,
    error,
    note,
    suggest,
)
from sparse_opt.ir.diagnostics import plural
from sparse_opt.ir.locations import LocationAttr, Source, SourcePosition
from sparse_opt.ir.traits import ISOLATED
from sparse_opt.syntax.assembly_format import FORMS
from sparse_opt.syntax.extents import SPACE, SUFFIX
from sparse_opt.syntax.tokens import OpHead, Token, Tree

if TYPE_CHECKING:
    from sparse_opt.syntax.lexer import Lexer
    from sparse_opt.syntax.templates import Repeat, Template

_RESULT_GROUP = re.compile(rf"{SPACE}(%{SUFFIX})(?:{SPACE}:{SPACE}([0-9]+))?{SPACE},?")


def result_groups(text: str) -> list[tuple[str, int]]:
    """The name and the size of each group in `%a, %b:2`."""
    return [(name, int(size[:9] or 1)) for name, size in _RESULT_GROUP.findall(text)]


def named_arguments(
    holes: Sequence[tuple[int, int, Type]], start: int, names: list[str]
) -> list[tuple[Token, Type]]:
    """Block arguments as the grammar gives them, from those of a template."""
    before = [0, *accumulate(map(len, names))]
    return [
        (Token(names[hole], start + column + before[hole]), type) for hole, column, type in holes
    ]


class Reader:
    """What a `Form` reads with. Its methods raise `Malformed`, located where they can tell."""

    def __init__(self, source: Source, lexer: Lexer) -> None:
        self.source = source
        self.loc: Location = UNKNOWN
        """The location of the op being read."""
        self._lexer = lexer
        self._values: dict[str, Value] = {}
        self._scope: list[str] = []
        self._used_early: dict[str, tuple[Value, Token]] = {}
        self._replaced: dict[Value, Token] = {}
        """Each placeholder whose definition has been read, with its first use."""
        self._blocks: dict[str, tuple[Block, Token]] = {}

    def value(self, use: Token, type: Type) -> Value:
        """The value that `use` names, which must have that type."""
        value = self._values.get(use.text) or self._unusual_value(use, type)
        if value.type is not type:
            message = f"{use.text} is used as {type}, but has the type {value.type}"
            raise error(message, self._position(use), note(value.loc, "it is defined here"))
        return value

    def values(
        self, uses: Sequence[Token] | None, types: Sequence[Type] | Type | None
    ) -> list[Value]:
        """`value` for each use, with one type for each or one for all. None counts as empty."""
        if isinstance(types, Type):
            return [self.value(use, types) for use in uses or ()]
        uses, types = uses or (), types or ()
        if len(uses) != len(types):
            raise Malformed(f"{plural(len(uses), 'value')} but {plural(len(types), 'type')} given")
        return list(map(self.value, uses, types))

    def typed_values(self, tree: Tree | None) -> list[Value]:
        """From the grammar's `typed_values`."""
        return self.values(*tree) if tree else []

    def assignments(
        self, pairs: Sequence[Sequence[Token]] | None, types: Sequence[Type]
    ) -> tuple[list[tuple[Token, Type]], list[Value]]:
        """From the grammar's `assignments`: the block arguments, and their initial values."""
        initial = self.values([use for _, use in pairs or ()], types)
        return [(name, type) for (name, _), type in zip(pairs or (), types, strict=True)], initial

    def successor(self, label: Token) -> Block:
        if label.text not in self._blocks:
            self._blocks[label.text] = Block(), label
        return self._blocks[label.text][0]

    def function_type(self, type: Type) -> FunctionType:
        if not isinstance(type, FunctionType):
            raise Malformed(f"expected a function type such as (i32) -> i32, but found {type}")
        return type

    def location(self, token: Token) -> Location:
        """From a LOCATION token."""
        found = self._lexer.attribute_at(token.offset, token.offset + len(token.text))
        assert isinstance(found, LocationAttr)
        return found

    def region(
        self,
        tree: Tree | None,
        arguments: Sequence[Sequence[Tree]] = (),
        terminator: type[Op] | None = None,
    ) -> Region:
        """From the grammar's `region`; None gives an empty one.

        `arguments` are those of the entry block that the op's own syntax names, each
        (VALUE, type) or (VALUE, type, LOCATION). `terminator` is added where it was left out.
        """
        region = Region()
        if tree is None:
            return region
        outer = self._scope, self._blocks, self.loc
        self._scope, self._blocks = [], {}
        ops, *labelled = tree
        if arguments and labelled and not ops:
            raise labelled[0][0].error("this block's arguments are named already; drop its label")
        if ops or arguments or (terminator and not labelled):
            self._fill(region.insert(Block()), arguments, ops)
        for label, block_arguments, block_ops in labelled:
            block = self.successor(label)
            if block.parent is not None:
                raise label.error(f"the block {label.text} is defined twice")
            self._fill(region.insert(block), block_arguments or (), block_ops)
        for block, label in self._blocks.values():
            if block.parent is None:
                raise label.error(f"the block {label.text} is not defined in this region")
        for name in self._scope:
            del self._values[name]
        self._scope, self._blocks, self.loc = outer
        if terminator and not region.blocks[-1].is_terminated:
            region.blocks[-1].insert(terminator.create(loc=self.loc))
        return region

    def check_all_defined(self, after: int = 0) -> None:
        """Refuses the first use of an undefined value past an offset."""
        for _, use in self._used_early.values():
            if use.offset >= after:
                raise use.error(f"{use.text} is not defined{self._hint(use)}")

    def _hint(self, use: Token) -> str:
        text = self.source.text
        nearby = re.findall(rf"%{SUFFIX}", text[max(0, use.offset - 4096) : use.offset])
        return suggest(use.text, dict.fromkeys(name for name in nearby if name != use.text))

    def _position(self, token: Token) -> SourcePosition:
        return SourcePosition(self.source, token.offset)

    def _unusual_value(self, use: Token, type: Type) -> Value:
        name = use.text.removesuffix("#0")
        if name in self._values:
            return self._values[name]
        if (group := name.partition("#")[0]) in self._values:
            raise use.error(f"{group} has no result {name[len(group) :]}")
        placeholder, first = self._used_early.setdefault(name, (Value(type), use))
        if placeholder.type is not type:
            earlier = note(self._position(first), f"it is used as {placeholder.type} here")
            raise error(f"{use.text} is used as {type}", self._position(use), earlier)
        return placeholder

    def _define(self, name: str, offset: int, value: Value) -> None:
        if name in self._values:
            first = note(self._values[name].loc, "the first definition is here")
            raise error(f"{name} is defined twice", SourcePosition(self.source, offset), first)
        self._values[name] = value
        self._scope.append(name)
        if name in self._used_early:
            placeholder, use = self._used_early.pop(name)
            if placeholder.type is not value.type:
                earlier = note(self._position(use), f"it is used as {placeholder.type} here")
                here = SourcePosition(self.source, offset)
                raise error(f"{name} is defined with the type {value.type}", here, earlier)
            placeholder.replace_uses(value)
            self._replaced[placeholder] = use

    def _fill(self, block: Block, arguments: Sequence[Sequence[Tree]], ops: list[Tree]) -> None:
        for name, type, *given in arguments:
            if "#" in name.text:
                raise name.error("the name of an argument cannot have a result number")
            loc = self.location(given[0]) if given and given[0] else self._position(name)
            self._define(name.text, name.offset, block.add_argument(type, loc))
        # Taken from the end, so that each tree is freed once it is read.
        ops.reverse()
        while ops:
            tree = ops.pop()
            if isinstance(tree, tuple):
                block.insert(self._repeated_op(tree))
                continue
            located = ops.pop() if ops and isinstance(ops[-1], Token) else None
            op = block.insert(self._op(*tree))
            if located:
                op.loc = self.location(located)

    def build(self, head: OpHead, parts: Sequence[Tree]) -> Op:
        """The op of a parse tree, with its results not yet named."""
        form = FORMS[head.kind] if head.state and head.kind else None
        return form.read(self, head.kind, *parts) if form else self._generic_op(head, *parts)

    def _op(self, head: OpHead, *parts: Tree) -> Op:
        loc = self.loc = SourcePosition(self.source, head.offset)
        try:
            op = self.build(head, parts)
        except Malformed as fault:
            raise fault.at(head.offset) from None
        op.loc = loc
        if op.regions:
            self._check_early_uses(op, head.offset)
        names = head.results
        if len(op.results) == 1 and names and "," not in names and ":" not in names:
            self._define(names, head.results_offset, op.results[0])
        elif names:
            self._define_results(result_groups(names), head.results_offset, op)
        return op

    def _repeated_op(self, repeat: Repeat) -> Op:
        """Its errors are not exactly located, since the text is read again after any."""
        template, start, names, trees = repeat
        kind, column, groups, uses, result_types, attributes, has_regions = template
        values = self._values
        operands = []
        for hole, type in uses:
            value = values.get(names[hole])
            if value is None or value.type is not type:
                value = self.value(Token(names[hole], start + column), type)
            operands.append(value)
        single = len(result_types) == len(groups) == 1
        column += len(names[0]) if single else sum(map(len, names[: len(groups)]))
        loc = SourcePosition(self.source, start + column)
        if has_regions:
            self.loc = loc
            regions = self._repeated_regions(template, start, names, trees)
            op = kind(operands, result_types, attributes.copy(), regions, (), loc)
            self._check_early_uses(op, loc.offset)
        else:
            op = kind(operands, result_types, attributes.copy(), (), (), loc)
        if single and (name := names[0]) not in values and "#" not in name and not self._used_early:
            values[name] = op.results[0]
            self._scope.append(name)
        elif groups:
            self._define_results(list(zip(names, groups, strict=False)), start, op)
        return op

    def _repeated_regions(
        self, template: Template, start: int, names: list[str], trees: Sequence[Tree]
    ) -> list[Region]:
        regions = []
        for position, named, terminator in template.regions:
            arguments = named_arguments(named, start, names) if named else ()
            tree = None if position is None else trees[position]
            regions.append(self.region(tree, arguments, terminator))
        return regions

    def _check_early_uses(self, op: Op, offset: int) -> None:
        if self._replaced:
            for use in filter(None, map(self._replaced.get, op.operands)):
                raise use.error(f"{use.text} is defined only inside the op that uses it")
        if self._used_early and ISOLATED in op.traits:
            self.check_all_defined(offset)

    def _define_results(self, groups: list[tuple[str, int]], offset: int, op: Op) -> None:
        named = sum(size for _, size in groups)
        if named != len(op.results) or not all(size for _, size in groups):
            message = f"'{op.name}' has {plural(len(op.results), 'result')}, but {named} named"
            raise Malformed(message, offset)
        results = iter(op.results)
        for name, size in groups:
            if "#" in name:
                raise Malformed("the name of a result cannot have a result number", offset)
            for n in range(size):
                self._define(f"{name}#{n}" if n else name, offset, next(results))

    def _generic_op(
        self,
        head: OpHead,
        uses: list[Token] | None,
        labels: list[Token] | None,
        properties: Attribute | None,
        regions: list[Tree] | None,
        dictionary: Mapping[str, Attribute] | None,
        type: Type,
    ) -> Op:
        signature = self.function_type(type)
        kind = head.kind or UnregisteredOp
        attributes = {**kind.declared.defaults, **(dictionary or {})}
        if properties and head.kind:
            if not isinstance(properties, DictionaryAttr):
                raise Malformed(f"the properties of '{head.name}' must be a dictionary")
            attributes.update(properties.mapping)
        for key in kind.declared.shown_flags:
            if attributes.pop(key, FALSE) is not FALSE:
                attributes[key] = UNIT
        op = kind(
            self.values(uses, signature.inputs),
            signature.results,
            attributes,
            [self.region(region) for region in regions or ()],
            [self.successor(label) for label in labels or ()],
        )
        if isinstance(op, UnregisteredOp):
            op.name, op.properties = head.name, properties
        return op
