"""Files in the user's cache folder. One that is damaged or cannot be written is no error."""

import contextlib
import os
import zlib
from collections.abc import Iterator
from contextvars import ContextVar

_CHECKSUM_BYTES = 4
_is_allowed = ContextVar("cache_is_allowed", default=True)


@contextlib.contextmanager
def cache_allowed(allowed: bool) -> Iterator[None]:
    """Unless `allowed`, this thread has no cache folder meanwhile."""
    token = _is_allowed.set(allowed and _is_allowed.get())
    try:
        yield
    finally:
        _is_allowed.reset(token)


def cache_path(*names: str) -> str | None:
    """None if there is no cache. A relative path would have code loaded from the current folder."""
    root = os.environ.get("XDG_CACHE_HOME", "")
    if not os.path.isabs(root):
        root = os.path.join(os.environ.get("HOME", os.path.expanduser("~")), ".cache")
    if _is_allowed.get() and os.path.isabs(root):
        return os.path.join(root, "sparse-opt", *names)
    return None


def read_cached(path: str) -> bytes | None:
    """What `write_cached` put there, if it is intact."""
    with contextlib.suppress(OSError), open(path, "rb") as file:
        checksum, payload = file.read(_CHECKSUM_BYTES), file.read()
        if payload and checksum == _checksum(payload):
            return payload
    return None


def write_cached(path: str, payload: bytes) -> bool:
    """Whether it could. Atomically, since other processes may be using the same entry."""
    scratch = f"{path}.{os.urandom(8).hex()}"
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(scratch, "wb") as file:
            file.write(_checksum(payload) + payload)
        os.replace(scratch, path)
    except OSError:
        with contextlib.suppress(OSError):
            os.unlink(scratch)
        return False
    return True


def _checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(_CHECKSUM_BYTES, "little")
