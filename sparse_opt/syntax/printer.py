"""Writes IR as mlir-opt 22 does, byte for byte."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from sparse_opt.ir import FALSE, Attribute, Block, Op, Region, Speller, Type, UnregisteredOp, Value
from sparse_opt.ir.attributes import spell_entries
from sparse_opt.ir.fields import SEGMENT_SIZES
from sparse_opt.ir.spelling import quote
from sparse_opt.ir.traits import ISOLATED
from sparse_opt.ir.types import spell_results
from sparse_opt.syntax.aliases import AliasingSpeller
from sparse_opt.syntax.assembly_format import FORMS
from sparse_opt.syntax.names import Names

_INDENT = "  "
_UNKNOWN_VALUE = "<<UNKNOWN SSA VALUE>>"


class PrintOptions(NamedTuple):
    generic: bool = False
    local_scope: bool = False
    """Spell types and attributes in place, without aliases."""
    debug_info: bool = False
    most_in_decimal: int = Speller.most_in_decimal
    most_elements: int | None = None
    longest_resource: int | None = None
    skip_regions: bool = False
    unique_names: bool = False
    """Number values through the whole text, where sibling regions would reuse numbers."""
    names_from_locations: bool = False


_DEFAULTS = PrintOptions()


def print_op(op: Op, options: PrintOptions = _DEFAULTS) -> str:
    """The text of an op, without a final newline. Only an outermost op gets aliases."""
    use_aliases = op.parent is None and not options.local_scope
    scope = op
    while ISOLATED not in scope.traits and scope.parent_op is not None:
        scope = scope.parent_op
    names = Names(
        scope,
        generic=options.generic,
        unique=options.unique_names,
        from_locations=options.names_from_locations,
    )
    p = Printer(names, options, use_aliases=use_aliases)
    text = p.text_of(op)
    if p.needs_second_pass:
        p.renumber()
    before = p.definitions(early=True)
    if p.needs_second_pass:
        text = p.text_of(op)
    after = p.definitions(early=False)
    if use_aliases and (op.resources or op.external_resources):
        from sparse_opt.syntax.resources import spell_resources  # noqa: PLC0415 - rarely needed

        after += spell_resources(op, p.resources, options.longest_resource)
    return f"{before}{text}\n{after}".removesuffix("\n")


def print_module(module: Op, options: PrintOptions = _DEFAULTS) -> str:
    """The text of a whole output file."""
    return print_op(module, options) + ("\n" if options.local_scope else "\n\n")


class Printer(AliasingSpeller):
    """What a `Form` writes with. `p(x)` spells a type or attribute.

    `write`, `newline` and `region` add to the output; the other methods give text. Spell things
    in the order in which they appear, since that numbers the aliases.
    """

    def __init__(self, names: Names, options: PrintOptions, *, use_aliases: bool) -> None:
        super().__init__(use_aliases=use_aliases)
        self.options = options
        self.most_in_decimal, self.most_elements = options.most_in_decimal, options.most_elements
        self.indent = ""
        self._value_names = names.values
        self._block_names = names.blocks
        self._result_groups = names.result_groups
        self._default_dialect = "builtin"
        self._has_formats = not options.debug_info
        self._formats: dict[tuple[object, ...], str | None] = {}
        """By signature; None until a second op has it, so that the first numbers its aliases."""
        self._dictionaries: dict[tuple[tuple[str, Attribute], ...], str] = {}
        self._pieces: list[str] = []
        self.write = self._pieces.append

    def name(self, value: Value) -> str:
        return self._value_names.get(value, _UNKNOWN_VALUE)

    def names(self, values: Iterable[Value]) -> str:
        return ", ".join([self._value_names.get(value, _UNKNOWN_VALUE) for value in values])

    def types(self, values: Iterable[Value]) -> str:
        return ", ".join([self(value.type) for value in values])

    def typed_names(self, values: Sequence[Value]) -> str:
        """`%a, %b : i32, f32`"""
        return f"{self.names(values)} : {self.types(values)}"

    def assignments(self, arguments: Iterable[Value], initial: Iterable[Value]) -> str:
        """`%sum = %zero, %count = %c0`"""
        pairs = zip(arguments, initial, strict=False)
        return ", ".join(f"{self.name(argument)} = {self.name(value)}" for argument, value in pairs)

    def result_types(self, types: Sequence[Type]) -> str:
        """What follows `->`: one type bare, any other number in parentheses."""
        return spell_results(self, types)

    def optional_results(self, op: Op) -> str:
        """` -> types`, or nothing if the op has no results."""
        return f" -> {self.result_types(op.result_types)}" if op.results else ""

    def functional_type(self, operands: Iterable[Value], results: Iterable[Value]) -> str:
        return f"({self.types(operands)}) -> {self.result_types([v.type for v in results])}"

    def argument(self, argument: Value, attributes: str = "", *, typed: bool = True) -> str:
        """`%a: i32`, with its location if those are printed."""
        text = self.name(argument) + (f": {self(argument.type)}" if typed else "") + attributes
        if not self.options.debug_info:
            return text
        location = argument.loc.as_attribute()
        self(location)  # mlir-opt defines an alias for it, and then does not use that
        return f"{text} {location.spell(self)}"

    def label(self, block: Block) -> str:
        return self._block_names.get(block, "^INVALIDBLOCK")

    def successor(self, block: Block, operands: Sequence[Value] = ()) -> str:
        return self.label(block) + (f"({self.typed_names(operands)})" if operands else "")

    def dictionary(self, entries: Mapping[str, Attribute]) -> str:
        """` {a = 1}` in sorted order, or nothing if there are no entries."""
        if not entries:
            return ""
        key = tuple(entries.items())
        if key not in self._dictionaries:
            self._dictionaries[key] = f" {spell_entries(self, sorted(key))}"
        return self._dictionaries[key]

    def attributes(self, op: Op, *shown: str, keyword: bool = False) -> str:
        """The op's `dictionary`, less those `shown` elsewhere, segment sizes and defaults."""
        if not op.attributes:
            return ""
        implied = op.declared.implied
        rest = {
            key: value
            for key, value in op.attributes.items()
            if key not in shown and implied.get(key) is not value and key != SEGMENT_SIZES
        }
        return " attributes" * keyword + self.dictionary(rest) if rest else ""

    def newline(self) -> None:
        self.write(f"\n{self.indent}")

    def region(
        self,
        region: Region,
        *,
        entry_arguments: bool = True,
        terminator: bool = True,
        empty_block: bool = False,
    ) -> None:
        """Writes `{ ... }`. The flags say what the op's own syntax does not imply."""
        if self.options.skip_regions:
            self.write("{...}")
            return
        self.write("{\n")
        outer = self._default_dialect
        self._default_dialect = region.parent.default_dialect if region.parent else ""
        for position, block in enumerate(region.blocks):
            if (
                position
                or (entry_arguments and block.arguments)
                or (empty_block and not block.first)
            ):
                self._block_header(block, is_entry=position == 0)
            self._block_body(block, terminator=terminator or position > 0)
        self._default_dialect = outer
        self.write(f"{self.indent}}}")

    def _block_header(self, block: Block, *, is_entry: bool) -> None:
        arguments = ", ".join(map(self.argument, block.arguments))
        sources = sorted(map(self.label, block.predecessors), key=lambda name: (len(name), name))
        if len(sources) > 1:
            comment = f"  // {len(sources)} preds: {', '.join(sources)}"
        else:
            comment = (
                f"  // pred: {sources[0]}" if sources else "  // no predecessors" * (not is_entry)
            )
        self.write(f"{self.indent}{self.label(block)}{arguments and f'({arguments})'}:{comment}\n")

    def _block_body(self, block: Block, *, terminator: bool) -> None:
        outer = self.indent
        self.indent += _INDENT
        stop = block.last if not terminator and block.is_terminated else None
        op = block.first
        while op is not None and op is not stop:
            if op.regions or op.successors or not self._has_formats or not self._formatted_op(op):
                self._op(op)
                self.write("\n")
            op = op.next
        self.indent = outer

    def _formatted_op(self, op: Op) -> bool:
        """Writes the op's line from the format for its signature, if there is one by now."""
        names, results = self._value_names, op.results
        signature: list[object] = [type(op), self._default_dialect]
        fields = [self.indent]
        for value in results:
            signature.append(value.type)
        if results:
            fields.append(names[results[0]] if len(results) == 1 else self._result_groups[op])
        signature.append(None)
        for value in op.operands:
            signature.append(value.type)
            fields.append(names.get(value, _UNKNOWN_VALUE))
        if op.attributes:
            signature += op.attributes.items()
        key = tuple(signature)
        line = self._formats.get(key)
        if line:
            self.write(line % tuple(fields))
            return True
        if key not in self._formats:
            self._formats[key] = None
        elif line is None and len(set(op.operands)) == len(op.operands):
            self._formats[key] = self._format_of(op)
        return False

    def _format_of(self, op: Op) -> str:
        """The op's line with `%s` for its indent, results and operands; empty if that cannot be."""
        if isinstance(op, UnregisteredOp):
            return ""
        names, start = self._value_names, len(self._pieces)
        self._value_names = {value: f"\0{n}\0" for n, value in enumerate(op.operands)}
        self._name_and_rest(op, "")
        text = "".join(self._pieces[start:])
        self._value_names = names
        del self._pieces[start:]
        parts = text.replace("%", "%%").split("\0")
        in_order = parts[1::2] == [str(n) for n in range(len(op.operands))]
        if not in_order or len(parts) % 2 == 0 or "\n" in text or _UNKNOWN_VALUE in text:
            return ""
        return f"{'%s%s = ' if op.results else '%s'}{'%s'.join(parts[::2])}\n"

    def text_of(self, op: Op) -> str:
        self._pieces.clear()
        self._formats.clear()
        self._dictionaries.clear()
        self._op(op)
        return "".join(self._pieces)

    def _op(self, op: Op) -> None:
        results = op.results
        location = self.trailing_location(op.loc.as_attribute()) if self.options.debug_info else ""
        head = self.indent
        if results:
            head += (
                f"{self._result_groups[op] if results[1:] else self._value_names[results[0]]} = "
            )
        self._name_and_rest(op, head)
        if location:
            self.write(f" {location}")

    def op_without_results(self, op: Op) -> None:
        """Writes an op from its name on, for a region that is spelled as just that."""
        if self.options.debug_info:
            self.trailing_location(op.loc.as_attribute())  # mlir-opt defines its alias all the same
        self._name_and_rest(op, "")

    def _name_and_rest(self, op: Op, head: str) -> None:
        form = None if self.options.generic else FORMS[type(op)]
        if form is None:
            self.write(head)
            self.generic_op(op)
        else:
            name = op.name
            if op.dialect == self._default_dialect and name.count(".") == 1:
                name = name.partition(".")[2]
            self.write(head + name)
            form.write(self, op)

    def generic_op(self, op: Op) -> None:
        successors = f"[{', '.join(map(self.label, op.successors))}]" if op.successors else ""
        self.write(f"{quote(op.name)}({self.names(op.operands)}){successors}")
        # mlir-opt numbers aliases by regions, then types, then attributes; so the properties wait.
        properties_slot = len(self._pieces)
        self.write("")
        for position, region in enumerate(op.regions):
            self.write(", " if position else " (")
            self.region(region, empty_block=True)
        signature = self.functional_type(op.operands, op.results)
        for _, attribute in sorted(op.attributes.items()):
            self(attribute)
        self._pieces[properties_slot] = self._properties(op, op.declared.inherent)
        closing = ")" if op.regions else ""
        self.write(f"{closing}{self.dictionary(op.discardable_attributes)} : {signature}")

    def _properties(self, op: Op, inherent: Collection[str]) -> str:
        if isinstance(op, UnregisteredOp):
            return f" <{self.without_new_aliases(op.properties)}>" if op.properties else ""
        attributes = dict.fromkeys(op.declared.shown_flags, FALSE) | op.attributes
        entries = sorted(entry for entry in attributes.items() if entry[0] in inherent)
        return f" <{spell_entries(self, entries)}>" if entries else ""
