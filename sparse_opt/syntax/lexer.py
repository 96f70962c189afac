"""Feeds tokens to the parser, choosing each token's kind by what the parser can take."""

from __future__ import annotations

import re
from typing import Any

from sparse_opt.ir import Attribute, DictionaryAttr, Malformed, Op, Type, registry
from sparse_opt.syntax import extents
from sparse_opt.syntax.assembly_format import FORMS
from sparse_opt.syntax.attribute_reader import read_attribute
from sparse_opt.syntax.dialect_symbols import read_dialect_attribute, read_dialect_type
from sparse_opt.syntax.extents import NUMBER, SPACE, STRING, SUFFIX, SYMBOL_PATH, WORD
from sparse_opt.syntax.grammar import GRAMMAR, Parser, Row
from sparse_opt.syntax.literals import read_integer, read_string, read_symbol
from sparse_opt.syntax.syntax_errors import unexpected, unknown_op
from sparse_opt.syntax.tokens import AliasName, OpHead, Token, Tree
from sparse_opt.syntax.type_reader import read_scalar_type, read_type

_TOKEN = re.compile(
    rf"{SPACE}(?:(%{SUFFIX}(?:\#[0-9]++)?)|({WORD}|->|\.\.\.|[][(),:=<>?*+|}}-])|(.)|\Z)", re.DOTALL
)
_VALUE, _WORD_OR_PUNCTUATION = 1, 2
_RESULT = rf"%{SUFFIX}(?:{SPACE}:{SPACE}[0-9]++)?"
_RESULTS_AND_NAME = re.compile(
    rf"({_RESULT}(?:{SPACE},{SPACE}{_RESULT})*+){SPACE}={SPACE}({WORD}|{STRING})"
)
_GENERIC_NAME = re.compile(rf"{STRING}(?={SPACE}\()")
_ALIAS_NAME = re.compile(rf"[#!]{SUFFIX}(?={SPACE}=)")
_SHAPE = re.compile(r"(?:(?:[0-9]++|[?*]|\[\s*[0-9]++\s*\])\s*x\s*)++")
_NUMBER = re.compile(rf"(-?){SPACE}({NUMBER})")
_STRING = re.compile(STRING)
_SYMBOL = re.compile(SYMBOL_PATH)
_BLOCK = re.compile(rf"\^{SUFFIX}")
_WORD = re.compile(WORD)
_FIRST_ENTRY = re.compile(rf"\{{{SPACE}({WORD}|{STRING}){SPACE}([=,}}])")

_DEFAULT_DIALECTS = ("builtin", "func")

Lexed = tuple[str, Any, int]
"""A token's terminal, its value and its end."""
ParsedRegions = dict[int, tuple[Tree, int]]
"""The tree and the end of each region, by the offset of the first token inside it."""


