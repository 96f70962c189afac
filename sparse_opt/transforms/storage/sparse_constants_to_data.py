"""The sparse-constants-to-data pass."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, scf, tensor
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.ir import (
    Builder,
    DenseElementsAttr,
    Op,
    SparseElementsAttr,
    TensorType,
    Type,
    Value,
    after,
    index,
)
from sparse_opt.ir.elements import RawElement
from sparse_opt.passes import Pass
from sparse_opt.rewrite import Rewriter
from sparse_opt.storage import filling
from sparse_opt.storage.filling import EntryBody

_MOST_UNROLLED = 4
_FREE_ELEMENTS, _ELEMENTS_PER_ENTRY = 4096, 4
"""A constant of no more elements than this is simply written out."""


class SparseConstantsToData(Pass, anchor="func.func"):
    """Keep the entries of a sparse constant in arrays, so that compile time follows their number.

    A foreach loops over them, and an op that needs all elements gets a tensor filled at run time.
    """

    def run(self, op: Op) -> None:
        for constant in op.find_all(arith.ConstantOp):
            entries, type = constant.result.constant, constant.result.type
            if (
                isinstance(entries, SparseElementsAttr)
                and isinstance(type, TensorType)
                and type.rank
            ):
                _rewrite(constant.result, entries)


def _rewrite(value: Value, constant: SparseElementsAttr) -> None:
    entries = list(constant.entries.items())
    loops = [op for op in value.users if isinstance(op, st.ForeachOp) and value not in op.init_args]
    readers = [op for op in value.users if op not in loops]
    is_roomy = constant.type.element_count > _FREE_ELEMENTS + _ELEMENTS_PER_ENTRY * len(entries)
    if readers and is_roomy:
        _fill_for(readers, value, entries)
    if len(entries) > _MOST_UNROLLED:
        for loop in loops:
            _loop_over(loop, entries)


Entry = tuple[tuple[int, ...], RawElement]


def _fill_for(readers: Sequence[Op], value: Value, entries: Sequence[Entry]) -> None:
    assert value.op is not None
    b, type = Builder(after(value.op), value.loc), value.typed(TensorType)
    filled = filling.allocate_zeros(b, type, arith.index_constants(b, type.shape))
    if entries:
        (filled,) = _for_each(
            b, entries, type.element, [filled], lambda at, x, to: [tensor.insert(b, x, to[0], at)]
        )
    value.replace_uses(filled, readers)


def _loop_over(op: st.ForeachOp, entries: Sequence[Entry]) -> None:
    b, order, block = Rewriter.before(op), op.order, op.region.entry

    def body(at: Sequence[Value], element: Value, carried: Sequence[Value]) -> Sequence[Value]:
        for old, new in zip(block.arguments, [*at, element, *carried], strict=True):
            old.replace_uses(new)
        for inner in list(block)[:-1]:
            b.insert(inner.detach())
        return list(block.terminator.operands)

    ordered = sorted(entries, key=lambda entry: order.evaluate(entry[0]) if order else entry[0])
    b.replace(op, _for_each(b, ordered, op.tensor.typed(TensorType).element, op.init_args, body))


def _for_each(
    b: Builder, entries: Sequence[Entry], element: Type, carry: Sequence[Value], body: EntryBody
) -> Sequence[Value]:
    def array(raws: Sequence[RawElement], type: Type) -> Value:
        return arith.constant(b, DenseElementsAttr(TensorType((len(raws),), type), tuple(raws)))

    points, raws = zip(*entries, strict=True)
    lists = [array(column, index) for column in zip(*points, strict=True)]
    values, (start, end) = array(raws, element), arith.index_constants(b, [0, len(entries)])
    with scf.for_(b, start, end, carry=carry) as loop:
        *at, value = (tensor.extract(b, column, [loop.index]) for column in (*lists, values))
        loop.yield_(*body(at, value, loop.carried))
    return loop.results
