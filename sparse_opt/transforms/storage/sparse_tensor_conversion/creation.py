"""Ops that make, rename and free whole tensors."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial, reduce

from sparse_opt.dialects import arith, bufferization, llvm, memref, sparse_tensor, tensor
from sparse_opt.formats import Levels, is_sparse, levels_of
from sparse_opt.ir import DYNAMIC, Builder, Op, Value, i1, i32, i64, index
from sparse_opt.rewrite import ConversionRewriter, NoMatch, Outcome, pattern
from sparse_opt.rewrite.conversion import retype
from sparse_opt.storage import abi, coo, reading
from sparse_opt.storage.abi import Action
from sparse_opt.storage.runtime_calls import RuntimeCalls
from sparse_opt.transforms.storage.sparse_tensor_conversion.checks import CheckedCalls

POINTER = llvm.PointerType()
_ONLY_INTERLEAVED = NoMatch(
    f"the library takes only interleaved COO levels at the end; {abi.USE_CODEGEN}"
)


def _describe(
    b: Builder, type: Levels, sizes: Sequence[Value], on_stack: Value | None = None
) -> list[Value]:
    """The first eight arguments of `newSparseTensor`. The sizes may be `on_stack` already."""
    codes = [arith.int_constant(b, abi.level_code(level), i64) for level in type.lvl_types]
    lvl_types = abi.on_stack(b, codes, i64)
    dim_sizes = on_stack or abi.on_stack(b, sizes)
    to_lvl, to_dim, lvl_sizes, _ = reading.describe_map(b, type, sizes, dim_sizes)
    widths = (
        abi.WIDTH_CODES[width] for width in (type.encoding.pos_width, type.encoding.crd_width)
    )
    kinds = [arith.int_constant(b, code, i32) for code in (*widths, abi.VALUE_CODES[type.element])]
    return [dim_sizes, lvl_sizes, lvl_types, to_lvl, to_dim, *kinds]


def _new_tensor(
    b: Builder,
    runtime: RuntimeCalls,
    description: list[Value],
    action: Action,
    source: Value | None,
) -> Value:
    arguments = [*description, arith.int_constant(b, action, i32), source or llvm.zero(b, POINTER)]
    return runtime.call(b, "newSparseTensor", arguments, [POINTER], c_interface=True)[0]


@pattern(bufferization.AllocTensorOp, tensor.EmptyOp)
def allocate(op: Op, b: ConversionRewriter, runtime: RuntimeCalls) -> Outcome:
    type, dynamic = abi.levels_to_make(op), iter(op.operands)
    sizes = [next(dynamic) if n == DYNAMIC else arith.index_constant(b, n) for n in type.dim_shape]
    return b.replace(op, _new_tensor(b, runtime, _describe(b, type, sizes), Action.EMPTY, None))


@pattern(sparse_tensor.NewOp)
def read_file(op: sparse_tensor.NewOp, b: ConversionRewriter, runtime: CheckedCalls) -> Outcome:
    type = abi.levels_to_make(op)
    reader, sizes, on_stack = reading.open_reader(b, runtime, op.source, type)
    runtime.check_file(b, op, sizes)
    result = _new_tensor(
        b, runtime, _describe(b, type, sizes, on_stack), Action.FROM_READER, reader
    )
    runtime.call(b, "delSparseTensorReader", [reader])
    runtime.check_filled(b, op, result, unseen=True)
    return b.replace(op, result)


@pattern(sparse_tensor.AssembleOp)
def assemble(op: sparse_tensor.AssembleOp, b: ConversionRewriter, runtime: RuntimeCalls) -> Outcome:
    type = abi.levels_to_make(op)
    if any(region.soa or region.end < type.lvl_rank for region in type.encoding.coo_regions):
        return _ONLY_INTERLEAVED
    description = _describe(b, type, arith.index_constants(b, type.dim_shape))
    table = _table_of(b, (bufferization.to_buffer(b, array) for array in op.operands))
    return b.replace(op, _new_tensor(b, runtime, description, Action.ASSEMBLE, table))


def _table_of(b: Builder, buffers: Iterable[Value]) -> Value:
    """A pointer to their addresses."""
    addresses = [memref.extract_aligned_pointer_as_index(b, buffer) for buffer in buffers]
    table = memref.extract_aligned_pointer_as_index(b, abi.on_stack(b, addresses))
    return llvm.inttoptr(b, arith.index_cast(b, table, i64))


@pattern(sparse_tensor.AdoptOp)
def adopt(op: sparse_tensor.AdoptOp, b: ConversionRewriter, runtime: CheckedCalls) -> Outcome:
    """The library copies the buffers, so they are freed."""
    type, buffers = abi.levels_to_make(op), b.flattened(op.arrays)
    given, regions = list(buffers), type.encoding.coo_regions
    if any(region.end < type.lvl_rank for region in regions):
        return _ONLY_INTERLEAVED
    if regions and regions[0].soa:
        lists = slice(regions[0].start - type.lvl_rank - 1, -1)
        count = reduce(partial(arith.minui, b), [memref.dim(b, a, 0) for a in given[lists]])
        buffers.append(coo.interleave(b, count, given[lists]))
        given[lists] = buffers[-1:]
    description = _describe(b, type, b.flattened(op.lvl_sizes))
    result = _new_tensor(b, runtime, description, Action.ASSEMBLE, _table_of(b, given))
    for buffer in buffers:
        memref.dealloc(b, buffer)
    runtime.check_filled(b, op, result)
    return b.replace(op, result)


@pattern(sparse_tensor.ReorderCOOOp)
def sort(op: sparse_tensor.ReorderCOOOp, b: ConversionRewriter, runtime: RuntimeCalls) -> Outcome:
    source = b.converted_one(op.input_coo)
    sizes = [
        runtime.call(b, "sparseDimSize", [source, arith.index_constant(b, dim)], [index])[0]
        if size == DYNAMIC
        else arith.index_constant(b, size)
        for dim, size in enumerate(levels_of(op.input_coo).dim_shape)
    ]
    description = _describe(b, levels_of(op.result_coo), sizes)
    return b.replace(op, _new_tensor(b, runtime, description, Action.SORT_IN_PLACE, source))


@pattern(sparse_tensor.ReinterpretMapOp, tensor.CastOp)
def rename(op: Op, b: ConversionRewriter, _: RuntimeCalls) -> Outcome:
    (source,) = op.operands
    if not (is_sparse(source.type) and is_sparse(op.result.type)):
        return NoMatch("a cast cannot add or drop an encoding")
    if (
        isinstance(op, tensor.CastOp)
        and levels_of(source).encoding is not levels_of(op.result).encoding
    ):
        return NoMatch("a cast cannot change the encoding")
    return b.replace(op, b.converted_one(source))


@pattern(arith.SelectOp)
def select(op: arith.SelectOp, b: ConversionRewriter, _: RuntimeCalls) -> Outcome:
    whole = op.operands[0].type is i1
    return retype(op, b) if whole else NoMatch("it selects elements, not a whole tensor")


@pattern(bufferization.DeallocTensorOp)
def free(op: Op, b: ConversionRewriter, runtime: RuntimeCalls) -> Outcome:
    runtime.call(b, "delSparseTensor", b.flattened(op.operands))
    return b.erase(op)


@pattern(sparse_tensor.HasRuntimeLibraryOp)
def has_library(op: Op, b: ConversionRewriter, _: RuntimeCalls) -> Outcome:
    return b.replace(op, arith.bool_constant(b, True))


PATTERNS = [allocate, read_file, assemble, adopt, sort, rename, select, free, has_library]
