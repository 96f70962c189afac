"""Builds new kernels that compute any of the values of an old one's body."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from sparse_opt.algebra.kernel import Kernel
from sparse_opt.algebra.loop_nest import KernelOperand
from sparse_opt.algebra.order_search import plain_encoding
from sparse_opt.algebra.schedule import UNPINNED, Pins
from sparse_opt.dialects import arith, linalg, tensor
from sparse_opt.dialects.shaped.sizes import Mixed, dynamic_part, static_part
from sparse_opt.formats import Encoding, has_sparse_level
from sparse_opt.ir import (
    DYNAMIC,
    UNIT,
    AffineConstant,
    AffineDim,
    AffineMap,
    Block,
    Builder,
    IntegerType,
    Op,
    Region,
    TensorType,
    Type,
    Value,
    end_of,
    i1,
    i64,
    index,
    start_of,
)
from sparse_opt.sparsifier.pins import write_pins
from sparse_opt.sparsifier.reader import (
    LEGALIZED,
    KernelReader,
    captured,
    is_sparse_kernel,
    read_nest,
)
from sparse_opt.transforms.sparse_legalize.at_absence import Absence, is_pure
from sparse_opt.transforms.sparse_legalize.legalizer import Legalizer

_STORED_AS: dict[Type, Type] = {i1: IntegerType(8), index: i64}
"""The runtime library has no tensors of these."""


class IndexedTensor(NamedTuple):
    """An operand, and how the loops subscript it."""

    tensor: Value
    map: AffineMap

    @property
    def is_sparse(self) -> bool:
        return has_sparse_level(self.tensor.type)

    @property
    def loops(self) -> list[int]:
        return KernelOperand(self.tensor.type, self.map).loops

    def lists(self, loop: int) -> bool:
        return KernelOperand(self.tensor.type, self.map).lists(loop)

    def spans(self, loop: int) -> bool:
        return KernelOperand(self.tensor.type, self.map).spans(loop)


def sources_of(kernel: linalg.StructuredOp) -> list[IndexedTensor]:
    return list(map(IndexedTensor, kernel.operands, kernel.indexing_maps))


def inputs_of(op: Op) -> list[Value]:
    """Its operands, and what its regions take from its block."""
    return [*op.operands, *captured(op)]


def empty_like(b: Builder, model: Value, type: Type | None = None) -> Value:
    return tensor.empty(b, type or model.type, tensor.dynamic_sizes(b, model))


class Rebuilder:
    def __init__(self, kernel: linalg.GenericOp, b: Legalizer) -> None:
        self.kernel = kernel
        self.b = b
        self.sources = dict[Value, IndexedTensor](
            zip(kernel.body.arguments, sources_of(kernel), strict=True)
        )
        """The values of the body that are elements of a tensor; for an output, its old ones."""
        self.output = sources_of(kernel)[-1]
        self.accumulator: Value = kernel.body.arguments[-1]

    @cached_property
    def value(self) -> Kernel:
        """The kernel as the algebra sees it, for one with one result."""
        return KernelReader(self.kernel).kernel

    @property
    def root(self) -> Value:
        return self.kernel.yielded[0]

    @property
    def has_pure_body(self) -> bool:
        return all(is_pure(op, self.b.symbols) for op in [*self.kernel.body][:-1])

    def where_absent(self, elements: Iterable[Value]) -> Absence:
        return Absence(self.kernel, elements, self.b.symbols)

    def replace(self, results: Value | Sequence[Value]) -> None:
        self.b.replace(self.kernel, results)

    def accumulate(self, root: Value) -> Value:
        """A kernel with the same loops and output, which yields `root`."""
        return self.build(self.output, lambda body: body.accumulating()[root])

    def sizes(self, loops: Iterable[int]) -> list[Mixed]:
        """Those that are not static are asked for where the builder is."""
        known, holders = read_nest(self.kernel).sizes, self.kernel.loop_sources()
        return [tensor.dim(self.b, *holders[n]) if known[n] == DYNAMIC else known[n] for n in loops]

    @property
    def reduction_loops(self) -> list[int]:
        """Those in which an element of the output may come up again."""
        plain = self.output.map.results
        return [loop for loop in range(self.kernel.loop_count) if AffineDim(loop) not in plain]

    def needs(self, root: Value, known: Iterable[Value] = ()) -> list[Value]:
        """`root` and the values of the body that it is computed from, operands first."""
        stops = set(known)
        found: dict[Value, None] = {}
        pending = [(root, False)]
        while pending:
            value, expanded = pending.pop()
            if expanded:
                found[value] = None
            elif value not in found and value not in stops and value.block is self.kernel.body:
                pending.append((value, True))
                if value.op and value not in self.sources:
                    pending += [(operand, False) for operand in reversed(inputs_of(value.op))]
        return list(found)

    def elements(self, root: Value) -> list[Value]:
        """Those that `root` is computed from."""
        return [value for value in self.needs(root) if value in self.sources]

    def sparse_inputs(self, root: Value) -> list[Value]:
        found = self.elements(root)
        return [v for v in found if self.sources[v].is_sparse and v is not self.accumulator]

    def loops_of(self, root: Value, ignoring: Iterable[Value] = ()) -> list[int]:
        """Those that `root` varies with, in an order that suits its operands."""
        needed = self.needs(root, ignoring)
        sources = [self.sources[value] for value in needed if value in self.sources]
        sources.sort(key=lambda source: (not source.is_sparse, -len(source.loops)))
        asked = [v.op.dim.value for v in needed if isinstance(v.op, linalg.IndexOp)]
        return list(dict.fromkeys([*(n for source in sources for n in source.loops), *asked]))

    def hoisted(self, root: Value) -> Value | None:
        """Computes a value of the body where the builder is, unless it varies with the loops."""
        scalars = {element: self.sources[element].tensor for element in self.elements(root)}
        if self.loops_of(root) or any(e.type is not v.type for e, v in scalars.items()):
            return None
        for value in self.needs(root, scalars):
            if value.op and value not in scalars:
                self.b.clone(value.op, scalars)
        return scalars.get(root, root)

    def over(self, loops: Sequence[int], element: Type, encoding: Encoding | None) -> IndexedTensor:
        """A new tensor with a dimension for each of these loops."""
        sizes = self.sizes(loops)
        type = TensorType(static_part(sizes), element, encoding if loops else None)
        fresh = tensor.empty(self.b, type, dynamic_part(sizes))
        return IndexedTensor(fresh, AffineMap.projection(self.kernel.loop_count, loops))

    def store(self, value: Value, loops: Sequence[int]) -> Value:
        """Computes a value of the body into a sparse tensor, from which later kernels read it."""
        leaders = [self.sources[element] for element in self.sparse_inputs(value)]
        dense_first = any(
            leader.loops[:1] == [*loops[:1]] and leader.spans(loops[0]) for leader in leaders
        )
        element = _STORED_AS.get(value.type, value.type)
        encoding = plain_encoding(range(len(loops)), dense_first=dense_first)
        target = self.over(loops, element, encoding)
        stored = self.build(target, lambda body: arith.cast(self.b, body[value], element), loops)
        self.sources[value] = target._replace(tensor=stored)
        return stored

    def build(
        self,
        output: IndexedTensor,
        compute: Callable[[BodyBuilder], Value],
        loops: Iterable[int] | None = None,
        *,
        legalized: bool = False,
    ) -> Value:
        """A kernel over `loops`, by default all, which yields what `compute` builds."""
        b, kept = self.b, sorted(range(self.kernel.loop_count) if loops is None else loops)
        body = BodyBuilder(self, kept, linalg.scalar_type(output.tensor))
        with b.at(end_of(body.block)):
            linalg.yield_(b, [compute(body)])
        rulers = self._rulers(kept, [*body.inputs, output])
        for ruler in rulers:
            body.read(ruler)
        renumbered = [
            AffineDim(kept.index(loop)) if loop in kept else AffineConstant(0)
            for loop in range(self.kernel.loop_count)
        ]
        maps = [
            AffineMap(len(kept), 0, source.map.substitute(renumbered))
            for source in (*body.inputs, output)
        ]
        distinct = output.map.results
        kinds = [linalg.PARALLEL if AffineDim(n) in distinct else linalg.REDUCTION for n in kept]
        built = linalg.generic(
            b,
            [source.tensor for source in body.inputs],
            [output.tensor],
            maps,
            kinds,
            region=Region(body.block),
            attributes={LEGALIZED: UNIT} if legalized else {},
        )
        self._pass_on_pins(built, None if loops is None else kept)
        b.free(*(ruler.tensor for ruler in rulers))
        return built.result

    def _pass_on_pins(self, built: Op, loops: Sequence[int] | None) -> None:
        """A kernel over all loops takes the old one's place. Others take only its order."""
        pins = self.b.pins_of(self.kernel)
        if not is_sparse_kernel(built):
            if loops is None and pins != UNPINNED:
                built.warn("the schedule does not apply to a result that needs no sparse operand")
        elif loops is None:
            write_pins(built, pins)
        elif pins.order:
            write_pins(built, Pins(tuple(loops.index(n) for n in pins.order if n in loops)))

    def _rulers(
        self, loops: Sequence[int], operands: Sequence[IndexedTensor]
    ) -> list[IndexedTensor]:
        """A loop takes its size from an operand, so one without any gets a vector to go by."""
        sized = {subscript for operand in operands for subscript in operand.map.results}
        return [self.over([n], i1, None) for n in loops if AffineDim(n) not in sized]


