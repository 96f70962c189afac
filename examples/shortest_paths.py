"""Bellman and Ford's shortest paths: python examples/shortest_paths.py examples/roads.mtx"""

import sys

import numpy as np
import scipy.io

import sparse_opt


@sparse_opt.jit
def distances(roads, source):
    """`roads[i, j]` is the length, above zero, of the road from i to j."""

    def relax(state):
        known, _ = state
        # Infinity changes no minimum, so only the stored entries are visited.
        by_one_more = np.where(roads != 0, known[:, None] + roads, np.inf).min(axis=0)
        return np.minimum(known, by_one_more), (by_one_more < known).any()

    start = np.where(np.arange(roads.shape[0]) == source, 0, np.inf)
    return sparse_opt.while_loop(lambda state: state[1], relax, (start, True))[0]


if __name__ == "__main__":
    found = distances(scipy.io.mmread(sys.argv[1], spmatrix=False).tocsr(), 0)
    reached = found[np.isfinite(found)]
    print(f"{reached.size} places are reached, the farthest at {reached.max():g}")
