"""The reader and the writer behind sparse_tensor.new and sparse_tensor.out."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Sequence
from functools import cache

import numpy as np

from sparse_opt.formats import FieldKind
from sparse_opt.formats.runner.codes import decode_map
from sparse_opt.formats.runner.writer import Listing
from sparse_opt.ir import error
from sparse_opt.runtime.data import packing
from sparse_opt.runtime.data.elements import DType
from sparse_opt.runtime.errors import UnfitError
from sparse_opt.runtime.files import fitted, stored_entries, write_for_out
from sparse_opt.runtime.library.c_memory import (
    Descriptor,
    describe,
    dtype_named,
    held,
    hold,
    indices_at,
    release,
    vector_at,
    write_stdout,
)

VALUE_CODES = dict(
    enumerate(["F64", "F32", "F16", "BF16", "I64", "I32", "I16", "I8", "C64", "C32"], 1)
)


def code_dtype(code: int) -> DType:
    return dtype_named(VALUE_CODES[code])


@cache
def _c_string(text: str) -> ctypes.Array[ctypes.c_char]:
    return ctypes.create_string_buffer(os.fsencode(text))


def tensor_filename(number: int) -> int:
    name = f"TENSOR{number}"
    if name not in os.environ:
        raise error(f"the program reads the file that the variable {name} names; set it to a path")
    return ctypes.addressof(_c_string(os.environ[name]))


class Reader:
    def __init__(self, path: str, shape: Sequence[int], dtype: DType) -> None:
        """0 in `shape` stands for any size."""
        self.path = path
        self.stored = stored_entries(path, [size or None for size in shape], dtype)
        self.entries = fitted(path, self.stored, dtype)
        self.sizes = np.array(self.entries.shape, np.int64)


def create_reader(path: int, shape: int, value_code: int) -> int:
    name = os.fsdecode(ctypes.string_at(path))
    return hold(Reader(name, indices_at(shape), code_dtype(value_code)))


def reader_sizes(result: int, reader: int) -> None:
    describe(result, held(reader, Reader).sizes)


def reader_count(reader: int) -> int:
    return len(held(reader, Reader).entries.values)


def read_to_buffers(
    width: str, suffix: str, handle: int, dim_to_lvl: int, _: int, coordinates: int, values: int
) -> bool:
    """Fills the arrays of a list of coordinates, and gives whether it is sorted."""
    reader = held(handle, Reader)
    shape, dims, numbers = fitted(reader.path, reader.stored, dtype_named(suffix))
    columns = packing.to_levels(decode_map(len(shape), indices_at(dim_to_lvl)), dims)
    try:
        listed = np.stack(columns, axis=1).ravel()
        listed = packing.narrow_indices(listed, int(width), FieldKind.COORDINATES)
    except UnfitError as problem:
        raise problem.about(f"'{reader.path}'") from None
    vector_at(coordinates, listed.dtype)[: len(listed)] = listed
    vector_at(values, dtype_named(suffix))[: len(numbers)] = numbers
    return packing.is_strictly_sorted(columns)


def create_writer(path: int) -> int:
    return hold(Listing(os.fsdecode(ctypes.string_at(path))))


def write_sizes(writer: int, rank: int, _count: int, sizes: int) -> None:
    held(writer, Listing).shape = tuple(indices_at(sizes)[:rank])


def write_entry(suffix: str, writer: int, rank: int, coordinates: int, value: int) -> None:
    number = Descriptor.at(value, 0).array(dtype_named(suffix))[()]
    held(writer, Listing).add_entry(indices_at(coordinates)[:rank], number)


def close_writer(writer: int) -> None:
    listing = held(writer, Listing)
    release(writer)
    if listing.path:
        write_for_out(listing)
    else:
        write_stdout(listing.text())
