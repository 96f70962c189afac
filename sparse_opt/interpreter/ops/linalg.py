"""Structured ops: the body runs at each point of the loops, in lexicographic order."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sparse_opt.dialects import bufferization, linalg, tensor
from sparse_opt.formats import has_sparse_level, is_sparse
from sparse_opt.interpreter.absence import Absent, absent, may_give_nothing
from sparse_opt.interpreter.elements import Array, Shape, constant_value
from sparse_opt.interpreter.entries import Entries, apply_map, points_of
from sparse_opt.interpreter.faults import Fault
from sparse_opt.interpreter.machine import Frame, Function, Values, runs
from sparse_opt.interpreter.memory import View, check_subscripts, spell_shape
from sparse_opt.interpreter.ops import whole_tensors  # noqa: F401 - it registers its handlers
from sparse_opt.interpreter.partial_sums import SummedOutput, is_narrow
from sparse_opt.interpreter.support import active_points, overwrites_output
from sparse_opt.interpreter.tensors import SparseTensor, Tensor, converted, copied, from_entries
from sparse_opt.ir import AffineDim, Op, TensorType, Value

MOST_POINTS_TO_VISIT_BLINDLY = 256
_POINTS_AT_ONCE = 1 << 14


class _Dense:
    """An operand that is a plain tensor or a memref. An element's key is its address."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.get: Function = view.buffer.data.item
        self.put: Function = view.buffer.data.__setitem__

    def clear(self) -> None:
        self.view.write(0)

    def keys(self, subscripts: Array, *, writes: bool) -> list[Any]:
        view = self.view
        keys: list[int] = (subscripts @ np.array(view.strides, np.int64) + view.offset).tolist()
        view.buffer.touch("writes" if writes else "reads", keys)
        return keys


class _Sparse:
    """An element's key is its coordinates."""

    def __init__(self, operand: SparseTensor) -> None:
        self.stored = operand.entries().sums(operand.levels.element)
        self._nothing = absent(operand.levels.element)

    def keys(self, subscripts: Array, *, writes: bool) -> list[Any]:
        return list(map(tuple, subscripts.tolist()))

    def clear(self) -> None:
        self.stored.clear()

    def get(self, key: Shape) -> Any:
        return self.stored.get(key, self._nothing)

    def put(self, key: Shape, value: Any) -> None:
        if isinstance(value, Absent):
            self.stored.pop(key, None)
        else:
            self.stored[key] = value


class _Scalar:
    def __init__(self, value: Any) -> None:
        self.get: Function = lambda _: value

    def keys(self, subscripts: Array, *, writes: bool) -> list[Any]:
        return [None] * len(subscripts)


def _access(value: Any) -> Any:
    if isinstance(value, View):
        return _Dense(value)
    return _Sparse(value) if isinstance(value, SparseTensor) else _Scalar(value)


def _unless_absent(put: Function) -> Function:
    return lambda key, value: isinstance(value, Absent) or put(key, value)


def _shape(value: Any) -> Shape:
    return value.shape if isinstance(value, View | SparseTensor) else ()


def _loop_ranges(op: linalg.StructuredOp, operands: Values) -> Shape:
    ranges: dict[int, int] = {}
    for number, (value, map) in enumerate(zip(operands, op.indexing_maps, strict=True)):
        for size, subscript in zip(_shape(value), map.results, strict=True):
            if (
                isinstance(subscript, AffineDim)
                and ranges.setdefault(subscript.position, size) != size
            ):
                raise Fault(
                    f"runs loop {subscript.position} {ranges[subscript.position]} times, "
                    f"but operand #{number} has the shape {spell_shape(_shape(value))}"
                )
    return tuple(ranges[loop] for loop in range(op.loop_count))


def _all_points(ranges: Shape) -> Iterator[Array]:
    if not ranges:
        yield np.zeros((1, 0), np.int64)
        return
    total = math.prod(ranges)
    for start in range(0, total, _POINTS_AT_ONCE):
        numbers = np.arange(start, min(start + _POINTS_AT_ONCE, total))
        yield np.stack(np.unravel_index(numbers, ranges), 1)


def _custom_reduction(op: linalg.StructuredOp, output: int) -> Op | None:
    """The sparse_tensor.reduce that accumulates into an output, if one does."""
    step = op.yielded[output].op
    is_custom = step is not None and step.name == "sparse_tensor.reduce"
    return step if step and is_custom and op.output_arguments[output] in step.operands else None


def _is_new_array(output: Value) -> bool:
    """Whether it has a place for every element, and nothing has been put there."""
    op = output.op
    is_blank = isinstance(op, bufferization.AllocTensorOp) and op.copy is None
    return (is_blank or isinstance(op, tensor.EmptyOp)) and not has_sparse_level(output.type)


