"""The random numbers that programs draw."""

from __future__ import annotations

import numpy as np

from sparse_opt.formats.runner.random_numbers import Generator
from sparse_opt.runtime.library.c_memory import held, hold, vector_at

_WORD = (1 << 64) - 1


def create(seed: int) -> int:
    return hold(Generator(seed))


def draw(generator: int, greatest: int) -> int:
    return held(generator, Generator).below((greatest & _WORD) + 1)


def shuffle(descriptor: int, generator: int) -> None:
    vector = vector_at(descriptor, np.dtype(np.int64))
    vector[:] = held(generator, Generator).permutation(len(vector))
