"""Writes files so that each is replaced whole or not at all."""

from __future__ import annotations

import contextlib
import errno
import os
import stat


def is_stream(path: str) -> bool:
    """A device, a pipe, or a descriptor, whose file the shell has opened and must keep."""
    is_descriptor = path in ("/dev/stdout", "/dev/stderr") or path.startswith(
        ("/dev/fd/", "/proc/self/fd/")
    )
    return is_descriptor or (os.path.exists(path) and not os.path.isfile(path))


class Draft:
    """A hidden file with the next content of `path`, or of the file that `path` is a link to."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._target = os.path.realpath(path)
        folder = os.path.dirname(self._target)
        self._draft = os.path.join(folder, f".sparse-opt-{os.urandom(8).hex()}")

    def write(self, content: bytes) -> None:
        old = existing(self._path)
        with open(self._draft, "xb") as file:
            if old:
                with contextlib.suppress(OSError, AttributeError):  # Not everyone may, or can.
                    os.fchown(file.fileno(), old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
                os.chmod(self._draft, stat.S_IMODE(old.st_mode))
            file.write(content)

    def commit(self) -> None:
        os.replace(self._draft, self._target)

    def __enter__(self) -> Draft:
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):
            os.unlink(self._draft)


def existing(path: str) -> os.stat_result | None:
    """The status of what is at `path`, if anything. Raises `OSError` if it cannot be written."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        os.stat(os.path.dirname(path) or os.curdir)
        return None
    if stat.S_ISDIR(status.st_mode):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
    if not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    return status


def write_file(path: str, content: bytes) -> None:
    if is_stream(path):
        with open(path, "ab") as stream:
            stream.write(content)
        return
    with Draft(path) as draft:
        draft.write(content)
        draft.commit()
