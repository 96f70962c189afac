"""Lowers sparse_tensor.new and sparse_tensor.out."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, bufferization, llvm, memref, sparse_tensor
from sparse_opt.dialects.sparse_tensor import NewOp, OutOp
from sparse_opt.formats import levels_of
from sparse_opt.ir import Builder, IndexType, IntegerType, MemRefType, TensorType, Value, i64
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern
from sparse_opt.storage import abi, filling
from sparse_opt.storage.coo import is_interleaved
from sparse_opt.storage.runtime_calls import UNSIGNED, VALUE_SUFFIXES, RuntimeCalls


@pattern(NewOp)
def read_through_coo(op: NewOp, rewriter: Rewriter) -> Outcome:
    """Generated code reads a file only into a list of coordinates."""
    target = levels_of(op.tensor)
    is_list = is_interleaved(target) and target.lvl_rank > 1
    if is_list or target.type is target.coo_type(ordered=True):
        return NoMatch("the result is such a list")
    if not target.lvl_types[-1].pads_files:
        return NoMatch("the result is the last column of such a list")
    coo = sparse_tensor.new(rewriter, op.source, target.coo_type(ordered=True))
    # Entries are added up and compared with zero as signless integers.
    plain = levels_of(target.type.replace(element=filling.signless(target.element)))
    coo = _as_type(rewriter, coo, plain.coo_type(ordered=True))
    if target.is_permutation:
        result = sparse_tensor.convert(rewriter, coo, plain.type)
    else:
        levels = sparse_tensor.demap(rewriter, coo)
        converted = sparse_tensor.convert(rewriter, levels, plain.demapped_type)
        result = sparse_tensor.remap(rewriter, converted, plain.type)
    bufferization.dealloc_tensor(rewriter, coo)
    return rewriter.replace(op, _as_type(rewriter, result, target.type))


def _as_type(b: Builder, temporary: Value, type: TensorType) -> Value:
    if temporary.type is type:
        return temporary
    converted = sparse_tensor.convert(b, temporary, type)
    bufferization.dealloc_tensor(b, temporary)
    return converted


def _entry_count(b: Builder, source: Value) -> Value:
    """For batches, `number_of_entries` tells only of the fullest."""
    if not levels_of(source).batch_rank:
        return sparse_tensor.number_of_entries(b, source)
    zero, one = arith.index_constant(b, 0), arith.index_constant(b, 1)
    return filling.for_each_entry(
        b, source, [zero], lambda _at, _value, carried: [arith.addi(b, carried[0], one)]
    )[0]


@pattern(OutOp)
def write_entries(op: OutOp, b: Rewriter, runtime: RuntimeCalls) -> Outcome:
    source = levels_of(op.tensor)
    element = source.element
    if element not in VALUE_SUFFIXES and isinstance(element, IntegerType | IndexType):
        element = i64 if element.width <= i64.width else element
    if element not in VALUE_SUFFIXES:
        raise op.error(f"cannot write elements of type {source.element}; convert them first")
    count = _entry_count(b, op.tensor)
    # It holds the sizes first, and then the coordinates of each entry.
    array = abi.stack_array(b, source.dim_rank)
    abi.store_all(b, filling.dimension_sizes(b, op.tensor), array)
    (writer,) = runtime.call(b, "createSparseTensorWriter", [op.dest], [llvm.PointerType()])
    rank = arith.index_constant(b, source.dim_rank)
    runtime.call(b, "outSparseTensorWriterMetaData", [writer, rank, count, array], c_interface=True)
    cell = memref.alloca(b, MemRefType((), element))
    suffix = UNSIGNED if filling.is_unsigned(source.element) else VALUE_SUFFIXES[element]

    def write(coordinates: Sequence[Value], value: Value, _: Sequence[Value]) -> list[Value]:
        abi.store_all(b, coordinates, array)
        memref.store(b, filling.cast_element(b, value, element), cell)
        name = f"outSparseTensorWriterNext{suffix}"
        runtime.call(b, name, [writer, rank, array, cell], c_interface=True)
        return []

    filling.for_each_entry(b, op.tensor, [], write)
    runtime.call(b, "delSparseTensorWriter", [writer])
    return b.erase(op)
