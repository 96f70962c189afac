"""Chains of products, each as one einsum: beside peers, and beside every other plan for it."""

from __future__ import annotations

import importlib
import itertools
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import matrices
import numpy as np
from peers import OURS
from racing import Contender, Stopwatch
from scipy import sparse

import sparse_opt

_SCALE = 13
_WIDTH = 64
_MOST_PLACES = 1 << 24
"""A plan with a larger dense temporary is not run."""
_HOPELESS = 3
"""A plan that takes so many times as long as another is timed once only."""

WRITTEN, BY_HAND = "SciPy as written", "SciPy by hand"
PYDATA, BEST = "pydata/sparse by hand", "the best plan"

einsum = partial(sparse_opt.einsum, threads=1)


class Chain(NamedTuple):
    title: str
    subscripts: str
    operands: Callable[[matrices.Matrix], Sequence[Any]]
    written: Callable[..., Any]
    by_hand: Callable[..., Any]


def _dense(matrix: matrices.Matrix, *widths: int) -> np.ndarray:
    return matrices.dense(matrix.shape[0], *widths)


CHAINS = [
    Chain(
        "A B x",
        "ij,jk,k->i",
        lambda a: (a, matrices.shifted(a, 1), _dense(a)),
        lambda a, b, x: a @ b @ x,
        lambda a, b, x: a @ (b @ x),
    ),
    Chain(
        "A X W",
        "ij,jk,kl->il",
        lambda a: (a, _dense(a, _WIDTH), matrices.dense(_WIDTH, 8)),
        lambda a, x, w: a @ x @ w,
        lambda a, x, w: a @ (x @ w),
    ),
    Chain(
        "Xᵀ A X",
        "ia,ij,jb->ab",
        lambda a: (_dense(a, 16), a, _dense(a, 16)),
        lambda x, a, y: x.T @ a @ y,
        lambda x, a, y: x.T @ (a @ y),
    ),
    Chain(
        "sum(A B)",
        "ij,jk->",
        lambda a: (a, matrices.shifted(a, 1)),
        lambda a, b: (a @ b).sum(),
        lambda a, b: a.sum(axis=0) @ b.sum(axis=1),
    ),
    Chain(
        "Triangles",
        "ij,jk,ik->",
        lambda a: (matrices.canonical(sparse.tril(a + a.T, -1)),) * 3,
        lambda a, b, c: (a @ b * c).sum(),
        lambda a, b, c: (a @ b * c).sum(),
    ),
]


class Timing(NamedTuple):
    chain: str
    matrix: str
    seconds: dict[str, float]
    plans: int
    """How many were run to find the best."""


def measure(stopwatch: Stopwatch) -> Iterator[Timing]:
    named = {
        "uniform": matrices.uniform(1 << _SCALE),
        "skewed": matrices.rmat(_SCALE),
        "banded": matrices.stencil(round(2 ** (_SCALE / 3))),
    }
    for chain, (name, matrix) in itertools.product(CHAINS, named.items()):
        print(f"{chain.title} on {name}", file=sys.stderr)
        operands = chain.operands(matrix)
        calls = {
            OURS: partial(einsum, chain.subscripts, *operands),
            WRITTEN: partial(chain.written, *operands),
            BY_HAND: partial(chain.by_hand, *operands),
        }
        if converted := _for_pydata(operands):
            calls[PYDATA] = partial(chain.by_hand, *converted)
        inputs, output = chain.subscripts.split("->")
        found = _plans(inputs.split(","), output, operands)
        plans = [Contender(BEST, 1, partial(plan, operands)) for plan in found]
        contenders, expected = (
            [Contender(n, 1, call) for n, call in calls.items()],
            calls[BY_HAND](),
        )
        for contender in (*contenders, *plans):
            if not np.allclose(_as_array(contender.call()), expected, rtol=1e-9):
                sys.exit(f"{contender.name} differs from SciPy on {chain.title}")
        contenders.append(_fastest(stopwatch, plans))
        seconds = dict(zip([*calls, BEST], stopwatch.race(contenders), strict=True))
        seconds[BEST] = min(seconds[BEST], seconds[OURS])  # The chosen plan is one of them all.
        yield Timing(chain.title, name, seconds, len(plans))


def _for_pydata(operands: Sequence[Any]) -> list[Any] | None:
    """The variable SPARSE_BACKEND chooses its back end."""
    try:
        pydata = importlib.import_module("sparse")
    except ImportError:
        return None
    return [pydata.asarray(each) if sparse.issparse(each) else each for each in operands]


def _as_array(result: Any) -> np.ndarray:
    return np.asarray(result.todense() if hasattr(result, "todense") else result)


def _fastest(stopwatch: Stopwatch, plans: Sequence[Contender]) -> Contender:
    first = list(map(stopwatch.once, plans))
    hopeful = [p for p, time in zip(plans, first, strict=True) if time <= _HOPELESS * min(first)]
    return stopwatch.fastest(hopeful)


_Plan = Callable[[Sequence[Any]], Any]


def _plans(inputs: Sequence[str], output: str, operands: Sequence[Any]) -> Iterator[_Plan]:
    """One kernel, and each way to sum something out of fewer of the operands first."""
    yield partial(_unplanned, inputs, output, "dense")
    shapes = (operand.shape for operand in operands)
    sizes = dict(zip("".join(inputs), itertools.chain(*shapes), strict=True))
    numbers = range(len(inputs))
    for chosen in (c for count in numbers[1:] for c in itertools.combinations(numbers, count)):
        taken, left = _split(chosen, inputs)
        own = dict.fromkeys("".join(taken))
        kept = "".join(letter for letter in own if letter in output + "".join(left))
        given, others = _split(chosen, operands)
        is_sparse = len(kept) == 2 and all(map(sparse.issparse, given))
        if len(kept) < len(own) and (is_sparse or math.prod(map(sizes.get, kept)) <= _MOST_PLACES):
            first = partial(_unplanned, taken, kept, "csr" if is_sparse else "dense")
            for later in _plans([*left, kept], output, [*others, first(given)]):
                yield partial(_in_turn, chosen, first, later)


def _split(chosen: Sequence[int], items: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    return [items[n] for n in chosen], [item for n, item in enumerate(items) if n not in chosen]


def _in_turn(chosen: Sequence[int], first: _Plan, later: _Plan, operands: Sequence[Any]) -> Any:
    given, others = _split(chosen, operands)
    return later([*others, first(given)])


def _unplanned(inputs: Sequence[str], output: str, format: str, operands: Sequence[Any]) -> Any:
    """The planner leaves a kernel that has a schedule as it is."""
    schedule = {"parallel": ""} if any(map(sparse.issparse, operands)) else None
    return einsum(f"{','.join(inputs)}->{output}", *operands, format=format, schedule=schedule)
