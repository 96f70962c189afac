"""Reads and writes the files of sparse_tensor.new and sparse_tensor.out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sparse_opt.formats import Levels, levels_of
from sparse_opt.interpreter.elements import cast_array, dtype_of
from sparse_opt.interpreter.entries import Entries, apply_map
from sparse_opt.interpreter.faults import Fault, Unsupported
from sparse_opt.interpreter.levels import Storage
from sparse_opt.interpreter.machine import Machine
from sparse_opt.interpreter.memory import Memory
from sparse_opt.interpreter.tensors import SparseTensor, Tensor, from_entries, lvl_shape_of
from sparse_opt.ir import DYNAMIC, IndexType, IntegerType, SparseOptError, Type, types
from sparse_opt.library.calls import ELEMENTS
from sparse_opt.library.writer import Listing


@contextmanager
def as_faults() -> Iterator[None]:
    try:
        yield
    except SparseOptError as failure:
        raise Fault(f"fails: {failure.diagnostics[0].message}") from None


def _name(path: object) -> str:
    if not isinstance(path, str):
        raise Fault("needs a pointer to the name of a file")
    return path


def read_entries(
    machine: Machine, path: object, shape: Sequence[int | None], element: Type
) -> Entries:
    if machine.read is None:
        raise Unsupported("reads a file, but the interpreter was given no reader")
    with as_faults():
        entries = machine.read(_name(path), shape, _as_read(element))
    if _as_read(element) is element:
        return entries
    if isinstance(element, IntegerType) and element is not types.i1:
        least = 0 if element.sign == "u" else -(2 ** (element.width - 1))
        bound = 2 ** (element.width - (element.sign == "s"))
        for value in entries.values.tolist():
            if not least <= value < bound:
                raise Fault(f"fails: '{path}' holds {value}, which does not fit {element}")
    return entries._replace(values=cast_array(entries.values, element))


def _as_read(element: Type) -> Type:
    """The type that the numbers of a file are read in, on their way to `element`."""
    if element in ELEMENTS.values():
        return element
    is_integral = isinstance(element, IntegerType | IndexType) and element is not types.i1
    return types.i64 if is_integral else types.f64


def read_tensor(machine: Machine, path: object, type: Type) -> Tensor:
    levels = levels_of(type)
    shape = [None if size == DYNAMIC else size for size in levels.dim_shape]
    entries = read_entries(machine, path, shape, levels.element)
    if levels.lvl_types[-1].pads_files:
        return from_entries(machine.memory, type, entries)
    points = apply_map(levels.dim_to_lvl, entries.coordinates)
    lvl_entries = Entries(lvl_shape_of(levels, entries.shape), points, entries.values)
    return as_groups(machine.memory, levels, lvl_entries)


def as_groups(memory: Memory, levels: Levels, entries: Entries) -> SparseTensor:
    """As in LLVM, an n:m tensor stores a file's entries as they are, n to a group or not."""
    shape, points, values = entries.sorted()
    arrays = [memory.hold(points[:, -1].astype(dtype_of(levels.crd_type))), memory.hold(values)]
    return SparseTensor.of_storage(levels, Storage(memory, levels.encoding, shape, arrays))


def listing_for(machine: Machine, path: object) -> Listing:
    return Listing("" if machine.is_trial else _name(path))


def write_tensor(machine: Machine, path: object, entries: Entries) -> None:
    listing = listing_for(machine, path)
    listing.shape = entries.shape
    listing.points, listing.values = entries.coordinates.tolist(), list(entries.values)
    with as_faults():
        listing.deliver(machine.write, machine.save)
