"""Puts the loops of a kernel in an order that follows the storage of its operands.

Unless it is pinned, that is the order which mlir-opt takes.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sparse_opt.algebra.declined import Declined, Reason
from sparse_opt.algebra.loop_nest import KernelOperand, LoopNest
from sparse_opt.algebra.loop_order import IterationGraph, LoopOrder, Preference
from sparse_opt.algebra.schedule import Copy, Merge, Pins
from sparse_opt.formats import COMPRESSED, Encoding
from sparse_opt.ir.affine_map import AffineMap

_CONFLICT = Declined(
    Reason.CONFLICT,
    "its sparse operands need conflicting loop orders, and transposing one input does not settle "
    "that; convert them to one order of levels",
)
_SCATTERED_OUTPUT = Declined(
    Reason.OUTPUT_ORDER,
    "its inputs need a reduction loop outside the loops of the sparse output, which can only be "
    "filled in order; transpose an input, or use a dense output",
)


class Arrangement(NamedTuple):
    nest: LoopNest
    """Over the levels of the copies, with its loops in their final order."""
    copies: tuple[Copy, ...]

    @property
    def order(self) -> tuple[int, ...]:
        return _original_order(self.nest, self.nest.loops)


def arrange(
    nest: LoopNest, pins: Pins, preference: Preference, *, is_sorted: bool
) -> Arrangement | Declined:
    """What sparse-reinterpret-map comes to, step by step."""
    encodings = {copy.operand: copy.encoding for copy in pins.copies or ()}
    for copy in pins.copies or ():
        nest = nest.with_copy(copy)
    levels = nest.over_levels()
    if isinstance(levels, Declined):
        return levels
    if is_sorted and pins.order is None:
        return Arrangement(levels, pins.copies or ())
    pins = renumbered(pins, levels, preference)
    while isinstance(step := next_step(levels, pins, preference), Copy):
        old, new = (
            encodings.get(step.operand) or nest.operands[step.operand].encoding,
            step.encoding,
        )
        assert old is not None and new is not None
        encodings[step.operand] = new.with_map(new.dim_to_lvl.compose(old.dim_to_lvl))
        levels = levels.with_copy(step).over_levels()
        assert isinstance(levels, LoopNest)
    if isinstance(step, Declined):
        return step
    return Arrangement(levels.reordered(step.loops), tuple(map(Copy._make, encodings.items())))


def next_step(nest: LoopNest, pins: Pins, preference: Preference) -> LoopOrder | Copy | Declined:
    """For a nest over levels: its order, or else an input that has to be transposed first."""
    graph = IterationGraph(nest, preference)
    if (order := pins.order) is not None:
        kept = tuple(c for c in graph.constraints if order.index(c.outer) < order.index(c.inner))
        for number, input in enumerate(nest.inputs if pins.copies is None else ()):
            if input.is_sparse and (encoding := _transposed(input, order)):
                return Copy(number, encoding)
        return LoopOrder(order, kept)
    if best := graph.best_order():
        return best
    if graph.order_for(graph.sparse_operands):
        return _SCATTERED_OUTPUT
    for number, input in enumerate(nest.inputs if pins.copies is None else ()):
        twins = [n for n, other in enumerate(nest.inputs) if other.identity == input.identity]
        others = graph.order_for([n for n in graph.sparse_operands if n not in twins])
        if others and input.encoding and (encoding := _transposed(input, others.loops)):
            return Copy(number, encoding)
    return _CONFLICT


def _transposed(operand: KernelOperand, order: Sequence[int]) -> Encoding | None:
    """Its levels in the order of the loops, if they are in another and can be."""
    loops, levels = operand.map.positions, operand.levels
    if loops is None:
        return None
    dims = sorted(range(len(loops)), key=lambda dim: order.index(loops[dim]))
    if dims == sorted(dims):
        return None
    # That a group has at most n entries holds along one dimension only.
    lvl_types = tuple(COMPRESSED if type.is_padded else type for type in levels.lvl_types)
    encoding = levels.encoding.with_map(AffineMap.projection(len(dims), dims))
    return encoding.replace(lvl_types=lvl_types).widened_for(levels.dim_shape)


def renumbered(pins: Pins, nest: LoopNest, preference: Preference = Preference.DEFAULT) -> Pins:
    """Pins on the original loops of a nest, as pins on those that it has now.

    Of a loop that was split, the one over blocks takes its place in the order, or is parallel.
    """
    pieces, (order, _, parallel, merges, *_, names) = nest.pieces, pins
    if order is not None:
        order = _order_of_pieces(nest, order, preference)
    if parallel:
        parallel = tuple(sorted(pieces[loop][0] for loop in parallel))
    if merges:
        merging = {_merging_piece(nest, own): m for own, m in zip(pieces, merges, strict=True)}
        merges = tuple(merging.get(loop) for loop in nest.loops)
    if names:
        named = {
            loop: name if len(own) == 1 else f"{name}.{own.index(loop)}"
            for name, own in zip(names, pieces, strict=True)
            for loop in own
        }
        names = tuple(named[loop] for loop in nest.loops)
    return pins._replace(order=order, parallel=parallel, merges=merges, loops=names)


def original_merges(nest: LoopNest, merges: Sequence[Merge]) -> tuple[Merge, ...]:
    return tuple(merges[_merging_piece(nest, own)] for own in nest.pieces)


def _merging_piece(nest: LoopNest, pieces: Sequence[int]) -> int:
    listed = (loop for loop in pieces if any(input.lists(loop) for input in nest.inputs))
    return pieces[0] if len(pieces) == 1 else next(listed, pieces[0])


def _original_order(nest: LoopNest, order: Sequence[int]) -> tuple[int, ...]:
    return tuple(dict.fromkeys(map(nest.original_of, order)))


def _order_of_pieces(
    nest: LoopNest, order: Sequence[int], preference: Preference
) -> tuple[int, ...]:
    """The loops within blocks go where the operands want them, or else innermost."""
    firsts = [nest.pieces[loop][0] for loop in order]
    for chain in ((), firsts) if len(firsts) < len(nest.loops) else ():
        graph = IterationGraph(nest, preference, chain)
        best = graph.best_order() or (graph.order_for(graph.sparse_operands) if chain else None)
        if best and _original_order(nest, best.loops) == tuple(order):
            return best.loops
    return (*firsts, *(loop for loop in nest.loops if loop not in firsts))
