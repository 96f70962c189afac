"""The CP decomposition of examples/, written with SciPy alone. The tests use it too."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse


def decompose(
    tensor: sparse.coo_array, factors: Sequence[np.ndarray], sweeps: int
) -> list[np.ndarray]:
    """Each mode is a sparse product with the rows of the other factors that the entries pick."""
    entries, factors = np.arange(tensor.nnz), list(factors)
    modes = [
        sparse.csr_array((tensor.data, (coordinates, entries)), shape=(size, tensor.nnz))
        for coordinates, size in zip(tensor.coords, tensor.shape, strict=True)
    ]
    for _ in range(sweeps):
        for mode, matrix in enumerate(modes):
            (first, rows), (second, columns) = (
                (factors[other], tensor.coords[other]) for other in range(3) if other != mode
            )
            gram = (first.T @ first) * (second.T @ second)
            pulled = matrix @ (first[rows] * second[columns])
            factors[mode] = factors[mode] * pulled / (factors[mode] @ gram + 1e-12)
    return factors
