"""The vector dialect. A vector is an array that is never changed, and `vscale` is 1."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from operator import itemgetter
from typing import Any

import numpy as np

from sparse_opt.dialects import vector
from sparse_opt.dialects.scalar_table.rows import from_bits, to_bits
from sparse_opt.dialects.vector.reshaping import integers
from sparse_opt.interpreter.combining import combiner, neutral, scalar_function
from sparse_opt.interpreter.elements import Array, Shape, array_of, dtype_of, number_of
from sparse_opt.interpreter.faults import Unsupported
from sparse_opt.interpreter.machine import Frame, Function, runs
from sparse_opt.interpreter.memory import Touch, View, check_subscripts
from sparse_opt.interpreter.ops.vector_products import mask_around
from sparse_opt.interpreter.printing import PUNCTUATION, array_text, speller
from sparse_opt.interpreter.tensors import elements_of
from sparse_opt.ir import AffineMap, Value, VectorType, bit_width, element_type

_POISON_POSITION = -1


def _maker(value: Value) -> Callable[[Any], Array]:
    """From its lanes, in order, to a vector of the type of `value`."""
    type = value.typed(VectorType)
    return lambda lanes: array_of(lanes, type.element, type.shape)


def _lanes(array: Array) -> list[Any]:
    return array.ravel().tolist()


@runs(vector.PrintOp)
def _print(op: vector.PrintOp, frame: Frame) -> Function:
    write, end = frame.machine.write, PUNCTUATION[op.punctuation.value]
    if op.source is None:
        text = op.string_literal.value if op.string_literal else end
        return lambda: write(text)
    type = op.source.type
    if isinstance(type, VectorType):
        return lambda array: write(array_text(array, type.element) + end)
    spell = speller(type)
    return lambda number: write(spell(number) + end)


@runs(vector.BroadcastOp)
def _broadcast(op: vector.BroadcastOp, frame: Frame) -> Function:
    type = op.result.typed(VectorType)
    return lambda source: np.full(type.shape, source, dtype_of(type.element))


@runs(vector.ExtractOp)
def _extract(op: vector.ExtractOp, frame: Frame) -> Function:
    position, type = frame.reader(op.position), op.result.type

    def extract(source: Array, *_: int) -> Any:
        at = position()
        if _POISON_POSITION in at:
            return number_of(frame.memory.junk, type)
        check_subscripts(at, source.shape[: len(at)])
        part = np.asarray(source[at], source.dtype)
        return part.reshape(type.shape) if isinstance(type, VectorType) else part.item()

    return extract


@runs(vector.InsertOp)
def _insert(op: vector.InsertOp, frame: Frame) -> Function:
    position = frame.reader(op.position)

    def insert(value: Any, dest: Array, *_: int) -> Array:
        at, result = position(), dest.copy()
        if _POISON_POSITION not in at:
            check_subscripts(at, dest.shape[: len(at)])
            result[at] = value
        return result

    return insert


@runs(vector.FromElementsOp)
def _from_elements(op: vector.FromElementsOp, frame: Frame) -> Function:
    make = _maker(op.result)
    return lambda *lanes: make(lanes)


@runs(vector.ToElementsOp, listed=True)
def _to_elements(op: vector.ToElementsOp, frame: Frame) -> Function:
    return _lanes


def _mask(shape: Shape, bounds: Sequence[int]) -> Array:
    mask = np.zeros(shape or (1,), np.int8)
    mask[tuple(slice(max(bound, 0)) for bound in bounds)] = 1
    return mask.reshape(shape)


@runs(vector.CreateMaskOp)
def _create_mask(op: vector.CreateMaskOp, frame: Frame) -> Function:
    return lambda *bounds: _mask(op.result.typed(VectorType).shape, bounds)


@runs(vector.ConstantMaskOp)
def _constant_mask(op: vector.ConstantMaskOp, frame: Frame) -> Function:
    return lambda: _mask(op.result.typed(VectorType).shape, op.mask_dim_sizes.values)


@runs(vector.StepOp)
def _step(op: vector.StepOp, frame: Frame) -> Function:
    return lambda: np.arange(op.result.typed(VectorType).element_count)


@runs(vector.VectorScaleOp)
def _vscale(op: vector.VectorScaleOp, frame: Frame) -> Function:
    return lambda: 1


@runs(vector.ReductionOp)
def _reduction(op: vector.ReductionOp, frame: Frame) -> Function:
    combine = combiner(op.kind.value, op.result.type)
    masks = mask_around(op, frame)

    def total(lanes: Array, *start: Any) -> Any:
        active = _lanes(lanes[masks()[0] != 0] if masks() else lanes)
        if not active and not start:
            return neutral(op.kind.value, op.result.type)
        return reduce(combine, active, *start)

    return total


@runs(vector.FMAOp)
def _fma(op: vector.FMAOp, frame: Frame) -> Function:
    make = _maker(op.result)
    fma = scalar_function("math.fma", element_type(op.result.type), 3)
    return lambda *operands: make(map(fma, *map(_lanes, operands)))


@runs(vector.ShapeCastOp)
def _shape_cast(op: vector.ShapeCastOp, frame: Frame) -> Function:
    return lambda source: source.reshape(op.result.typed(VectorType).shape)


@runs(vector.BitCastOp)
def _bitcast(op: vector.BitCastOp, frame: Frame) -> Function:
    old, new = op.source.typed(VectorType).element, op.result.typed(VectorType)
    make, width = _maker(op.result), bit_width(new.element)

    def cast(source: Array) -> Array:
        bits = sum(
            to_bits(lane, old) << n * bit_width(old) for n, lane in enumerate(_lanes(source))
        )
        pieces = (bits >> n * width & (1 << width) - 1 for n in range(new.element_count))
        return make(from_bits(piece, new.element) for piece in pieces)

    return cast


@runs(vector.TransposeOp)
def _transpose(op: vector.TransposeOp, frame: Frame) -> Function:
    return lambda source: source.transpose(op.permutation.values)


def _window(offsets: Sequence[int], sizes: Sequence[int]) -> tuple[slice, ...]:
    return tuple(slice(start, start + size) for start, size in zip(offsets, sizes, strict=True))


@runs(vector.ExtractStridedSliceOp)
def _extract_slice(op: vector.ExtractStridedSliceOp, frame: Frame) -> Function:
    window = _window(integers(op.offsets), integers(op.sizes))
    return lambda source: source[window]


@runs(vector.InsertStridedSliceOp)
def _insert_slice(op: vector.InsertStridedSliceOp, frame: Frame) -> Function:
    def insert(part: Array, dest: Array) -> Array:
        result, sizes = dest.copy(), (1,) * (dest.ndim - part.ndim) + part.shape
        result[_window(integers(op.offsets), sizes)] = part
        return result

    return insert


@runs(vector.ShuffleOp)
def _shuffle(op: vector.ShuffleOp, frame: Frame) -> Function:
    return lambda *pair: np.concatenate(np.atleast_1d(*pair))[list(op.mask.values)]


@runs(vector.InterleaveOp)
def _interleave(op: vector.InterleaveOp, frame: Frame) -> Function:
    return lambda *pair: np.stack(pair, -1).reshape(op.result.typed(VectorType).shape)


@runs(vector.DeinterleaveOp)
def _deinterleave(op: vector.DeinterleaveOp, frame: Frame) -> Function:
    return lambda source: (source[..., ::2], source[..., 1::2])


def _scalable_part(position: int, part: Value, whole: Value) -> slice:
    end = position + part.typed(VectorType).element_count
    if end > whole.typed(VectorType).element_count:
        raise Unsupported("needs a vscale of more than 1, which the interpreter does not have")
    return slice(position, end)


@runs(vector.ScalableExtractOp)
def _scalable_extract(op: vector.ScalableExtractOp, frame: Frame) -> Function:
    return itemgetter(_scalable_part(op.pos.value, op.result, op.source))


@runs(vector.ScalableInsertOp)
def _scalable_insert(op: vector.ScalableInsertOp, frame: Frame) -> Function:
    window = _scalable_part(op.pos.value, op.value_to_store, op.dest)
    return lambda part, dest: np.concatenate([dest[: window.start], part, dest[window.stop :]])


class _AsOneVector(View):
    """A memref of rank 0, whose element is all of another memref."""

    def __init__(self, whole: View) -> None:
        super().__init__(whole.buffer, ())
        self._whole = whole

    def load(self, *subscripts: int, access: Touch = "reads") -> Array:
        return self._whole.read().copy()

    def store(self, value: Any, *subscripts: int, access: Touch = "writes") -> None:
        self._whole.write(value)


@runs(vector.TypeCastOp)
def _type_cast(op: vector.TypeCastOp, frame: Frame) -> Function:
    if isinstance(element_type(op.memref.type), VectorType):
        raise Unsupported("regroups vectors, which the interpreter cannot do")
    return _AsOneVector


_Places = Callable[[View], Iterator[Shape | None]]
"""For each lane in order, its subscripts; None if it is not accessed."""


def _along_rows(op: Any, frame: Frame) -> _Places:
    """The lanes of a load, store, gather or scatter."""
    moved = getattr(op, "value_to_store", None) or op.result
    shape, start = moved.typed(VectorType).shape, frame.reader(op.indices)
    mask = frame.reader([op.mask] if hasattr(op, "mask") else [])
    outer_mask = mask_around(op, frame)
    offsets = frame.reader([op.lanes] if hasattr(op, "lanes") else [])
    is_packed = isinstance(op, vector.ExpandLoadOp | vector.CompressStoreOp)
    consecutive = list(np.ndindex(*shape))

    def places(_: View) -> Iterator[Shape | None]:
        first, steps = start(), consecutive
        active = _lanes(np.all([*mask(), *outer_mask()], 0)) if mask() else [1] * len(steps)
        if offsets() or is_packed:
            along = np.cumsum(active) - 1 if is_packed else offsets()[0]
            steps = [(offset,) for offset in _lanes(along)]
        for step, is_active in zip(steps, active, strict=True):
            outer = len(first) - len(step)
            inner = map(sum, zip(first[outer:], step[max(-outer, 0) :], strict=True))
            yield (*first[: max(outer, 0)], *inner) if is_active else None

    return places


def _transferred(op: vector.TransferReadOp | vector.TransferWriteOp, frame: Frame) -> _Places:
    """Lanes past the end are left out, but for dimensions that are promised to be in bounds."""
    start, mask = frame.reader(op.indices), frame.reader([op.mask] if op.mask else [])
    dims, outer_mask = _transfer_dims(op.permutation_map), mask_around(op, frame)
    checked = [dim for dim, n in dims.items() if not op.bounded[n]]
    if op.base_type.element is not op.vector_type.element:
        raise Unsupported("regroups the elements that it moves, which the interpreter cannot do")

    def places(view: View) -> Iterator[Shape | None]:
        first, masks = start(), (*mask(), *outer_mask())
        for lane in np.ndindex(*op.vector_type.shape):
            at = tuple(n + lane[dims[dim]] if dim in dims else n for dim, n in enumerate(first))
            is_active = all(m[tuple(lane[dims[dim]] for dim in sorted(dims))].all() for m in masks)
            yield at if is_active and all(at[dim] < view.shape[dim] for dim in checked) else None

    return places


def _transfer_dims(map: AffineMap) -> dict[int, int]:
    """For each dimension of the base that the vector runs along, that of the vector."""
    return {result.dims[0]: n for n, result in enumerate(map.results) if result.dims}


def _holds_vectors(op: Any) -> bool:
    return isinstance(element_type(op.base.type), VectorType)


@runs(
    vector.LoadOp, vector.MaskedLoadOp, vector.ExpandLoadOp, vector.GatherOp, vector.TransferReadOp
)
def _load(op: Any, frame: Frame) -> Function:
    is_transfer = isinstance(op, vector.TransferReadOp)
    if _holds_vectors(op) and not is_transfer:
        return lambda view, *subscripts: view.load(*subscripts)
    places, make = (_transferred if is_transfer else _along_rows)(op, frame), _maker(op.result)
    others = frame.reader([op.padding if is_transfer else getattr(op, "pass_thru", 0)])
    shape = op.result.type.shape

    def load(base: Any, *_: Any) -> Array:
        view = base if isinstance(base, View) else frame.memory.hold(elements_of(base))
        lanes = zip(places(view), _lanes(np.broadcast_to(others()[0], shape)), strict=True)
        frame.memory.spend(int(np.prod(shape)))
        return make(other if at is None else view.load(*at) for at, other in lanes)

    return load


@runs(
    vector.StoreOp,
    vector.MaskedStoreOp,
    vector.CompressStoreOp,
    vector.ScatterOp,
    vector.TransferWriteOp,
)
def _store(op: Any, frame: Frame) -> Function:
    is_transfer = isinstance(op, vector.TransferWriteOp)
    if _holds_vectors(op) and not is_transfer:
        return lambda value, view, *subscripts: view.store(value, *subscripts)
    places = (_transferred if is_transfer else _along_rows)(op, frame)
    operands = frame.reader([op.base, op.value_to_store])

    def store(*_: Any) -> View:
        base, lanes = operands()
        view: View = frame.memory.hold(base.read()) if op.results else base
        for at, lane in zip(places(view), _lanes(lanes), strict=True):
            if at is not None:
                view.store(lane, *at)
        return view

    return store
