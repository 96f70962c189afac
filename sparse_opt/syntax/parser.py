"""Reads a file's text into a module."""

from __future__ import annotations

from contextlib import suppress

from sparse_opt.ir import Block, Malformed, Op, Region, SparseOptError, error, registry
from sparse_opt.ir.locations import FileLocation, Source, SourcePosition
from sparse_opt.syntax.lexer import Lexer
from sparse_opt.syntax.reader import Reader
from sparse_opt.syntax.tokens import Token, Tree

LONG_TEXT = 8192
"""From this many characters on, it pays to look for ops that repeat."""


def parse_source(
    source: Source, *, start: int = 0, end: int | None = None, allow_unregistered: bool = False
) -> Op:
    """The builtin.module of `source.text[start:end]`, not yet verified. Raises `SparseOptError`."""
    end = len(source.text) if end is None else end
    if end - start >= LONG_TEXT:
        # After any fault the text is parsed as a whole, which alone decides what is reported.
        with suppress(Malformed, SparseOptError, RecursionError):
            return parse_by_statement(source, start, end, allow_unregistered=allow_unregistered)
    lexer = Lexer(source.text, allow_unregistered=allow_unregistered)
    try:
        return _read_module(source, start, lexer, lexer.parse("file_syntax", start, end))
    except Malformed as fault:
        offset = start if fault.offset is None else fault.offset
        raise error(fault.message, SourcePosition(source, offset)) from None
    except RecursionError:
        message = "an expression or attribute is nested too deeply to read"
        raise error(message, SourcePosition(source, start)) from None


def parse_by_statement(source: Source, start: int, end: int, *, allow_unregistered: bool) -> Op:
    """Faster where ops repeat, but it refuses some layouts, and words no error for a user."""
    from sparse_opt.syntax.outline import Outline  # noqa: PLC0415 - short texts start sooner

    lexer = Lexer(source.text, allow_unregistered=allow_unregistered)
    return _read_module(source, start, lexer, Outline(lexer, start, end).parse())


def _read_module(source: Source, start: int, lexer: Lexer, items: list[Tree]) -> Op:
    sections = [i for i in items if isinstance(i, Token) and i.text.startswith("{-#")]
    items[:] = [item for item in items if item is not None and item not in sections]
    reader = Reader(source, lexer)
    top = reader.region([items])
    reader.check_all_defined()
    module = _as_module(top, source, start)
    if sections:
        from sparse_opt.syntax.resources import read_resources  # noqa: PLC0415 - rarely needed

        read_resources(lexer, sections, module)
    return module


def _as_module(top: Region, source: Source, start: int) -> Op:
    kind = registry.find_op("builtin.module")
    assert kind is not None
    block = top.entry if top.blocks else top.insert(Block())
    if isinstance(block.first, kind) and block.first is block.last:
        return block.first.detach()
    loc = SourcePosition(source, start) if start else FileLocation(source.name, 0, 0)
    module = kind.create(regions=[top], loc=loc)
    module.is_implicit = True
    return module
