"""Reads the input."""

from __future__ import annotations

import errno
import os
import sys
from typing import BinaryIO

from sparse_opt.api import source_of
from sparse_opt.ir import error
from sparse_opt.ir.locations import FileLocation, Source
from sparse_opt.limits import LARGEST_INPUT, TOO_LARGE

STANDARD_STREAM = "-"
_BLOCK_SIZE = 2**20


def read_source(path: str) -> Source:
    name = "<stdin>" if path == STANDARD_STREAM else path
    try:
        if path != STANDARD_STREAM:
            with open(path, "rb") as file:
                return source_of(_read(file, name, os.fstat(file.fileno()).st_size), name)
        if sys.stdin is None:
            raise OSError(errno.EBADF, "it is closed")
        if sys.stdin.isatty():
            print("(reading standard input: Ctrl-D ends it, --help explains)", file=sys.stderr)
        return source_of(_read(sys.stdin.buffer, name), name)
    except OSError as problem:
        raise error(f"cannot read '{name}': {problem.strerror}") from None


def _read(file: BinaryIO, name: str, known_size: int = 0) -> bytes:
    """Stops at the limit, since a pipe or a device may never end."""
    blocks: list[bytes] = []
    size = 0
    while max(size, known_size) <= LARGEST_INPUT:
        if blocks and len(blocks[-1]) < _BLOCK_SIZE:
            return b"".join(blocks)
        blocks.append(file.read(_BLOCK_SIZE))
        size += len(blocks[-1])
    raise error(TOO_LARGE, FileLocation(name, 1, 1))
