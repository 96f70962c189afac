"""The functions of the library, but for clocks and the printing of scalars."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sparse_opt.formats import Encoding, FieldKind
from sparse_opt.ir import Type, error
from sparse_opt.library.calls import (
    ELEMENTS,
    Call,
    Cell,
    Coordinates,
    Flags,
    Indices,
    Listed,
    Memref,
    Path,
    Pointer,
    Stored,
    Values,
    Vector,
    supplies,
)
from sparse_opt.library.codes import WIDTH_CODES, Action, decode_level_type, to_levels
from sparse_opt.library.random_numbers import Generator
from sparse_opt.library.spelling import spell_elements, spell_layout
from sparse_opt.library.verifying import count_differences
from sparse_opt.library.writer import Listing

_WORD = 1 << 64


def _start(array: Values, count: int) -> Values:
    if not 0 <= count <= len(array):
        raise error(f"{count} elements are out of bounds for a memref of {len(array)}")
    return array[:count]


@supplies("delSparseTensor|delSparseTensorReader|rtdrand")
def release(call: Call, pointer: Pointer) -> None:
    call.caller.release(pointer)


# Memrefs


@supplies("printMemref{rank}d{value}")
@supplies("printMemref{value}")
def print_memref(call: Call, memref: Memref) -> None:
    layout = "Unranked " * (call.function.rank is None) + spell_layout(*memref[:4])
    call.caller.write(f"{layout} data = \n{spell_elements(memref.elements())}\n")


@supplies("printMemrefShape{value}")
def print_shape(call: Call, memref: Memref) -> None:
    call.caller.write(f"Unranked {spell_layout(*memref[:4])}\n")


@supplies("verifyMemRef{value}")
def verify(call: Call, actual: Memref, expected: Memref) -> int:
    """The number of elements that differ, or -1 if the layouts do."""
    if actual[1:4] != expected[1:4]:
        print("the memrefs differ in their offsets, sizes or strides", file=sys.stderr)
        return -1
    return count_differences(actual.elements().ravel(), expected.elements().ravel())


@supplies("stdSort{value}")
def sort(call: Call, count: int, values: Values) -> None:
    _start(values, count).sort()


# Random numbers


@supplies("rtsrand")
def seed(call: Call, number: int) -> Generator:
    return Generator(number)


@supplies("rtrand")
def draw(call: Call, generator: Generator, greatest: int) -> int:
    return (generator.below(greatest % _WORD + 1) + _WORD // 2) % _WORD - _WORD // 2


@supplies("shuffle")
def shuffle(call: Call, numbers: Coordinates, generator: Generator) -> None:
    numbers[:] = generator.permutation(len(numbers))


# Files


class Reader(NamedTuple):
    path: str
    entries: Listed
    sizes: Coordinates
    fitted: Callable[[Type], Listed]


def _element(code: int) -> Type:
    return list(ELEMENTS.values())[code - 1]


@supplies("getTensorFilename")
def file_name(call: Call, number: int) -> Path:
    name = f"TENSOR{number}"
    if name not in os.environ:
        raise error(f"the program reads the file that the variable {name} names; set it to a path")
    return os.environ[name]


@supplies("createCheckedSparseTensorReader")
def open_reader(call: Call, path: Path, shape: Indices, value_code: int) -> Reader:
    """0 in `shape` stands for any size."""
    fitted = call.caller.open(path, [size or None for size in shape], _element(value_code))
    entries = fitted(_element(value_code))
    return Reader(path, entries, np.array(entries.shape, np.int64), fitted)


@supplies("getSparseTensorReaderDimSizes")
def reader_sizes(call: Call, reader: Reader) -> Vector:
    return reader.sizes


@supplies("getSparseTensorReaderNSE")
def reader_count(call: Call, reader: Reader) -> int:
    return len(reader.entries.values)


@supplies("getSparseTensorReaderReadToBuffers{width}{value}")
def read_to_buffers(
    call: Call, reader: Reader, to_lvl: Indices, _: Indices, places: Coordinates, values: Values
) -> int:
    """Fills the arrays of a list of coordinates, and gives whether it is sorted."""
    _shape, dims, numbers = reader.fitted(call.function.element)
    columns, width = to_levels(to_lvl, dims), call.function.width
    listed = np.stack(columns, axis=1).ravel()
    if 0 < width < 64 and (largest := int(listed.max(initial=0))) >> width:
        problem = f"has coordinates up to {largest}, too wide for crdWidth = {width}"
        raise error(f"'{reader.path}' {problem}; widen the encoding")
    _start(places, len(listed))[:] = listed
    _start(values, len(numbers))[:] = numbers
    return int(_ascend(columns))


def _ascend(columns: Sequence[Coordinates]) -> bool:
    rises = np.ones(len(columns[0][1:]), bool)
    for column in reversed(columns):
        rises = (column[1:] > column[:-1]) | (rises & (column[1:] == column[:-1]))
    return bool(rises.all())


@supplies("createSparseTensorWriter")
def open_writer(call: Call, path: Path) -> Listing:
    return call.caller.listing(path)


@supplies("outSparseTensorWriterMetaData")
def write_sizes(call: Call, listing: Listing, rank: int, _count: int, sizes: Indices) -> None:
    listing.shape = sizes[:rank]


@supplies("outSparseTensorWriterNext{value}")
def write_entry(call: Call, listing: Listing, rank: int, place: Indices, value: Cell) -> None:
    listing.add_entry(place[:rank], value)


@supplies("delSparseTensorWriter")
def close_writer(call: Call, pointer: Pointer) -> None:
    listing = call.caller.held(pointer, "Listing")
    call.caller.release(pointer)
    listing.deliver(call.caller.write, call.caller.save)


# Sparse tensors, for IR that sparse-tensor-conversion has lowered


@supplies("newSparseTensor")
def new(
    call: Call,
    dim_shape: Indices,
    lvl_shape: Indices,
    lvl_codes: Indices,
    to_lvl: Indices,
    _: Indices,
    position_code: int,
    coordinate_code: int,
    value_code: int,
    action: int,
    source: Pointer,
) -> Stored:
    if action == Action.SORT:
        tensor: Stored = call.caller.held(source, "Stored")
        tensor.sort()
        return tensor
    encoding = Encoding.of([decode_level_type(code) for code in lvl_codes]).replace(
        pos_width=WIDTH_CODES[position_code], crd_width=WIDTH_CODES[coordinate_code]
    )
    tensor = call.caller.empty(dim_shape, lvl_shape, encoding, _element(value_code))
    if action == Action.READ:
        _shape, dims, values = call.caller.held(source, "Reader").entries
        tensor.fill(Listed(lvl_shape, to_levels(to_lvl, dims), values))
    elif action == Action.ASSEMBLE:
        tensor.assemble(source)
    elif action != Action.EMPTY:
        raise error(f"the program asks newSparseTensor for the unknown action {action}")
    return tensor


def _size(sizes: Indices, axis: int) -> int:
    if not 0 <= axis < len(sizes):
        raise error(
            f"the program asks for size {axis}, which is out of bounds for rank {len(sizes)}"
        )
    return sizes[axis]


@supplies("sparseLvlSize")
def level_size(call: Call, tensor: Stored, level: int) -> int:
    return _size(tensor.lvl_shape, level)


@supplies("sparseDimSize")
def dimension_size(call: Call, tensor: Stored, dimension: int) -> int:
    return _size(tensor.dim_shape, dimension)


@supplies("sparsePositions{width}")
def positions(call: Call, tensor: Stored, level: int) -> Vector:
    return tensor.array(FieldKind.POSITIONS, level)


@supplies("sparseCoordinates{width}")
def coordinates(call: Call, tensor: Stored, level: int) -> Vector:
    return tensor.array(FieldKind.COORDINATES, level)


@supplies("sparseCoordinatesBuffer{width}")
def interleaved_coordinates(call: Call, tensor: Stored, first: int) -> Vector:
    return tensor.interleaved(first)


@supplies("sparseValues{value}")
def stored_values(call: Call, tensor: Stored) -> Vector:
    return tensor.array(FieldKind.VALUES, None)


@supplies("lexInsert{value}")
def insert(call: Call, tensor: Stored, place: Indices, value: Cell) -> None:
    tensor.insert([(place, value)])


@supplies("expInsert{value}")
def insert_row(
    call: Call,
    tensor: Stored,
    place: Indices,
    row: Values,
    filled: Flags,
    added: Coordinates,
    count: int,
) -> None:
    """Moves the entries of a workspace into the tensor, and clears the workspace."""
    columns = _start(added, count).tolist()
    if len(set(columns)) < count or not all(0 <= column < len(row) for column in columns):
        raise error("the program adds a coordinate to a workspace twice, or out of bounds")
    tensor.insert_row(place[:-1], columns, row)
    row[columns], filled[columns] = 0, False


@supplies("endLexInsert")
def end_inserting(call: Call, tensor: Stored) -> None:
    tensor.finish()
