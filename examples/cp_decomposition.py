"""A nonnegative CP decomposition: python examples/cp_decomposition.py examples/visits.tns"""

import sys

import numpy as np
import scipy.sparse

import sparse_opt


@sparse_opt.jit
def decompose(tensor, factors, sweeps):
    """Improves three factors by multiplicative updates. Gives them, and the relative error."""

    def improved(factor, pulled, first, second):
        return factor * pulled / (factor @ ((first.T @ first) * (second.T @ second)) + 1e-12)

    def sweep(_, state):
        u, v, w = state
        u = improved(u, np.einsum("ijk,jr,kr->ir", tensor, v, w), v, w)
        v = improved(v, np.einsum("ijk,ir,kr->jr", tensor, u, w), u, w)
        return u, v, improved(w, np.einsum("ijk,ir,jr->kr", tensor, u, v), u, v)

    u, v, w = sparse_opt.fori_loop(0, sweeps, sweep, tuple(factors))
    total, model = np.square(tensor).sum(), ((u.T @ u) * (v.T @ v) * (w.T @ w)).sum()
    shared = np.einsum("ijk,ir,jr,kr", tensor, u, v, w)
    return (u, v, w), np.sqrt(abs(total - 2 * shared + model) / total)


def read_frostt(path):
    *coordinates, values = np.loadtxt(path, ndmin=2).T
    return scipy.sparse.coo_array((values, [column.astype(np.int32) - 1 for column in coordinates]))


def random_factors(shape, rank):
    rng = np.random.default_rng(0)
    return [rng.random((size, rank)) for size in shape]


if __name__ == "__main__":
    tensor = sparse_opt.SparseTensor(read_frostt(sys.argv[1]), "csf")
    _, error = decompose(tensor, random_factors(tensor.shape, 3), 50)
    print(f"rank 3 leaves a relative error of {error:.3f}")
