"""Rewrites that merge or drop whole kernels."""

from __future__ import annotations

from sparse_opt.dialects import arith, bufferization, linalg, sparse_tensor
from sparse_opt.formats import has_sparse_level, is_sparse
from sparse_opt.ir import Op, TensorType, Value, before, end_of
from sparse_opt.ir.dominance import is_available
from sparse_opt.ir.effects import is_effect_free
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern
from sparse_opt.sparsifier.origins import is_fresh

_PRODUCTS = (arith.MulFOp, arith.MulIOp)
_SUMS = (arith.AddFOp, arith.AddIOp)


def _zeros_in(value: Value) -> Value | None:
    """The constant of zeros that a tensor is, or is a copy of."""
    allocation = value.defined_by(bufferization.AllocTensorOp)
    contents = allocation.copy if allocation else value
    return contents if contents and arith.is_zero(contents) else None


def _has_fresh_output(op: linalg.GenericOp) -> bool:
    """A kernel with a schedule has to stay as it is, so it does not count."""
    return len(op.results) == 1 and is_fresh(op.outputs[0]) and not op.has_schedule


def _writes_everything(op: linalg.GenericOp) -> bool:
    return op.covers_operand(len(op.inputs))


@pattern(sparse_tensor.ConvertOp)
def convert_into_producer(op: sparse_tensor.ConvertOp, rewriter: Rewriter) -> Outcome:
    """The kernel can write the format that its result is converted to."""
    producer, type = op.source.defined_by(linalg.GenericOp), op.dest.typed(TensorType)
    if producer is None or not _has_fresh_output(producer) or not op.source.has_one_use:
        return NoMatch("the source is not a fresh result for this op alone")
    if op.source.typed(TensorType).replace(encoding=type.encoding) is not type:
        return NoMatch("the conversion changes the shape or the elements")
    reads_output = producer.reads_operand(len(producer.inputs))
    if not is_sparse(type) and (reads_output or not _writes_everything(producer)):
        return NoMatch("a fresh sparse tensor holds zeros, but a dense one need not")
    allocation = producer.outputs[0].op
    assert allocation is not None
    rewriter.point = before(producer)
    producer.outputs = rewriter.insert(allocation.with_parts(allocation.operands, [type])).results
    producer.result.type = type
    rewriter.modified(producer)
    return rewriter.replace(op, producer.result)


@pattern(linalg.GenericOp)
def zero_kernel(op: linalg.GenericOp, rewriter: Rewriter) -> Outcome:
    """A kernel that stores zeros in a fresh tensor."""
    if not _has_fresh_output(op) or not op.outputs[0].has_one_use:
        return NoMatch("the output is not fresh")
    (stored,), (output,) = op.yielded, op.outputs
    if stored.op is None and stored.block is op.body:
        stored = op.operands[stored.index]
    if not arith.is_zero(stored) or not is_effect_free(op):
        return NoMatch("the kernel does more than store zeros")
    if is_sparse(output.type):
        return rewriter.replace(op, output)
    if not output.typed(TensorType).is_static:
        return NoMatch("a constant needs a static shape")
    assert output.op is not None
    rewriter.replace(op, arith.zero(rewriter, output.type))
    return rewriter.erase(output.op)


def _sampler(op: linalg.GenericOp) -> Op | None:
    """The product, in a kernel that multiplies its two inputs element by element."""
    if not _has_fresh_output(op) or op.has_reduction:
        return None
    if not all(map.is_identity for map in op.indexing_maps) or not is_effect_free(op):
        return None
    product = op.yielded[0].op
    if not isinstance(product, _PRODUCTS):
        return None
    return product if op.input_arguments in (product.operands, product.operands[::-1]) else None


def _summand(op: linalg.GenericOp) -> Value | None:
    """The product of arguments, in a kernel that adds just that to its output."""
    total, accumulator = op.yielded[0].op, op.body.arguments[-1]
    if not isinstance(total, _SUMS) or accumulator not in total.operands:
        return None
    summand = total.operands[total.operands[0] is accumulator]
    factors = [inner for inner in op.body if inner is not total][:-1]
    only_multiplies = all(
        isinstance(inner, _PRODUCTS) and inner.is_before(total) for inner in factors
    )
    return summand if only_multiplies and accumulator.has_one_use else None


@pattern(linalg.GenericOp)
def sample_before_summing(op: linalg.GenericOp, rewriter: Rewriter) -> Outcome:
    """S * sum(A * B) becomes sum(S * A * B), which skips the sums where S stores nothing."""
    sampler = _sampler(op)
    sparse = [n for n, input in enumerate(op.inputs) if has_sparse_level(input.type)]
    if sampler is None or not sparse:
        return NoMatch("the kernel does not multiply by a sparse tensor")
    sample, sums = op.inputs[sparse[0]], op.inputs[1 - sparse[0]]
    producer = sums.defined_by(linalg.GenericOp)
    if producer is None or len(producer.results) != 1 or not sums.has_one_use:
        return NoMatch("the other factor is not computed for this kernel alone")
    if producer.has_schedule:
        return NoMatch("the other factor has a schedule")
    zeros, summand = _zeros_in(producer.outputs[0]), _summand(producer)
    if zeros is None or summand is None or not _writes_everything(producer):
        return NoMatch("the other factor is not a sum of products that starts from zero")
    output = _zeroed(op.outputs[0], zeros, rewriter)
    if output is None:
        return NoMatch("the zeros do not have the type of the output")

    rewriter.loc = producer.loc
    maps = [*producer.indexing_maps, producer.indexing_maps[-1]]
    inputs = [*producer.inputs, sample]
    fused = linalg.generic(rewriter, inputs, [output], maps, producer.iterator_types)
    *factors, scale, accumulator = fused.body.arguments
    mapping = dict[Value, Value](zip(producer.body.arguments, [*factors, accumulator], strict=True))
    *products, total, _ = producer.body
    with rewriter.at(end_of(fused.body)):
        for product in products:
            rewriter.clone(product, mapping)
        mapping[op.body.arguments[sparse[0]]] = scale
        mapping[op.body.arguments[1 - sparse[0]]] = mapping.get(summand, summand)
        mapping[summand] = rewriter.clone(sampler, mapping).result
        linalg.yield_(rewriter, rewriter.clone(total, mapping).results)
    return rewriter.replace(op, fused)


def _zeroed(fresh: Value, zeros: Value, rewriter: Rewriter) -> Value | None:
    """An output like `fresh` that holds zeros, as a sparse one does anyway."""
    if is_sparse(fresh.type):
        return fresh
    if zeros.type is not fresh.type:
        return None
    allocation = fresh.defined_by(bufferization.AllocTensorOp)
    if allocation is None or not fresh.has_one_use or not is_available(zeros, allocation):
        return zeros
    allocation.copy = zeros
    rewriter.modified(allocation)
    return fresh
