"""How native code calls `sparse_opt.library` and a GPU; the .ll files have the other functions.

Each argument is an integer, a pointer too, and so is the result. A name with `_mlir_ciface_` before
it takes pointers to the descriptors of its memrefs, first that of a result.
"""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from sparse_opt.formats import Encoding
from sparse_opt.ir import Type
from sparse_opt.library.calls import C_INTERFACE, Call, Function, Listed, Memref, function_named
from sparse_opt.library.writer import Listing
from sparse_opt.runtime import files
from sparse_opt.runtime.data.elements import dtype_of
from sparse_opt.runtime.data.packing import index_dtype
from sparse_opt.runtime.native import c_memory
from sparse_opt.runtime.native.c_memory import Descriptor, vector_at, words_at
from sparse_opt.runtime.native.protocol import GPU_PREFIX
from sparse_opt.runtime.native.stored_tensors import PackedTensor

_RANKED = {"Indices", "Cell", "Values", "Coordinates", "Flags", "Vector"}
_DECODERS: dict[str, Callable[[int, Function], Any]] = {
    "int": lambda word, _: word,
    "Pointer": lambda word, _: word,
    "Path": lambda word, _: os.fsdecode(ctypes.string_at(word)),
    "Indices": lambda word, _: tuple(c_memory.indices_at(word)),
    "Cell": lambda word, f: Descriptor.at(word, 0).array(dtype_of(f.element))[()],
    "Values": lambda word, f: vector_at(word, dtype_of(f.element)),
    "Coordinates": lambda word, f: vector_at(word, index_dtype(f.width)),
    "Flags": lambda word, _: vector_at(word, np.dtype(bool)),
}


class _NativeCaller:
    write = staticmethod(c_memory.write_stdout)
    listing = Listing
    save = staticmethod(files.write_for_out)
    held = staticmethod(c_memory.held)
    release = staticmethod(c_memory.release)

    def open(
        self, path: str, shape: Sequence[int | None], element: Type
    ) -> Callable[[Type], Listed]:
        stored = files.stored_entries(path, shape, dtype_of(element))
        return cache(lambda type: Listed(*files.fitted(path, stored, dtype_of(type))))

    def empty(
        self, dims: tuple[int, ...], sizes: tuple[int, ...], encoding: Encoding, element: Type
    ) -> PackedTensor:
        return PackedTensor(dims, sizes, encoding, dtype_of(element))


@cache
def host_function(name: str) -> Callable[..., int | None] | None:
    if name.startswith(GPU_PREFIX):
        from sparse_opt.runtime.cuda import wrappers  # noqa: PLC0415 - NVIDIA's packages

        return wrappers.host_function(name)
    function, by_pointers = function_named(name), name.startswith(C_INTERFACE)
    if function is None:
        return None
    kinds = {*function.parameters, function.result}
    if "Memref" in kinds and (by_pointers or function.rank is None):
        return partial(_call_on_memrefs, Call(_NativeCaller(), function), by_pointers)
    if by_pointers == bool(kinds & _RANKED) and "Memref" not in kinds:
        return partial(_call, Call(_NativeCaller(), function))
    return None


def _call(call: Call, *words: int) -> int | None:
    function = call.function
    given = zip(function.parameters, words[function.result == "Vector" :], strict=False)
    arguments = [
        _DECODERS[kind](word, function) if kind in _DECODERS else c_memory.held(word, kind)
        for kind, word in given
    ]
    result = function.run(call, *arguments)
    if function.result == "Vector":
        c_memory.describe(words[0], result)
        return None
    if function.result == "Path":
        return ctypes.addressof(_c_string(result))
    return result if result is None or function.result == "int" else c_memory.hold(result)


def _call_on_memrefs(call: Call, by_pointers: bool, *words: int) -> int | None:
    """Without the C interface, a rank comes first, and perhaps again before a second memref."""
    function = call.function
    if function.rank is not None:
        pairs = [[function.rank, word] for word in words]
    elif by_pointers:
        pairs = [words_at(word, 2) for word in words]
    else:
        pairs = [[words[0], word] for word in (words[1], words[-1])[: len(function.parameters)]]
    descriptors = [Descriptor.at(address, rank) for rank, address in pairs]
    dtype = dtype_of(function.element)
    result: int | None = function.run(
        call, *(Memref(*d, partial(d.array, dtype)) for d in descriptors)
    )
    return result


@cache
def _c_string(text: str) -> ctypes.Array[ctypes.c_char]:
    return ctypes.create_string_buffer(os.fsencode(text))
