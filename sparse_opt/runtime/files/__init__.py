"""Reads and writes tensors, in the format that a file's name ends in."""

from __future__ import annotations

import gzip
import importlib
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType

import numpy as np

from sparse_opt.ir import UNKNOWN, Diagnostic, error
from sparse_opt.ir.diagnostics import report
from sparse_opt.runtime.data.elements import Array, DType
from sparse_opt.runtime.data.packing import Entries
from sparse_opt.runtime.errors import UnfitError, require_packages

# Each of these modules has `decode(content)` and `encode(tensor)`. Some are slow to import.
_FORMATS = {".mtx": "matrix_market", ".tns": "frostt", ".npy": "npy", ".npz": "npz"}
_COMPRESSED = ".gz"
KINDS = ".mtx, .tns (both also with .gz), .npy or .npz"


def is_tensor_file(path: str) -> bool:
    return path.lower().removesuffix(_COMPRESSED).endswith(tuple(_FORMATS))


def _format(path: str) -> ModuleType:
    if not is_tensor_file(path):
        raise error(f"cannot tell the format of '{path}'; its name must end in {KINDS}")
    suffix = path.lower().removesuffix(_COMPRESSED)[-4:]
    if suffix in (".mtx", ".npz"):
        require_packages("scipy")
    return importlib.import_module(f"{__name__}.{_FORMATS[suffix]}")


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except UnfitError as problem:
        raise error(f"'{path}' {problem}") from None
    except MemoryError:
        raise error(f"'{path}' needs more memory than there is; are its sizes right?") from None


def _content(path: str) -> bytes:
    try:
        with (gzip.open if path.lower().endswith(_COMPRESSED) else open)(path, "rb") as file:
            return file.read()
    except (OSError, EOFError, zlib.error) as problem:
        reason = getattr(problem, "strerror", None) or problem
        raise error(f"cannot read '{path}': {reason}") from None


def read_tensor(path: str) -> Array | Entries:
    format = _format(path)
    with _naming(path):
        tensor: Array | Entries = format.decode(_content(path))
    return tensor


def encode_tensor(path: str, tensor: Array | Entries) -> bytes:
    """The content for a file of that name."""
    with _naming(path):
        content: bytes = _format(path).encode(tensor)
    return gzip.compress(content) if path.lower().endswith(_COMPRESSED) else content


def read_for_new(path: str, shape: Sequence[int | None], dtype: DType) -> Entries:
    """As sparse_tensor.new reads: only the stored triangle, and with values cast as C casts."""
    format = _format(path)
    with _naming(path):
        content = _content(path)
        if stored := getattr(format, "stored_triangle", lambda _: None)(content):
            message = (
                f"'{path}' is symmetric, and sparse_tensor.new reads only the triangle that it"
                " stores, as LLVM does; for the whole matrix, pass the file with --arg"
            )
            report(Diagnostic("warning", UNKNOWN, message))
        tensor = format.decode(stored or content)
        entries = tensor if isinstance(tensor, Entries) else Entries.of_dense(tensor)
        sizes = zip(shape, entries.shape, strict=False)
        if len(shape) != len(entries.shape) or any(a not in (None, b) for a, b in sizes):
            wanted = ", ".join("?" if size is None else str(size) for size in shape)
            raise UnfitError(f"has shape {entries.shape}, but the program expects ({wanted})")
        if entries.values.dtype.kind == "c" and dtype.kind != "c":
            raise UnfitError(f"has complex elements, but the program expects {dtype}")
    with np.errstate(all="ignore"):
        return entries._replace(values=entries.values.astype(dtype))
