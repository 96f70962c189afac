"""Keeps a workspace or a dense level from being as long as a dimension that few entries use.

    table = the coordinates that the inputs store in that dimension, sorted
    run the kernel on copies that have each coordinate's place in the table instead
    look the result's coordinates up in the table

The order of the entries stays, so nothing else is sorted. A test at run time skips all this
unless the dimension is far longer than the entries are many.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import TypeVar

from sparse_opt.algebra.expression import has_semiring_ops, is_element
from sparse_opt.algebra.lattice import build_lattice, is_total
from sparse_opt.dialects import arith, linalg, memref, scf, sparse_tensor, tensor
from sparse_opt.dialects.shaped.sizes import as_value
from sparse_opt.formats import dim_part, levels_of
from sparse_opt.formats.long_dimensions import PLACES_PER_ENTRY, SHORT_DIMENSION
from sparse_opt.ir import DYNAMIC, AffineDim, AffineMap, Builder, TensorType, Value, after, index
from sparse_opt.levels.base import successor
from sparse_opt.storage import arrays, filling
from sparse_opt.storage.control import bisect
from sparse_opt.storage.sinks import sink_for
from sparse_opt.transforms.sparse_legalize.legalizer import Kind, Legalizer
from sparse_opt.transforms.sparse_legalize.rebuilding import IndexedTensor, Rebuilder, sources_of

T = TypeVar("T")


class _Axis:
    """The dimension of an operand that a loop runs over."""

    def __init__(self, source: IndexedTensor, loop: int) -> None:
        self.tensor = source.tensor
        self.dim = source.map.results.index(AffineDim(loop))
        levels = levels_of(source.tensor)
        self.type = levels.type.replace(shape=self.replaced(levels.dim_shape, DYNAMIC))
        """With any size in that dimension."""
        held = map(dim_part, levels.dim_to_lvl.results)
        self.block = max(part.block for part in held if part and part.dim == self.dim)

    def replaced(self, row: Sequence[T], new: T) -> tuple[T, ...]:
        return (*row[: self.dim], new, *row[self.dim + 1 :])

    def empty(self, b: Builder, size: Value) -> Value:
        sizes = self.replaced(filling.dimension_sizes(b, self.tensor), size)
        pairs = zip(sizes, self.type.shape, strict=True)
        return tensor.empty(b, self.type, [size for size, known in pairs if known == DYNAMIC])

    def moved(
        self,
        b: Builder,
        source: Value,
        type: TensorType,
        size: Value,
        move: Callable[[Value], Value],
    ) -> Value:
        """A copy of `source` with other coordinates in this dimension, in the same order."""
        sizes = self.replaced(filling.dimension_sizes(b, source), size)
        copy = sink_for(b, type, sizes, [source], appends=True)
        copy.take(
            filling.moved_entries(b, source, lambda at: self.replaced(at, move(at[self.dim])))
        )
        return copy.finish()


class _Table:
    """The blocks of coordinates that are in use, in order. Most formats have blocks of one."""

    def __init__(self, b: Builder, room: Value, block: int) -> None:
        self.b = b
        self.array = arrays.new_array(b, index, room)
        self.block = arith.index_constant(b, block)

    def fill(self, axes: Sequence[_Axis]) -> Value:
        """Gives the size of the renumbered dimension."""
        b, count = self.b, arith.index_constant(self.b, 0)
        for axis in axes:
            (count,) = filling.for_each_entry(b, axis.tensor, [count], partial(self._add, axis))
        sparse_tensor.sort(
            b, count, self.array, [], AffineMap.identity(1), 0, sparse_tensor.HEAP_SORT
        )
        zero, none = arith.index_constant(b, 0), arith.index_constant(b, -1)
        with scf.for_(b, zero, count, carry=[zero, none]) as loop:
            (kept, previous), current = loop.carried, memref.load(b, self.array, [loop.index])
            memref.store(b, current, self.array, [kept])
            is_new = arith.cmpi(b, "ne", current, previous)
            loop.yield_(arith.select(b, is_new, successor(b, kept), kept), current)
        return arith.muli(b, loop.results[0], self.block)

    def _add(
        self, axis: _Axis, at: Sequence[Value], value: Value, carried: Sequence[Value]
    ) -> list[Value]:
        memref.store(self.b, arith.divui(self.b, at[axis.dim], self.block), self.array, carried)
        return [successor(self.b, carried[0])]

    def to_new(self, size: Value, coordinate: Value) -> Value:
        b = self.b
        among = arith.index_constant(b, 0), arith.divui(b, size, self.block)
        return self._by_blocks(coordinate, partial(bisect, b, among, self._block_at, "ult"))

    def to_old(self, coordinate: Value) -> Value:
        return self._by_blocks(coordinate, self._block_at)

    def _block_at(self, place: Value) -> Value:
        return memref.load(self.b, self.array, [place])

    def _by_blocks(self, coordinate: Value, move: Callable[[Value], Value]) -> Value:
        b = self.b
        start = arith.muli(b, move(arith.divui(b, coordinate, self.block)), self.block)
        return arith.addi(b, start, arith.remui(b, coordinate, self.block))


def shorten_workspace(rebuilder: Rebuilder) -> None:
    """For a kernel that fills the last level of its output through a workspace that cannot be
    hashed, as that of insertion."""
    last = dim_part(levels_of(rebuilder.output.tensor).dim_to_lvl.results[-1])
    if last and last.kind != "mod":
        shorten(rebuilder, rebuilder.output.map.results[last.dim].dims[0])


def shorten(rebuilder: Rebuilder, loop: int) -> bool:
    """Tries to make an array as long as the loop affordable, and tells whether it is."""
    if rebuilder.can_afford(loop):
        return True
    holders = {n: s for n, s in enumerate(sources_of(rebuilder.kernel)[:-1]) if loop in s.loops}
    if not (holders and _can_renumber(rebuilder, loop, holders)):
        return False
    reason = "of a dimension, if at run time it is far longer than the entries are many"
    rebuilder.b.record(Kind.RENUMBERING, reason)
    _renumber(rebuilder, loop, holders)
    return True


def _can_renumber(rebuilder: Rebuilder, loop: int, holders: dict[int, IndexedTensor]) -> bool:
    """Whether the body ignores the coordinates, and does nothing where no input has them."""
    kernel, root = rebuilder.kernel, rebuilder.value.expression
    if any(op.dim.value == loop for op in kernel.find_all(linalg.IndexOp)):
        return False
    for source in (*holders.values(), rebuilder.output):
        levels = levels_of(source.tensor)
        if not source.map.is_projected_permutation or levels.encoding.is_slice or levels.batch_rank:
            return False
    lattice = build_lattice(root, sum(1 << position for position in holders))
    if is_total(lattice):
        return is_element(lattice[-1].expression, len(kernel.inputs))
    return loop in rebuilder.output.loops or has_semiring_ops(root)


def _renumber(rebuilder: Rebuilder, loop: int, holders: dict[int, IndexedTensor]) -> None:
    kernel, b = rebuilder.kernel, rebuilder.b
    axes = {source: _Axis(source, loop) for source in holders.values()}
    outputs = [_Axis(rebuilder.output, loop)] if loop in rebuilder.output.loops else []
    old_size = as_value(b, *rebuilder.sizes([loop]))
    counts = [sparse_tensor.number_of_entries(b, source.tensor) for source in axes]
    entries = reduce(partial(arith.addi, b), counts)
    longest = arrays.plus(b, arrays.times(b, entries, PLACES_PER_ENTRY), SHORT_DIMENSION)
    is_long = arith.cmpi(b, "ugt", old_size, longest)
    block = math.lcm(*(axis.block for axis in (*axes.values(), *outputs)))
    table = _Table(b, arith.select(b, is_long, entries, arith.index_constant(b, 0)), block)

    inputs = scf.if_(b, is_long, [index, *(axis.type for axis in axes.values())])
    with inputs.then():
        size = table.fill([*axes.values()])
        to_new = partial(table.to_new, size)
        inputs.yield_(size, *(a.moved(b, a.tensor, a.type, size, to_new) for a in axes.values()))
    with inputs.otherwise():
        casts = (tensor.cast_if_needed(b, axis.tensor, axis.type) for axis in axes.values())
        inputs.yield_(old_size, *casts)
    size, *copies = inputs.results
    for position, source in holders.items():
        kernel.set_operand(position, copies[[*axes].index(source)])

    with b.at(after(kernel)):
        with scf.if_(b, is_long):
            b.free(*copies)
        memref.dealloc(b, table.array)
    for output in outputs:
        kernel.outputs = [output.empty(b, size)]
        users, result = [*kernel.result.users], kernel.result
        result.type = output.type
        with b.at(after(kernel)):
            restored = _restored(b, output, result, is_long, old_size, table)
        b.replace_uses(result, restored, users)


def _restored(
    b: Legalizer, output: _Axis, result: Value, is_long: Value, size: Value, table: _Table
) -> Value:
    wanted = output.tensor.typed(TensorType)
    branch = scf.if_(b, is_long, [wanted])
    with branch.then():
        moved = output.moved(b, result, wanted, size, table.to_old)
        b.free(result)
        branch.yield_(moved)
    with branch.otherwise():
        branch.yield_(tensor.cast_if_needed(b, result, wanted))
    return branch.results[0]
