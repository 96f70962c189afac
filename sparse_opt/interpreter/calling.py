"""Calls a function with NumPy values, and gives NumPy values back."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from sparse_opt.dialects import func
from sparse_opt.formats import is_sparse
from sparse_opt.interpreter.elements import cast_array, caster
from sparse_opt.interpreter.entries import Entries
from sparse_opt.interpreter.faults import Fault
from sparse_opt.interpreter.machine import FileReader, Machine, Values, is_on_device
from sparse_opt.interpreter.memory import Memory, View
from sparse_opt.interpreter.ops.memref import allocate
from sparse_opt.interpreter.tensors import (
    SparseTensor,
    check_shape,
    from_array,
    from_entries,
    whole_slice,
)
from sparse_opt.ir import MemRefType, Op, SymbolTables, Type, VectorType, element_type, error, i1
from sparse_opt.ir.diagnostics import plural, suggest
from sparse_opt.ir.elements import NUMERIC_TYPES
from sparse_opt.library.writer import FileWriter, save_as_frostt
from sparse_opt.limits import allow_deep_nesting


class Outcome(NamedTuple):
    results: list[Any]
    """A number, an array or, for a sparse tensor, its `Entries` in the order of storage."""
    printed: str
    memrefs: dict[int, Any]
    """What each memref among the arguments holds afterwards, unless it was freed."""


def interpret(
    module: Op,
    name: str = "main",
    arguments: Sequence[Any] = (),
    *,
    write: Callable[[str], object] | None = None,
    read: FileReader | None = None,
    save: FileWriter = save_as_frostt,
) -> Outcome:
    """Runs the function `name`, and changes neither `module` nor `arguments`.

    An argument is a number, an array, `Entries`, or anything with a `tocoo` method. A sparse
    parameter stores the nonzeros of an array. What the program prints goes to `write`, if given,
    and else into the outcome. `read` serves sparse_tensor.new; `runtime.interpreted.read_file`
    is one. `save` serves sparse_tensor.out. A fault raises `ProgramError`, located at the op.
    """
    function = _find_function(module, name)
    types, printed = function.type.inputs, io.StringIO()
    if len(arguments) != len(types):
        raise function.error(f"takes {plural(len(types), 'argument')}, not {len(arguments)}")
    machine = Machine(write or printed.write, read, save)
    with running(function):
        values = [to_value(machine.memory, *pair) for pair in zip(arguments, types, strict=True)]
        results = map(from_value, call_from_host(machine, function, values), function.type.results)
        memrefs = {
            number: from_value(value, type)
            for number, (value, type) in enumerate(zip(values, types, strict=True))
            if isinstance(type, MemRefType) and not value.buffer.freed_by
        }
        return Outcome(list(results), printed.getvalue(), memrefs)


def call_from_host(machine: Machine, function: func.FuncOp, arguments: Values) -> Values:
    """As a caller outside of the module does, who then reads the arguments and results."""
    if is_on_device(function):
        from sparse_opt.interpreter.device.streams import device_of  # noqa: PLC0415 - seldom used

        return device_of(machine).call(function, arguments)
    results = machine.call(function, arguments)
    if machine.device:
        machine.device.check_return()
    return results


@contextmanager
def running(function: Op) -> Iterator[None]:
    """Blames `function` for faults in its arguments and results."""
    allow_deep_nesting()
    try:
        with np.errstate(all="ignore"):
            yield
    except Fault as fault:
        raise fault.at(function) from None


def _find_function(module: Op, name: str) -> func.FuncOp:
    symbols = SymbolTables().of(module)
    function = symbols.get(name)
    if function is None:
        raise error(f"there is no function @{name} to run{suggest(name, symbols)}")
    if not isinstance(function, func.FuncOp) or function.is_declaration:
        raise function.error("cannot be interpreted; give IR from before its lowering to llvm")
    return function


def _as_entries(argument: Any) -> Entries:
    if isinstance(argument, Entries):
        return argument
    coo = argument.tocoo()
    return Entries(coo.shape, np.stack(coo.coords, 1).astype(np.int64), coo.data)


def to_value(memory: Memory, argument: Any, type: Type) -> Any:
    """The interpreter's own copy of an argument."""
    if isinstance(type, NUMERIC_TYPES):
        return caster(type)(np.asarray(argument).item())
    if isinstance(argument, Entries) or hasattr(argument, "tocoo"):
        argument = _as_entries(argument)
        if is_sparse(type):
            return whole_slice(from_entries(memory, type, argument))
        argument = argument.toarray()
    array = cast_array(np.asarray(argument), element_type(type))
    check_shape(array.shape, type)
    if isinstance(type, MemRefType):
        view = allocate(memory, type, array.shape)
        view.write(array)
        return view
    return array if isinstance(type, VectorType) else whole_slice(from_array(memory, type, array))


def from_value(value: Any, type: Type) -> Any:
    if isinstance(value, SparseTensor):
        entries = value.entries()
        return entries._replace(values=from_value(entries.values, type))
    if isinstance(value, View):
        return from_value(value.read(), type)
    if isinstance(value, np.ndarray):
        return value.astype(bool) if element_type(type) is i1 else value.copy()
    return value
