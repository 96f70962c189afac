"""Checks the outputs of a run before it, and writes them after it."""

from __future__ import annotations

import errno
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from sparse_opt.cli.command import CommandLine
from sparse_opt.cli.files import STANDARD_STREAM
from sparse_opt.replacing import Draft, existing, is_stream, write_file

_STANDARD_OUTPUT = 1


def is_standard_output(path: str) -> bool:
    return path in (STANDARD_STREAM, "/dev/stdout")


def check_output(path: str, line: CommandLine) -> None:
    if not path:
        raise line.error("the name of the output file is empty", path)
    if not is_standard_output(path):
        with _writing(path, line):
            existing(path)
            if not is_stream(path):
                with Draft(path) as trial:
                    trial.write(b"")


def is_same_file(first: str, second: str) -> bool:
    """By any spelling or link. A device such as a terminal or /dev/null is no file."""
    place = _place(first)
    return place is not None and place == _place(second)


def _place(path: str) -> tuple[object, ...] | None:
    with suppress(OSError):
        status = os.stat(_STANDARD_OUTPUT if is_standard_output(path) else path)
        return None if stat.S_ISCHR(status.st_mode) else (status.st_dev, status.st_ino)
    folder, name = os.path.split(os.path.realpath(path))
    with suppress(OSError):
        status = os.stat(folder)
        return status.st_dev, status.st_ino, name
    return None


def write_outputs(outputs: Sequence[tuple[str, str | bytes]], line: CommandLine) -> None:
    """No file is replaced until the content of each is on its disk, and the streams have theirs."""
    with ExitStack() as cleanup:
        drafts, streams = [], []
        for path, text in outputs:
            content = text.encode("utf-8", "surrogateescape") if isinstance(text, str) else text
            if is_standard_output(path) or is_stream(path):
                streams.append((path, content))
                continue
            draft = cleanup.enter_context(Draft(path))
            with _writing(path, line):
                draft.write(content)
            drafts.append((path, draft))
        for path, content in streams:
            with _writing(path, line):
                if is_standard_output(path):
                    _write_standard_output(content)
                else:
                    write_file(path, content)
        for path, draft in drafts:
            with _writing(path, line):
                draft.commit()


def print_answer(text: str, line: CommandLine) -> None:
    write_outputs([(STANDARD_STREAM, text)], line)


@contextmanager
def _writing(path: str, line: CommandLine) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as problem:
        name = "<stdout>" if path == STANDARD_STREAM else path
        raise line.error(f"cannot write '{name}': {problem.strerror}", path) from None


def _write_standard_output(content: bytes) -> None:
    if sys.stdout is None:
        raise OSError(errno.EBADF, "it is closed")
    sys.stdout.flush()
    # Past the buffer, so that nothing is left in it to fail again at exit.
    stream = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
    rest = memoryview(content)
    while rest:
        rest = rest[stream.write(rest) or 0 :]
