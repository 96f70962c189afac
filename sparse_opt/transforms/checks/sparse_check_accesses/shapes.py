"""The claims of ops that make, cut, join, reshape and copy whole tensors and memrefs."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, bufferization, func, memref, tensor
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.dialects.shaped.reshapes import CollapsingOp, ExpandingOp
from sparse_opt.dialects.shaped.sizes import known, mix
from sparse_opt.dialects.shaped.slices import kept_dims
from sparse_opt.formats import encoding_of, is_sparse, levels_of, storage_fields
from sparse_opt.ir import DYNAMIC, MemRefType, Op, ShapedType, TensorType, Value, index
from sparse_opt.storage.checking import LARGEST_INDEX, element_bytes
from sparse_opt.transforms.checks.sparse_check_accesses.checker import Checker, Rule
from sparse_opt.transforms.checks.sparse_check_accesses.claims import Claim
from sparse_opt.transforms.checks.sparse_check_accesses.facts import Shape
from sparse_opt.transforms.checks.sparse_check_accesses.inference import (
    ALLOCATIONS,
    given_sizes,
    joined_dim,
)
from sparse_opt.transforms.checks.sparse_check_accesses.polynomials import (
    ONE,
    Polynomial,
    as_polynomial,
    product,
)
from sparse_opt.transforms.checks.sparse_check_accesses.subscripts import rank_of

_NEGATIVE, _OVERFLOWS = "has a negative size", "has a size that overflows an index"


def _check_sizes(c: Checker, sizes: Sequence[Polynomial]) -> None:
    c.claim([Claim(size) for size in sizes], _NEGATIVE)
    computed = [size for size in sizes if size.as_unknown is None]
    c.claim([Claim(as_polynomial(LARGEST_INDEX) - size) for size in computed], _OVERFLOWS)


def _check_same(c: Checker, first: Shape, second: Shape, what: str) -> None:
    for dim, pair in enumerate(zip(first, second, strict=False)):
        c.equal(*pair, f"needs the same size in dimension {dim} of {what}")


def _check_result(op: Op, c: Checker) -> None:
    """Holds the sizes that the operands give to those of the result's type."""
    type, sizes = op.result.type, given_sizes(c.facts, op) or []
    if not isinstance(type, ShapedType):
        return
    if isinstance(op, (*ALLOCATIONS, tensor.PadOp, tensor.ConcatOp, ExpandingOp, CollapsingOp)):
        _check_sizes(c, sizes)
    for dim, (size, static) in enumerate(zip(sizes, type.shape, strict=False)):
        if static != DYNAMIC:
            problem = f"has a size other than {static} in dimension {dim}, unlike its result's type"
            c.equal(size, as_polynomial(static), problem)


def _check_rank(op: tensor.CastOp | memref.CastOp, c: Checker) -> None:
    source, type = op.source, op.result.type
    if isinstance(source.type, ShapedType) or not isinstance(type, ShapedType):
        return
    b, dim = c.builder(), tensor.dim if isinstance(type, TensorType) else memref.dim
    rank = arith.cmpi(b, "eq", rank_of(b, source), arith.index_constant(b, type.rank))
    c.require(rank, f"has an operand whose rank is not {type.rank}")
    for axis, size in enumerate(type.shape):
        if size != DYNAMIC:
            fits = arith.cmpi(b, "eq", dim(b, source, axis), arith.index_constant(b, size))
            c.require(fits, f"has an operand whose size in dimension {axis} is not {size}")


def _copies_backwards(op: Op, dim: int) -> bool:
    """A slice with entries of its own may have a negative stride, which a view cannot."""
    if not isinstance(op, tensor.ExtractSliceOp):
        return False
    encoding = encoding_of(op.result.type)
    return not (encoding and encoding.is_slice) and (known(op.box.strides[dim]) or 0) < 0