class _Kernel:
    def __init__(self, op: linalg.StructuredOp, frame: Frame) -> None:
        self.op = op
        self.frame = frame
        self.memory = frame.memory
        self.body = frame.body(op.region)
        self.first_output = len(op.inputs)
        indices = [inner for inner in op.body if isinstance(inner, linalg.IndexOp)]
        self.indexed_loops = [inner.dim.value for inner in indices]
        self.set_indices = frame.writer(inner.result for inner in indices)

    def run(self, *given: Any) -> list[Tensor]:
        op, first = self.op, self.first_output
        ranges = _loop_ranges(op, given)
        operands = [*given[:first], *(self._start(n, old) for n, old in enumerate(given[first:]))]
        accesses = list(map(_access, operands))
        for number, value in enumerate(op.yielded, first):
            if may_give_nothing(value) and not op.reads_operand(number):
                accesses[number].clear()
        if not self._fill(operands):
            summing = [*accesses[:first], *map(self._summing, op.outputs, accesses[first:])]
            for points in self._points(ranges, accesses):
                self._visit(points, operands, summing)
        results = zip(op.results, operands[first:], accesses[first:], strict=False)
        return [self._finish(*result) for result in results]

    def _summing(self, output: Value, access: Any) -> Any:
        """A trial rounds at each step, as the loops do that it is compared with."""
        is_sum = self.op.has_reduction and self.op.results and is_narrow(linalg.scalar_type(output))
        return SummedOutput(access) if is_sum and not self.frame.machine.is_trial else access

    def _start(self, output: int, old: Tensor) -> Tensor:
        """What an output holds before the first point."""
        given, custom = self.op.outputs[output], _custom_reduction(self.op, output)
        # The identity is one of the things that a new tensor may hold.
        if custom and _is_new_array(given) and not (old.shape and self.frame.machine.contrary):
            start = self.memory.allocate(old.shape, custom.result.type)
            start.write(self._invariant(custom.operands[2]))
            return converted(self.memory, start, given.type)
        is_array = isinstance(old, View) and isinstance(given.type, TensorType)
        return copied(self.memory, old) if is_array else old

    def _invariant(self, value: Value) -> Any:
        if value.constant is not None:
            return constant_value(value.constant)
        if value.op is None and value.block is self.op.body:
            value = self.op.operands[value.index]
        (found,) = self.frame.reader([value])()
        if found is None or _shape(found):
            raise Fault("needs an identity for its reduction that is the same at every point")
        return found.load() if isinstance(found, View) else found

    def _fill(self, operands: Values) -> bool:
        """Filling a buffer needs no loop."""
        if not isinstance(self.op, linalg.FillOp) or not isinstance(operands[1], View):
            return False
        if operands[1].buffer.data.dtype == object or isinstance(operands[0], View):
            return False
        operands[1].write(self.body([operands[0], 0])[0])
        return True

    def _points(self, ranges: Shape, accesses: Sequence[Any]) -> Iterator[Array]:
        inputs = enumerate(accesses[: self.first_output])
        stored = {n: access.stored for n, access in inputs if isinstance(access, _Sparse)}
        is_large = math.prod(ranges) > MOST_POINTS_TO_VISIT_BLINDLY
        active = active_points(self.memory, self.op, ranges, stored) if is_large else None
        if active is None:
            if math.prod(ranges) > self.memory.steps_left:
                self.memory.spend(math.prod(ranges))
            return _all_points(ranges)
        if overwrites_output(self.op):
            accesses[-1].clear()
        return iter([points_of(active, len(ranges))])

    def _visit(self, points: Array, operands: Values, accesses: Sequence[Any]) -> None:
        first, body, columns = self.first_output, self.body, []
        for number, map in enumerate(self.op.indexing_maps):
            subscripts, shape = apply_map(map, points), _shape(operands[number])
            outside = ((subscripts < 0) | (subscripts >= np.array(shape, np.int64))).any(axis=1)
            if outside.any():
                check_subscripts(subscripts[outside][0].tolist(), shape)
            columns.append(accesses[number].keys(subscripts, writes=number >= first))
        getters = [access.get for access in accesses]
        putters = [
            _unless_absent(access.put) if may_give_nothing(value) else access.put
            for access, value in zip(accesses[first:], self.op.yielded, strict=True)
        ]
        for indices, *keys in zip(points[:, self.indexed_loops].tolist(), *columns, strict=True):
            if indices:
                self.set_indices(indices)
            values = body([get(key) for get, key in zip(getters, keys, strict=False)])
            for put, key, value in zip(putters, keys[first:], values, strict=False):
                put(key, value)

    def _finish(self, result: Value, output: Tensor, access: Any) -> Tensor:
        if isinstance(output, View):
            return output
        entries = Entries.of_dict(output.shape, access.stored, output.levels.element).sorted()
        if overwrites_output(self.op) and not any(is_sparse(v.type) for v in self.op.inputs):
            entries = entries.nonzeros()
        return from_entries(self.memory, result.type, entries)


@runs(linalg.StructuredOp, listed=True)
def _structured(op: linalg.StructuredOp, frame: Frame) -> Function:
    return _Kernel(op, frame).run


@runs(linalg.IndexOp, listed=True)
def _index(op: linalg.IndexOp, frame: Frame) -> Function:
    """The kernel has set it already."""
    return frame.reader(op.results)
