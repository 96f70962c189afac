"""Finds which dimensions of a function's arguments must be equally long."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from sparse_opt.dialects import func, linalg, scf
from sparse_opt.dialects.shaped.sizes import SHAPED_LIKE
from sparse_opt.ir import (
    DYNAMIC,
    AffineDim,
    Block,
    IntegerAttr,
    Op,
    ShapedType,
    SymbolTables,
    Value,
)
from sparse_opt.runtime.sizes import Reach, SizeRules, Unknown

_COPIES = ("memref.copy", "bufferization.materialize_in_destination")
_ELEMENTWISE_DIALECTS = ("arith", "math", "complex")
_ALLOCATIONS = ("tensor.empty", "bufferization.alloc_tensor", "memref.alloc", "memref.alloca")
_CONCATENATIONS = {"sparse_tensor.concatenate": "dimension", "tensor.concat": "dim"}
_MOST_CALLS_FOLLOWED = 256


def size_rules(function: Op) -> SizeRules:
    equations = _Equations()
    body = function.regions[0].entry
    visit = _Visit(equations)
    arguments = [visit.dims(argument) for argument in body.arguments]
    if any(arguments):
        visit.block(body)
    root = equations.root
    fixed = {root(unknown): size for unknown, size in reversed(equations.fixed)}
    reaches = [
        Reach(subscript, tuple(map(root, loops)), root(dimension))
        for subscript, loops, dimension in equations.reaches
    ]
    return SizeRules(tuple(tuple(map(root, dims)) for dims in arguments), fixed, tuple(reaches))


class _Equations:
    """A union-find of sizes."""

    def __init__(self) -> None:
        self.parents: list[Unknown] = []
        self.fixed: list[tuple[Unknown, int]] = []
        self.reaches: list[Reach] = []
        self.symbols = SymbolTables()
        self.calls_left = _MOST_CALLS_FOLLOWED

    def fresh(self, size: int | None = None) -> Unknown:
        unknown = len(self.parents)
        self.parents.append(unknown)
        if size is not None and size != DYNAMIC:
            self.fixed.append((unknown, size))
        return unknown

    def root(self, unknown: Unknown) -> Unknown:
        parents = self.parents
        while parents[unknown] != unknown:
            parents[unknown] = parents[parents[unknown]]
            unknown = parents[unknown]
        return unknown

    def equate(self, first: Sequence[Unknown], second: Sequence[Unknown]) -> None:
        for a, b in zip(first, second, strict=False):
            self.parents[self.root(a)] = self.root(b)


class _Visit:
    """One call of a function. Branches are left out, since they may be what checks the sizes."""

    def __init__(self, equations: _Equations) -> None:
        self.equations = equations
        self.equate = equations.equate
        self.known: dict[Hashable, list[Unknown]] = {}

    def dims(self, value: Value) -> list[Unknown]:
        if value not in self.known:
            shape = value.type.shape if isinstance(value.type, ShapedType) else ()
            self.known[value] = [self.equations.fresh(size) for size in shape]
        return self.known[value]

    def number(self, value: Value) -> list[Unknown]:
        """The size that an index stands for."""
        if (value, "number") not in self.known:
            self.known[value, "number"] = [self.equations.fresh(value.constant_int)]
        return self.known[value, "number"]

    def block(self, block: Block) -> None:
        for op in block:
            if isinstance(op, linalg.StructuredOp):
                self._structured(op)
            elif isinstance(op, func.CallOp):
                self._call(op)
            elif isinstance(op, scf.ForOp):
                self._pass(op.operands[3:], self, op.region_iter_args)
                self.block(op.body)
            else:
                self._simple(op)

    def _simple(self, op: Op) -> None:
        if op.name in _COPIES or op.dialect in _ELEMENTWISE_DIALECTS:
            shapes = [dims for dims in map(self.dims, (*op.operands, *op.results)) if dims]
            for shape in shapes[1:]:
                self.equate(shapes[0], shape)
        elif op.name in SHAPED_LIKE and op.results:
            self.equate(self.dims(op.operands[SHAPED_LIKE[op.name]]), self.dims(op.result))
        elif op.name in ("tensor.dim", "memref.dim"):
            if (axis := op.operands[1].constant_int) is not None:
                self.equate(self.dims(op.operands[0])[axis:], self.number(op.result))
        elif op.name in _ALLOCATIONS:
            self._allocation(op)
        elif op.name in _CONCATENATIONS:
            self._concatenation(op)

    def _allocation(self, op: Op) -> None:
        dims = self.dims(op.result)
        if op.operands and isinstance(op.operands[0].type, ShapedType):
            self.equate(self.dims(op.operands[0]), dims)
            return
        shape = op.result.typed(ShapedType).shape
        dynamic = [dim for dim, size in zip(dims, shape, strict=True) if size == DYNAMIC]
        self.equate(dynamic, [self.number(size)[0] for size in op.operands])

    def _concatenation(self, op: Op) -> None:
        along = op.attributes[_CONCATENATIONS[op.name]]
        assert isinstance(along, IntegerAttr)
        whole = self.dims(op.result)
        for part in map(self.dims, op.operands):
            self.equate(part[: along.value], whole)
            self.equate(part[along.value + 1 :], whole[along.value + 1 :])

    def _structured(self, op: linalg.StructuredOp) -> None:
        loops = tuple(self.equations.fresh() for _ in range(op.loop_count))
        for operand, map in zip(op.operands, op.indexing_maps, strict=True):
            for subscript, dimension in zip(map.results, self.dims(operand), strict=False):
                if isinstance(subscript, AffineDim):
                    self.equate([loops[subscript.position]], [dimension])
                elif not map.symbol_count:
                    self.equations.reaches.append(Reach(subscript, loops, dimension))
        for output, result in zip(op.outputs, op.results, strict=False):
            self.equate(self.dims(output), self.dims(result))

    def _call(self, op: func.CallOp) -> None:
        callee = self.equations.symbols.lookup(op, op.callee)
        if isinstance(callee, func.FuncOp) and callee.body.blocks and self.equations.calls_left:
            self.equations.calls_left -= 1
            inside, body = _Visit(self.equations), callee.body.entry
            self._pass(op.operands, inside, body.arguments)
            inside.block(body)
            if isinstance(body.terminator, func.ReturnOp):
                self._pass(op.results, inside, body.terminator.operands)

    def _pass(self, ours: Sequence[Value], other: _Visit, theirs: Sequence[Value]) -> None:
        for value, counterpart in zip(ours, theirs, strict=True):
            self.equate(self.dims(value), other.dims(counterpart))
            self.equate(self.number(value), other.number(counterpart))
