"""What a call costs besides its kernel. Run as a script, it times a first call."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from typing import NamedTuple

from matrices import dense, stencil

import sparse_opt

_CALLS = 2000
_PROCESSES = 3


class Latency(NamedTuple):
    title: str
    seconds: float


def measure(clock: Callable[[], float]) -> list[Latency]:
    a, x = stencil(2), dense(8)
    kernel = sparse_opt.compile(sparse_opt.einsum_ir("ij,j->i", a, x))

    def each(call: Callable[[], object]) -> float:
        return statistics.median(timeit.repeat(call, timer=clock, number=_CALLS)) / _CALLS

    compiled, cached = map(
        statistics.median, zip(*(_first_calls(clock) for _ in range(_PROCESSES)), strict=True)
    )
    return [
        Latency("A repeated call of a kernel, 8 x 8 SpMV", each(lambda: kernel(a, x))),
        Latency("The same with `einsum`", each(lambda: sparse_opt.einsum("ij,j->i", a, x))),
        Latency("A first `einsum`, SpMM", compiled),
        Latency("The same from the disk cache", cached),
    ]


def _first_calls(clock: Callable[[], float]) -> list[float]:
    """In two processes that share a cache. At first it holds only what a wheel brings."""
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, "XDG_CACHE_HOME": folder}
        build_parser = [sys.executable, "-c", "import sparse_opt; sparse_opt.parse('')"]
        subprocess.run(build_parser, env=environment, check=True)
        command = [sys.executable, __file__, clock.__name__]
        return [float(subprocess.check_output(command, env=environment)) for _ in range(2)]


def _time_first_call(clock: Callable[[], float]) -> float:
    einsum, a, x = sparse_opt.einsum, stencil(2), dense(8, 32)
    start = clock()
    einsum("ij,jk->ik", a, x)
    return clock() - start


if __name__ == "__main__":
    print(_time_first_call(getattr(time, sys.argv[1])))
