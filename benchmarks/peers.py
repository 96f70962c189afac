"""The contenders. Each peer gives its variants of a kernel, of which the fastest is raced."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from importlib import metadata
from typing import Any

import llvm_peer
from cases import Case
from racing import Contender, UnavailableError

import sparse_opt

OURS = "sparse-opt"

# Read when each OpenMP runtime loads. Intel's cannot share a process with LLVM's.
os.environ.update(OMP_NUM_THREADS="2", KMP_BLOCKTIME="1", MKL_THREADING_LAYER="GNU")


def _ours(case: Case, operands: Sequence[Any], threads: int) -> Iterable[Contender]:
    program = case.program
    if program.combine == "mulf":
        format = program.formats[-1]
        kernel = partial(sparse_opt.einsum, program.subscripts, format=format, threads=threads)
    else:
        formats = tuple("soa" if format == "coo" else format for format in program.formats)
        kernel = sparse_opt.compile(program._replace(formats=formats).text(), threads=threads)
    yield Contender(OURS, threads, partial(kernel, *operands))


def _scipy(case: Case, operands: Sequence[Any], threads: int) -> Iterable[Contender]:
    if threads == 1:
        yield Contender("SciPy", threads, partial(case.scipy, *operands))


@cache
def _library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise UnavailableError(f"{name} cannot be imported; install sparse-opt[bench]") from None


def _graphblas(case: Case, operands: Sequence[Any], threads: int) -> Iterable[Contender]:
    """The operands are GraphBLAS's own objects, made beforehand."""
    gb = _library("graphblas")
    kernels: dict[str, Callable[..., Any]] = {
        **dict.fromkeys(("spmv", "csc", "spmm", "spgemm"), lambda a, b: (a @ b).new()),
        "sddmm": lambda a, u, v: a.ewise_mult((u @ v.T).new(mask=a.S)).new(),
        "add": lambda a, b: a.ewise_add(b).new(),
        "add3": lambda a, b, c: a.ewise_add(b).new().ewise_add(c).new(),
        "convert": lambda a: gb.Matrix.from_coo(
            *a.coords, a.data, nrows=a.shape[0], ncols=a.shape[1]
        ),
    }
    if case.name not in kernels:
        return
    importers = {1: gb.Vector.from_dense, 2: gb.Matrix.from_dense}
    arguments = [
        importers[operand.ndim](operand) if format == "dense" else gb.io.from_scipy_sparse(operand)
        for operand, format in zip(operands, case.program.formats, strict=False)
        if format != "coo"
    ] or operands
    is_dense = case.program.formats[-1] == "dense"
    yield Contender(
        "GraphBLAS",
        threads,
        lambda: kernels[case.name](*arguments).wait(),
        lambda result: result.to_dense(0.0) if is_dense else gb.io.to_scipy_sparse(result, "csr"),
        partial(gb.ss.config.__setitem__, "nthreads", threads),
    )


def _mkl(case: Case, operands: Sequence[Any], threads: int) -> Iterable[Contender]:
    try:
        files = metadata.files("mkl") or ()
    except metadata.PackageNotFoundError:
        files = ()
    for file in files:  # The wheel puts it where the loader does not look.
        if file.name.startswith("libmkl_rt.so") and os.path.exists(file.locate()):
            os.environ.setdefault("MKL_RT", str(file.locate()))
    mkl = _library("sparse_dot_mkl")
    if case.name in ("spmv", "csc", "spmm", "bsr", "spgemm"):
        call = partial(mkl.dot_product_mkl, *operands, reorder_output=True)
        yield Contender("MKL", threads, call, prepare=partial(mkl.mkl_set_num_threads, threads))


PEERS: dict[str, Callable[[Case, Sequence[Any], int], Iterable[Contender]]] = {
    OURS: _ours,
    "LLVM": llvm_peer.variants,
    "SciPy": _scipy,
    "GraphBLAS": _graphblas,
    "MKL": _mkl,
}
