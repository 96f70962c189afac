"""The mgpu functions by name."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

Wrapper = Callable[..., int | None]
"""It takes the `Call`, and a word for each argument. Narrower integers are zero-extended."""

WRAPPERS: dict[str, Wrapper] = {}
_W = TypeVar("_W", bound=Wrapper)


def wrapper(*names: str) -> Callable[[_W], _W]:
    def register(function: _W) -> _W:
        WRAPPERS.update(dict.fromkeys(names, function))
        return function

    return register
