"""Works out the facts of a function, op by op.

Sizes are traced back to the values that a function starts from. Asking a kernel's result for its
size would give it a second use, and so keep it from being fused.
"""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import affine, arith, bufferization, linalg, memref, scf, tensor
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.dialects.shaped.queries import SizeQueryOp
from sparse_opt.dialects.shaped.reshapes import CollapsingOp, ExpandingOp
from sparse_opt.dialects.shaped.sizes import SHAPED_LIKE, mix, queried_dim
from sparse_opt.dialects.shaped.slices import kept_dims
from sparse_opt.formats import levels_of
from sparse_opt.ir import Op, Region, ShapedType, Value, index
from sparse_opt.ir.traits import ELEMENTWISE
from sparse_opt.sparsifier.emit.loops import is_kernel_loop
from sparse_opt.transforms.checks.sparse_check_accesses.facts import (
    Bounds,
    Counter,
    Facts,
    Shape,
    evaluate,
)
from sparse_opt.transforms.checks.sparse_check_accesses.polynomials import (
    ZERO,
    Polynomial,
    as_polynomial,
    product,
)

_MOST_TERMS, _MOST_DEGREE = 8, 3
ALLOCATIONS = (
    bufferization.AllocTensorOp,
    memref.AllocOp,
    memref.AllocaOp,
    tensor.EmptyOp,
    tensor.GenerateOp,
    tensor.SplatOp,
)


def infer(function: Op) -> Facts:
    inference = _Inference()
    inference.regions(function.regions)
    return inference.facts


def in_kernel_loop(op: Op) -> bool:
    return any(map(is_kernel_loop, op.ancestors()))


def level_sizes(facts: Facts, value: Value) -> Shape | None:
    levels, shape = levels_of(value), facts.shape(value)
    if not levels.is_permutation:
        return None
    return [shape[levels.dim_of(level)] for level in range(levels.lvl_rank)]


def given_sizes(facts: Facts, op: Op) -> Shape | None:
    """The shape that the operands of `op` give its result, whatever the result's type says."""
    if op.name in SHAPED_LIKE:
        return facts.shape(op.operands[SHAPED_LIKE[op.name]]) or None
    if isinstance(op, bufferization.AllocTensorOp) and op.copy:
        return facts.shape(op.copy)
    if isinstance(op, ALLOCATIONS):
        sizes = op.operands[isinstance(op, tensor.SplatOp) :]
        return facts.all(mix(op.result.typed(ShapedType).shape, sizes))
    match op:
        case tensor.ExtractSliceOp() | memref.SubViewOp():
            kept = kept_dims(op.static_sizes.values, op.result.typed(ShapedType).shape)
            return facts.all([op.box.sizes[dim] for dim in kept])
        case tensor.PadOp():
            sides = facts.all(op.mixed_low), facts.shape(op.source), facts.all(op.mixed_high)
            return [low + size + high for low, size, high in zip(*sides, strict=True)]
        case tensor.ConcatOp() | st.ConcatenateOp():
            along, joined = joined_dim(op), facts.shape(op.inputs[0])
            joined[along] = sum((facts.shape(part)[along] for part in op.inputs), ZERO)
            return joined
        case ExpandingOp():
            return facts.all(op.output_sizes)
        case CollapsingOp():
            whole = facts.shape(op.operands[0])
            return [product(whole[dim] for dim in group) for group in op.groups]
        case st.ReinterpretMapOp():
            new, lvl_sizes = levels_of(op.dest), level_sizes(facts, op.source)
            if lvl_sizes and new.is_permutation:
                return [lvl_sizes[new.lvl_of(dim)] for dim in range(new.dim_rank)]
    if ELEMENTWISE in op.traits:
        return next(filter(None, map(facts.shape, op.operands)), None)
    return None


def joined_dim(op: tensor.ConcatOp | st.ConcatenateOp) -> int:
    return (op.dim if isinstance(op, tensor.ConcatOp) else op.dimension).value


def _is_small(number: Polynomial) -> bool:
    return len(number.terms) <= _MOST_TERMS and number.degree <= _MOST_DEGREE