class Lexer:
    """Reads one text. It owns the aliases, and remembers each type and attribute by its text."""

    def __init__(self, text: str, *, allow_unregistered: bool) -> None:
        self.text = text
        self.allow_unregistered = allow_unregistered
        self.aliases: dict[str, Any] = {}
        self.grammar = GRAMMAR
        self._types: dict[str, Type] = {}
        self._attributes: dict[str, Attribute] = {}
        self._ops: dict[str, tuple[type[Op], int]] = {}
        self.depth = 0
        """How many braces are open."""
        self.parsed_regions: ParsedRegions = {}

    def parse(self, rule: str, position: int, end: int) -> Tree:
        """Parses `text[position:end]` from a start rule."""
        parser = Parser(self.grammar, rule)
        feed, states = parser.feed, parser.states
        rows, literals, kept = self.grammar.rows, self.grammar.literals, self.grammar.kept_literals
        text, next_token, known_types = self.text, _TOKEN.match, self._types
        value: Any
        while (found := next_token(text, position, end)) and (group := found.lastindex):
            row = rows[states[-1]]
            start, position = found.span(group)
            spelling = found[group]
            if group == _VALUE:
                head = "OP" in row and _RESULTS_AND_NAME.match(text, start, end)
                if head:
                    position = head.end()
                    terminal, value = self._op_head(head[2], head.start(2), head[1], start)
                else:
                    terminal, value = "VALUE", Token(spelling, start)
            elif group == _WORD_OR_PUNCTUATION and literals.get(spelling) in row:
                terminal = literals[spelling]
                value = Token(spelling, start) if terminal in kept else None
                if spelling == "}":
                    self.depth -= 1
            elif spelling in known_types and "TYPE" in row:
                terminal, value = "TYPE", known_types[spelling]
            else:
                terminal, value, position = self._classify(row, spelling, start, end)
            if not feed(terminal, value):
                raise unexpected(parser, literals, text, start, position)
            if terminal == "OP" and value.state:
                states[-1] = value.state
        if not parser.finish():
            raise unexpected(parser, literals, text, position, position)
        return parser.tree

    def type_at(self, start: int, end: int) -> Type:
        """The type that is exactly `text[start:end]`."""
        spelling = self.text[start:end]
        found = self._types.get(spelling)
        if found is None:
            try:
                if spelling[0] == "!":
                    found = read_dialect_type(self, start, end)
                elif spelling.isalnum():
                    found = read_scalar_type(spelling)
                else:
                    found = read_type(self.parse("type_syntax", start, end))
            except Malformed as fault:
                raise fault.at(start) from None
            self._types[spelling] = found
        return found

    def attribute_at(self, start: int, end: int) -> Attribute:
        """The attribute that is exactly `text[start:end]`."""
        spelling = self.text[start:end]
        found = self._attributes.get(spelling)
        if found is None:
            try:
                if spelling[0] == "#":
                    found = read_dialect_attribute(self, start, end)
                else:
                    found = read_attribute(self.parse("attribute_syntax", start, end))
            except Malformed as fault:
                raise fault.at(start) from None
            self._attributes[spelling] = found
        return found

    def _classify(self, row: Row, spelling: str, start: int, end: int) -> Lexed:
        """A token that is neither a value nor quoted in the grammar."""
        text, first = self.text, spelling[0]
        if first == "{":
            return self._brace(row, start, end)
        if first in "#!" and "TYPE_ALIAS" in row and (name := _ALIAS_NAME.match(text, start, end)):
            terminal = "TYPE_ALIAS" if first == "!" else "ATTRIBUTE_ALIAS"
            return terminal, AliasName(name[0], start, self.aliases), name.end()
        if "SHAPE" in row and (shape := _SHAPE.match(text, start, end)):
            return "SHAPE", Token(shape[0], start), shape.end()
        if "TYPE" in row and (stop := extents.type_end(text, start, end)):
            return "TYPE", self.type_at(start, stop), stop
        lexed = self._word(row, spelling, start, end) or self._literal(row, first, start, end)
        if lexed:
            return lexed
        if "ATTRIBUTE" in row and (stop := extents.attribute_end(text, start, end)):
            return "ATTRIBUTE", self.attribute_at(start, stop), stop
        if first == "#" and "DICTIONARY" in row:
            stop = extents.dialect_symbol_ends(text, start, end)[1]
            if isinstance(aliased := self.attribute_at(start, stop), DictionaryAttr):
                return "DICTIONARY", aliased.mapping, stop
        if first == '"' and not _STRING.match(text, start, end):
            raise Malformed("this string has no closing quote on its line", start)
        return "", None, start + len(spelling)

    def _word(self, row: Row, word: str, start: int, end: int) -> Lexed | None:
        if not _WORD.match(word):
            return None
        stop = start + len(word)
        if word == "loc" and "LOCATION" in row:
            stop = extents.bracket_end(self.text, stop, end, "(")
            return "LOCATION", Token(self.text[start:stop], start), stop
        if word in extents.ELEMENTS_WORDS and "ELEMENTS" in row:
            stop = extents.bracket_end(self.text, stop, end, "<")
            return "ELEMENTS", Token(self.text[start:stop], start), stop
        if "OP" in row and (self._find_op(word) or "." in word):
            return *self._op_head(word, start, "", start), stop
        if "ATTRIBUTE" in row and word in extents.ATTRIBUTE_WORDS:
            return None
        return ("IDENTIFIER", Token(word, start), stop) if "IDENTIFIER" in row else None

    def _literal(self, row: Row, first: str, start: int, end: int) -> Lexed | None:
        text = self.text
        if first == '"':
            if "OP" in row and (name := _GENERIC_NAME.match(text, start, end)):
                return *self._op_head(name[0], start, "", start), name.end()
            if "STRING" in row and (string := _STRING.match(text, start, end)):
                return "STRING", read_string(string[0], start), string.end()
        elif first == "@":
            if "SYMBOL_REF" in row and (symbol := _SYMBOL.match(text, start, end)):
                return "SYMBOL_REF", read_symbol(symbol[0], start), symbol.end()
        elif first == "^":
            if block := _BLOCK.match(text, start, end):
                return "BLOCK", Token(block[0], start), block.end()
        elif number := _NUMBER.match(text, start, end):
            if "NUMBER" in row:
                return "NUMBER", Token(number[1] + number[2], start), number.end()
            if "INTEGER" in row:
                return "INTEGER", read_integer(number[1] + number[2], start), number.end()
        return None

    def _brace(self, row: Row, start: int, end: int) -> Lexed:
        text, opening = self.text, '"{"'
        if text.startswith("{-#", start, end):
            stop = text.find("#-}", start, end)
            if stop < 0:
                raise Malformed("this '{-#' is never closed", start)
            return "RESOURCES", Token(text[start : stop + 3], start), stop + 3
        if self.parsed_regions and "REGION" in row:
            parsed = self.parsed_regions.get(extents.skip_space(text, start + 1, end))
            if parsed:
                return "REGION", *parsed
        if "DICTIONARY" in row and (opening not in row or self._opens_dictionary(start, end)):
            stop = extents.bracket_end(text, start, end, "{")
            dictionary = self.attribute_at(start, stop)
            assert isinstance(dictionary, DictionaryAttr)
            return "DICTIONARY", dictionary.mapping, stop
        if "ATTRIBUTE" in row and opening not in row:
            stop = extents.bracket_end(text, start, end, "{")
            return "ATTRIBUTE", self.attribute_at(start, stop), stop
        self.depth += 1
        if self.depth > extents.MAX_NESTING:
            raise Malformed(extents.TOO_DEEP, start)
        return opening, None, start + 1

    def _opens_dictionary(self, start: int, end: int) -> bool:
        """Tells `{a = 1}` and `{unit}` from the regions `{}` and `{ return }`."""
        entry = _FIRST_ENTRY.match(self.text, start, end)
        return entry is not None and (entry[2] != "}" or not self._find_op(entry[1]))

    def _find_op(self, name: str) -> type[Op] | None:
        if "." in name:
            return registry.find_op(name)
        return next(
            filter(None, (registry.find_op(f"{d}.{name}") for d in _DEFAULT_DIALECTS)), None
        )

    def _op_head(self, name: str, offset: int, results: str, start: int) -> tuple[str, OpHead]:
        if name[0] == '"':
            name = read_string(name, offset)
            generic_kind = registry.find_op(name)
            # mlir-opt's test dialect takes any op, which lit tests use as an opaque user.
            allowed = (self.allow_unregistered and name) or name.startswith("test.")
            if generic_kind is None and not allowed:
                raise unknown_op(name, offset, generic=True)
            return "OP", OpHead(generic_kind, name, offset, None, results, start)
        if name not in self._ops:
            found = self._find_op(name)
            if found is None:
                raise unknown_op(name, offset, generic=False)
            form = FORMS[found]
            if form is None:
                raise Malformed(f'{name} has only the generic form: "{name}"(...) : ...', offset)
            try:
                self._ops[name] = found, self.grammar.state_after_head(form.rule)
            except Malformed as fault:
                raise fault.at(offset) from None
        kind, state = self._ops[name]
        return "OP", OpHead(kind, name, offset, state, results, start)
