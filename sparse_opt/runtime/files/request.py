"""What the one who reads a file knows about it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from sparse_opt.runtime.data.elements import DType


class Request(NamedTuple):
    """It settles what a file leaves open. The reader neither checks nor converts by it."""

    rank: int | None = None
    dtype: DType | None = None
    on_triangle: Callable[[], None] | None = None
    """If given, a symmetric list is not mirrored, and this is called to say so."""

    @property
    def is_integral(self) -> bool:
        return self.dtype is not None and self.dtype.kind in "biu"
