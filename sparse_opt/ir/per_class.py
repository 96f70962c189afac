"""Remembers what depends only on the class of an op."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from sparse_opt.ir.core import Op

T = TypeVar("T")


class PerClass(dict["type[Op]", T]):
    """A table that a function fills on demand. Looking up is cheaper than a cached call."""

    def __init__(self, compute: Callable[[type[Op]], T]) -> None:
        self._compute = compute

    def __missing__(self, kind: type[Op]) -> T:
        found = self[kind] = self._compute(kind)
        return found
