"""Pipelines as text: `builtin.module(func.func(cse),sparse-reinterpret-map{scope=all})`."""

from __future__ import annotations

import re
from collections.abc import Iterable

from sparse_opt.ir import SparseOptError, error, suggest
from sparse_opt.ir.locations import Source, SourcePosition
from sparse_opt.ir.registry import DIALECTS, OPS, find_op
from sparse_opt.passes.base import Nested, Step
from sparse_opt.passes.manager import ANY_OP, MODULE
from sparse_opt.passes.options import closing_position, configure, options_of, spell_options
from sparse_opt.passes.registry import find_pass

_NAME = re.compile(r"[^\s,(){}]+")
_DEEPEST_NESTING = 200


def parse_pipeline(text: str) -> tuple[Step, ...]:
    """The steps to run on a module. The enclosing `builtin.module(...)` may be left out."""
    reader = _Reader(text)
    steps = reader.steps(depth=0)
    if reader.peek():
        raise reader.error("expected ',' or the end of the pipeline")
    match steps:
        case [Nested(anchor, inner)] if anchor in (MODULE, ANY_OP):
            return inner
    return steps


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0

    def error(self, message: str, position: int | None = None) -> SparseOptError:
        offset = self.position if position is None else position
        return error(message, SourcePosition(Source("<pipeline>", self.text), offset))

    def peek(self) -> str:
        while self.text[self.position : self.position + 1].isspace():
            self.position += 1
        return self.text[self.position : self.position + 1]

    def take(self, char: str) -> bool:
        found = self.peek() == char
        self.position += found
        return found

    def steps(self, depth: int) -> tuple[Step, ...]:
        if depth > _DEEPEST_NESTING:
            raise self.error(f"the pipeline nests more than {_DEEPEST_NESTING} levels deep")
        if self.peek() in ("", ")"):
            return ()
        steps = [self._step(depth)]
        while self.take(","):
            steps.append(self._step(depth))
        return tuple(steps)

    def _step(self, depth: int) -> Step:
        self.peek()
        name = _NAME.match(self.text, self.position)
        if name is None:
            raise self.error("expected the name of a pass, or of an op to nest passes on")
        self.position = name.end()
        if self.take("("):
            self._check_anchor(name)
            steps = self.steps(depth + 1)
            if not self.take(")"):
                raise self.error(f"expected ',' or the ')' that closes '{name[0]}('")
            return Nested(name[0], steps)
        options = self._options()
        try:
            return configure(find_pass(name[0]), options)
        except SparseOptError as problem:
            raise self.error(problem.diagnostics[0].message, name.start()) from None

    def _check_anchor(self, name: re.Match[str]) -> None:
        """An op of a dialect that is not ours may well be in the input, unregistered."""
        dialect, dot, _ = name[0].partition(".")
        if name[0] != ANY_OP and (dialect in DIALECTS or not dot) and not find_op(name[0]):
            hint = suggest(name[0], [MODULE, "func.func", *OPS]) or "; options go in braces"
            raise self.error(f"there is no op '{name[0]}' to nest passes on{hint}", name.start())

    def _options(self) -> str:
        if self.peek() != "{":
            return ""
        start, end = self.position, closing_position(self.text, self.position)
        if end is None:
            raise self.error("these options lack their closing '}'")
        self.position = end + 1
        return self.text[start + 1 : end]


def spell_pipeline(steps: Iterable[Step], anchor: str = MODULE, indent: str = "") -> str:
    """With a line for each pass, as --dump-pass-pipeline shows it."""
    inner = indent + "  "
    lines = [
        spell_pipeline(step.steps, step.anchor, inner)
        if isinstance(step, Nested)
        else inner + step.name + (f"{{{spell_options(step)}}}" if options_of(type(step)) else "")
        for step in steps
    ]
    return f"{indent}{anchor}(\n" + ",\n".join(lines) + f"\n{indent})"
