"""Cuts sparse tensors apart and puts them together, entry by entry."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from sparse_opt.algebra.expression import constant_number
from sparse_opt.dialects import arith, linalg, sparse_tensor, tensor
from sparse_opt.dialects.shaped.sizes import Mixed, as_value, known
from sparse_opt.dialects.shaped.slices import BoxOp, kept_dims
from sparse_opt.formats import Levels, encoding_of, is_sparse, levels_of
from sparse_opt.ir import Builder, Op, TensorType, Value
from sparse_opt.levels import Span
from sparse_opt.levels.base import successor
from sparse_opt.sparsifier.origins import zero_padding
from sparse_opt.storage import filling, staging
from sparse_opt.storage.checking import all_of, any_of
from sparse_opt.storage.control import copy_block
from sparse_opt.storage.sinks import InsertingSink, Placer, Sink
from sparse_opt.transforms.sparse_legalize import dense
from sparse_opt.transforms.sparse_legalize.legalizer import Kind, Legalizer
from sparse_opt.transforms.sparse_legalize.lists import EntryList, fills_on_grid
from sparse_opt.transforms.sparse_legalize.search import for_each_entry_in


class _Window:
    """The elements of a whole tensor that the box of a slice op shows as a part."""

    def __init__(self, b: Builder, op: BoxOp, part: Value) -> None:
        self.b = b
        box = op.box
        self.offsets, self.sizes, self.strides = ([as_value(b, n) for n in row] for row in box)
        self.dims = kept_dims(op.static_sizes.values, levels_of(part).dim_shape)
        self.shape = [self.sizes[dim] for dim in self.dims]
        self.ascends = all((known(stride) or 0) > 0 for stride in box.strides)

    def ranges(self) -> list[Span]:
        b, ranges = self.b, []
        one = arith.index_constant(b, 1)
        for first, size, stride in zip(self.offsets, self.sizes, self.strides, strict=True):
            last = arith.addi(b, first, arith.muli(b, arith.subi(b, size, one), stride))
            low, high = arith.minsi(b, first, last), arith.maxsi(b, first, last)
            ranges.append(Span(low, successor(b, high)))
        return ranges

    def find(self, at: Sequence[Value]) -> tuple[list[Value], Value]:
        """Where an element of the whole is in the part, and whether it is."""
        b, places, tests = self.b, [], []
        zero = arith.index_constant(b, 0)
        for coordinate, first, size, stride in zip(
            at, self.offsets, self.sizes, self.strides, strict=True
        ):
            distance = arith.subi(b, coordinate, first)
            places.append(arith.divsi(b, distance, stride))
            tests.append(arith.cmpi(b, "eq", arith.remsi(b, distance, stride), zero))
            tests.append(arith.cmpi(b, "ult", places[-1], size))
        return [places[dim] for dim in self.dims], all_of(b, tests)

    def in_whole(self, at: Sequence[Value]) -> list[Value]:
        places = list(self.offsets)
        for dim, coordinate in zip(self.dims, at, strict=True):
            step = arith.muli(self.b, coordinate, self.strides[dim])
            places[dim] = arith.addi(self.b, places[dim], step)
        return places


def _is_view(op: tensor.ExtractSliceOp) -> bool:
    """Whether the result shares the storage of the source, as its type says."""
    old, new = encoding_of(op.source.type), encoding_of(op.result.type)
    return bool(old and new and new.is_slice)


def _instead_of_view(op: tensor.ExtractSliceOp, b: Legalizer) -> Levels | None:
    """The threads of a GPU can share a copy, but not the walk through a view."""
    view = levels_of(op.result)
    copy = levels_of(view.with_encoding(view.encoding.replace(dim_slices=())))
    takes_copy = (
        isinstance(user, sparse_tensor.ConvertOp)
        or (isinstance(user, linalg.StructuredOp) and op.result not in user.outputs)
        for user in op.result.users
    )
    return copy if fills_on_grid(b, copy) and all(takes_copy) else None


def extract_slice(op: tensor.ExtractSliceOp, b: Legalizer) -> None:
    new = _instead_of_view(op, b) if _is_view(op) else levels_of(op.result)
    if new is None:
        return
    if not is_sparse(op.source.type):
        dense.convert_results(op, b)
        return
    window, old = _Window(b, op, op.result), levels_of(op.source)
    why = "threads cannot share a view" if _is_view(op) else "the result is not typed as a slice"
    b.record(Kind.COPY, f"{why}, so it gets its own entries", new.type)

    def place(sink: Sink, put: Placer, at: Sequence[Value], value: Value) -> None:
        places, inside = window.find(at)
        sink.when(inside, partial(put, places, value))

    if new.has_encoding or fills_on_grid(b, new):
        same_order = old.is_permutation and new.is_permutation and window.ascends
        same_order &= [d for d in map(old.dim_of, range(old.lvl_rank)) if d in window.dims] == [
            window.dims[new.dim_of(level)] for level in range(new.lvl_rank)
        ]
        in_order = same_order and old.is_all_ordered and not staging.may_repeat(op.source)
        entries = EntryList(b, new.type, window.shape, in_order=in_order)
        entries.add(op.source, partial(place, entries.sink, entries.sink.insert), window.ranges())
        b.replace(op, entries.finish())
        return
    part = InsertingSink(b, new.type, window.shape)
    part.take(
        partial(for_each_entry_in, b, op.source, window.ranges()), partial(place, part, part.add)
    )
    b.replace(op, part.finish())


def _gives_dense(op: Op, b: Legalizer) -> bool:
    """If so, dense copies of the operands cost no more than the result does."""
    if is_sparse(op.result.type):
        return False
    copies = dense.copy_operands(op, b)
    b.record(Kind.DENSE_COPY, "the result is dense, and holds all of each operand")
    b.free_after(op, *(copy for copy in copies if not _may_become(copy, op)))
    return True


def _may_become(operand: Value, op: Op) -> bool:
    """Whether the op may fold to the operand, since it adds nothing."""
    type = op.result.typed(TensorType)
    return operand.type is type and (type.is_static or len(op.operands) == 1)


def insert(op: tensor.InsertOp, b: Legalizer) -> None:
    """Insertion in place is in order, into an empty tensor, and ends with a sparse_tensor.load. A
    program without one means to change an element of any tensor."""
    if b.inserts_in_place:
        return
    b.record(Kind.COPY, "an entry cannot be inserted among those of a tensor", op.result.type)

    def keep_others(at: Sequence[Value], value: Value) -> None:
        differences = [arith.cmpi(b, "ne", *pair) for pair in zip(at, op.indices, strict=True)]
        entries.sink.insert_if(any_of(b, differences), at, value)

    entries = EntryList(b, op.result.type, tensor.mixed_sizes(b, op.dest))
    entries.add(op.dest, keep_others)
    entries.sink.fill([], lambda _: entries.sink.insert(op.indices, op.scalar))
    b.replace(op, entries.finish())


def insert_slice(op: tensor.InsertSliceOp, b: Legalizer) -> None:
    if _gives_dense(op, b):
        return
    b.record(Kind.COPY, "entries cannot be inserted among those of the destination", op.result.type)
    window = _Window(b, op, op.source)

    def keep_outside(at: Sequence[Value], value: Value) -> None:
        outside = arith.xori(b, window.find(at)[1], arith.bool_constant(b, True))
        entries.sink.insert_if(outside, at, value)

    entries = EntryList(b, op.result.type, tensor.mixed_sizes(b, op.dest))
    entries.add(op.dest, keep_outside)
    entries.add_moved(op.source, window.in_whole)
    b.replace(op, entries.finish())


def _shifted(b: Builder, offsets: Sequence[Mixed], at: Sequence[Value]) -> list[Value]:
    pairs = zip(at, offsets, strict=True)
    return [c if offset == 0 else arith.addi(b, c, as_value(b, offset)) for c, offset in pairs]


def _keeps_order(source: Value, target: Value) -> bool:
    old, new = levels_of(source), levels_of(target)
    same_levels = old.dim_to_lvl is new.dim_to_lvl and new.is_permutation
    return same_levels and old.is_all_ordered and not staging.may_repeat(source)


def concat(op: tensor.ConcatOp, b: Legalizer) -> None:
    if _gives_dense(op, b):
        return
    b.record(Kind.COPY, "the entries of the parts are joined", op.result.type)
    along, sizes = op.dim.value, filling.dimension_sizes(b, op.inputs[0])
    starts = [arith.index_constant(b, 0)]
    for part in op.inputs:
        starts.append(arith.addi(b, starts[-1], as_value(b, tensor.mixed_size(b, part, along))))
    sizes[along] = starts[-1]
    appends = levels_of(op.result).dim_of(0) == along
    in_order = appends and all(_keeps_order(part, op.result) for part in op.inputs)
    entries = EntryList(b, op.result.type, sizes, op.inputs, in_order=in_order)
    for part, start in zip(op.inputs, starts, strict=False):
        offsets: list[Mixed] = [start if dim == along else 0 for dim in range(len(sizes))]
        entries.add_moved(part, partial(_shifted, b, offsets))
    b.replace(op, entries.finish())


def _is_read_in_place(op: tensor.PadOp) -> bool:
    """Sparsification reads the source of a pad with zeros, so that the pad itself goes away."""
    return zero_padding(op.result) is op and all(
        isinstance(user, linalg.GenericOp) and op.result not in user.outputs
        for user in op.result.users
    )


def pad(op: tensor.PadOp, b: Legalizer) -> None:
    # A grid cannot deal out the entries of a first level through the padding.
    is_dealt = b.goals.avoid_insertion and any(
        t.is_sparse for t in levels_of(op.source).lvl_types[:1]
    )
    if (_is_read_in_place(op) and not is_dealt) or _gives_dense(op, b):
        return
    b.record(Kind.COPY, "the entries are moved past the padding", op.result.type)
    starts = [as_value(b, low) for low in op.mixed_low]
    ends = _shifted(b, starts, filling.dimension_sizes(b, op.source))
    sizes = _shifted(b, op.mixed_high, ends)
    filler = op.padding_value
    adds_zeros = filler is not None and constant_number(filler.constant) == 0
    in_order = adds_zeros and _keeps_order(op.source, op.result)
    entries = EntryList(b, op.result.type, sizes, [op.source] * adds_zeros, in_order=in_order)
    entries.add_moved(op.source, partial(_shifted, b, op.mixed_low))

    def add_padding(at: Sequence[Value]) -> None:
        entries.sink.insert_nonzero(at, *copy_block(b, op.region.entry, at, {}))

    inner, zero = list(map(Span, starts, ends)), arith.index_constant(b, 0)
    for dim in [] if adds_zeros else range(len(sizes)):
        for side in (Span(zero, starts[dim]), Span(ends[dim], sizes[dim])):
            slab = [*inner[:dim], side, *(Span(zero, size) for size in sizes[dim + 1 :])]
            entries.sink.fill(slab, add_padding)
    b.replace(op, entries.finish())
