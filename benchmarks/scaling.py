"""Two threads against one, for kernels that build a sparse result, in each common format."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import matrices
from cases import BLOCK, blocked
from matrices import Matrix
from programs import Program
from racing import Contender, Stopwatch

import sparse_opt

FORMATS = {"CSR": "csr", "CSC": "csc", "DCSR": "dcsr", "COO": "coo", "BSR": f"bsr{BLOCK}x{BLOCK}"}
_LEVELS = {"COO": "sorted", "BSR": "bsr"}
_PRODUCT_GRID, _PRODUCT_SCALE = 30, 13

_Call = Callable[..., Any]
"""It takes `threads`."""


class Scaling(NamedTuple):
    work: str
    format: str
    seconds: list[float]
    """On one thread and on two."""


def _stored(matrix: Any, format: str) -> Any:
    return sparse_opt.einsum("ij->ij", matrix, format=FORMATS[format])


def _sum(a: Matrix, format: str) -> tuple[_Call, Any]:
    text = Program("ij,ij->ij", (_LEVELS.get(format, format.lower()),) * 3, "addf").text()
    kernels = {threads: sparse_opt.compile(text, threads=threads) for threads in (1, 2)}
    b = matrices.shifted(a, BLOCK if format == "BSR" else 1)
    operands = _stored(a, format), _stored(b, format)
    return lambda threads: kernels[threads](*operands), a + b


def _product(a: Matrix, format: str) -> tuple[_Call, Any]:
    stored = _stored(a, format)
    return partial(sparse_opt.einsum, "ik,kj->ij", stored, stored, format=FORMATS[format]), a @ a


def _transpose(a: Matrix, format: str) -> tuple[_Call, Any]:
    return partial(sparse_opt.einsum, "ij->ji", _stored(a, format), format=FORMATS[format]), a.T


def _conversion(a: Matrix, format: str) -> tuple[_Call, Any]:
    source = a.tocoo() if format == "CSR" else a
    return partial(sparse_opt.einsum, "ij->ij", source, format=FORMATS[format]), a


_WORK = {
    "Sum": _sum,
    "Product": _product,
    "Transpose": _transpose,
    "From CSR (for CSR, from COO)": _conversion,
}


def measure(stopwatch: Stopwatch) -> Iterator[Scaling]:
    """On each standard matrix; for products, on smaller ones."""
    for work, prepare in _WORK.items():
        print(f"{work} on two threads", file=sys.stderr)
        is_product = prepare is _product
        stencil = matrices.stencil(_PRODUCT_GRID) if is_product else matrices.stencil()
        for matrix in stencil, matrices.rmat(_PRODUCT_SCALE) if is_product else matrices.rmat():
            for format in FORMATS:
                call, expected = prepare(
                    blocked(matrix).tocsr() if format == "BSR" else matrix, format
                )
                contenders = [Contender(format, n, partial(call, threads=n)) for n in (1, 2)]
                for contender in contenders:
                    if abs(contender.call().tocoo().tocsr() - expected).max() > 1e-9:
                        sys.exit(f"{work} in {format} differs from SciPy's result")
                yield Scaling(work, format, stopwatch.race(contenders))
