"""Calls compiled code: operands to words, and words to results."""

from __future__ import annotations

import ctypes
import struct
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from sparse_opt.forks import delaying_forks
from sparse_opt.formats import Encoding, FieldKind, encoding_of, storage_fields
from sparse_opt.ir import UNKNOWN, MemRefType, ShapedType, Type, element_type, error, suggest
from sparse_opt.runtime.compiled import Compiled
from sparse_opt.runtime.data import packing
from sparse_opt.runtime.data.elements import Array, DType, address_of, dtype_of
from sparse_opt.runtime.data.operands import Adoptable, Operand
from sparse_opt.runtime.data.tensor import SparseTensor
from sparse_opt.runtime.native import jit
from sparse_opt.runtime.native.c_memory import Memory, array_at, libc
from sparse_opt.runtime.native.protocol import (
    ENTRY,
    GPU_HOST,
    HOST,
    NUMBER_WORDS,
    Status,
    descriptor_words,
)
from sparse_opt.runtime.native.support import address_of_function, block_releaser, support_addresses

# The entry itself releases the GIL. Through PYFUNCTYPE, ctypes raises what it has left set.
_Entry = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_int64)
_WRITERS = ("print", "put", HOST)


class NativeFunction:
    def __init__(
        self, compiled: Compiled, threads: int, libraries: Sequence[ctypes.CDLL] = ()
    ) -> None:
        self.signature = compiled.signature
        self.written = compiled.written
        self._failures = compiled.failures
        self._threads = threads
        imports = compiled.code.imports
        self._prints = any(name.startswith(_WRITERS) and name != GPU_HOST for name in imports)
        with jit.exclusively():
            self._library = jit.Library(compiled.code.image, [ENTRY], _imports(compiled, libraries))
        self._entry: Callable[..., int] = _Entry(self._library.address(ENTRY))
        if GPU_HOST in imports:
            self._entry = self._within_calls(self._entry)
        count = sum(_argument_words(parameter.type) for parameter in self.signature.parameters)
        self._pack = struct.Struct(f"{count}q").pack
        self._readers: list[_Reader] = []
        count = 0
        for type in self.signature.results:
            self._readers.append(_reader(type, count))
            count += self._readers[-1].length
        self._result_words = ctypes.c_int64 * count

    def _within_calls(self, entry: Callable[..., int]) -> Callable[..., int]:
        """For a program that uses a GPU by itself."""
        with delaying_forks():
            from sparse_opt.runtime.cuda import calls  # noqa: PLC0415 - NVIDIA's packages

        return calls.within_calls(entry)

    def call(self, operands: Sequence[Operand], adoptable: Adoptable) -> list[Operand]:
        """Changes the `written` arrays of the operands. No result shares memory with the others."""
        words: list[int] = []
        for operand in operands:
            if isinstance(operand, SparseTensor):
                words += operand.words()
            else:
                words.append(address_of(operand))
                words += operand.shape
        arguments, results = self._pack(*words), self._result_words()
        unread: Any = results
        try:
            if self._prints:
                status = self._run_printing(arguments, results)
            else:
                status = self._entry(arguments, results, self._threads)
            if status:
                raise self._failure(status)
            unread = results[:]
            values = []
            for reader in self._readers:  # A comprehension would cost one more call.
                values.append(reader.read(unread, adoptable))
        except BaseException:
            for reader in self._readers:
                reader.discard(unread)
            raise
        return values

    def _run_printing(self, arguments: bytes, results: object) -> int:
        """Python and C buffer standard output apart."""
        if sys.stdout is not None:
            sys.stdout.flush()
        try:
            status: int = self._entry(arguments, results, self._threads)
        finally:
            is_unwritten = libc.fflush(None)
        if is_unwritten and not status:
            raise error("cannot write what the program prints")
        return status

    def _failure(self, status: int) -> BaseException:
        if status == Status.OUT_OF_MEMORY:
            return MemoryError(f"@{self.signature.name} asked for more memory than there is")
        if status == Status.ABORTED:
            return error("the program aborted in native code, as it does when an assertion fails")
        failure = self._failures[status - 1]
        return error(failure.message, failure.location)


def _imports(compiled: Compiled, libraries: Sequence[ctypes.CDLL]) -> dict[str, int]:
    addresses = dict(support_addresses())
    for name in compiled.code.imports:
        if name not in addresses:
            found = next((home[name] for home in (*libraries, libc) if hasattr(home, name)), None)
            if found is None:
                hint = suggest(name, addresses) or "; define it, or name a library that does"
                place = compiled.declarations.get(name, UNKNOWN)
                raise error(f"the program uses @{name}, which nothing defines{hint}", place)
            addresses[name] = address_of_function(found)
    return addresses


