"""The sparse-widen-outputs pass.

    for j: for p in column j: y[i[p]] += f(p)

rounds to the type of `y` at each step. It becomes

    wide = f64(y)
    for j: for p in column j: wide[i[p]] += f64(f(p))
    y = f32(wide)
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

from sparse_opt.algebra.arrangement import arrange
from sparse_opt.algebra.declined import Declined
from sparse_opt.algebra.expression import constant_number
from sparse_opt.algebra.loop_order import Preference
from sparse_opt.algebra.schedule import Split
from sparse_opt.dialects import arith, linalg, sparse_tensor
from sparse_opt.formats import is_sparse, levels_of
from sparse_opt.ir import (
    DYNAMIC,
    AffineDim,
    AffineMap,
    Builder,
    ComplexType,
    Op,
    TensorType,
    Type,
    Value,
    after,
    before,
    end_of,
    f32,
)
from sparse_opt.ir.effects import is_removable
from sparse_opt.passes import Pass, option
from sparse_opt.sparsifier.origins import is_all_zero, is_fresh
from sparse_opt.sparsifier.pins import read_pins
from sparse_opt.sparsifier.reader import SORTED, is_sparse_kernel, read_nest
from sparse_opt.storage.filling import WIDER
from sparse_opt.storage.staging import may_repeat
from sparse_opt.targets.cpu.passes.sparse_register_tiling.runs import SHORT_SUM
from sparse_opt.transforms.kernels._sums import Sum
from sparse_opt.transforms.sparse_legalize.bodies import if_stored
from sparse_opt.transforms.sparse_legalize.rebuilding import empty_like


@dataclass(frozen=True)
class SparseWidenOutputs(Pass, anchor="func.func"):
    """Let a kernel that adds narrower floats into a tensor work on an f64 copy of it."""

    skip_carried: bool = option(
        False, "Leave the sums that loops will carry from start to end, for sparse-widen-sums."
    )

    def run(self, op: Op) -> None:
        for kernel in op.find_all(linalg.GenericOp):
            for number in range(len(kernel.results)):
                total = Sum.in_output(kernel, number)
                if total is None or not _may_be_long(kernel, number):
                    continue
                if not (self.skip_carried and _will_be_carried(kernel)):
                    _widen(kernel, number, total)


def _may_be_long(kernel: linalg.GenericOp, number: int) -> bool:
    subscripts = kernel.indexing_maps[len(kernel.inputs) + number].results
    sizes = [
        n for loop, n in enumerate(kernel.static_loop_ranges()) if AffineDim(loop) not in subscripts
    ]
    if sizes and any(may_repeat(value) for value in kernel.inputs if is_sparse(value.type)):
        return True
    is_single = linalg.scalar_type(kernel.outputs[number]) in (f32, ComplexType(f32))
    return DYNAMIC in sizes or math.prod(sizes) > (SHORT_SUM if is_single else 1)


def _will_be_carried(kernel: linalg.GenericOp) -> bool:
    """Whether the output's loops will be outermost, and come to each element only once."""
    if not is_sparse_kernel(kernel) or len(kernel.results) != 1:
        return False
    pins, nest = read_pins(kernel), read_nest(kernel)
    has_sum_per_entry = is_sparse(kernel.result.type) and len(nest.output.map.results) > 1
    if pins.split is Split.ENTRIES and not has_sum_per_entry:
        return False
    types = (t for operand in nest.operands if operand.encoding for t in operand.levels.lvl_types)
    if not all(type.unique and type.ordered for type in types):
        return False
    is_sorted = SORTED in kernel.attributes
    found = arrange(nest, pins, Preference.DEFAULT, is_sorted=is_sorted)
    own = None if isinstance(found, Declined) else found.nest.output.map.positions
    return own is not None and sorted(own) == [*range(len(own))]


def _widen(kernel: linalg.GenericOp, number: int, total: Sum) -> None:
    b, old, result = (
        Builder(before(kernel), kernel.loc),
        kernel.outputs[number],
        kernel.results[number],
    )
    users, fill = [*result.users], _zero_fill(old)
    is_zero = is_fresh(old) or (not is_sparse(old.type) and (fill is not None or is_all_zero(old)))
    blank = fill.outputs[0] if fill and is_zero and is_fresh(fill.outputs[0]) else old
    wide = empty_like(b, blank, _widened(old.typed(TensorType))) if is_zero else _wide_copy(b, old)
    if is_zero and not is_sparse(old.type):
        wide = linalg.fill(b, arith.zero(b, WIDER[total.type]), wide)
    total.widen(partial(_widen_term, kernel))
    kernel.set_operand(len(kernel.inputs) + number, wide)
    result.type = wide.type
    b.point = after(kernel)
    if is_sparse(old.type):
        narrow = sparse_tensor.convert(b, result, old.type)
    else:
        narrow = _cast_into(b, result, empty_like(b, blank) if is_fresh(blank) else old)
    result.replace_uses(narrow, users)
    for unused in dict.fromkeys((old, blank)):
        if is_zero and unused.op and not unused.users and is_removable(unused.op):
            unused.op.erase()


def _zero_fill(tensor: Value) -> linalg.StructuredOp | None:
    """The linalg.fill that makes it, which may have been generalized."""
    op = tensor.op
    if not isinstance(op, linalg.StructuredOp) or len(op.outputs) != 1:
        return None
    (value,) = op.yielded
    value = op.inputs[value.index] if value in op.input_arguments else value
    is_whole = op.indexing_maps[-1].is_permutation
    return op if is_whole and constant_number(value.constant) == 0 else None


def _widened(type: TensorType) -> TensorType:
    wide = type.replace(element=WIDER[type.element])
    if not is_sparse(type):
        return wide
    return wide.replace(
        encoding=levels_of(type).encoding.replace(explicit_val=None, implicit_val=None)
    )


def _wide_copy(b: Builder, old: Value) -> Value:
    type = _widened(old.typed(TensorType))
    if is_sparse(type):
        return sparse_tensor.convert(b, old, type)
    return _cast_into(b, old, empty_like(b, old, type))


def _cast_into(b: Builder, source: Value, target: Value) -> Value:
    rank = source.typed(TensorType).rank
    copy = linalg.generic(
        b, [source], [target], [AffineMap.identity(rank)] * 2, [linalg.PARALLEL] * rank
    )
    with b.at(end_of(copy.body)):
        linalg.yield_(b, [arith.cast(b, copy.body.arguments[0], linalg.scalar_type(target))])
    return copy.result


def _widen_term(kernel: linalg.GenericOp, b: Builder, term: Value, type: Type) -> Value:
    """What is invariant or absent stays so."""
    if term.op and term.constant is not None:
        with b.at(before(kernel)):
            return arith.cast(b, b.clone(term.op).result, type)
    if not kernel.defines(term):
        with b.at(before(kernel)):
            return arith.cast(b, term, type)
    if isinstance(type, ComplexType) and is_sparse_kernel(kernel) and b.block is kernel.body:
        return if_stored(b, term, lambda: arith.cast(b, b.block.arguments[0], type))
    return arith.cast(b, term, type)
