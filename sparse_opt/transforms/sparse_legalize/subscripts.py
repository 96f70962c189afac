"""Copies a sparse input with any subscripts into one that has a dimension for each of its loops.

For `A(2 * i + k, 3)` the copy is `B(i, k)`. Each entry of `A` in column 3 tries every `k`, solves
for `i`, and is stored for those that fit.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from sparse_opt.algebra.subscripts import linear
from sparse_opt.dialects import arith
from sparse_opt.dialects.shaped.sizes import Mixed, as_value, static_part
from sparse_opt.formats import Encoding, levels_of
from sparse_opt.ir import AffineBinary, AffineConstant, AffineExpr, Builder, TensorType, Value
from sparse_opt.levels import Span
from sparse_opt.levels.base import successor
from sparse_opt.rewrite import Rewriter
from sparse_opt.sparsifier.emit.scalars import subscript_value
from sparse_opt.storage.sinks import Sink
from sparse_opt.transforms.sparse_legalize.lists import EntryList
from sparse_opt.transforms.sparse_legalize.rebuilding import IndexedTensor

_Indices = dict[int, Value]


def gather(
    b: Rewriter,
    source: IndexedTensor,
    loops: Sequence[int],
    sizes: Sequence[Mixed],
    encoding: Encoding,
) -> Value:
    """`sizes` are those of all loops of the kernel."""
    shape = [sizes[loop] for loop in loops]
    type = TensorType(static_part(shape), levels_of(source.tensor).element, encoding)
    solver = _Solver(b, loops, sizes)
    box = [_constant_range(b, subscript) for subscript in source.map.results]
    copy = EntryList(b, type, shape)

    def place(at: Sequence[Value], value: Value) -> None:
        equations = [pair for pair in zip(source.map.results, at, strict=True) if pair[0].dims]
        solver.solve(equations, {}, value, copy.sink)

    copy.add(source.tensor, place, box)
    return copy.finish()


def _constant_range(b: Builder, subscript: AffineExpr) -> Span | None:
    if subscript.dims:
        return None
    first = subscript_value(b, subscript, [])
    return Span(first, successor(b, first))


def value_at(b: Builder, subscript: AffineExpr, indices: _Indices) -> Value:
    anything = next(iter(indices.values()), None)
    listed = [indices.get(loop, anything) for loop in range(max(indices, default=-1) + 1)]
    return subscript_value(b, subscript, [index for index in listed if index])


class _Solver:
    def __init__(self, b: Builder, loops: Sequence[int], sizes: Sequence[Mixed]) -> None:
        self.b = b
        self.loops = loops
        self.sizes = sizes

    def solve(
        self,
        equations: Sequence[tuple[AffineExpr, Value]],
        known: _Indices,
        value: Value,
        sink: Sink,
    ) -> None:
        """Inserts `value` at each point of the loops at which all subscripts have these values."""
        b, unknown = self.b, [loop for loop in self.loops if loop not in known]
        if not equations and not unknown:
            sink.insert([known[loop] for loop in self.loops], value)
            return
        equations = sorted(equations, key=lambda equation: self._difficulty(equation[0], known))
        open_loops = [n for n in equations[0][0].dims if n not in known] if equations else unknown
        if not open_loops:
            holds = arith.cmpi(b, "eq", value_at(b, equations[0][0], known), equations[0][1])
            sink.when(holds, partial(self.solve, equations[1:], known, value, sink))
            return
        loop = min(open_loops, key=self._length)
        if equations and len(open_loops) == 1 and _stride(equations[0][0], loop):
            index, fits = self._solution(*equations[0], loop, known)
            sink.when(fits, partial(self.solve, equations[1:], {**known, loop: index}, value, sink))
            return
        with sink.loop(*self._candidates(equations, loop)) as index:
            self.solve(equations, {**known, loop: index}, value, sink)

    @staticmethod
    def _difficulty(subscript: AffineExpr, known: _Indices) -> tuple[int, bool, bool]:
        open_loops = [loop for loop in subscript.dims if loop not in known]
        return len(open_loops), linear(subscript) is None, _division(subscript, "floordiv") is None

    def _length(self, loop: int) -> float:
        size = self.sizes[loop]
        # Of two loops of unknown size the later is more likely a filter's.
        return size if isinstance(size, int) else 2.0**62 - loop * 2.0**20

    def _solution(
        self, subscript: AffineExpr, wanted: Value, loop: int, known: _Indices
    ) -> tuple[Value, Value]:
        """The index of the one unknown loop of a linear subscript, and whether there is one."""
        b, zero = self.b, arith.index_constant(self.b, 0)
        stride = arith.index_constant(b, _stride(subscript, loop))
        rest = arith.subi(b, wanted, value_at(b, subscript, {**known, loop: zero}))
        index = arith.divsi(b, rest, stride)
        is_whole = arith.cmpi(b, "eq", arith.remsi(b, rest, stride), zero)
        in_range = arith.cmpi(b, "ult", index, as_value(b, self.sizes[loop]))
        return index, arith.andi(b, is_whole, in_range)

    def _candidates(
        self, equations: Sequence[tuple[AffineExpr, Value]], loop: int
    ) -> tuple[Value, Value, Value]:
        """The bounds and the step of the indices that are worth trying."""
        b = self.b
        size, one = as_value(b, self.sizes[loop]), arith.index_constant(b, 1)
        for subscript, wanted in equations:
            if subscript.dims == (loop,) and (block := _division(subscript, "floordiv")):
                first = arith.muli(b, wanted, arith.index_constant(b, block))
                end = arith.addi(b, first, arith.index_constant(b, block))
                return first, arith.minsi(b, end, size), one
            if subscript.dims == (loop,) and (block := _division(subscript, "mod")):
                return wanted, size, arith.index_constant(b, block)
        return arith.index_constant(b, 0), size, one


def _stride(subscript: AffineExpr, loop: int) -> int:
    """Zero unless the subscript is linear."""
    form = linear(subscript)
    return dict(form.terms).get(loop, 0) if form else 0


def _division(subscript: AffineExpr, kind: str) -> int | None:
    """The `c` of `i floordiv c` or `i mod c`."""
    if not (isinstance(subscript, AffineBinary) and subscript.kind == kind):
        return None
    divides_loop = not isinstance(subscript.lhs, AffineBinary)
    return (
        subscript.rhs.value if divides_loop and isinstance(subscript.rhs, AffineConstant) else None
    )