class _Inference:
    def __init__(self) -> None:
        self.facts = Facts()
        self._resized: set[tuple[Value, int]] = set()
        """The dimensions of carried values that an iteration may change."""

    def regions(self, regions: Sequence[Region]) -> None:
        for op in (op for region in regions for block in region.blocks for op in block):
            self.facts.loops.pop(op, None)
            for result in op.results:
                self.facts.numbers.pop(result, None)
                self.facts.shapes.pop(result, None)
            if op.regions:
                self._holder(op)
            if op.results and isinstance(op.results[0].type, ShapedType):
                self._shaped(op)
            elif op.results and op.results[0].type is index:
                number = self._number(op)
                if number is not None and _is_small(number):
                    self.facts.numbers[op.results[0]] = number

    def _shaped(self, op: Op) -> None:
        facts = self.facts
        if isinstance(op, linalg.StructuredOp):
            facts.shapes.update(zip(op.results, map(facts.shape, op.outputs), strict=True))
        elif isinstance(op, st.ExpandOp):
            if sizes := level_sizes(facts, op.tensor):
                facts.shapes.update(dict.fromkeys(op.results[:3], sizes[-1:]))
        else:
            sizes = given_sizes(facts, op) or []
            if len(sizes) == op.results[0].typed(ShapedType).rank and all(map(_is_small, sizes)):
                facts.shapes.update(dict.fromkeys(op.results, sizes))

    def _holder(self, op: Op) -> None:
        facts = self.facts
        self._indices(op)
        if isinstance(op, scf.ForOp | st.ForeachOp | affine.ForOp):
            body, first = op.regions[0].entry, len(op.operands) - len(op.results)
            carried = body.arguments[len(body.arguments) - len(op.results) :]
            self._loop(op, op.operands[first:], carried, body.terminator.operands)
            facts.shapes.update(zip(op.results, self._kept(op, carried), strict=True))
        elif isinstance(op, scf.WhileOp):
            self._loop(op, op.operands, op.before.entry.arguments, op.yield_op.operands)
            facts.shapes.update(zip(op.results, self._kept(op, op.condition_op.args), strict=True))
        else:
            self.regions(op.regions)
        if isinstance(op, scf.IfOp) and op.results:
            arms = (region.entry.terminator.operands for region in op.regions)
            for result, *choices in zip(op.results, *arms, strict=True):
                first_shape, second_shape = map(facts.shape, choices)
                facts.shapes[result] = first_shape if first_shape == second_shape else []

    def _kept(self, loop: Op, values: Sequence[Value]) -> list[Shape]:
        """The shapes of those among `values` that have the same in every iteration."""
        shapes = list(map(self.facts.shape, values))
        return [[] if any(self._varies(loop, n) for n in shape) else shape for shape in shapes]

    def _varies(self, loop: Op, size: Polynomial) -> bool:
        return any(is_inside(self.facts, unknown, loop) for unknown in size.unknowns)

    def _loop(
        self, op: Op, inits: Sequence[Value], carried: Sequence[Value], yielded: Sequence[Value]
    ) -> None:
        """Supposes that what is carried keeps its shape, until the body shows otherwise."""
        facts = self.facts
        while True:
            for init, value in zip(inits, carried, strict=True):
                facts.shapes[value] = [
                    facts.extent(value, dim) if (value, dim) in self._resized else size
                    for dim, size in enumerate(facts.shape(init))
                ]
            self.regions(op.regions[:1])
            if isinstance(op, scf.WhileOp):
                passed = map(facts.shape, op.condition_op.args)
                for value, shape in zip(op.after.entry.arguments, passed, strict=True):
                    facts.shapes[value] = [] if any(self._varies(op, n) for n in shape) else shape
                self.regions(op.regions[1:])
            changed = {
                (old, dim)
                for old, new in zip(carried, yielded, strict=True)
                for dim, sizes in enumerate(zip(facts.shape(old), facts.shape(new), strict=True))
                if sizes[0] != sizes[1]
            }
            if changed <= self._resized:
                return
            self._resized |= changed

    def _indices(self, op: Op) -> None:
        facts = self.facts
        arguments = op.regions[0].entry.arguments if op.regions[0].blocks else []
        ranges: list[Sequence[Polynomial]] = []
        match op:
            case linalg.StructuredOp():
                for loop, (operand, dim) in enumerate(op.loop_sources()):
                    facts.add_loop(op, Counter(op, loop), ZERO, facts.shape(operand)[dim])
            case scf.ForOp() if op.step.type is index and not op.unsigned_cmp:
                ranges = [facts.all([op.lower_bound, op.upper_bound, op.step])]
            case scf.ParallelOp():
                rows = zip(op.lower_bound, op.upper_bound, op.step, strict=True)
                ranges = [facts.all(row) for row in rows]
            case affine.ForOp():
                ends = [*self._results(op.lower), *self._results(op.upper)]
                if len(ends) == 2 and None not in ends:
                    ranges = [[*filter(None, ends), as_polynomial(op.step.value)]]
            case tensor.GenerateOp():
                ranges = [(ZERO, size) for size in given_sizes(facts, op) or ()]
            case st.ForeachOp():
                for argument, size in zip(arguments, facts.shape(op.tensor), strict=False):
                    facts.numbers[argument] = facts.bounded(argument, Bounds(ZERO, size - 1))
        for argument, numbers in zip(arguments, ranges, strict=False):
            facts.numbers[argument] = facts.add_loop(op, argument, *numbers)

    def _results(self, applied: affine.Applied) -> list[Polynomial | None]:
        dims, symbols = self.facts.all(applied.dims), self.facts.all(applied.symbols)
        return [evaluate(result, dims, symbols) for result in applied.map.results]

    def _number(self, op: Op) -> Polynomial | None:
        facts = self.facts
        match op:
            case arith.AddIOp() | arith.SubIOp() | arith.MulIOp():
                lhs, rhs = facts.all(op.operands)
                if isinstance(op, arith.MulIOp):
                    return lhs * rhs
                return lhs + rhs if isinstance(op, arith.AddIOp) else lhs - rhs
            case affine.ApplyOp():
                return self._results(affine.Applied.of(op))[0]
            case SizeQueryOp() if (dim := queried_dim(op.source, op.index)) is not None:
                return facts.shape(op.source)[dim]
            case st.LvlOp() if (level := op.index.constant_int) is not None:
                sizes = level_sizes(facts, op.source)
                return sizes[level] if sizes else None
            case linalg.IndexOp() if op.parent_op:
                return Polynomial.unknown(facts.loops[op.parent_op][op.dim.value].unknown)
        bounds = self._bounds(op)
        return facts.bounded(op.result, bounds) if bounds else None

    def _bounds(self, op: Op) -> Bounds | None:
        facts = self.facts
        if isinstance(op, arith.RemUIOp | arith.AndIOp):
            limit = facts.number(op.operands[1])
            most = limit - isinstance(op, arith.RemUIOp)
            return Bounds(ZERO, most) if facts.is_natural(limit) else None
        if _is_least_of_two(op):
            first, second = facts.all(op.operands[1:])
            return Bounds(ZERO, first) if facts.is_natural(first + second) else None
        # Outside a kernel, a program may look at the gaps between the ranges of a level.
        array = _coordinates_read(op)
        if array and in_kernel_loop(op) and (sizes := level_sizes(facts, array.tensor)):
            return Bounds(ZERO, sizes[array.level.value] - 1)
        return None


def _is_least_of_two(op: Op) -> bool:
    test = op.operands[0].defined_by(arith.CmpIOp) if isinstance(op, arith.SelectOp) else None
    return test is not None and test.predicate == "ult" and test.operands == op.operands[1:]


def _coordinates_read(op: Op) -> st.ToCoordinatesOp | None:
    source: Op | None = op
    while isinstance(source, arith.IndexCastOp | arith.IndexCastUIOp | arith.ExtUIOp):
        source = source.operands[0].op
    is_load = isinstance(source, memref.LoadOp)
    return source.operands[0].defined_by(st.ToCoordinatesOp) if source and is_load else None


def is_inside(facts: Facts, number: int, holder: Op) -> bool:
    """Whether an unknown exists only in the regions of `holder`."""
    unknown = facts.unknowns[number]
    if isinstance(unknown, Counter):
        return holder.contains(unknown.op)
    return holder.defines(unknown if isinstance(unknown, Value) else unknown.value)
