"""Moving vectors to and from memory, a row at a time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from types import MappingProxyType
from typing import NamedTuple

from sparse_opt.dialects import vector
from sparse_opt.dialects.shaped.sizes import Mixed, known
from sparse_opt.dialects.vector.transfer_maps import masked_dimensions
from sparse_opt.ir import (
    AffineDim,
    Attribute,
    FloatType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    Type,
    Value,
    VectorType,
    element_type,
    i1,
    i32,
    i64,
)
from sparse_opt.lowering.descriptors import Descriptor
from sparse_opt.lowering.function import Lowering, lowers
from sparse_opt.lowering.rows import (
    Position,
    by_rows,
    in_memory,
    rearrange,
    row_positions,
    row_type,
)
from sparse_opt.lowering.rules.memref.access import access_hints
from sparse_opt.lowering.rules.memref.allocation import contiguous
from sparse_opt.lowering.rules.vector.elements import first_lanes, lane_numbers
from sparse_opt.lowering.types import UnlowerableError, alignment_of, llvm_type, size_of

_F80 = FloatType("f80")


class _Row(NamedTuple):
    """Where the lanes of a row are in memory."""

    address: Value
    """Of the first of adjacent elements, or a vector with that of each."""
    type: VectorType
    mask: Value | None = None
    hints: Mapping[str, Attribute | None] = MappingProxyType({})
    """What the op says of the access."""

    @property
    def stored_element(self) -> Type:
        """Odd integers and f80 are packed in a vector, but padded in a buffer."""
        element = self.type.element
        is_odd = isinstance(element, IntegerType) or element is _F80
        return IntegerType(8 * size_of(element)) if is_odd else element

    def padded(self, c: Lowering, row: Value) -> Value:
        if self.type.element is _F80:
            row = c.convert("bitcast", row, IntegerType(_F80.width))
        return c.resize(row, self.stored_element, "zext")

    def packed(self, c: Lowering, row: Value) -> Value:
        if self.type.element is _F80:
            return c.convert("bitcast", c.resize(row, IntegerType(_F80.width)), _F80)
        return c.resize(row, self.type.element)

    @property
    def is_scattered(self) -> bool:
        return isinstance(self.address.type, VectorType)

    def _alignment(self, type: IntegerType) -> IntegerAttr:
        given = self.hints.get("alignment")
        if isinstance(given, IntegerAttr) and not self.is_scattered:
            return IntegerAttr(given.value, type)
        return IntegerAttr(alignment_of(self.type.element), type)

    def _plain_access(self) -> dict[str, Attribute | None]:
        return {**self.hints, "alignment": self._alignment(i64)}

    def _mask(self, c: Lowering) -> Value:
        return self.mask or c.number(1, self.type.replace(element=i1))

    def read(self, c: Lowering, others: Value | None = None) -> Value:
        """`others` fills the lanes that the mask leaves out."""
        type = self.type.replace(element=self.stored_element)
        if self.mask and not self.is_scattered and c.program.is_device_code:
            # NVPTX aborts on an aligned masked load with a filler, and else reads every lane.
            lanes = c.address(self.address, type.element, lane_numbers(c, type))
            return self._replace(address=lanes).read(c, others)
        if self.mask or self.is_scattered:
            mnemonic = "intr.masked.gather" if self.is_scattered else "intr.masked.load"
            filler = [self.padded(c, others)] if others else []
            operands = self.address, self._mask(c), *filler
            row = c.op(mnemonic, *operands, type=type, alignment=self._alignment(i32))
        else:
            row = c.op("load", self.address, type=type, **self._plain_access())
        return self.packed(c, row)

    def write(self, c: Lowering, row: Value) -> None:
        row = self.padded(c, row)
        if self.mask or self.is_scattered:
            mnemonic = "intr.masked.scatter" if self.is_scattered else "intr.masked.store"
            c.do(mnemonic, row, self.address, self._mask(c), alignment=self._alignment(i32))
        else:
            c.do("store", row, self.address, **self._plain_access())


def _lanes_from(
    c: Lowering, start: Value, type: VectorType, stride: Mixed, lanes: Value | None = None
) -> Value:
    """The address of a `_Row` whose lanes, by default 0, 1, 2..., are `stride` elements apart."""
    row, adjacent = row_type(type), known(stride) == 1
    if adjacent and lanes is None:
        return start
    offsets = lanes or lane_numbers(c, type)
    if not adjacent:
        offsets = c.op("mul", c.resize(offsets, i64), c.splat(c.word(stride), row))
    return c.address(start, row.element, offsets)


def _buffer(c: Lowering, base: Value) -> Descriptor:
    if isinstance(element_type(base.type), VectorType):
        raise UnlowerableError(f"cannot be lowered for {base.type}; use a memref of scalars")
    return c.memref(base)


def _row_of(c: Lowering, op: vector.AccessOp, at: Position) -> _Row:
    buffer, type = _buffer(c, op.base), op.vector_type
    subscripts: list[Mixed] = [*c.all(op.indices)]
    lanes = None
    if isinstance(op, vector.GatherOp | vector.ScatterOp):
        lanes = c.member(c[op.lanes], *at)
    elif len(at) >= max(len(subscripts), 1):
        raise UnlowerableError(f"has a vector of higher rank than {op.base.type}")
    else:
        for dim, position in enumerate(at, len(subscripts) - len(at) - 1):
            subscripts[dim] = c.add(subscripts[dim], position)
    stride = buffer.strides[-1] if buffer.strides else 1
    address = _lanes_from(c, buffer.address(c, subscripts), type, stride, lanes)
    mask = c.member(c[op.mask], *at) if isinstance(op, vector.MaskedOp) else None
    # The alignment is that of the first row alone.
    hints = {} if any(at) else access_hints(op)
    if c.program.options.vector_alignment and hints and not hints["alignment"]:
        hints["alignment"] = IntegerAttr(alignment_of(row_type(type)))
    return _Row(address, row_type(type), mask, hints)


def _whole_element(c: Lowering, op: vector.AccessOp) -> Value | None:
    """The address, for a plain access to a memref of such vectors."""
    if isinstance(op, vector.MaskedOp) or element_type(op.base.type) is not op.vector_type:
        return None
    return c.memref(op.base).address(c, c.all(op.indices))


@lowers(vector.LoadOp, vector.MaskedLoadOp, vector.GatherOp)
def _load(c: Lowering, op: vector.AccessOp) -> Value:
    if address := _whole_element(c, op):
        return c.op("load", address, type=llvm_type(op.vector_type), **access_hints(op))
    others = c[op.operands[-1]] if isinstance(op, vector.MaskedOp) else None
    return by_rows(
        c, op.vector_type, lambda at: _row_of(c, op, at).read(c, others and c.member(others, *at))
    )


@lowers(vector.StoreOp, vector.MaskedStoreOp, vector.ScatterOp)
def _store(c: Lowering, op: vector.StoreOp | vector.MaskedStoreOp | vector.ScatterOp) -> None:
    value = c[op.value_to_store]
    if address := _whole_element(c, op):
        c.do("store", value, address, **access_hints(op))
        return
    for at in row_positions(op.vector_type):
        _row_of(c, op, at).write(c, c.member(value, *at))


@lowers(vector.ExpandLoadOp, vector.CompressStoreOp)
def _packed_access(c: Lowering, op: vector.MaskedOp) -> Value | None:
    if op.vector_type.rank != 1 or not vector.has_unit_stride(op.base.type):
        raise UnlowerableError("can be lowered only for one dimension of adjacent elements")
    row = _row_of(c, op, ())
    value, mask = row.padded(c, c[op.operands[-1]]), c[op.mask]
    if not op.results:
        c.do("intr.masked.compressstore", value, row.address, mask)
        return None
    loaded = c.op("intr.masked.expandload", row.address, mask, value, type=value.type)
    return row.packed(c, loaded)


@lowers(vector.TypeCastOp)
def _type_cast(c: Lowering, op: vector.TypeCastOp) -> Descriptor:
    source, type = c.memref(op.memref), op.output.typed(MemRefType)
    return contiguous(c, type, source.allocated, source.address(c), type.shape)


# Transfers loop over their rows, since programs use them to print whole tensors.


def _row_in(c: Lowering, place: Value, type: VectorType, at: Sequence[Mixed]) -> Value:
    return c.address(place, llvm_type(type), 0, *at)


def _transfer_mask(c: Lowering, op: vector.TransferOp) -> Value | None:
    """The op's mask, in the shape of its vector."""
    mask, type = op.mask, op.vector_type.replace(element=i1)
    dims = masked_dimensions(op.permutation_map)
    if mask is None or dims == list(range(type.rank)):
        return mask and c[mask]
    return rearrange(c, type, lambda at: (mask, [at[dim] for dim in dims]))


