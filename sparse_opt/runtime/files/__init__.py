"""Reads and writes tensors, in the format that a file's name ends in."""

from __future__ import annotations

import importlib
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType

import numpy as np

from sparse_opt.ir import UNKNOWN, Diagnostic, error
from sparse_opt.ir.diagnostics import report
from sparse_opt.library.writer import Listing, save
from sparse_opt.runtime.data.elements import Array, DType, fit_values
from sparse_opt.runtime.data.packing import Entries
from sparse_opt.runtime.errors import UnfitError, require_packages
from sparse_opt.runtime.files.request import Request

# Each module has `decode(content, request)` and `encode(tensor)`. Some are slow to import.
_FORMATS = {".mtx": "matrix_market", ".tns": "frostt", ".npy": "npy", ".npz": "npz"}
_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2"}
KINDS = ".mtx, .tns (both also with .gz or .bz2), .npy or .npz"


def _suffixes(path: str) -> tuple[str, str]:
    """That of the format, and that of the compression if there is one."""
    compression = next(filter(path.lower().endswith, _COMPRESSORS), "")
    return path.lower().removesuffix(compression)[-4:], compression


def is_tensor_file(path: str) -> bool:
    return _suffixes(path)[0] in _FORMATS


def _format(path: str) -> ModuleType:
    suffix, _ = _suffixes(path)
    if suffix not in _FORMATS:
        raise error(f"cannot tell the format of '{path}'; its name must end in {KINDS}")
    if suffix == ".npz":
        require_packages("scipy")
    return importlib.import_module(f"{__name__}.{_FORMATS[suffix]}")


def _compressor(path: str) -> ModuleType | None:
    _, compression = _suffixes(path)
    return importlib.import_module(_COMPRESSORS[compression]) if compression else None


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except UnfitError as problem:
        raise error(f"'{path}' {problem}") from None
    except MemoryError:
        raise error(f"'{path}' needs more memory than there is; are its sizes right?") from None


def _content(path: str) -> bytes:
    compressor = _compressor(path)
    try:
        with (compressor.open if compressor else open)(path, "rb") as file:
            content: bytes = file.read()
    except (OSError, EOFError, zlib.error) as problem:
        reason = getattr(problem, "strerror", None) or problem
        raise error(f"cannot read '{path}': {reason}") from None
    return content


def read_tensor(path: str, request: Request) -> Array | Entries:
    format = _format(path)
    with _naming(path):
        tensor: Array | Entries = format.decode(_content(path), request)
        values = tensor.values if isinstance(tensor, Entries) else tensor
        if values.dtype.kind not in "biufc" and values.dtype.name != "bfloat16":
            raise UnfitError(f"does not hold numbers, but {values.dtype}")
        return tensor if request.rank is None else _with_rank(tensor, request.rank)


def _with_rank(tensor: Array | Entries, rank: int) -> Array | Entries:
    """Matrix Market holds a vector as a matrix of one column or one row."""
    if rank == 0 and all(size == 1 for size in tensor.shape):
        return (tensor.to_dense() if isinstance(tensor, Entries) else tensor).reshape(())
    if rank != 1 or len(tensor.shape) != 2 or 1 not in tensor.shape:
        return tensor
    if not isinstance(tensor, Entries):
        return tensor.ravel()
    axis = 0 if tensor.shape[1] == 1 else 1
    return Entries((tensor.shape[axis],), [tensor.coordinates[axis]], tensor.values)


def check_writable_as(path: str, rank: int) -> None:
    """Whether a file of that name can hold a tensor of that rank."""
    if _suffixes(path)[0] == ".mtx":
        require_packages("scipy")
        if rank > 2:
            raise error(f"'{path}' cannot hold a tensor of rank {rank}; use .tns or .npz")


def encode_tensor(path: str, tensor: Array | Entries) -> bytes:
    """The content for a file of that name."""
    check_writable_as(path, len(tensor.shape))
    with _naming(path):
        return _compressed(path, _format(path).encode(tensor))


def _compressed(path: str, content: bytes) -> bytes:
    compressor = _compressor(path)
    return compressor.compress(content) if compressor else content


def read_for_new(path: str, shape: Sequence[int | None], dtype: DType) -> Entries:
    """As sparse_tensor.new reads: of a symmetric list, only the stored triangle."""
    return fitted(path, stored_entries(path, shape, dtype), dtype)


def fitted(path: str, entries: Entries, dtype: DType) -> Entries:
    with _naming(path):
        return entries._replace(values=fit_values(entries.values, dtype))


def stored_entries(path: str, shape: Sequence[int | None], dtype: DType) -> Entries:
    """What `read_for_new` gives, with the values still in the file's own type."""

    def warn() -> None:
        message = (
            f"'{path}' is symmetric, and sparse_tensor.new reads only the triangle that it"
            " stores, as LLVM does; for the whole matrix, pass the file with --arg"
        )
        report(Diagnostic("warning", UNKNOWN, message))

    tensor = read_tensor(path, Request(len(shape), dtype, on_triangle=warn))
    sizes = zip(shape, tensor.shape, strict=False)
    if len(shape) != len(tensor.shape) or any(a not in (None, b) for a, b in sizes):
        wanted = ", ".join("?" if size is None else str(size) for size in shape)
        raise error(f"'{path}' has shape {tensor.shape}, but the program expects ({wanted})")
    return tensor if isinstance(tensor, Entries) else Entries.of_dense(tensor)


def write_for_out(listing: Listing) -> None:
    """As sparse_tensor.out writes: FROSTT, unless the name asks for another format."""
    path = listing.path
    if _suffixes(path)[0] not in _FORMATS.keys() - {".tns"}:
        save(path, _compressed(path, listing.text().encode()))
        return
    points = np.array(listing.points, np.int64).reshape(-1, len(listing.shape))
    save(
        path, encode_tensor(path, Entries(listing.shape, list(points.T), np.array(listing.values)))
    )
