"""Ops that look at the sizes and arrays of a tensor."""

from __future__ import annotations

from sparse_opt.dialects import arith, bufferization, memref, scf, sparse_tensor
from sparse_opt.formats import FieldKind, Levels, StorageField, levels_of, storage_fields
from sparse_opt.ir import DYNAMIC, Builder, MemRefType, Op, Value, index
from sparse_opt.rewrite import ConversionRewriter, Outcome, pattern
from sparse_opt.storage import abi, filling
from sparse_opt.storage.runtime_calls import VALUE_SUFFIXES, RuntimeCalls


class LibraryTensor:
    """A converted tensor, to ask the library about."""

    def __init__(self, b: Builder, runtime: RuntimeCalls, levels: Levels, pointer: Value) -> None:
        self.b, self.runtime, self.levels, self.pointer = b, runtime, levels, pointer

    @staticmethod
    def of(b: ConversionRewriter, runtime: RuntimeCalls, value: Value) -> LibraryTensor:
        return LibraryTensor(b, runtime, levels_of(value), b.converted_one(value))

    def lvl_size(self, level: int) -> Value:
        size = self.levels.lvl_shape[level]
        if size != DYNAMIC:
            return arith.index_constant(self.b, size)
        return self.size_at(arith.index_constant(self.b, level))

    def size_at(self, level: Value) -> Value:
        return self.runtime.call(self.b, "sparseLvlSize", [self.pointer, level], [index])[0]

    def array(self, field: StorageField) -> Value:
        """The library keeps levels apart, and interleaves a field of several in a scratch array."""
        encoding, arguments = self.levels.encoding, [self.pointer]
        if field.kind is FieldKind.VALUES:
            name = f"sparseValues{VALUE_SUFFIXES[self.levels.element]}"
        elif field.kind is FieldKind.POSITIONS:
            name = f"sparsePositions{encoding.pos_width}"
        else:
            name = f"sparseCoordinates{'Buffer' * (field.stride > 1)}{encoding.crd_width}"
        if field.level is not None:
            arguments.append(arith.index_constant(self.b, field.level))
        results = [abi.array_of(field.element(self.levels))]
        return self.runtime.call(self.b, name, arguments, results, c_interface=True)[0]


@pattern(sparse_tensor.LvlOp)
def level_size(op: sparse_tensor.LvlOp, b: ConversionRewriter, runtime: RuntimeCalls) -> Outcome:
    source, level = LibraryTensor.of(b, runtime, op.source), op.index.constant_int
    return b.replace(op, source.size_at(op.index) if level is None else source.lvl_size(level))


def _field_of(op: Op) -> StorageField:
    if isinstance(op, sparse_tensor.ToPositionsOp):
        return StorageField(FieldKind.POSITIONS, op.level.value)
    if isinstance(op, sparse_tensor.ToCoordinatesOp):
        return StorageField(FieldKind.COORDINATES, op.level.value)
    if isinstance(op, sparse_tensor.ToCoordinatesBufferOp):
        type = levels_of(op.tensor)
        start = type.encoding.aos_coo_start
        return StorageField(FieldKind.COORDINATES, start, type.lvl_rank - start)
    return StorageField(FieldKind.VALUES)


@pattern(sparse_tensor.ArrayOp)
def array(op: Op, b: ConversionRewriter, runtime: RuntimeCalls) -> Outcome:
    found = LibraryTensor.of(b, runtime, op.operands[0]).array(_field_of(op))
    return b.replace(op, memref.cast_if_needed(b, found, op.result.type))


@pattern(sparse_tensor.NumberOfEntriesOp)
def count_entries(op: Op, b: ConversionRewriter, runtime: RuntimeCalls) -> Outcome:
    values = LibraryTensor.of(b, runtime, op.operands[0]).array(StorageField(FieldKind.VALUES))
    return b.replace(op, memref.dim(b, values, 0))


def _copy_into(b: Builder, source: Value, length: Value, target: Value) -> None:
    """Fills the start of `target`, whose second dimension, if it has one, is for COO levels."""
    shape = target.typed(MemRefType).shape
    with scf.for_(b, arith.index_constant(b, 0), length) as loop:
        at = [loop.index]
        if len(shape) > 1:
            columns = memref.dim(b, target, 1)
            at = [arith.divui(b, loop.index, columns), arith.remui(b, loop.index, columns)]
        memref.store(b, memref.load(b, source, [loop.index]), target, at)


@pattern(sparse_tensor.DisassembleOp)
def disassemble(
    op: sparse_tensor.DisassembleOp, b: ConversionRewriter, runtime: RuntimeCalls
) -> Outcome:
    """Copies, since the library's own arrays are of other sizes and die with the tensor."""
    source = LibraryTensor.of(b, runtime, op.tensor)
    arrays, lengths = [], []
    length_types = [length.type for length in (*op.lvl_lens, op.val_len)]
    for field, out, type in zip(
        storage_fields(source.levels.encoding), op.operands[1:], length_types, strict=True
    ):
        stored, target = source.array(field), bufferization.to_buffer(b, out)
        length = memref.dim(b, stored, 0)
        _copy_into(b, stored, length, target)
        arrays.append(bufferization.to_tensor(b, target, out.type))
        lengths.append(filling.as_length(b, length, type))
    return b.replace(op, arrays + lengths)


PATTERNS = [level_size, array, count_entries, disassemble]
