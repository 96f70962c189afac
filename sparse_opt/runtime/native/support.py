"""The support code, loaded once for all kernels of the process."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import threading
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from sparse_opt.forks import delaying_forks
from sparse_opt.lowering import backend
from sparse_opt.runtime import cache as code_cache
from sparse_opt.runtime.native import jit
from sparse_opt.runtime.native.platforms import system

_PARTS = (
    "calls",
    "stack",
    "pool",
    "memory",
    "spares",
    "untracked",
    "copying",
    "printing",
    "floats",
)
_IN_PYTHON = ("python", "interrupts", "faults")
_PYTHON_FUNCTION = re.compile(r"^declare \w+ @(Py\w+)", re.MULTILINE)
_EXPORT = re.compile(r"^(?:define (?!internal)\w+ )?@([\w.]+)(?:\(| = global)", re.MULTILINE)
# For libm, and for what LLVM leaves to the C compiler's library, such as 128-bit division.
_SYSTEM_LIBRARIES = ("libm.so.6", "libgcc_s.so.1")


def support_text(system: str, surroundings: Sequence[str] = _IN_PYTHON) -> str:
    parts = "types", system, *_PARTS, *surroundings
    return "".join(Path(__file__).with_name(f"{part}.ll").read_text() for part in parts)


def standalone_support(name: str) -> tuple[str, list[str]]:
    """What an exported object file holds besides its program, and the names that it shows."""
    text = support_text(system(), ["standalone"]).replace("@NAME_", f"@{name}_")
    return text, [f"{name}_entry", f"{name}_release"]


def address_of_function(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _compile(text: str) -> bytes:
    """In this process, since LLVM is known to take it."""
    built = backend.build([text], level=1)
    assert not isinstance(built, str), built
    return built[0]


@cache
def _host_function(name: str) -> Callable[..., int | None]:
    with delaying_forks():
        from sparse_opt.runtime.native.library_calls import host_function  # noqa: PLC0415 - rare

        function = host_function(name)
    assert function is not None
    return function


def _dispatch(name: str, address: int, count: int) -> None:
    """How native code calls the functions in `sparse_opt.library`, and those for a GPU."""
    words = (ctypes.c_int64 * (count or 1)).from_address(address)
    words[0] = _host_function(name)(*words[:count]) or 0


class Support:
    def __init__(self) -> None:
        for name in _SYSTEM_LIBRARIES:
            with contextlib.suppress(OSError):
                ctypes.CDLL(name, ctypes.RTLD_GLOBAL)
        text = support_text(system())
        names = _EXPORT.findall(text)
        key = code_cache.key_of(jit.host_description(), text)
        imports = {
            name: address_of_function(ctypes.pythonapi[name])
            for name in _PYTHON_FUNCTION.findall(text)
        }
        self._library = jit.Library(code_cache.on_disk(key, lambda: _compile(text)), names, imports)
        self.addresses = {name: self._library.address(name) for name in names}
        # Never unloaded: the workers are still asleep in it when Python exits.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))
        start = ctypes.PYFUNCTYPE(None, ctypes.c_ulong, ctypes.py_object)
        start(self.addresses["sparse_opt.start"])(threading.main_thread().ident, _dispatch)
        after_fork = ctypes.PYFUNCTYPE(None)(self.addresses["sparse_opt.after_fork"])
        os.register_at_fork(after_in_child=after_fork)


@cache
def _support() -> Support:
    return Support()


def support_addresses() -> dict[str, int]:
    """Where each public symbol of the .ll files is."""
    with jit.exclusively():
        return _support().addresses


def block_releaser() -> Callable[[int], None]:
    """What frees a block that a call has handed over."""
    return ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(support_addresses()["sparse_opt.release"])
