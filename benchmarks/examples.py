"""Races the programs of examples/ against SciPy, on one thread, and checks their results."""

from __future__ import annotations

import argparse
import os
import runpy
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # Before NumPy reads them.

import matrices
import numpy as np
import scipy_cp
from racing import Contender, Stopwatch
from scipy import sparse
from scipy.sparse import csgraph, linalg

import sparse_opt

_FOLDER = Path(__file__).resolve().parent.parent / "examples"
_SWEEPS = 2

Call = Callable[[], Any]


def _example(file: str, name: str) -> tuple[Any, dict[str, Any]]:
    """Its function for one thread, and all its names."""
    names = runpy.run_path(str(_FOLDER / f"{file}.py"))
    return sparse_opt.jit(names[name].__wrapped__, threads=1), names


def _races(graph: sparse.csr_array) -> Iterator[tuple[str, str, Call, Call]]:
    """The title, SciPy's way, our call and SciPy's."""
    size, plain = graph.shape[0], "the same function"
    rank, _ = _example("pagerank", "pagerank")
    yield "PageRank", plain, lambda: rank(graph), lambda: rank.__wrapped__(graph)

    solve, names = _example("conjugate_gradients", "solve")
    a, b = names["heat_matrix"](graph / graph.sum(axis=1).max()), np.linspace(0, 1, size)
    cg = "`linalg.cg`"
    yield "Conjugate gradients", cg, lambda: solve(a, b)[0], lambda: linalg.cg(a, b, rtol=1e-10)[0]

    distances, _ = _example("shortest_paths", "distances")
    hub = int(np.diff(graph.indptr).argmax())
    yield (
        "Shortest paths",
        "`csgraph.dijkstra`",
        lambda: distances(graph, hub),
        lambda: csgraph.dijkstra(graph, indices=hub),
    )

    layer, names = _example("graph_layer", "layer")
    given = graph, *names["random_parameters"](size)
    yield "Graph layer", plain, lambda: layer(*given), lambda: layer.__wrapped__(*given)

    decompose, names = _example("cp_decomposition", "decompose")
    listed, side = graph.tocoo(), int(size**0.5) + 1
    tensor = sparse.coo_array((listed.data, (listed.row, *np.divmod(listed.col, side))))
    packed, factors = sparse_opt.SparseTensor(tensor), names["random_factors"](tensor.shape, 16)
    yield (
        "CP decomposition",
        "sparse products",
        lambda: decompose(packed, factors, _SWEEPS)[0][2],
        lambda: scipy_cp.decompose(tensor, factors, _SWEEPS)[2],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", nargs="?", type=Path, help="a square matrix, as an .mtx file")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    arguments = parser.parse_args()
    graph = abs(matrices.from_file(arguments.graph) if arguments.graph else matrices.rmat(14))
    stopwatch = Stopwatch(0, time.process_time if arguments.cpu_time else time.perf_counter)
    print("| Example | SciPy's way | jit, ms | SciPy, ms | Times faster |\n|---|---|---|---|---|")
    for title, way, *calls in _races(graph):
        if not np.allclose(calls[0](), calls[1](), rtol=1e-7, atol=1e-9):
            sys.exit(f"{title} differs from SciPy's result")
        ours, theirs = stopwatch.race([Contender(title, 1, call) for call in calls])
        print(f"| {title} | {way} | {ours * 1e3:.1f} | {theirs * 1e3:.1f} | {theirs / ours:.2f} |")


if __name__ == "__main__":
    main()
