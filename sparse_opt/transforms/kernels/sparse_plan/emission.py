"""Builds the linalg ops of a plan."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import cast

from sparse_opt.dialects import arith, complex, linalg, sparse_tensor, tensor
from sparse_opt.formats import is_sparse
from sparse_opt.ir import (
    DYNAMIC,
    AffineMap,
    Block,
    Builder,
    ComplexType,
    Op,
    Region,
    TensorType,
    Value,
    before,
    end_of,
    registry,
)
from sparse_opt.planner.formats import encoding_with
from sparse_opt.planner.semirings import Reduction
from sparse_opt.planner.steps import Contraction, Step
from sparse_opt.planner.tensors import Tensor
from sparse_opt.planner.terms import (
    Apply,
    Gate,
    Operation,
    Pattern,
    Read,
    Scalar,
    Term,
    nodes,
    reads,
)
from sparse_opt.sparsifier.reader import Site
from sparse_opt.storage.control import either
from sparse_opt.transforms.kernels.sparse_plan.reading import Written, is_shown, start_of

Fold = Callable[[Value, Value], Value]
"""From the output's element and a term to the new element."""


class Emitter:
    """For one kernel of the program, before which it builds."""

    def __init__(
        self, written: Written, values: dict[Tensor, Value], shared: dict[int, Value]
    ) -> None:
        """`shared` has the temporaries that are at hand, by the keys of their steps."""
        self._written, self._values, self._shared = written, values, shared
        self._b = Builder(before(written.op), written.op.loc)
        self.kernels: dict[linalg.GenericOp, Step] = {}

    def result(self, step: Step) -> Value:
        """What takes the place of the kernel's result."""
        (op, fold), reduction = self._written, step.contraction.reduction
        (output,) = op.outputs
        if step.careful and reduction:
            # Either way starts from zeros, so that the output need not be copied for the second.
            is_plain = fold is None or (fold.name == reduction.combiner and start_of(output) == 0)
            total = self._checked(step, lambda _: self._zeros_like(output))
            if is_plain and not is_shown(output):
                return total
            return self._elementwise(total, output, self._fold_as_written if fold else None)
        if fold:
            return self._kernel(step, lambda _: output, self._fold_as_written)
        if reduction and not is_sparse(output.type):
            output = self._filled(output, reduction)
        return self._kernel(step, lambda _: output, self._fold(reduction))

    # Tensors

    def _value(self, source: Tensor) -> Value:
        if (step := source.step) is None:
            return self._values[source]
        if step.key not in self._shared:
            self._shared[step.key] = self._checked(step, partial(self._new_temporary, step))
        return self._shared[step.key]

    def _checked(self, step: Step, start: Callable[[Sequence[Read]], Value]) -> Value:
        """Only a NaN can tell that a dense temporary has stood in for an absent entry."""
        fold = self._fold(step.contraction.reduction)
        quick = self._kernel(step, start, fold)
        if (careful := step.careful) is None:
            return quick

        def again() -> Value:
            outside, self._shared = self._shared, dict(self._shared)
            # Its result has to be laid out as the other is.
            careful.result = step.result
            value = self._kernel(careful, start, fold)
            self._shared = outside
            return value

        return either(self._b, self._has_nan(quick), quick.type, again, quick)

    def _has_nan(self, value: Value) -> Value:
        b, type = self._b, value.typed(TensorType)
        is_complex = isinstance(type.element, ComplexType)
        if type.rank:
            zero = linalg.fill(
                b, arith.zero(b, type.element), tensor.empty(b, type.replace(shape=()))
            )
            maps = [AffineMap.identity(type.rank), AffineMap.projection(type.rank, ())]
            kernel = linalg.generic(b, [value], [zero], maps, [linalg.REDUCTION] * type.rank)
            with b.at(end_of(kernel.body)):
                add = complex.add if is_complex else arith.addf
                linalg.yield_(b, [add(b, *reversed(kernel.body.arguments))])
            value = kernel.result
        total = tensor.extract(b, value)
        return complex.neq(b, total, total) if is_complex else arith.cmpf(b, "uno", total, total)

    def _new_temporary(self, step: Step, inputs: Sequence[Read]) -> Value:
        b, result, reduction = self._b, step.result, step.contraction.reduction
        sizes = []
        for index in result.subscripts:
            axes = [
                (self._value(read.tensor), read.subscripts.index(index))
                for read in inputs
                if index in read.subscripts
            ]
            source = min(axes, key=lambda axis: linalg.shape_of(axis[0])[axis[1]] == DYNAMIC)
            sizes.append(tensor.mixed_size(b, *source))
        shape = tuple(DYNAMIC if isinstance(size, Value) else size for size in sizes)
        shape = (1,) if _is_lone_entry(result) else shape
        type = TensorType(shape, result.type, encoding_with(result.tensor.compressed))
        empty = tensor.empty(b, type, [size for size in sizes if isinstance(size, Value)])
        return (
            self._filled(empty, reduction) if reduction and not result.tensor.is_sparse else empty
        )

    def _zeros_like(self, output: Value) -> Value:
        b, type = self._b, output.typed(TensorType)
        empty = tensor.empty(b, type, tensor.dynamic_sizes(b, output))
        return linalg.fill(b, arith.zero(b, type.element), empty)

    def _filled(self, output: Value, reduction: Reduction) -> Value:
        return linalg.fill(
            self._b, arith.number(self._b, reduction.identity, reduction.type), output
        )

    # Kernels

    def _kernel(
        self, step: Step, start: Callable[[Sequence[Read]], Value], fold: Fold | None
    ) -> Value:
        b, inputs = self._b, reads(step.contraction.factors)
        operands = [self._value(read.tensor) for read in inputs]
        output, order = start(inputs), step.loops.order
        # A number that may be absent is a sparse vector of length one, with a loop of its own.
        units = [read for read in (*inputs, step.result) if _is_lone_entry(read)]
        count = len(order) + len(units)
        subscripts = [
            [len(order) + units.index(read)]
            if read in units
            else [*map(order.index, read.subscripts)]
            for read in (*inputs, step.result)
        ]
        kinds = [linalg.PARALLEL if n in subscripts[-1] else linalg.REDUCTION for n in range(count)]
        maps = [AffineMap.projection(count, positions) for positions in subscripts]
        kernel = linalg.generic(b, operands, [output], maps, kinds)
        *elements, total = kernel.body.arguments
        with b.at(end_of(kernel.body)):
            term = self._product(step.contraction, dict(zip(inputs, elements, strict=True)))
            linalg.yield_(b, [fold(total, term) if fold else term])
        self.kernels[kernel] = step
        return kernel.result

    def _elementwise(self, input: Value, output: Value, fold: Fold | None) -> Value:
        b, rank = self._b, len(linalg.shape_of(output))
        maps = [AffineMap.identity(rank)] * 2
        kernel = linalg.generic(b, [input], [output], maps, [linalg.PARALLEL] * rank)
        term, total = kernel.body.arguments
        with b.at(end_of(kernel.body)):
            linalg.yield_(b, [fold(total, term) if fold else term])
        return kernel.result

    # Bodies

    def _product(self, contraction: Contraction, values: dict[Term, Value]) -> Value:
        for node in nodes(contraction.factors):
            if isinstance(node, Scalar):
                values[node] = cast("Value", node.source)
            elif isinstance(node, Apply):
                values[node] = self._applied(node.op, *(values[o] for o in node.operands))
            elif isinstance(node, Gate):
                values[node] = self._gated(values[node.mask], values[node.value])
        factors = [values[f] for f in contraction.factors if not isinstance(f, Pattern)]
        product = contraction.product
        value = reduce(partial(self._applied, product), factors) if product else factors[0]
        for pattern in contraction.factors:
            if isinstance(pattern, Pattern):
                value = self._gated(values[pattern.mask], value)
        return value

    def _applied(self, operation: Operation, *operands: Value) -> Value:
        op, _, inputs = cast("Site", operation.source)
        copy = self._b.clone(op, dict(zip(inputs, operands, strict=True)))
        copy.set_operands(operands[: len(op.operands)])  # The op may have taken one value twice.
        return copy.result

    def _gated(self, mask: Value, value: Value) -> Value:
        b = self._b
        both = Block([mask.type, value.type], b.loc)
        with b.at(end_of(both)):
            sparse_tensor.yield_(b, both.arguments[1])
        regions = [Region(both), Region(), Region()]
        return b.create(
            sparse_tensor.BinaryOp, mask, value, results=[value.type], regions=regions
        ).result

    def _fold_as_written(self, total: Value, term: Value) -> Value:
        op, fold = self._written
        assert fold is not None
        constants = (v.op for inner in fold.walk() for v in inner.operands if v.block is op.body)
        mapping: dict[Value, Value] = {}
        for constant in dict.fromkeys(constants):
            if constant and constant.result.constant is not None:
                self._b.clone(constant, mapping)
        mapping.update(
            (v, total if v is op.body.arguments[-1] else term) for v in fold.operands[:2]
        )
        return self._b.clone(fold, mapping).result

    def _fold(self, reduction: Reduction | None) -> Fold | None:
        if reduction is None:
            return None
        return partial(self._reduced if reduction.is_custom else self._combined, reduction)

    def _combined(self, reduction: Reduction, total: Value, term: Value) -> Value:
        kind: type[Op] | None = registry.find_op(reduction.combiner)
        assert kind is not None
        return self._b.value(kind, total, term, type=reduction.type)

    def _reduced(self, reduction: Reduction, total: Value, term: Value) -> Value:
        b, type = self._b, reduction.type
        kernel = b.block.parent_op
        assert kernel is not None
        with b.at(before(kernel)):
            identity = arith.number(b, reduction.identity, type)
        block = Block([type, type], b.loc)
        with b.at(end_of(block)):
            sparse_tensor.yield_(b, self._combined(reduction, *block.arguments))
        return b.create(
            sparse_tensor.ReduceOp, total, term, identity, results=[type], regions=[Region(block)]
        ).result


def _is_lone_entry(read: Read) -> bool:
    return read.tensor.is_sparse and not read.subscripts