class BodyBuilder:
    """That of a new kernel. `body[value]` computes a value of the old one where the builder is."""

    def __init__(self, rebuilder: Rebuilder, loops: Sequence[int], element: Type) -> None:
        self.rebuilder = rebuilder
        self.loops = loops
        self.block = Block([element], rebuilder.b.loc)
        self.accumulator: Value = self.block.arguments[0]
        self.inputs: list[IndexedTensor] = []
        self.values: dict[Value, Value] = {}

    def read(self, source: IndexedTensor) -> Value:
        """Makes `source` an input."""
        self.inputs.append(source)
        type = linalg.scalar_type(source.tensor)
        return self.block.add_argument(type, self.rebuilder.b.loc, len(self.inputs) - 1)

    def accumulating(self) -> BodyBuilder:
        """The old output's element stands for the new one's."""
        self.values[self.rebuilder.accumulator] = self.accumulator
        return self

    def __getitem__(self, root: Value) -> Value:
        b = self.rebuilder.b
        for value in self.rebuilder.needs(root, self.values):
            if value in self.values:
                continue
            if value in self.rebuilder.sources:
                with b.at(start_of(self.block)):
                    element = self.read(self.rebuilder.sources[value])
                    self.values[value] = arith.cast(b, element, value.type)
            elif isinstance(value.op, linalg.IndexOp):
                with b.at(start_of(self.block)):
                    self.values[value] = linalg.index(b, self.loops.index(value.op.dim.value))
            else:
                assert value.op is not None
                b.clone(value.op, self.values)
        return self.values.get(root, root)
