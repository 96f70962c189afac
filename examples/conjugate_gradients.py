"""Solves for heat on a graph: python examples/conjugate_gradients.py examples/roads.mtx"""

import sys

import numpy as np
import scipy.io
import scipy.sparse

import sparse_opt


@sparse_opt.jit
def solve(a, b, tolerance=1e-10, most_steps=1000):
    """The x with `a @ x == b`, for a symmetric positive definite `a`, and the steps it took."""
    goal = tolerance**2 * (b @ b)

    def is_far(state):
        *_, squared, steps = state
        return (squared > goal) & (steps < most_steps)

    def step(state):
        x, residual, direction, squared, steps = state
        image = a @ direction
        length = squared / (direction @ image)
        residual = residual - length * image
        new = residual @ residual
        return (
            x + length * direction,
            residual,
            residual + new / squared * direction,
            new,
            steps + 1,
        )

    x, *_, steps = sparse_opt.while_loop(is_far, step, (np.zeros_like(b), b, b, b @ b, 0))
    return x, steps


def heat_matrix(graph):
    """The identity plus the Laplacian of the graph, taken as undirected."""
    edges = abs(graph + graph.T)
    return scipy.sparse.csr_array(scipy.sparse.diags_array(1 + edges.sum(axis=1)) - edges)


if __name__ == "__main__":
    a = heat_matrix(scipy.io.mmread(sys.argv[1], spmatrix=False))
    b = np.linspace(0, 1, a.shape[0])
    x, steps = solve(a, b)
    print(f"{steps} steps, to a residual of {np.linalg.norm(a @ x - b):.1e}")