@contextmanager
def _each_row(c: Lowering, op: vector.TransferOp) -> Iterator[tuple[list[Value], _Row]]:
    if op.reinterprets:
        raise UnlowerableError("changes the type of its elements; use vector.bitcast for that")
    mask, type = _transfer_mask(c, op), op.vector_type.replace(element=i1)
    masks = in_memory(c, mask) if mask and type.rank > 1 else None
    with ExitStack() as nest:
        at = [nest.enter_context(c.loop(0, size)).index for size in type.shape[:-1]]
        if masks:
            mask = c.load(_row_in(c, masks, type, at), row_type(type))
        yield at, _transferred_row(c, op, at, mask)


def _transferred_row(
    c: Lowering, op: vector.TransferOp, at: Sequence[Value], mask: Value | None
) -> _Row:
    """Its mask also leaves out the lanes that lie past the end of the buffer."""
    buffer, type = _buffer(c, op.base), row_type(op.vector_type)
    subscripts: list[Mixed] = [*c.all(op.indices)]
    stride: Mixed = 0 if op.vector_type.rank else 1
    for n, expr in enumerate(op.permutation_map.results):
        if not isinstance(expr, AffineDim):
            continue
        dim, is_outer = expr.position, n < len(at)
        if is_outer:
            subscripts[dim] = c.add(subscripts[dim], at[n])
        else:
            stride = buffer.strides[dim]
        if not op.bounded[n]:
            left = c.op("sub", c.word(buffer.sizes[dim]), c.word(subscripts[dim]))
            inside = (
                c.splat(c.compare("sgt", left, 0), type) if is_outer else first_lanes(c, left, type)
            )
            mask = c.op("and", mask, inside) if mask else inside
    return _Row(_lanes_from(c, buffer.address(c, subscripts), type, stride), type, mask)


@lowers(vector.TransferReadOp)
def _transfer_read(c: Lowering, op: vector.TransferReadOp) -> Value:
    type = op.vector_type
    place = c.slot(llvm_type(type)) if type.rank > 1 else None
    with _each_row(c, op) as (at, row):
        value = row.read(c, row.mask and c.splat(c[op.padding], row.type))
        if place:
            c.do("store", value, _row_in(c, place, type, at))
    if place:
        value = c.load(place, llvm_type(type))
        c.spilled[value] = place
    return value


@lowers(vector.TransferWriteOp)
def _transfer_write(c: Lowering, op: vector.TransferWriteOp) -> None:
    type, value = op.vector_type, c[op.value_to_store]
    place = in_memory(c, value) if type.rank > 1 else None
    with _each_row(c, op) as (at, row):
        row.write(c, c.load(_row_in(c, place, type, at), row.type) if place else value)
