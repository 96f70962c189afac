"""Where native code runs."""

from __future__ import annotations

import sys

from sparse_opt.ir import error

_SYSTEMS = ("linux", "darwin")
_NAMES = {"win32": "Windows", "cygwin": "Windows"}


def system() -> str:
    """The name of the .ll file for this operating system."""
    if sys.platform not in _SYSTEMS or sys.maxsize < 2**32:
        name = "a 32-bit Python" if sys.platform in _SYSTEMS else _NAMES.get(sys.platform)
        advice = "; use WSL there" if name == "Windows" else ""
        raise error(
            f"running compiled code needs 64-bit Linux or macOS, not {name or sys.platform}{advice}"
        )
    return sys.platform


def missing_floats(triple: str) -> tuple[str, ...]:
    """The float types that a target has neither instructions nor library functions for."""
    return ("f80",) * (not triple.startswith("x86_64")) + ("f128",) * ("apple" in triple)
