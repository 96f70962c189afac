"""Settles the order of a kernel's loops, and copies the sparse operands that do not suit it."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.algebra.declined import Declined, Reason
from sparse_opt.algebra.legality import copies_obstacle
from sparse_opt.algebra.order_search import Order, OrderSearch, plain_encoding
from sparse_opt.algebra.schedule import Copy
from sparse_opt.dialects import linalg
from sparse_opt.dialects.shaped.sizes import Mixed
from sparse_opt.formats import levels_of
from sparse_opt.ir import AffineMap, TensorType
from sparse_opt.sparsifier.origins import is_fresh
from sparse_opt.sparsifier.pins import illegal_pins, read_pins, write_pins
from sparse_opt.sparsifier.reader import SORTED, is_sparse_kernel, read_nest
from sparse_opt.transforms.sparse_legalize import folds, outputs, reductions
from sparse_opt.transforms.sparse_legalize.legalizer import Kind, Legalizer
from sparse_opt.transforms.sparse_legalize.rebuilding import (
    IndexedTensor,
    Rebuilder,
    empty_like,
    sources_of,
)
from sparse_opt.transforms.sparse_legalize.search import element_at
from sparse_opt.transforms.sparse_legalize.subscripts import gather, value_at


def make_pinned_copies(kernel: linalg.GenericOp, b: Legalizer) -> None:
    pins = read_pins(kernel)
    if len(kernel.results) != 1:
        raise kernel.error("cannot have 'copies' in its schedule, unless it has one result")
    if declined := copies_obstacle(read_nest(kernel), pins.copies or ()):
        raise illegal_pins(kernel, declined, b.policy)
    for copy in pins.copies or ():
        _convert(kernel, b, copy, "the schedule asks for it")
        write_pins(kernel, pins._replace(copies=()))


def arrange(rebuilder: Rebuilder) -> None:
    """For a kernel whose output is dense, or else empty and subscripted by distinct loops."""
    kernel, b, pins = rebuilder.kernel, rebuilder.b, read_pins(rebuilder.kernel)
    search = OrderSearch(rebuilder.value, fears_long_dimensions=b.policy.fears_long_dimensions)
    order = search.cheapest() if pins.order is None else pins.order
    if declined := search.obstacle(order):
        raise illegal_pins(kernel, declined, b.policy)
    if pins.order is None and _reduce_after_sorting(rebuilder, search, order):
        return
    faults = search.faults(order)
    for number in faults if pins.copies is not None else ():
        raise illegal_pins(kernel, Declined(Reason.LOOP_ORDER, faults[number], number), b.policy)
    dense = [n for n in search.looked_up(order) if search.affordable[n]]
    copies = {number: search.copy(number, order, dense) for number in faults}
    sizes = Rebuilder(kernel, b).sizes(range(len(order))) if None in copies.values() else []
    made: dict[IndexedTensor, IndexedTensor] = {}
    for number, source in enumerate(sources_of(kernel)):
        if number not in faults:
            continue
        if source not in made or number == len(kernel.inputs):
            if copy := copies[number]:
                _convert(kernel, b, copy, faults[number])
                made[source] = sources_of(kernel)[number]
                continue
            made[source] = gathered = _gathered(b, source, order, sizes, dense)
            b.record(Kind.COPY, f"of input {number}: {faults[number]}", gathered.tensor.type)
            if isinstance(gathered.tensor.type, TensorType):
                b.free_after(kernel, gathered.tensor)
        kernel.set_operand(number, made[source].tensor)
        maps = kernel.indexing_maps
        kernel.indexing_maps = [*maps[:number], made[source].map, *maps[number + 1 :]]
    distinct = rebuilder.value.nest.distinct_loops
    kernel.iterator_types = [
        linalg.PARALLEL if loop in distinct else linalg.REDUCTION for loop in range(len(order))
    ]
    kernel.attributes.pop(SORTED, None)
    if is_sparse_kernel(kernel):
        write_pins(kernel, pins._replace(order=order))
    b.arranged[kernel] = pins
    b.modified(kernel)


def _reduce_after_sorting(rebuilder: Rebuilder, search: OrderSearch, order: Order) -> bool:
    """Where filling the output in order would pair all rows of two inputs, as for the sum of
    A(k, i) * B(k, j) * C(k, l), the terms are computed first and then sorted."""
    fold = folds.find_fold(rebuilder.kernel)
    if not (fold and fold.ignores_zeros and rebuilder.has_pure_body):
        return False
    if len(rebuilder.sparse_inputs(fold.term)) < 2 or not rebuilder.reduction_loops:
        return False
    best, loops = min(search.candidates(), key=search.cost), rebuilder.loops_of(fold.term)
    if search.fresh_starts(best) >= search.fresh_starts(order):
        return False
    reason = "the terms are sorted into the order of the output before they are reduced"
    reductions.split_terms(rebuilder, fold, [loop for loop in best if loop in loops], reason)
    return True


def _convert(kernel: linalg.GenericOp, b: Legalizer, copy: Copy, why: str) -> None:
    number, old = copy.operand, kernel.operands[copy.operand]
    type, is_input = levels_of(old).with_encoding(copy.encoding), number < len(kernel.inputs)
    if type is old.type:
        return
    b.record(Kind.COPY, f"of {f'input {number}' if is_input else 'the output'}: {why}", type)
    if is_input:
        kernel.set_operand(number, b.converted(old, type))
        b.free_after(kernel, kernel.operands[number])
    elif copy.encoding is None:
        outputs.compute_densely(kernel, b, number)
    else:
        stand_in = empty_like(b, old, type) if is_fresh(old) else b.converted(old, type)
        outputs.compute_into(kernel, b, number, stand_in)


def _gathered(
    b: Legalizer, source: IndexedTensor, order: Order, sizes: Sequence[Mixed], dense: Sequence[int]
) -> IndexedTensor:
    """A copy with a dimension for each loop of an input's subscripts."""
    if not order:
        at = [value_at(b, subscript, {}) for subscript in source.map.results]
        return IndexedTensor(element_at(b, source.tensor, at), AffineMap.identity(0))
    loops = [loop for loop in order if loop in source.loops] or [order[0]]
    encoding = plain_encoding(range(len(loops)), dense_first=loops[0] in dense)
    return IndexedTensor(
        gather(b, source, loops, sizes, encoding), AffineMap.projection(len(order), loops)
    )
