"""Reads the input and writes the output."""

from __future__ import annotations

import errno
import os
import stat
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


def write_output(path: str, text: str | bytes) -> None:
    """A regular file is replaced whole or not at all."""
    if not path:
        raise error("the name of the output file is empty")
    content = text.encode("utf-8", "surrogateescape") if isinstance(text, str) else text
    try:
        if is_standard_output(path):
            _write_standard_output(content)
        elif _is_stream(path):
            with open(path, "ab") as stream:
                stream.write(content)
        else:
            _replace(os.path.realpath(path), content)
    except BrokenPipeError:
        raise
    except OSError as problem:
        name = "<stdout>" if path == STANDARD_STREAM else path
        raise error(f"cannot write '{name}': {problem.strerror}") from None


def is_standard_output(path: str) -> bool:
    return path in (STANDARD_STREAM, "/dev/stdout")


def _is_stream(path: str) -> bool:
    """A device, a pipe, or a descriptor, whose file the shell has opened and must keep."""
    is_descriptor = path == "/dev/stderr" or path.startswith(("/dev/fd/", "/proc/self/fd/"))
    return is_descriptor or (os.path.exists(path) and not os.path.isfile(path))


def _write_standard_output(content: bytes) -> None:
    if sys.stdout is None:
        raise OSError(errno.EBADF, "it is closed")
    sys.stdout.flush()
    # Past the buffer, so that nothing is left in it to fail again at exit.
    stream = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
    rest = memoryview(content)
    while rest:
        rest = rest[stream.write(rest) or 0 :]


def _replace(path: str, content: bytes) -> None:
    exists = os.path.exists(path)
    if exists and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    draft = os.path.join(os.path.dirname(path), f".sparse-opt-{os.urandom(8).hex()}")
    try:
        with open(draft, "xb") as file:
            if exists:
                os.chmod(draft, stat.S_IMODE(os.stat(path).st_mode))
            file.write(content)
        os.replace(draft, path)
    finally:
        if os.path.exists(draft):
            os.unlink(draft)
