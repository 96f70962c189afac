"""The support code, loaded once for all kernels of the process."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from sparse_opt.runtime import cache as code_cache
from sparse_opt.runtime.native import jit

_PARTS = ("calls", "memory", "spares", "copying", "pool", "faults", "printing", "floats")
_EXPORT = re.compile(r"^(?:define (?!internal)\w+ )?@([\w.]+)(?:\(| = global)", re.MULTILINE)
# For libm, and for what LLVM leaves to the C compiler's library, such as 128-bit division.
_SYSTEM_LIBRARIES = ("libm.so.6", "libgcc_s.so.1")


class Support:
    def __init__(self) -> None:
        for name in _SYSTEM_LIBRARIES:
            with contextlib.suppress(OSError):
                ctypes.CDLL(name, ctypes.RTLD_GLOBAL)
        text = "".join(Path(__file__).with_name(f"{part}.ll").read_text() for part in _PARTS)
        names = _EXPORT.findall(text)
        compiled = code_cache.on_disk(
            code_cache.key_of(jit.host_description(), text),
            lambda: jit.compile_object([text], level=1),
        )
        self._library = jit.Library(compiled.image, names)
        self.addresses = {name: self._library.address(name) for name in names}
        # Never unloaded: the workers are still asleep in it when Python exits.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))
        procedure = ctypes.PYFUNCTYPE(None)
        procedure(self.addresses["sparse_opt.start"])()
        os.register_at_fork(after_in_child=procedure(self.addresses["sparse_opt.reset_pool"]))


@cache
def _support() -> Support:
    return Support()


def support_addresses() -> dict[str, int]:
    """Where each public symbol of the .ll files is."""
    with jit.LOCK:
        return _support().addresses


def block_releaser() -> Callable[[int], None]:
    """What frees a block that a call has handed over."""
    return ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(support_addresses()["sparse_opt.release"])
