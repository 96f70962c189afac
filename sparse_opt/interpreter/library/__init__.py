"""Calls `sparse_opt.library` with the interpreter's values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sparse_opt.dialects.func import FuncOp
from sparse_opt.formats import Encoding, levels_of
from sparse_opt.interpreter import files
from sparse_opt.interpreter.elements import Shape
from sparse_opt.interpreter.faults import Unsupported
from sparse_opt.interpreter.library.handles import Handle
from sparse_opt.interpreter.library.scalars import SCALAR_FUNCTIONS
from sparse_opt.interpreter.machine import Machine, Values
from sparse_opt.interpreter.tensors import SparseTensor
from sparse_opt.ir import DYNAMIC, Op, TensorType, Type
from sparse_opt.library.calls import C_INTERFACE, Call, Function, Listed, Memref, function_named
from sparse_opt.library.writer import Listing


class _Interpreting:
    """A pointer is the object that it points to."""

    def __init__(self, machine: Machine, declaration: Op) -> None:
        self._machine, self._declaration = machine, declaration

    def write(self, text: str) -> None:
        self._machine.write(text)

    def open(
        self, path: str, shape: Sequence[int | None], element: Type
    ) -> Callable[[Type], Listed]:
        sizes, points, values = files.read_entries(self._machine, path, shape, element)
        return lambda _: Listed(sizes, list(points.T), values)

    def listing(self, path: str) -> Listing:
        return files.listing_for(self._machine, path)

    def save(self, listing: Listing) -> None:
        self._machine.save(listing)

    def empty(self, dims: Shape, sizes: Shape, encoding: Encoding, element: Type) -> Handle:
        levels = levels_of(TensorType((DYNAMIC,) * len(sizes), element, encoding))
        return Handle(SparseTensor.empty(self._machine.memory, levels, sizes), dims)

    def held(self, pointer: Any, kind: str) -> Any:
        return self._argument(kind, pointer)

    def release(self, pointer: Any) -> None:
        if isinstance(pointer, Handle):
            pointer.free(self._declaration)

    def run(self, function: Function, values: Values) -> Any:
        if len(values) != len(function.parameters):
            raise TypeError
        if "Flags" in function.parameters:  # Then its memrefs are a workspace.
            self._machine.memory.lent.update(view.buffer for view in values[2:-1])
        arguments = map(self._argument, function.parameters, values)
        with files.as_faults():
            result = function.run(Call(self, function), *arguments)
        is_array = isinstance(result, np.ndarray)
        return self._machine.memory.hold(result) if is_array else result

    def _argument(self, kind: str, value: Any) -> Any:
        match kind:
            case "Indices":
                return tuple(value.read().tolist())
            case "Cell":
                return value.read()[()]
            case "Values" | "Coordinates" | "Flags":
                return value.writable()
            case "Stored":
                value.check_alive()
            case "Memref":
                address = self._machine.memory.pointer_to(value.buffer)
                return Memref(address, value.offset, value.shape, value.strides, value.read)
        return value


def call(machine: Machine, declaration: Op, arguments: Values) -> Values:
    assert isinstance(declaration, FuncOp)
    name = declaration.sym_name.value
    try:
        if function := function_named(name):
            result = _Interpreting(machine, declaration).run(function, arguments)
        elif scalar := SCALAR_FUNCTIONS.get(name.removeprefix(C_INTERFACE)):
            result = scalar(machine, *arguments)
        else:
            raise Unsupported(f"calls @{name}, which has no body and is no function of the runtime")
    except (TypeError, AttributeError) as mismatch:
        raise Unsupported(f"calls @{name} with other types than the runtime's") from mismatch
    return [result] * len(declaration.type.results)
