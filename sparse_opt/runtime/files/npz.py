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
from sparse_opt.runtime.files.npy import DAMAGE
from sparse_opt.runtime.files.text import portable


def decode(content: bytes) -> Array | Entries:
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(content)) as archive:
            if "format" in archive.files:
                return scipy_entries(scipy.sparse.load_npz(io.BytesIO(content)))
            if len(archive.files) != 1:
                names = ", ".join(archive.files)
                raise UnfitError(f"must hold one array or a sparse matrix, but has: {names}")
            return np.asarray(archive[archive.files[0]])
    except (*DAMAGE, KeyError, NotImplementedError, zipfile.BadZipFile, zlib.error) as problem:
        raise UnfitError(f"is not a valid .npz file: {problem}") from None


def encode(tensor: Array | Entries) -> bytes:
    file = io.BytesIO()
    if isinstance(tensor, Entries):
        listed = tensor._replace(values=portable(tensor.values)).to_coo()
        scipy.sparse.save_npz(file, listed.tocsr() if listed.ndim == 2 else listed)
    else:
        np.savez(file, portable(tensor))
    return file.getvalue()
