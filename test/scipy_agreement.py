"""Holds five kernels to SciPy on each matrix of a folder: python test/scipy_agreement.py FOLDER"""

import itertools
import sys
from pathlib import Path

import numpy as np
import scipy.io

import sparse_opt

FORMATS = ("csr", "csc", "coo")
COLUMNS = 8


def add(first, second, threads):
    """The kernel of an elementwise product, made to add."""
    text = sparse_opt.einsum_ir("ij,ij->ij", first, second, format=first.format)
    for multiply, plus in (("mulf", "addf"), ("muli", "addi"), ("complex.mul", "complex.add")):
        text = text.replace(multiply, plus)
    return sparse_opt.compile(text, threads=threads)(first, second)


def cases(matrix, format, threads):
    """The name of each kernel, a way to run it, and what SciPy gives."""
    random = np.random.default_rng(0)
    rows, columns = matrix.shape
    x, u, v = (
        random.random(columns),
        random.random((rows, COLUMNS)),
        random.random((columns, COLUMNS)),
    )
    a = matrix.asformat(format)
    shifted = matrix.tocsr()[np.roll(np.arange(rows), 1)].asformat(format)
    transposed = matrix.T.asformat(format)
    sampled = matrix.tocoo(copy=True)
    sampled.data = sampled.data * (u[sampled.row] * v[sampled.col]).sum(axis=1)
    sparse = {"format": format, "threads": threads}
    einsum = sparse_opt.einsum
    yield "SpMV", lambda: einsum("ij,j->i", a, x, threads=threads), matrix @ x
    yield "SpMM", lambda: einsum("ij,jk->ik", a, v, threads=threads), matrix @ v
    yield "SDDMM", lambda: einsum("ij,ik,jk->ij", a, u, v, **sparse), sampled
    yield "addition", lambda: add(a, shifted, threads), matrix + shifted
    yield "SpGEMM", lambda: einsum("ij,jk->ik", a, transposed, **sparse), matrix @ transposed


def fault(run, expected):
    try:
        result = run()
    except sparse_opt.SparseOptError as problem:
        return problem.diagnostics[0].message
    if result.shape != expected.shape:
        return f"the shape is {result.shape}, not {expected.shape}"
    difference = abs(result - expected).max()
    return None if difference <= 1e-12 * abs(expected).max() else f"off by {difference}"


def faults(matrix, formats=FORMATS, thread_counts=(1, 2)):
    """For each case its name, and what is wrong with it, if anything."""
    for format, threads in itertools.product(formats, thread_counts):
        for name, run, expected in cases(matrix, format, threads):
            yield f"{name} in {format} on {threads} threads", fault(run, expected)


def main(folder):
    outcomes = []
    for path in sorted(Path(folder).glob("*.mtx")):
        for name, problem in faults(scipy.io.mmread(path, spmatrix=False)):
            outcomes.append(problem is None)
            if problem:
                print(f"{path.name}: {name}: {problem}", flush=True)
    print(f"{sum(outcomes)} of {len(outcomes)} agree")
    return 0 if outcomes and all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
