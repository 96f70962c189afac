"""Reads a file's text into a module."""

from __future__ import annotations

import re

from sparse_opt.ir import Block, Malformed, Op, Region, error, registry
from sparse_opt.ir.locations import FileLocation, Source, SourcePosition
from sparse_opt.syntax.extents import STRING, WORD
from sparse_opt.syntax.lexer import Lexer
from sparse_opt.syntax.reader import Reader
from sparse_opt.syntax.tokens import Token

_BLOB = re.compile(rf'({WORD}|{STRING})\s*:\s*("0x[0-9A-Fa-f]*")')


def parse_source(
    source: Source, *, start: int = 0, end: int | None = None, allow_unregistered: bool = False
) -> Op:
    """The builtin.module of `source.text[start:end]`, not yet verified. Raises `SparseOptError`."""
    lexer = Lexer(source.text, allow_unregistered=allow_unregistered)
    reader = Reader(source, lexer)
    try:
        items = lexer.parse("file_syntax", start, len(source.text) if end is None else end)
        sections = [i for i in items if isinstance(i, Token) and i.text.startswith("{-#")]
        items = [item for item in items if item is not None and item not in sections]
        top = reader.region([items])
        reader.check_all_defined()
    except Malformed as fault:
        offset = start if fault.offset is None else fault.offset
        raise error(fault.message, SourcePosition(source, offset)) from None
    except RecursionError:
        message = "an expression or attribute is nested too deeply to read"
        raise error(message, SourcePosition(source, start)) from None
    module = _as_module(top, source, start)
    module.resources = dict(blob for section in sections for blob in _BLOB.findall(section.text))
    return module


def _as_module(top: Region, source: Source, start: int) -> Op:
    kind = registry.find_op("builtin.module")
    assert kind is not None
    block = top.entry if top.blocks else top.insert(Block())
    if isinstance(block.first, kind) and block.first is block.last:
        return block.first.detach()
    loc = SourcePosition(source, start) if start else FileLocation(source.name, 0, 0)
    return kind.create(regions=[top], loc=loc)
