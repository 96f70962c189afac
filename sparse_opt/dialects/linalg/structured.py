"""What all structured ops share: a nest of loops whose body sees one element of each operand."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.linalg.attributes import REDUCTION, SCHEDULE
from sparse_opt.ir import (
    DYNAMIC,
    IN_PLACE,
    AffineBinary,
    AffineDim,
    AffineExpr,
    AffineMap,
    Attr,
    Block,
    BlockArgument,
    Body,
    Folded,
    IntegerAttr,
    MemRefType,
    Op,
    Operands,
    Result,
    Results,
    TensorType,
    Type,
    UnrankedMemRefType,
    UnrankedTensorType,
    Value,
    element_type,
    i64,
    index_attr,
)
from sparse_opt.ir.constraints import INDEX, MEMREF, TENSOR
from sparse_opt.ir.diagnostics import plural
from sparse_opt.ir.effects import READ, WRITE, Effect
from sparse_opt.ir.traits import PURE, RECURSIVE_EFFECTS, TERMINATOR


def shape_of(value: Value) -> tuple[int, ...]:
    """The sizes that an indexing map subscripts. A vector, like a scalar, has none."""
    return value.type.shape if isinstance(value.type, TensorType | MemRefType) else ()


def scalar_type(value: Value) -> Type:
    """The type in which the body sees an operand."""
    return value.type.element if isinstance(value.type, TensorType | MemRefType) else value.type


class StructuredOp(Op, traits=[RECURSIVE_EFFECTS]):
    """`operands`, `indexing_maps` and `body.arguments` run in step: inputs first, then outputs."""

    inputs = Operands()
    outputs = Operands(TENSOR | MEMREF)
    result_tensors = Results(TENSOR)
    region = Body()

    @property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        """For each operand, the map from the loops to its subscripts."""
        raise NotImplementedError

    @property
    def iterator_types(self) -> tuple[str, ...]:
        """`PARALLEL` or `REDUCTION` for each loop."""
        raise NotImplementedError

    @property
    def body(self) -> Block:
        return self.region.entry

    @property
    def yielded(self) -> list[Value]:
        """What the body stores in each output."""
        return self.body.terminator.operands

    @property
    def input_arguments(self) -> list[BlockArgument]:
        return self.body.arguments[: len(self.inputs)]

    @property
    def output_arguments(self) -> list[BlockArgument]:
        return self.body.arguments[len(self.inputs) :]

    @property
    def loop_count(self) -> int:
        return len(self.iterator_types)

    @property
    def has_reduction(self) -> bool:
        return REDUCTION in self.iterator_types

    @property
    def has_schedule(self) -> bool:
        """If so, rewrites leave it its loops and operands, which the schedule is about."""
        return SCHEDULE in self.attributes

    @property
    def is_on_tensors(self) -> bool:
        types = self.operand_types
        return any(isinstance(type, TensorType) for type in types) and not any(
            isinstance(type, MemRefType) for type in types
        )

    @property
    def is_on_buffers(self) -> bool:
        types = self.operand_types
        return any(isinstance(type, MemRefType) for type in types) and not any(
            isinstance(type, TensorType) for type in types
        )

    @property
    def uses_indices(self) -> bool:
        return any(isinstance(op, IndexOp) for op in self.body)

    def reads_operand(self, position: int) -> bool:
        """Whether the body looks at the elements of that operand."""
        arguments = self.body.arguments
        return position < len(arguments) and bool(arguments[position].users)

    def covers_operand(self, position: int) -> bool:
        """Whether the loops reach every element, unlike on a diagonal or in an empty reduction."""
        map = self.indexing_maps[position]
        if not map.is_projected_permutation:
            return False
        own = {subscript.position for subscript in map.results if isinstance(subscript, AffineDim)}
        sizes = (size for loop, size in enumerate(self.static_loop_ranges()) if loop not in own)
        return all(size not in (0, DYNAMIC) for size in sizes)

    def loop_sources(self) -> list[tuple[Value, int]]:
        """For each loop, the first operand and dimension that it alone subscripts."""
        found: dict[int, tuple[Value, int]] = {}
        for operand, map in zip(self.operands, self.indexing_maps, strict=True):
            for dimension, subscript in enumerate(map.results):
                if isinstance(subscript, AffineDim):
                    found.setdefault(subscript.position, (operand, dimension))
        return [found[loop] for loop in sorted(found)]

    def static_loop_ranges(self) -> list[int]:
        """The size of each loop's source, which may be `DYNAMIC`."""
        return [shape_of(operand)[dimension] for operand, dimension in self.loop_sources()]

    def effects(self) -> Sequence[Effect]:
        first_output = len(self.inputs)
        effects = []
        for position, operand in enumerate(self.operands):
            if isinstance(operand.type, MemRefType):
                if position < first_output or self.reads_operand(position):
                    effects.append(Effect(READ, operand))
                if position >= first_output:
                    effects.append(Effect(WRITE, operand))
        return effects

    def is_speculatable(self) -> bool:
        return self.is_on_tensors and all(op.is_speculatable() for op in self.body)

    def fold(self) -> Folded:
        """Looks through casts of memrefs."""
        changed = False
        for position, operand in enumerate(self.operands):
            cast = operand.op
            if (
                cast
                and cast.name == "memref.cast"
                and isinstance(cast.operands[0].type, MemRefType)
            ):
                self.set_operand(position, cast.operands[0])
                changed = True
        return IN_PLACE if changed else None

    def argument_names(self, region: object) -> Sequence[tuple[Value, str]]:
        inputs = len(self.inputs)
        return [(a, "in" if a.index < inputs else "out") for a in self.body.arguments]

    def verify_signature(self) -> None:
        self._verify_operands()
        self._verify_maps()
        self._verify_sizes()

    def _verify_operands(self) -> None:
        if any(isinstance(t, UnrankedTensorType | UnrankedMemRefType) for t in self.operand_types):
            raise self.error("needs operands of known rank")
        if self.operands and not (self.is_on_tensors or self.is_on_buffers):
            raise self.error("must work on tensors only, or on memrefs only")
        tensors = [value.type for value in self.outputs if isinstance(value.type, TensorType)]
        if tensors != self.result_types:
            wanted = ", ".join(map(str, tensors))
            raise self.error(f"must give the types of its tensor outputs: ({wanted})")

    def _verify_maps(self) -> None:
        maps, loops = self.indexing_maps, self.loop_count
        if len(maps) != len(self.operands):
            found = plural(len(maps), "indexing map")
            raise self.error(f"has {plural(len(self.operands), 'operand')}, but {found}")
        for n, (operand, map) in enumerate(zip(self.operands, maps, strict=True)):
            if map.symbol_count:
                raise self.error(f"cannot have symbols in indexing map #{n}")
            if map.dim_count != loops:
                raise self.error(
                    f"has {plural(loops, 'loop')}, but indexing map #{n} takes {map.dim_count}"
                )
            if len(map.results) != len(shape_of(operand)):
                found = plural(len(map.results), "subscript")
                raise self.error(f"gives {found} to operand #{n}, which is {operand.type}")
        if len(self.loop_sources()) != loops:
            raise self.error("has a loop of unknown size; each must be a whole subscript somewhere")

    def _verify_sizes(self) -> None:
        ranges = self.static_loop_ranges()
        if DYNAMIC in ranges:
            return
        first, last = [0] * len(ranges), [size - 1 for size in ranges]
        for n, (operand, map) in enumerate(zip(self.operands, self.indexing_maps, strict=True)):
            for dimension, size in enumerate(shape_of(operand)):
                subscript = map.results[dimension]
                if size in (DYNAMIC, 0) or _divides_by_zero(subscript):
                    continue
                low, high = sorted((subscript.evaluate(first), subscript.evaluate(last)))
                if (
                    low < 0
                    or high >= size
                    or (isinstance(subscript, AffineDim) and high < size - 1)
                ):
                    raise self.error(
                        f"runs from {low} to {high} in dimension {dimension} of operand #{n},"
                        f" whose size is {size}"
                    )

    def verify(self) -> None:
        wanted = [scalar_type(operand) for operand in self.operands]
        if self.body.argument_types != wanted:
            listed = ", ".join(map(str, wanted))
            raise self.error(f"needs a body that takes an element of each operand: ({listed})")
        if not isinstance(self.body.last, YieldOp):
            raise self.error("needs a body that ends in linalg.yield")


