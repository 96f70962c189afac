"""Cuts a long text into statements by its layout, so that each distinct one is parsed once.

A statement is an op without the contents of its regions, a block's label or an alias. Two have
the same skeleton if they differ only in the names of values:

    %3 = arith.addi %1, %c1 : index        % = arith.addi %, % : index

A skeleton is parsed where it first stands. If it comes again, a `Template` stands for it.
A cut is made only before what can do nothing but begin a statement or close a region. So a wrong
cut leaves a piece that the parser refuses, and the caller then parses the text as a whole.
"""

from __future__ import annotations

import re
from collections import Counter
from enum import Enum, auto
from itertools import accumulate, compress

from sparse_opt.ir import Malformed
from sparse_opt.syntax.extents import MAX_NESTING, NUMBER, STRING, SUFFIX, WORD
from sparse_opt.syntax.lexer import Lexer, ParsedRegions
from sparse_opt.syntax.templates import HOLE, LabelTemplate, Template, learn
from sparse_opt.syntax.tokens import Tree

_NAME = re.compile(rf"(%{SUFFIX}(?:\#[0-9]++)?)")
_BLANKS = " \t\r\0"
_STRING = re.compile(STRING)
_STRING_OR_COMMENT = re.compile(rf"({STRING})|//[^\r]*+")
_RESULT = rf"{HOLE}(?::[0-9]++)?"
_START = re.compile(
    rf'{_RESULT}(?:, *+{_RESULT})*+ *+= *+[A-Za-z_"]'
    rf"|[a-z_]++\.[a-z]|(?:return|call|module)(?![\w$.])|{STRING}\("
    rf"|\^{SUFFIX}(?:\(.*\))? *+:|[#!]{SUFFIX} *+="
)
_WITH_NUMBER = re.compile(rf"({HOLE} = {WORD} )(-?{NUMBER})( : \w++)")


class _Role(Enum):
    START = auto()
    CONTINUATION = auto()
    CLOSER = auto()
    """Starts with a closing brace."""
    END = auto()
    """Stands after the last line."""


_START_ROLE, _CONTINUATION, _CLOSER, _END = _Role


class _Line:
    """What a line's skeleton tells."""

    __slots__ = ("balance", "code", "holes", "indent", "role", "template")

    def __init__(self, skeleton: str) -> None:
        code = skeleton.lstrip(_BLANKS)
        self.indent = len(skeleton) - len(code)
        self.holes = code.count(HOLE)
        if _START.match(code):
            self.role = _START_ROLE
        else:
            self.role = _CLOSER if code.startswith("}") else _CONTINUATION
        if "//" in code:
            code = _STRING_OR_COMMENT.sub(lambda found: found[1] or "", code)
        self.code = code.rstrip(_BLANKS)
        """Without the comment, and the blanks at either end."""
        bare = _STRING.sub("", code) if '"' in code else code
        self.balance = bare.count("{") - bare.count("}")
        self.template: Template | None = None
        """For a line that has been a whole op."""


