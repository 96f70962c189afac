"""Ops that make and free tensors, or move their arrays in and out."""

from __future__ import annotations

from sparse_opt.dialects import arith, bufferization, memref, tensor
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import is_sparse, levels_of
from sparse_opt.ir import DYNAMIC, Op, TensorType, Value
from sparse_opt.rewrite import ConversionRewriter, Outcome, pattern
from sparse_opt.storage import allocation, arrays, assembly, batches, filling
from sparse_opt.transforms.storage.sparse_tensor_codegen.context import PLAIN, Context, descriptor


@pattern(bufferization.AllocTensorOp, tensor.EmptyOp)
def allocate(op: Op, b: ConversionRewriter, context: Context) -> Outcome:
    if not is_sparse(op.result.type):
        return PLAIN
    hint = None
    if isinstance(op, bufferization.AllocTensorOp):
        if op.copy:
            *buffers, specifier = b.converted(op.copy)
            return b.replace_flattened(op, [*(arrays.copy_of(b, a) for a in buffers), specifier])
        hint = op.size_hint
    levels, dynamic = levels_of(op.result), iter(op.operands)
    if levels.encoding.is_slice:
        raise op.error("cannot make a slice; use tensor.extract_slice")
    dims = [next(dynamic) if n == DYNAMIC else arith.index_constant(b, n) for n in levels.dim_shape]
    sizes = allocation.level_sizes(b, levels, dims)
    if levels.batch_rank:
        return b.replace_flattened(op, batches.allocate(b, levels, sizes).parts)
    hint = None if levels.is_all_dense else allocation.nonzero_hint(b, hint)
    empty = allocation.allocate(b, levels, sizes, hint, zeroed=context.zeroed)
    return b.replace_flattened(op, empty.parts)


@pattern(bufferization.DeallocTensorOp)
def free(op: bufferization.DeallocTensorOp, b: ConversionRewriter, context: Context) -> Outcome:
    if context.frees and op.tensor not in context.borrowed:
        for array in descriptor(b, op.tensor).arrays:
            memref.dealloc(b, array)
    return b.erase(op)


def _check_ranks(op: Op, sparse: Value, given: list[Value]) -> None:
    batch_rank = levels_of(sparse).batch_rank
    for array in given:
        type = array.typed(TensorType)
        sizes = zip(type.shape, levels_of(sparse).batch_shape, strict=False)
        if type.rank <= batch_rank or any(a != b and DYNAMIC not in (a, b) for a, b in sizes):
            raise op.error(f"needs arrays with one row for each batch, not {type}")
        if is_sparse(type):
            raise op.error(f"needs arrays without an encoding, not {type}")


@pattern(st.AssembleOp)
def assemble(op: st.AssembleOp, b: ConversionRewriter, _: Context) -> Outcome:
    _check_ranks(op, op.tensor, op.operands)
    given = b.flattened(op.operands)
    return b.replace_flattened(op, assembly.assemble(b, levels_of(op.tensor), given).parts)


@pattern(st.AdoptOp)
def adopt(op: st.AdoptOp, b: ConversionRewriter, _: Context) -> Outcome:
    parts = map(b.flattened, (op.arrays, op.lvl_sizes, op.used_sizes))
    return b.replace_flattened(op, assembly.adopt(b, levels_of(op.tensor), *parts).parts)


@pattern(st.DisassembleOp)
def disassemble(op: st.DisassembleOp, b: ConversionRewriter, _: Context) -> Outcome:
    _check_ranks(op, op.tensor, op.operands[1:])
    source, buffers, lengths = descriptor(b, op.tensor), [], []
    outputs, length_types = b.flattened(op.operands[1:]), op.result_types[len(source.fields) :]
    for (kind, level, _stride), array, output, length_type in zip(
        source.fields, source.arrays, outputs, length_types, strict=True
    ):
        used = source.used(kind, level)
        buffers.append(bufferization.to_buffer(b, output))
        lengths.append(filling.as_length(b, used, length_type))
        arrays.copy_prefix(b, array, assembly.as_rows(b, buffers[-1], source.levels), used)
    return b.replace(op, [*(bufferization.to_tensor(b, buffer) for buffer in buffers), *lengths])


PATTERNS = [allocate, free, assemble, adopt, disassemble]
