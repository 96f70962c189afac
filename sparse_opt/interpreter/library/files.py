"""Reading and writing tensors: the ops that do, and the functions that they are lowered to."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparse_opt.formats import Levels, levels_of
from sparse_opt.formats.runner.codes import decode_map
from sparse_opt.formats.runner.writer import Listing
from sparse_opt.interpreter.elements import cast_array, dtype_of
from sparse_opt.interpreter.entries import Entries, apply_map, lexicographic_order
from sparse_opt.interpreter.faults import Fault, Unsupported
from sparse_opt.interpreter.levels import Storage
from sparse_opt.interpreter.library.table import Call, supplies
from sparse_opt.interpreter.machine import Machine
from sparse_opt.interpreter.memory import Memory, View
from sparse_opt.interpreter.tensors import SparseTensor, Tensor, from_entries, lvl_shape_of
from sparse_opt.ir import DYNAMIC, ComplexType, IndexType, IntegerType, SparseOptError, Type, types

VALUE_TYPES = (
    *(types.f64, types.f32, types.f16, types.bf16, types.i64, types.i32, types.i16, types.i8),
    *(ComplexType(types.f64), ComplexType(types.f32)),
)
"""The library numbers them from 1."""


def _name(path: object) -> str:
    if not isinstance(path, str):
        raise Fault("needs a pointer to the name of a file")
    return path


def _read(machine: Machine, path: object, shape: Sequence[int | None], element: Type) -> Entries:
    if machine.read is None:
        raise Unsupported("reads a file, but the interpreter was given no reader")
    try:
        entries = machine.read(_name(path), shape, _as_read(element))
    except SparseOptError as failure:
        raise Fault(f"fails: {failure.diagnostics[0].message}") from None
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
    if element in VALUE_TYPES or element is IntegerType(64, "u"):
        return element
    is_integral = isinstance(element, IntegerType | IndexType) and element is not types.i1
    return types.i64 if is_integral else types.f64


def read_tensor(machine: Machine, path: object, type: Type) -> Tensor:
    levels = levels_of(type)
    shape = [None if size == DYNAMIC else size for size in levels.dim_shape]
    entries = _read(machine, path, shape, levels.element)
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


def _listing(machine: Machine, path: object) -> Listing:
    return Listing("" if machine.is_trial else _name(path))


def _deliver(machine: Machine, listing: Listing) -> None:
    if not listing.path:
        machine.write(listing.text())
        return
    try:
        machine.save(listing)
    except SparseOptError as failure:
        raise Fault(f"fails: {failure.diagnostics[0].message}") from None


def write_tensor(machine: Machine, path: object, entries: Entries) -> None:
    listing = _listing(machine, path)
    listing.shape = entries.shape
    listing.points, listing.values = entries.coordinates.tolist(), list(entries.values)
    _deliver(machine, listing)


class Reader(NamedTuple):
    entries: Entries


@supplies("getTensorFilename")
def _file_name(call: Call, number: int) -> str:
    name = f"TENSOR{number}"
    if name not in os.environ:
        raise Fault(f"asks for the file that the variable {name} names; set it to a path")
    return os.environ[name]


@supplies("createCheckedSparseTensorReader")
def _open(call: Call, path: object, shape: View, value_code: int) -> Reader:
    sizes = [size or None for size in shape.read().tolist()]
    return Reader(_read(call.machine, path, sizes, VALUE_TYPES[value_code - 1]))


@supplies("getSparseTensorReaderDimSizes")
def _sizes(call: Call, reader: Reader) -> View:
    return call.machine.memory.hold(np.array(reader.entries.shape), "constant")


@supplies("getSparseTensorReaderNSE")
def _count(call: Call, reader: Reader) -> int:
    return len(reader.entries.values)


@supplies(r"getSparseTensorReaderReadToBuffers\w+")
def _read_into(call: Call, reader: Reader, to_lvl: View, _: View, crds: View, values: View) -> int:
    """Gives whether the entries are sorted."""
    shape, points, numbers = reader.entries
    points = apply_map(decode_map(len(shape), to_lvl.read().tolist()), points)
    crds.prefix(points.size).write(points.ravel())
    values.prefix(len(numbers)).write(numbers)
    return int(np.array_equal(lexicographic_order(points), np.arange(len(points))))


@supplies("createSparseTensorWriter")
def _create_writer(call: Call, path: object) -> Listing:
    return _listing(call.machine, path)


@supplies("outSparseTensorWriterMetaData")
def _write_sizes(call: Call, listing: Listing, rank: int, count: int, shape: View) -> None:
    listing.shape = tuple(shape.prefix(rank).read().tolist())


@supplies(r"outSparseTensorWriterNext\w+")
def _write_entry(call: Call, listing: Listing, rank: int, at: View, cell: View) -> None:
    listing.add_entry(at.prefix(rank).read().tolist(), cell.read()[()])


@supplies("delSparseTensorWriter")
def _close_writer(call: Call, listing: Listing) -> None:
    _deliver(call.machine, listing)
