"""NumPy's format for one dense array."""

from __future__ import annotations

import io
import math
import tokenize

import numpy as np

from sparse_opt.runtime.data.elements import Array
from sparse_opt.runtime.data.packing import Entries
from sparse_opt.runtime.errors import UnfitError
from sparse_opt.runtime.files.request import Request

DAMAGE = (ValueError, EOFError, TypeError, SyntaxError, OverflowError, tokenize.TokenError)
"""What NumPy raises for a file that it cannot read."""


def decode(content: bytes, request: Request) -> Array:
    try:
        return typed(np.lib.format.read_array(io.BytesIO(content), allow_pickle=False), request)
    except DAMAGE as problem:
        raise UnfitError(f"is not a valid .npy file of numbers: {problem}") from None


def typed(array: Array, request: Request) -> Array:
    """NumPy saves a bfloat16 as two bytes without a type."""
    wanted = request.dtype
    if array.dtype == "V2" and wanted is not None and wanted.name == "bfloat16":
        return array.view(wanted)
    return array


def encode(tensor: Array | Entries) -> bytes:
    """A sparse tensor is written with all its zeros."""
    if isinstance(tensor, Entries):
        if math.prod(filter(None, tensor.shape)) * tensor.values.itemsize >= 2**63:
            raise MemoryError
        tensor = tensor.to_dense()
    file = io.BytesIO()
    np.save(file, tensor.astype(np.float32) if tensor.dtype.name == "bfloat16" else tensor)
    return file.getvalue()
