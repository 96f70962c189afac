"""Carries out a kernel's calls with the interpreter, in place of compiled code."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from sparse_opt import interpreter
from sparse_opt.api import parse
from sparse_opt.formats import encoding_of
from sparse_opt.interpreter import elements
from sparse_opt.ir import MemRefType, Op, SymbolTables, Type, element_type
from sparse_opt.runtime.argument_effects import ArgumentEffects
from sparse_opt.runtime.data import packing
from sparse_opt.runtime.data.elements import Array, dtype_of
from sparse_opt.runtime.data.operands import Adoptable, Operand
from sparse_opt.runtime.data.tensor import SparseTensor
from sparse_opt.runtime.errors import require_packages
from sparse_opt.runtime.files import read_for_new, write_for_out
from sparse_opt.runtime.signature import find_entry, signature_of


def _plain(array: Array) -> Array:
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def _listed(entries: packing.Entries) -> interpreter.Entries:
    points = np.stack(entries.coordinates, axis=1).astype(np.int64)
    return interpreter.Entries(entries.shape, points, _plain(entries.values))


def read_file(path: str, shape: Sequence[int | None], element: Type) -> interpreter.Entries:
    entries = _listed(read_for_new(path, shape, elements.dtype_of(element)))
    return entries._replace(values=elements.cast_array(entries.values, element))


def _argument(operand: Operand) -> Any:
    return _listed(operand.entries()) if isinstance(operand, SparseTensor) else _plain(operand)


def _operand(result: Any, type: Type) -> Operand:
    dtype, encoding = dtype_of(element_type(type)), encoding_of(type)
    if encoding is None:
        return np.asarray(result).astype(dtype)
    shape, points, values = result
    entries = packing.Entries(shape, list(points.T), values.astype(dtype))
    return SparseTensor.of_arrays(shape, encoding, packing.pack(encoding, entries))


class InterpretedFunction:
    """`Kernel(InterpretedFunction(module, entry))` is called as a compiled kernel is."""

    def __init__(self, module: Op, entry: str | None = None) -> None:
        self._module = module
        function, symbols = find_entry(module, entry), SymbolTables()
        self.signature = signature_of(function)
        if any(
            map(encoding_of, (*function.regions[0].entry.argument_types, *self.signature.results))
        ):
            require_packages("scipy")
        self.written: dict[int, tuple[int, ...]] = {
            argument.index: (0,)
            for argument in function.regions[0].entry.arguments
            if isinstance(argument.type, MemRefType)
            and ArgumentEffects(argument, symbols).is_written
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return _of_text, (str(self._module), self.signature.name)

    def call(self, operands: Sequence[Operand], adoptable: Adoptable) -> list[Operand]:
        name, arguments = self.signature.name, list(map(_argument, operands))
        results, _, memrefs = interpreter.interpret(
            self._module, name, arguments, write=_print, read=read_file, save=write_for_out
        )
        for number, contents in memrefs.items():
            if number in self.written:
                np.copyto(np.asarray(operands[number]), contents, "unsafe")
        return list(map(_operand, results, self.signature.results))


def _of_text(text: str, entry: str) -> InterpretedFunction:
    return InterpretedFunction(parse(text), entry)


def _print(text: str) -> None:
    sys.stdout.write(text)