def _check_box(
    op: tensor.ExtractSliceOp | tensor.InsertSliceOp | memref.SubViewOp, c: Checker
) -> None:
    inserts = isinstance(op, tensor.InsertSliceOp)
    whole, box = op.operands[inserts], [c.facts.all(entries) for entries in op.box]
    c.claim([Claim(size) for size in box[1]], _NEGATIVE)
    for dim, (offset, size, stride, end) in enumerate(zip(*box, c.facts.shape(whole), strict=True)):
        places = offset, offset + (size - 1) * stride
        margins = [margin for place in places for margin in (place, end - 1 - place)]
        if c.facts.is_natural(stride):
            margins = [margins[0], margins[-1]]
        problem = f"has a slice that is out of bounds in dimension {dim}"
        c.claim([Claim(margin, (size - 1,)) for margin in margins], problem)
        if is_sparse(whole.type) and not _copies_backwards(op, dim):
            c.claim([Claim(stride - 1)], "needs positive strides on a sparse tensor")
    if inserts:
        kept = kept_dims(op.static_sizes.values, op.source.typed(TensorType).shape)
        sizes = [box[1][dim] for dim in kept]
        _check_same(c, c.facts.shape(op.source), sizes, "its source and of the slice")


def _check_pad(op: tensor.PadOp, c: Checker) -> None:
    amounts = c.facts.all([*op.mixed_low, *op.mixed_high])
    c.claim([Claim(amount) for amount in amounts], "has negative padding")


def _check_concat(op: tensor.ConcatOp | st.ConcatenateOp, c: Checker) -> None:
    first, *others = map(c.facts.shape, op.inputs)
    along = joined_dim(op)
    for other in others:
        _check_same(c, first, [*other[:along], first[along], *other[along + 1 :]], "its inputs")


def _check_expansion(op: ExpandingOp, c: Checker) -> None:
    sizes = c.facts.all(op.output_sizes)
    for dim, (whole, group) in enumerate(
        zip(c.facts.shape(op.operands[0]), op.groups, strict=True)
    ):
        parts = product(sizes[member] for member in group)
        c.equal(whole, parts, f"has sizes whose product is not the size of dimension {dim}")


def _check_reshape(op: tensor.ReshapeOp | memref.ReshapeOp, c: Checker) -> None:
    b, type = c.builder(), op.result.type
    if not (isinstance(type, ShapedType) and isinstance(op.source.type, ShapedType)):
        return
    load = tensor.extract if isinstance(op, tensor.ReshapeOp) else memref.load
    listed = (load(b, op.shape, [at]) for at in arith.index_constants(b, range(type.rank)))
    dynamic = [
        arith.cast(b, n, index)
        for n, size in zip(listed, type.shape, strict=True)
        if size == DYNAMIC
    ]
    sizes, count = c.facts.all(mix(type.shape, dynamic)), product(c.facts.shape(op.source))
    _check_sizes(c, [*sizes, count])
    c.equal(product(sizes), count, "has a shape with another number of elements than its source")


def _check_copy(op: memref.CopyOp | bufferization.MaterializeInDestinationOp, c: Checker) -> None:
    source, target = map(c.facts.shape, op.operands)
    _check_same(c, source, target, "its source and its destination")


def _check_realloc(op: memref.ReallocOp, c: Checker) -> None:
    _check_sizes(c, c.facts.all(op.operands[1:]))


def _check_view(op: memref.ViewOp, c: Checker) -> None:
    type, shift = op.output.typed(MemRefType), c.facts.number(op.byte_shift)
    sizes = c.facts.all(mix(type.shape, op.sizes))
    _check_sizes(c, sizes)
    spare = c.facts.shape(op.source)[0] - shift - product(sizes) * element_bytes(type.element)
    c.claim([Claim(shift), Claim(spare)], "shows bytes that are out of bounds")


