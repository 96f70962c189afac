"""Times contenders in turns, so that a change in the machine's mood hits them all alike."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

_FEWEST_ROUNDS = 9
_MOST_ROUNDS = 51
_SHORT_CALL = 0.15
_OPENMP_SPIN = 0.003


class UnavailableError(Exception):
    """Why a peer cannot run a kernel."""


class Contender(NamedTuple):
    name: str
    threads: int
    call: Callable[[], Any]
    read: Callable[[Any], Any] = lambda result: result
    """From what `call` gives to a NumPy or SciPy array. Like `prepare`, it is not timed."""
    prepare: Callable[[], object] = lambda: None
    variant: str = ""


def is_right(contender: Contender, expected: Any) -> bool:
    """A sparse result must have the same entries in the same order."""
    contender.prepare()
    result = contender.call()
    actual = contender.read(result)
    if actual.shape != expected.shape:
        return False
    if not sparse.issparse(expected):
        return np.allclose(actual, expected, rtol=1e-10)
    return (
        np.array_equal(actual.indptr, expected.indptr)
        and np.array_equal(actual.indices, expected.indices)
        and np.allclose(actual.data, expected.data, rtol=1e-10)
    )


class Stopwatch(NamedTuple):
    seconds: float
    """For one race, unless the fewest rounds take longer."""
    clock: Callable[[], float] = time.perf_counter

    def once(self, contender: Contender) -> float:
        """A short call is repeated, so that it finds its data cached and its memory mapped."""
        elapsed = self._time(contender)
        if elapsed < _SHORT_CALL:
            elapsed = self._time(contender)
        if contender.threads > 1:
            time.sleep(_OPENMP_SPIN)  # Its threads must not spin into the next one's turn.
        return elapsed

    def _time(self, contender: Contender) -> float:
        contender.prepare()
        start = self.clock()
        contender.call()
        return self.clock() - start

    def race(self, contenders: Sequence[Contender]) -> list[float]:
        """The median seconds of each."""
        rounds: list[list[float]] = []
        end = time.perf_counter() + self.seconds
        while len(rounds) < (_MOST_ROUNDS if time.perf_counter() < end else _FEWEST_ROUNDS):
            rounds.append([self.once(contender) for contender in contenders])
        return [statistics.median(times) for times in zip(*rounds, strict=True)]

    def fastest(self, variants: Sequence[Contender]) -> Contender:
        best = [float("inf")] * len(variants)
        end = time.perf_counter() + self.seconds / 4
        for _ in range(_MOST_ROUNDS):
            best = list(map(min, best, map(self.once, variants)))
            if time.perf_counter() > end:
                break
        return variants[best.index(min(best))]
