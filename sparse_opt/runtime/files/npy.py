"""NumPy's format for one dense array."""

from __future__ import annotations

import io
import tokenize

import numpy as np

from sparse_opt.runtime.data.elements import Array
from sparse_opt.runtime.data.packing import Entries
from sparse_opt.runtime.errors import UnfitError

DAMAGE = (ValueError, EOFError, TypeError, SyntaxError, tokenize.TokenError)
"""What NumPy raises for a file that it cannot read."""


def decode(content: bytes) -> Array:
    try:
        return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    except DAMAGE as problem:
        raise UnfitError(f"is not a valid .npy file of numbers: {problem}") from None


def encode(tensor: Array | Entries) -> bytes:
    """A sparse tensor is written with all its zeros."""
    dense = tensor.to_dense() if isinstance(tensor, Entries) else tensor
    file = io.BytesIO()
    np.save(file, dense.astype(np.float32) if dense.dtype.name == "bfloat16" else dense)
    return file.getvalue()
