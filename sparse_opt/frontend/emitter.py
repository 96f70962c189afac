"""Turns a traced graph into a function of plain linalg, for tensors of any size."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import partial, reduce, singledispatchmethod
from itertools import pairwise

from sparse_opt.dialects import arith, cf, func, linalg, scf, sparse_tensor, tensor
from sparse_opt.frontend import fusion, graph, scalars
from sparse_opt.frontend.bodies import Body
from sparse_opt.frontend.graph import Node, Scope
from sparse_opt.frontend.scalars import type_of
from sparse_opt.ir import (
    DYNAMIC,
    AffineMap,
    Block,
    Builder,
    TensorType,
    Type,
    Value,
    end_of,
    i64,
    index,
)
from sparse_opt.ir.locations import NameLocation
from sparse_opt.syntax.names import Names
from sparse_opt.syntax.printer import Printer, PrintOptions


def function_text(
    name: str, parameters: dict[Node, str], nodes: Sequence[Node], results: Sequence[Node]
) -> str:
    """`parameters` has the name of each, and `nodes` all that the results need, in order."""
    b = Builder(end_of(Block()))
    function = func.function(b, name, [*map(_type, parameters)], [*map(_type, results)])
    b.point, arguments = end_of(function.body.entry), function.body.entry.arguments
    emitter = _Emitter(b, nodes, results)
    emitter.values.update(zip(parameters, arguments, strict=True))
    emitter.emit_scope(None)
    func.return_(b, [emitter.values[result] for result in results])
    for argument, label in zip(arguments, parameters.values(), strict=True):
        argument.location = NameLocation(label)
    names = Names(function, generic=False, from_locations=True)
    printer = Printer(names, PrintOptions(), use_aliases=True)
    body = printer.text_of(function)
    return f"{printer.definitions(early=True)}\n{body}\n"


def _tensor_type(node: Node) -> TensorType:
    shape = tuple(1 if size == 1 else DYNAMIC for size in node.shape)
    return TensorType(shape, type_of(node.dtype), node.encoding)


def _type(node: Node) -> Type:
    return _tensor_type(node) if node.rank else type_of(node.dtype)


class _Emitter:
    def __init__(self, b: Builder, nodes: Sequence[Node], results: Sequence[Node]) -> None:
        self.b = b
        self.fused = fusion.fused_nodes(nodes, results)
        self.values: dict[Node, Value] = {}
        self.loop_results: dict[Node, Sequence[Value]] = {}
        self.nodes_of: dict[Scope | None, list[Node]] = defaultdict(list)
        for node in nodes:
            self.nodes_of[node.home].append(node)

    def emit_scope(self, scope: Scope | None, variables: Sequence[Value] = ()) -> list[Value]:
        """What does not depend on a loop's variables has been emitted before the loop."""
        self.values.update(zip(scope.variables if scope else (), variables, strict=True))
        for node in self.nodes_of[scope]:
            if isinstance(node, graph.Loop):
                self.loop_results[node] = self._loop(node)
            elif node not in self.values and node not in self.fused:
                self.values[node] = self._emit(node)
        return [self.values[result] for result in scope.results] if scope else []

    def _loop(self, node: graph.Loop) -> Sequence[Value]:
        b, initial = self.b, [self.values[each] for each in node.initial]
        if node.condition is None:
            lower, upper = map(self._index, node.bounds)
            with scf.for_(b, lower, upper, carry=initial) as counted:
                counter = arith.index_cast(b, counted.index, i64)
                counted.yield_(*self.emit_scope(node.body, [counter, *counted.carried]))
            return counted.results
        loop = scf.while_(b, initial)
        with loop.before() as carried:
            loop.condition(self.emit_scope(node.condition, carried)[0], carried)
        with loop.after() as carried:
            loop.yield_(*self.emit_scope(node.body, carried))
        return loop.results

    def _index(self, node: Node) -> Value:
        if isinstance(node, graph.Size):
            return tensor.dim(self.b, self.values[node.operands[0]], node.dim)
        return arith.index_cast(self.b, self.values[node], index)

    def _sizes(self, node: Node) -> list[Value]:
        return [tensor.dim(self.b, self.values[source], dim) for source, dim in node.origins]

    @singledispatchmethod
    def _emit(self, node: Node) -> Value:
        """An elementwise kernel, a reduction, or an op on single numbers."""
        if isinstance(node, graph.Reduce) or node.rank:
            return self._kernel(node)
        return Body(self.b, self.values, self.fused, {}, ()).compute(node.whole)

    @_emit.register
    def _(self, node: graph.Number) -> Value:
        return scalars.number(self.b, node.value.item(), type_of(node.dtype))

    @_emit.register
    def _(self, node: graph.Assumption) -> Value:
        b = self.b
        fails = arith.is_nonzero(b, self.values[node.operands[0]])
        cf.assert_(b, arith.xori(b, fails, arith.bool_constant(b, True)), node.message)
        return fails

    @_emit.register
    def _(self, node: graph.Size) -> Value:
        return arith.index_cast(self.b, self._index(node), i64)

    @_emit.register
    def _(self, node: graph.EntryCount) -> Value:
        count = sparse_tensor.number_of_entries(self.b, self.values[node.operands[0]])
        return arith.index_cast(self.b, count, i64)

    @_emit.register
    def _(self, node: graph.LoopResult) -> Value:
        return self.loop_results[node.loop][node.number]

    @_emit.register
    def _(self, node: graph.Slice) -> Value:
        offsets, sizes, strides = (
            [self._bound(bound) for bound in part] for part in zip(*node.bounds, strict=True)
        )
        source = self.values[node.source]
        return tensor.extract_slice(self.b, source, offsets, sizes, strides, _tensor_type(node))

    def _bound(self, node: Node) -> int | Value:
        is_fixed = isinstance(node, graph.Number) and not node.varies
        return int(node.value) if isinstance(node, graph.Number) and is_fixed else self._index(node)

    @_emit.register
    def _(self, node: graph.Squeeze) -> Value:
        b, (source,) = self.b, node.operands
        if not node.rank:
            return tensor.extract(
                b, self.values[source], arith.index_constants(b, [0] * source.rank)
            )
        starts = [0, *[dim for dim, size in enumerate(source.shape) if size != 1][1:], source.rank]
        groups = tuple(tuple(range(*pair)) for pair in pairwise(starts))
        return tensor.collapse_shape(b, self.values[source], groups, _tensor_type(node))

    @_emit.register
    def _(self, node: graph.Reshape) -> Value:
        shape = list(map(self._index, node.sizes))
        if not shape:
            shape = [reduce(partial(arith.muli, self.b), self._sizes(node.source))]
        sizes = tensor.from_elements(self.b, shape)
        return tensor.reshape(self.b, self.values[node.source], sizes, _tensor_type(node))

    def _kernel(self, node: Node) -> Value:
        b, type, count = self.b, _tensor_type(node), fusion.loop_count(node)
        fusion.check_stays_sparse(node, self.fused)
        reads = list(fusion.reads_of(node, self.fused))
        # Loops in order of first mention follow the storage of row-major operands.
        mentions = [dim for read in reads for dim in read.dims] if count > node.rank else []
        order = list(dict.fromkeys([*mentions, *range(count)]))
        loops = [order.index(dim) for dim in range(count)]
        maps = [
            AffineMap.projection(count, use.through(loops).dims) for use in [*reads, node.whole]
        ]
        iterators = ["parallel" if dim < node.rank else "reduction" for dim in order]
        output = tensor.empty(b, type, self._sizes(node))
        if isinstance(node, graph.Reduce) and not node.encoding:
            start = scalars.number(b, graph.identity_of(node.name, node.dtype), type.element)
            output = linalg.fill(b, start, output)
        inputs = [self.values[read.node] for read in reads]
        kernel = linalg.generic(b, inputs, [output], maps, iterators)
        *elements, total = kernel.body.arguments
        with b.at(end_of(kernel.body)):
            body = Body(b, self.values, self.fused, dict(zip(reads, elements, strict=True)), loops)
            is_reduction = isinstance(node, graph.Reduce)
            linalg.yield_(
                b, [body.combine(node, total) if is_reduction else body.compute(node.whole)]
            )
        return kernel.result if node.rank else tensor.extract(b, kernel.result)
