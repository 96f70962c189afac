"""Archives: what scipy.sparse.save_npz writes, or numpy.savez of one array."""

from __future__ import annotations

import io
import zipfile
import zlib

import numpy as np
import scipy.sparse

from sparse_opt.runtime.data.elements import Array
from sparse_opt.runtime.data.packing import Entries
from sparse_opt.runtime.data.scipy_arrays import scipy_entries
from sparse_opt.runtime.errors import UnfitError
from sparse_opt.runtime.files import npy
from sparse_opt.runtime.files.request import Request

_DAMAGE = (
    *npy.DAMAGE,
    *(zipfile.BadZipFile, zlib.error, OSError, RuntimeError),
    *(LookupError, AttributeError, ArithmeticError),  # SciPy trusts the arrays to be what it wrote.
)


def decode(content: bytes, request: Request) -> Array | Entries:
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(content)) as archive:
            if len(archive.files) == 1:
                return npy.typed(np.asarray(archive[archive.files[0]]), request)
            if "format" in archive.files:
                return scipy_entries(scipy.sparse.load_npz(io.BytesIO(content)))
            names = ", ".join(archive.files)
            raise UnfitError(f"must hold one array or a sparse matrix, but has: {names}")
    except _DAMAGE as problem:
        raise UnfitError(f"is not a valid .npz file: {problem}") from None


def encode(tensor: Array | Entries) -> bytes:
    file = io.BytesIO()
    if isinstance(tensor, Entries):
        listed = tensor._replace(values=_portable(tensor.values)).to_coo()
        # CSR takes room for each row, however few the entries.
        suits_csr = listed.ndim == 2 and listed.shape[0] <= max(16 * listed.nnz, 2**16)
        scipy.sparse.save_npz(file, listed.tocsr() if suits_csr else listed)
    else:
        np.savez(file, _portable(tensor))
    return file.getvalue()


def _portable(values: Array) -> Array:
    """In a type that SciPy knows."""
    return values.astype(np.float32) if values.dtype.name in ("float16", "bfloat16") else values
