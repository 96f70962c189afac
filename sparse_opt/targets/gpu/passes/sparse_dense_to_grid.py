"""The sparse-dense-to-grid pass.

out[m, n] = f(a[m, n])             a thread for each element
out[m, n] += a[m, k] * b[k, n]     likewise, with the sum in a register
out[m] += a[m, k] * x[k]           a group for each, whose lanes read neighbours along k
out[] += x[k] * y[k]               the whole grid
out[m, n] += a[k, m] * b[k, n]     if the elements are few: partial sums first, then theirs
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce

from sparse_opt.algebra.conflicts import combiner_of
from sparse_opt.algebra.schedule import WARP
from sparse_opt.dialects import arith, linalg, memref, scf
from sparse_opt.dialects.linalg.loops import (
    build_iteration,
    independent_loops,
    loop_bounds,
    only_reads,
)
from sparse_opt.ir import DYNAMIC, AffineDim, Builder, MemRefType, Op, Value, before, index
from sparse_opt.passes import Pass
from sparse_opt.planner.grid import RESIDENT
from sparse_opt.sparsifier.reader import KernelReader
from sparse_opt.storage import arrays
from sparse_opt.storage.grid import combining, neutral_element, on_grid
from sparse_opt.targets._loops.aliasing import root_of

_FEWEST_TERMS = 32
"""For a thread that computes a partial sum."""
_GROUP = 8

_Indices = Mapping[int, Value]
"""The value of each loop that has been entered."""


class SparseDenseToGrid(Pass):
    """Turn linalg ops on memrefs into parallel loops for the threads of a GPU."""

    def run(self, op: Op) -> None:
        for kernel in op.find_all(linalg.StructuredOp):
            if kernel.is_on_buffers:
                _Nest(kernel).build()
                kernel.erase()


class _Nest:
    def __init__(self, op: linalg.StructuredOp) -> None:
        self.op, self.b = op, Builder(before(op), op.loc)
        self.sizes = [size for _, size, _ in loop_bounds(self.b, op)]
        self.written = op.indexing_maps[-1].results if op.outputs else ()
        self.outer = sorted(independent_loops(op), key=lambda n: self.written.index(AffineDim(n)))
        """In the order of the output, so that neighbouring threads write neighbouring elements."""
        self.inner = [loop for loop in range(op.loop_count) if loop not in self.outer]

    def build(self) -> None:
        if not self._carries():
            self._for_each_element(self._in_memory)
        elif not (combiner := combiner_of(KernelReader(self.op).expression(), len(self.op.inputs))):
            self._for_each_element(partial(self._update, partial(self._fold, self.inner)))
        elif not self.outer:
            self._update(partial(self._share, combiner), {})
        else:
            self._by_size(combiner)

    def _carries(self) -> bool:
        """Whether the inner loops stay at one element, which nothing else looks at."""
        op = self.op
        if not self.inner or len(op.outputs) != 1 or len(self.written) != len(self.outer):
            return False
        return only_reads(op) and root_of(op.outputs[0]) not in map(root_of, op.inputs)

    def _by_size(self, combiner: str) -> None:
        b, fastest = self.b, AffineDim(self.outer[-1])
        is_strided = any(fastest in map.results[:-1] for map in self.op.indexing_maps[:-1])
        cut = self.inner[-1 if is_strided else 0]
        length = self.op.static_loop_ranges()[cut]
        is_short = length != DYNAMIC and length < _FEWEST_TERMS

        def directly() -> None:
            if is_strided and not is_short:
                self._for_each_element(
                    partial(self._update, partial(self._share, combiner)), _GROUP
                )
            else:
                self._for_each_element(partial(self._update, partial(self._fold, self.inner)))

        if is_short:
            return directly()
        elements = reduce(partial(arrays.product, b), (self.sizes[loop] for loop in self.outer))
        resident, fewest = arith.index_constants(b, (RESIDENT, _FEWEST_TERMS))
        idle = arith.divui(b, resident, arith.maxui(b, elements, arith.one(b, index)))
        parts = arith.minui(b, idle, arith.divui(b, self.sizes[cut], fewest))
        choice = scf.if_(
            b, arith.cmpi(b, "uge", parts, arith.index_constant(b, _GROUP)), with_else=True
        )
        with choice.then():
            self._in_parts(combiner, cut, parts, are_fastest=is_strided)
        with choice.otherwise():
            directly()
        return None

    def _in_parts(self, combiner: str, cut: int, parts: Value, *, are_fastest: bool) -> None:
        """Part `p` takes every `parts`th iteration of the loop `cut`, from `p` on."""
        b, element = self.b, linalg.scalar_type(self.op.outputs[0])

        def arranged(part: Value, outer: Sequence[Value]) -> list[Value]:
            return [*outer, part] if are_fastest else [part, *outer]

        shape = arranged(parts, [self.sizes[loop] for loop in self.outer])
        sums = memref.alloc(b, MemRefType((DYNAMIC,) * len(shape), element), shape)
        others = [loop for loop in self.inner if loop != cut]
        with on_grid(b, *shape) as grid:
            place = [*grid.op.induction_vars]
            part = place.pop(-1 if are_fastest else 0)
            start = neutral_element(b, combiner, element)
            with scf.for_(b, part, self.sizes[cut], parts, carry=[start]) as loop:
                at = {**dict(zip(self.outer, place, strict=True)), cut: loop.index}
                loop.yield_(self._fold(others, at, loop.carried[0]))
            memref.store(b, loop.results[0], sums, grid.op.induction_vars)

        def total(at: _Indices, old: Value) -> Value:
            with on_grid(b, parts, initial=[old]) as lanes:
                term = memref.load(b, sums, arranged(lanes.index, self._place(at)))
                lanes.reduce([term], [combining(b, combiner)])
            return lanes.results[0]

        self._for_each_element(partial(self._update, total), WARP)
        memref.dealloc(b, sums)

    def _for_each_element(self, body: Callable[[_Indices], None], group: int = 1) -> None:
        if not self.outer:
            return body({})
        with on_grid(self.b, *(self.sizes[loop] for loop in self.outer), group=group) as grid:
            return body(dict(zip(self.outer, grid.op.induction_vars, strict=True)))

    def _place(self, at: _Indices) -> list[Value]:
        return [at[loop] for loop in self.outer]

    def _update(self, new: Callable[[_Indices, Value], Value], at: _Indices) -> None:
        b, output = self.b, self.op.outputs[0]
        memref.store(b, new(at, memref.load(b, output, self._place(at))), output, self._place(at))

    def _share(self, combiner: str, at: _Indices, old: Value) -> Value:
        """The inner loops as a parallel reduction."""
        b = self.b
        with on_grid(b, *(self.sizes[loop] for loop in self.inner), initial=[old]) as lanes:
            at = {**at, **dict(zip(self.inner, lanes.op.induction_vars, strict=True))}
            term = self._fold([], at, neutral_element(b, combiner, old.type))
            lanes.reduce([term], [combining(b, combiner)])
        return lanes.results[0]

    def _fold(self, loops: Sequence[int], at: _Indices, old: Value) -> Value:
        """Serial loops that carry the element."""
        output = self.op.outputs[0]

        def step(indices: Sequence[Value], carried: Sequence[Value]) -> list[Value]:
            results: list[Value] = []
            build_iteration(
                self.b,
                self.op,
                _all_indices(at, loops, indices),
                load=lambda b, of, place: carried[0] if of is output else memref.load(b, of, place),
                store=lambda b, value, of, place: results.append(value),
            )
            return results

        return arrays.for_each_index(self.b, [self.sizes[n] for n in loops], step, [old])[0]

    def _in_memory(self, at: _Indices) -> None:
        def step(indices: Sequence[Value], _: Sequence[Value]) -> list[Value]:
            build_iteration(self.b, self.op, _all_indices(at, self.inner, indices))
            return []

        arrays.for_each_index(self.b, [self.sizes[loop] for loop in self.inner], step)


def _all_indices(at: _Indices, others: Sequence[int], indices: Sequence[Value]) -> list[Value]:
    known = {**at, **dict(zip(others, indices, strict=True))}
    return [known[loop] for loop in range(len(known))]
