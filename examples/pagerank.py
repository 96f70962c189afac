"""PageRank by power iteration: python examples/pagerank.py examples/roads.mtx"""

import sys

import numpy as np
import scipy.io

import sparse_opt


@sparse_opt.jit
def pagerank(links, damping=0.85, tolerance=1e-10):
    """`links[i, j]` is the weight of the link from i to j. A page without links leads anywhere."""
    count, degree = links.shape[0], links.sum(axis=1)
    share = (degree > 0) / np.where(degree > 0, degree, 1)

    def step(state):
        rank, _ = state
        followed = damping * (links.T @ (rank * share))
        new = followed + (1 - followed.sum()) / count
        return new, abs(new - rank).sum()

    start = np.full(count, 1 / count), np.inf
    return sparse_opt.while_loop(lambda state: state[1] > tolerance, step, start)[0]


if __name__ == "__main__":
    rank = pagerank(scipy.io.mmread(sys.argv[1], spmatrix=False).tocsr())
    for page in np.argsort(-rank)[:3]:
        print(f"page {page}: {rank[page]:.4f}")