def _divides_by_zero(subscript: AffineExpr) -> bool:
    if not isinstance(subscript, AffineBinary):
        return False
    try:
        subscript.evaluate([0] * (max(subscript.dims, default=0) + 1))
    except ZeroDivisionError:
        return True
    return False


class YieldOp(Op, name="linalg.yield", traits=[PURE, TERMINATOR]):
    syntax = "($values^)? attr-dict (`:` type($values)^)?"
    values = Operands()

    def verify(self) -> None:
        parent = self.parent_op
        if not isinstance(parent, StructuredOp):
            raise self.error("must end the body of a linalg op")
        wanted = [element_type(output.type) for output in parent.outputs]
        if self.operand_types != wanted:
            listed = ", ".join(map(str, wanted))
            raise self.error(f"must give an element of each output: ({listed})")


class IndexOp(Op, name="linalg.index", traits=[PURE]):
    syntax = "$dim attr-dict `:` type($position)"
    dim = Attr(IntegerAttr, where=("an i64 from 0 up", lambda a: a.type is i64 and a.value >= 0))
    position = Result(INDEX)

    def verify(self) -> None:
        parent = self.parent_op
        if not isinstance(parent, StructuredOp):
            raise self.error("must stand directly in the body of a linalg op")
        if self.dim.value >= parent.loop_count:
            loops = plural(parent.loop_count, "loop")
            raise self.error(f"asks for loop {self.dim.value}, but {parent.name} has {loops}")

    def fold(self) -> Folded:
        parent = self.parent_op
        if isinstance(parent, StructuredOp) and parent.static_loop_ranges()[self.dim.value] == 1:
            return index_attr(0)
        return None
