"""The claims of ops that access several elements at once."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, vector
from sparse_opt.dialects.vector.memory import AccessOp, MaskedOp
from sparse_opt.dialects.vector.ops import PositionedOp
from sparse_opt.dialects.vector.transfers import TransferOp
from sparse_opt.ir import (
    AffineDim,
    Builder,
    ShapedType,
    Value,
    VectorType,
    i64,
    index,
    with_element,
)
from sparse_opt.storage.checking import all_of, negated
from sparse_opt.transforms.checks.sparse_check_accesses.checker import Checker, Rule
from sparse_opt.transforms.checks.sparse_check_accesses.claims import Claim
from sparse_opt.transforms.checks.sparse_check_accesses.facts import Shape
from sparse_opt.transforms.checks.sparse_check_accesses.inference import in_kernel_loop
from sparse_opt.transforms.checks.sparse_check_accesses.polynomials import (
    ONE,
    ZERO,
    Polynomial,
    as_polynomial,
    product,
)
from sparse_opt.transforms.checks.sparse_check_accesses.subscripts import (
    check_below,
    is_storage,
    outside,
)


def _lengths(c: Checker, type: VectorType) -> Shape:
    scale = c.facts.number(vector.vscale(c.builder())) if any(type.scalable) else ONE
    flags = type.scalable or [False] * type.rank
    return [(scale if flag else ONE) * n for n, flag in zip(type.shape, flags, strict=True)]


def _check_runs(
    c: Checker, base: Value, starts: Sequence[Value], lengths: Sequence[Polynomial | None]
) -> None:
    """A run without a length is cut off where the dimension ends."""
    for dim, (start, size) in enumerate(zip(c.facts.all(starts), c.facts.shape(base), strict=True)):
        length = lengths[dim]
        claims = [Claim(start)]
        if length is not None:
            claims = [Claim(margin, (length - 1,)) for margin in (start, size - start - length)]
        c.claim(claims, outside(base, dim))


def _check_access(op: AccessOp, c: Checker) -> None:
    base, ones = op.base, [ONE] * len(op.indices)
    if is_storage(base) and in_kernel_loop(op):
        return
    if isinstance(base.typed(ShapedType).element, VectorType):
        _check_runs(c, base, op.indices, ones)
    elif isinstance(op, vector.ExpandLoadOp | vector.CompressStoreOp):
        b = c.builder()
        count = vector.reduction(b, "add", arith.extui(b, op.mask, with_element(op.mask.type, i64)))
        _check_runs(c, base, op.indices, [*ones[1:], c.facts.number(count)])
    elif isinstance(op, MaskedOp):
        _check_lanes(op, c)
    else:
        _check_runs(c, base, op.indices, [*ones, *_lengths(c, op.vector_type)][-len(ones) :])


def _check_lanes(op: MaskedOp, c: Checker) -> None:
    """The lanes of a gather or a scatter may go on into the rows that follow."""
    b, sizes, starts = c.builder(), c.facts.shape(op.base), c.facts.all(op.indices)
    type = with_element(op.mask.type, i64)
    if not sizes:
        return
    if isinstance(op, vector.GatherOp | vector.ScatterOp):
        offsets, start, size = arith.cast(b, op.lanes, type), ZERO, product(sizes)
        for place, length in zip(starts, sizes, strict=True):
            start = start * length + place
        inside = []
    else:
        offsets, start, size = _steps(b, op.mask), starts[-1], sizes[-1]
        rows = zip(starts[:-1], sizes[:-1], strict=True)
        inside = [_lanes_below(c, b, arith.zero(b, type), *row) for row in rows]
    inside.append(_lanes_below(c, b, offsets, start, size))
    problem = outside(op.base, len(sizes) - 1)
    c.require(arith.ori(b, negated(b, op.mask), all_of(b, inside)), problem)


def _steps(b: Builder, mask: Value) -> Value:
    """The place of each lane in the last dimension."""
    type = mask.typed(VectorType)
    row = VectorType(type.shape[-1:], index, type.scalable[-1:])
    steps = arith.cast(b, vector.step(b, row), with_element(row, i64))
    return steps if type.rank == 1 else vector.broadcast(b, steps, with_element(type, i64))


def _lanes_below(
    c: Checker, b: Builder, offsets: Value, start: Polynomial, size: Polynomial
) -> Value:
    first, end = (
        vector.broadcast(b, c.conditions.value(b, n, i64), offsets.type) for n in (start, size)
    )
    return arith.cmpi(b, "ult", arith.addi(b, first, offsets), end)


def _check_transfer(op: TransferOp, c: Checker) -> None:
    lengths: list[Polynomial | None] = [ONE] * len(op.indices)
    rows = zip(op.permutation_map.results, _lengths(c, op.vector_type), op.bounded, strict=False)
    promised = []
    for result, length, is_bounded in rows:
        if isinstance(result, AffineDim):
            lengths[result.position] = length if is_bounded and not op.mask else None
            promised += [result.position] * is_bounded
    _check_runs(c, op.base, op.indices, lengths)
    if op.mask and promised:
        _check_masked_transfer(op, op.mask, promised, c)


def _check_masked_transfer(op: TransferOp, mask: Value, dims: Sequence[int], c: Checker) -> None:
    """The dimensions of the mask are those of the base that the vector runs along, in order."""
    b, type = c.builder(), mask.typed(VectorType)
    along = sorted(dim for result in op.permutation_map.results for dim in result.dims)
    for dim in dims:
        size, start = c.facts.shape(op.base)[dim], c.facts.number(op.indices[dim])
        ends = [size - start if n == dim else as_polynomial(2**31 - 1) for n in along]
        inside = vector.create_mask(b, [c.conditions.value(b, end) for end in ends], type)
        c.require(arith.ori(b, negated(b, mask), inside), outside(op.base, dim))


def _check_position(op: vector.ExtractOp | vector.InsertOp, c: Checker) -> None:
    whole = op.source if isinstance(op, vector.ExtractOp) else op.dest
    for dim, place in enumerate(op.position):
        if isinstance(place, Value):
            check_below(c, place, _lengths(c, whole.typed(VectorType))[dim], outside(whole, dim))


RULES: list[Rule] = [
    (AccessOp, _check_access),
    (TransferOp, _check_transfer),
    (PositionedOp, _check_position),
]