def _is_whole_buffer(value: Value) -> bool:
    """Whether the memref is all of its allocation, which a reinterpretation may reach."""
    if not isinstance(value.type, MemRefType) or value.type.layout is not None:
        return False
    function = value.block.parent_op
    if value.op is None:
        return isinstance(function, func.FuncOp) and not function.is_private
    return isinstance(value.op, memref.AllocOp | memref.AllocaOp | memref.GetGlobalOp)


def _check_reinterpretation(op: memref.ReinterpretCastOp, c: Checker) -> None:
    (offset,), sizes, strides = (c.facts.all(entries) for entries in op.box)
    _check_sizes(c, sizes)
    if not _is_whole_buffer(op.source):
        return
    b, least, most = c.builder(), offset, offset
    for size, stride in zip(sizes, strides, strict=True):
        if c.facts.is_natural(stride):
            most += (size - 1) * stride
            continue
        step, zero = c.conditions.value(b, stride), arith.index_constant(b, 0)
        least += (size - 1) * c.facts.number(arith.minsi(b, step, zero))
        most += (size - 1) * c.facts.number(arith.maxsi(b, step, zero))
    filled, count = tuple(size - 1 for size in sizes), product(c.facts.shape(op.source))
    claims = [Claim(least, filled), Claim(count - 1 - most, filled)]
    c.claim(claims, "shows elements that are out of bounds")


def _check_disassembly(op: st.DisassembleOp, c: Checker) -> None:
    b, levels = c.builder(), levels_of(op.tensor)
    for field, buffer in zip(storage_fields(levels.encoding), op.operands[1:], strict=True):
        length = memref.dim(b, st.field_array(b, op.tensor, field), levels.batch_rank)
        room = product(c.facts.shape(buffer)[levels.batch_rank :])
        problem = f"has a buffer that is too short for the {field.kind.value}"
        c.claim([Claim(room - c.facts.number(length))], problem)
        batches = c.facts.shape(op.tensor)[: levels.batch_rank]
        _check_same(c, batches, c.facts.shape(buffer), "the tensor and its buffers")


def _check_sort(op: st.SortOp, c: Checker) -> None:
    count = c.facts.number(op.n)
    needs = [(op.xy, count * op.row_width), *((array, count) for array in op.ys)]
    spare = [Claim(c.facts.shape(array)[0] - need) for array, need in needs]
    c.claim([Claim(count), *spare], "sorts more rows than its buffers hold")


def _check_push(op: st.PushBackOp, c: Checker) -> None:
    used, count = c.facts.number(op.cur_size), c.facts.number(op.n) if op.n else ONE
    spare = c.facts.shape(op.in_buffer)[0] - used - count * op.inbounds
    c.claim([Claim(used), Claim(count), Claim(spare)], "appends out of bounds")


_SIZED = (
    *ALLOCATIONS,
    CollapsingOp,
    ExpandingOp,
    bufferization.CloneOp,
    bufferization.ToBufferOp,
    bufferization.ToTensorOp,
    memref.CastOp,
    st.ConcatenateOp,
    st.ConvertOp,
    st.ReinterpretMapOp,
    tensor.BitcastOp,
    tensor.CastOp,
    tensor.ConcatOp,
    tensor.PadOp,
)
RULES: list[Rule] = [
    (tensor.PadOp, _check_pad),
    (_SIZED, _check_result),
    ((tensor.CastOp, memref.CastOp), _check_rank),
    ((tensor.ExtractSliceOp, tensor.InsertSliceOp, memref.SubViewOp), _check_box),
    ((tensor.ConcatOp, st.ConcatenateOp), _check_concat),
    (ExpandingOp, _check_expansion),
    ((tensor.ReshapeOp, memref.ReshapeOp), _check_reshape),
    ((memref.CopyOp, bufferization.MaterializeInDestinationOp), _check_copy),
    (memref.ReallocOp, _check_realloc),
    (memref.ViewOp, _check_view),
    (memref.ReinterpretCastOp, _check_reinterpretation),
    (st.DisassembleOp, _check_disassembly),
    (st.SortOp, _check_sort),
    (st.PushBackOp, _check_push),
]