def field_rank(encoding: Encoding) -> int:
    return 1 + sum(level.is_batch for level in encoding.lvl_types)


def _argument_words(type: Type) -> int:
    if encoding := encoding_of(type):
        return len(storage_fields(encoding)) * (2 + field_rank(encoding)) + encoding.lvl_rank
    return 1 + (type.rank if isinstance(type, ShapedType) else 0)


class _Reader:
    """Makes a result of the `length` words from `start`. This one reads a number."""

    length = NUMBER_WORDS

    def __init__(self, dtype: DType, start: int) -> None:
        self.dtype = dtype
        self.start = start

    def read(self, words: list[int], adoptable: Adoptable) -> Any:
        bits = np.array(words[self.start : self.start + NUMBER_WORDS], np.int64)
        return bits.view(self.dtype)[:1].reshape(())

    def discard(self, words: Sequence[int]) -> None:
        """Frees the blocks that `read` has not taken."""


class _BufferReader(_Reader):
    def __init__(self, dtype: DType, start: int, rank: int, *, is_strided: bool = False) -> None:
        super().__init__(dtype, start)
        self.length = descriptor_words(rank)
        self._head = slice(start, start + 3 + rank)
        self._strides = slice(start + 3 + rank, start + self.length) if is_strided else None
        self._release = block_releaser()

    def read(self, words: list[int], adoptable: Adoptable, used: int | None = None) -> Array:
        """`used` is how much of the last dimension counts, if not all."""
        block, address, offset, *shape = words[self._head]
        if used is not None:
            shape[-1] = used
        strides = self._strides and words[self._strides]
        if offset:
            address += offset * self.dtype.itemsize
        if block:
            memory = Memory()  # No signal is handled between two stores.
            memory.free, words[self.start] = partial(self._release, block), 0
            return array_at(address, self.dtype, tuple(shape), strides, memory)
        own = adoptable.get(address)
        if (
            own is not None
            and own.shape == tuple(shape)
            and own.dtype is self.dtype
            and not strides
        ):
            return adoptable.pop(address)
        return array_at(address, self.dtype, tuple(shape), strides).copy()

    def discard(self, words: Sequence[int]) -> None:
        if block := words[self.start]:
            self._release(block)


class _SparseReader(_Reader):
    def __init__(self, dtype: DType, start: int, encoding: Encoding) -> None:
        super().__init__(dtype, start)
        self._encoding = encoding
        rank = field_rank(encoding)
        self._has_batches, self._is_plain = rank > 1, encoding.is_identity
        dtypes = {
            FieldKind.POSITIONS: packing.index_dtype(encoding.pos_width),
            FieldKind.COORDINATES: packing.index_dtype(encoding.crd_width),
            FieldKind.VALUES: dtype,
        }
        self._fields = [
            _BufferReader(dtypes[field.kind], place, rank, is_strided=rank > 1)
            for number, field in enumerate(storage_fields(encoding))
            for place in [start + number * descriptor_words(rank)]
        ]
        specifier = start + len(self._fields) * descriptor_words(rank)
        self._sizes = slice(specifier, specifier + encoding.lvl_rank)
        self._lengths = slice(self._sizes.stop, self._sizes.stop + len(self._fields))
        self.length = self._lengths.stop - start

    def read(self, words: list[int], adoptable: Adoptable) -> SparseTensor:
        sizes, lengths = words[self._sizes], words[self._lengths]
        arrays = []
        for number, field in enumerate(self._fields):
            arrays.append(field.read(words, adoptable, lengths[number]))
        if self._has_batches:
            arrays = list(map(np.ascontiguousarray, arrays))
        shape = tuple(sizes) if self._is_plain else packing.dimension_sizes(self._encoding, sizes)
        return SparseTensor.of_arrays(shape, self._encoding, arrays)

    def discard(self, words: Sequence[int]) -> None:
        for field in self._fields:
            field.discard(words)


def _reader(type: Type, start: int) -> _Reader:
    dtype = dtype_of(element_type(type))
    if encoding := encoding_of(type):
        return _SparseReader(dtype, start, encoding)
    if isinstance(type, ShapedType):
        is_strided = isinstance(type, MemRefType) and type.layout is not None
        return _BufferReader(dtype, start, type.rank, is_strided=is_strided)
    return _Reader(dtype, start)
