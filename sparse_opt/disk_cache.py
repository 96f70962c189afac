"""Files in the user's cache folder. One that is damaged or cannot be written is no error."""

import contextlib
import os
import zlib

_CHECKSUM_BYTES = 4


def cache_path(*names: str) -> str:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(home, "sparse-opt", *names)


def read_cached(path: str) -> bytes | None:
    """What `write_cached` put there, if it is intact."""
    with contextlib.suppress(OSError), open(path, "rb") as file:
        checksum, payload = file.read(_CHECKSUM_BYTES), file.read()
        if payload and checksum == _checksum(payload):
            return payload
    return None


def write_cached(path: str, payload: bytes) -> None:
    """Atomically, since other processes may be reading or writing the same entry."""
    scratch = f"{path}.{os.urandom(8).hex()}"
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(scratch, "wb") as file:
            file.write(_checksum(payload) + payload)
        os.replace(scratch, path)
    except OSError:
        with contextlib.suppress(OSError):
            os.unlink(scratch)


def _checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(_CHECKSUM_BYTES, "little")