class Outline:
    def __init__(self, lexer: Lexer, start: int, end: int) -> None:
        text = lexer.text[start:end]
        if HOLE in text:
            raise Malformed("the text has the character that marks a hole")
        self._lexer = lexer
        pieces = _NAME.split(text)
        self._names: list[str] = pieces[1::2]
        skeletons = HOLE.join(pieces[::2]).split("\n")
        del pieces
        distinct = {skeleton: _Line(skeleton) for skeleton in dict.fromkeys(skeletons)}
        lines = [distinct[skeleton] for skeleton in skeletons]
        offsets = accumulate([len(line) + 1 for line in text.split("\n")], initial=start)
        first_names = accumulate([line.holes for line in lines], initial=0)
        codes = [line.code for line in lines]
        last = _Line("")
        last.role = _END
        self._lines = [*compress(lines, codes), last]
        self._offsets = [*compress(offsets, codes), end]
        self._first_names = [*compress(first_names, codes)]
        self._counts = Counter(codes)
        self._seen: set[str] = set()
        self._templates: dict[str, Template | LabelTemplate | None] = {}

    def parse(self) -> list[Tree]:
        """What the grammar's `file_syntax` gives, with a `Repeat` in the place of some ops."""
        (items, *blocks), row = self._body(0, 0)
        if blocks or self._lines[row].role is not _END:
            raise Malformed("a label or a closing brace stands outside all regions")
        return list(items)

    def _start(self, row: int) -> int:
        return self._offsets[row] + self._lines[row].indent

    def _body(self, row: int, depth: int) -> tuple[Tree, int]:
        """The tree of the region that starts at a row, and the row that closes it."""
        if depth >= MAX_NESTING:
            raise Malformed("the regions are nested too deeply")
        lines, offsets = self._lines, self._offsets
        names, first_names = self._names, self._first_names
        ops: list[Tree] = []
        tree = [ops]
        line = lines[row]
        while line.role is not _CLOSER and line.role is not _END:
            following = lines[row + 1]
            if line.template and following.role is not _CONTINUATION:
                first = first_names[row]
                own = names[first : first + line.holes]
                ops.append((line.template, offsets[row] + line.indent, own, ()))
                row, line = row + 1, following
                continue
            (more, *blocks), row = self._statement(row, depth)
            ops += more
            if blocks:
                tree += blocks
                ops = blocks[-1][-1]
            line = lines[row]
        return tree, row

    def _statement(self, row: int, depth: int) -> tuple[Tree, int]:
        """The ops and then the blocks of the statement at a row, and the row after it."""
        line, start, first = self._lines[row], self._start(row), self._first_names[row]
        skeleton, regions, after = self._extent(row, depth)
        names = self._names[first : first + line.holes]
        key, number = skeleton, ""
        if numbered := _WITH_NUMBER.fullmatch(skeleton):
            key, number = f"{numbered[1]}{HOLE}{numbered[3]}", numbered[2]
        trees = [region for region, _ in regions.values()]
        template = self._templates.get(key)
        if template is None:
            tree = self._parse(start, self._start(after), regions, depth)
            recurs = key in self._seen or self._counts[line.code] > 1
            self._seen.add(key)
            fits = line.role is _START_ROLE and skeleton.count(HOLE) == line.code.count(HOLE)
            if recurs and fits and key not in self._templates:
                template = self._templates[key] = learn(
                    self._lexer, tree, line.code, start, names, trees, numbered=bool(number)
                )
            if template is None:
                return tree, after
        if isinstance(template, LabelTemplate):
            return [[], template.tree(start, names)], after
        if number:
            template = template.with_number(number)
        if after == row + 1:
            line.template = template
        return [[(template, start, names, trees)]], after

    def _extent(self, row: int, depth: int) -> tuple[str, ParsedRegions, int]:
        """The skeleton of the statement at a row, its regions, and the row after it."""
        lines = self._lines
        skeleton: list[str] = []
        regions: ParsedRegions = {}
        open_braces = 0
        while lines[row].role is not _END:
            line = lines[row]
            skeleton.append(line.code)
            open_braces += line.balance
            row += 1
            if lines[row].role is _CONTINUATION:
                continue
            if open_braces <= 0:
                break
            if open_braces == 1 and line.code.endswith("{"):
                inside = self._start(row)
                tree, row = self._body(row, depth + 1)
                if lines[row].role is _END:
                    raise Malformed("a region is never closed")
                regions[inside] = tree, self._start(row) + 1
        return "\n".join(skeleton), regions, row

    def _parse(self, start: int, end: int, regions: ParsedRegions, depth: int) -> Tree:
        lexer = self._lexer
        lexer.parsed_regions, lexer.depth = regions, depth
        if depth:
            return lexer.parse("body_syntax", start, end)
        return [lexer.parse("file_syntax", start, end)]
