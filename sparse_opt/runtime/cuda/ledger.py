"""Pairs each acquisition with its release, so that no Ctrl-C can come between or into them.

Python raises the exception of a signal only while it runs bytecode. A ledger runs none between a
step and its record, nor while it undoes them: iterators of the standard library drive functions
that are C throughout. That is why those steps go through ctypes, and not through cuda-bindings.
"""

from __future__ import annotations

import operator
import os
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain, compress, cycle, starmap
from typing import Any

from sparse_opt.runtime.cuda import driver

Step = tuple[Any, ...]
"""A function that runs no bytecode, and its arguments."""

_SUCCESS = [0]


class Ledger:
    close: Callable[[], object] = int
    """Undoes the steps that have succeeded, the last first. It does so once, and ignores failures:
    after a kernel's fault all calls fail, and that has been told.
    """

    def __init__(self) -> None:
        self._entries: list[Iterable[Step]] = []
        self.close = partial(deque, starmap(operator.call, chain.from_iterable(self._entries)), 0)

    def attempt(self, step: Step, undo: list[Step], success: Sequence[int] = _SUCCESS) -> int:
        """Gives the status of the step. `undo` may change until the ledger is closed."""
        statuses: list[int] = []
        self._entries.insert(0, compress(undo, cycle(map(operator.eq, statuses, success))))
        statuses.extend(starmap(operator.call, (step,)))
        return statuses[0]

    def adopt(self, other: Ledger) -> None:
        """It is closed with this one, unless that has been done before."""
        self._entries.insert(0, [(operator.methodcaller("close"), other)])


def _after_fork() -> None:
    if driver.is_forked():  # What the driver has made is the parent's to release.
        _SUCCESS.clear()


os.register_at_fork(after_in_child=_after_fork)
