"""The sizes and entries of a function's tensors: from types and statistics, or else assumed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from sparse_opt.dialects import bufferization, func, linalg, scf, sparse_tensor, tensor
from sparse_opt.dialects.scf.flow import channels
from sparse_opt.formats import encoding_of, has_sparse_level
from sparse_opt.ir import DYNAMIC, AffineDim, DictionaryAttr, Malformed, TensorType, Value
from sparse_opt.planner.statistics import STATISTICS, Statistics
from sparse_opt.planner.tensors import LARGE, SMALL, Dimension, Tensor

Axis = tuple[Value, int]

_COPIES = (sparse_tensor.ConvertOp, tensor.CastOp)


def read_statistics(function: func.FuncOp) -> dict[Value, Statistics]:
    found: dict[Value, Statistics] = {}
    marks = () if function.is_declaration else function.arg_attrs or ()
    for position, given in enumerate(marks):
        if isinstance(given, DictionaryAttr) and STATISTICS in given.mapping:
            argument = function.arguments[position]
            try:
                if not isinstance(argument.type, TensorType):
                    raise Malformed("only a tensor of known rank has any")
                found[argument] = Statistics.read(given.mapping[STATISTICS], argument.type.rank)
            except Malformed as fault:
                problem = f"has malformed statistics on argument {position}: {fault.message}"
                raise function.error(problem) from None
    return found


class Shapes:
    def __init__(self, function: func.FuncOp, statistics: Mapping[Value, Statistics]) -> None:
        self._statistics = statistics
        self._sources: dict[Value, Value] = {}
        """For a copy or a value that a loop carries, the tensor that it starts as."""
        self._classes: dict[Axis, list[Axis]] = {}
        """The axes that have to be equally long."""
        self._dimensions: dict[Axis, Dimension] = {}
        self._tensors: dict[Value, Tensor] = {}
        for op in function.walk():
            if isinstance(op, linalg.StructuredOp):
                self._join_loops(op)
            elif isinstance(op, _COPIES):
                self._join_tensors(op.result, op.operands[0])
            elif isinstance(op, bufferization.AllocTensorOp) and op.copy:
                self._join_tensors(op.result, op.copy)
            elif isinstance(op, scf.ForOp | scf.WhileOp | scf.IfOp):
                for channel in channels(op):
                    for group in channel.receivers if channel.senders else ():
                        for receiver, sent in zip(group, channel.all_sent(), strict=False):
                            self._join_tensors(receiver, sent[0])

    def _join_loops(self, op: linalg.StructuredOp) -> None:
        first: dict[int, Axis] = {}
        for operand, map in zip(op.operands, op.indexing_maps, strict=True):
            for dim, subscript in enumerate(map.results):
                if isinstance(subscript, AffineDim):
                    self._join((operand, dim), first.setdefault(subscript.position, (operand, dim)))
        for result, output in zip(op.results, op.outputs, strict=False):
            for dim in range(len(linalg.shape_of(result))):
                self._join((result, dim), (output, dim))

    def _join_tensors(self, value: Value, source: Value) -> None:
        if isinstance(value.type, TensorType) and isinstance(source.type, TensorType):
            self._sources[value] = source
            for dim in range(value.type.rank):
                self._join((value, dim), (source, dim))

    def _class(self, axis: Axis) -> list[Axis]:
        return self._classes.setdefault(axis, [axis])

    def _join(self, one: Axis, other: Axis) -> None:
        smaller, larger = sorted((self._class(one), self._class(other)), key=len)
        if smaller is not larger:
            larger += smaller
            self._classes.update(dict.fromkeys(smaller, larger))

    def dimension(self, value: Value, dim: int) -> Dimension:
        if (value, dim) not in self._dimensions:
            axes = self._class((value, dim))
            size = next(self._known_sizes(axes), None)
            found = self._assumed(axes) if size is None else Dimension(float(max(size, 1)))
            self._dimensions.update(dict.fromkeys(axes, found))
        return self._dimensions[value, dim]

    def _known_sizes(self, axes: list[Axis]) -> Iterator[int]:
        yield from (size for v, dim in axes if (size := linalg.shape_of(v)[dim]) != DYNAMIC)
        for value, dim in axes:
            if sizes := self._statistics.get(value, Statistics()).sizes:
                yield sizes[dim]

    def _assumed(self, axes: list[Axis]) -> Dimension:
        """Small only for the columns of a dense argument that no sparse tensor shares."""
        sparse = [(value, dim) for value, dim in axes if has_sparse_level(value.type)]
        is_width = any(value.op is None and dim > 0 for value, dim in axes)
        is_spanned = len(sparse) < len(axes) or not all(
            _layout(value).compressed[dim] for value, dim in sparse
        )
        return Dimension(SMALL if is_width and not sparse else LARGE, is_spanned)

    def tensor(self, value: Value) -> Tensor:
        if value not in self._tensors:
            type, origin = value.typed(TensorType), value
            sizes = [self.dimension(value, dim).size for dim in range(type.rank)]
            while origin not in self._tensors and origin in self._sources:
                origin = self._sources[origin]
            known = self._statistics.get(origin, Statistics())
            found = Tensor.given(type.element, encoding_of(type), sizes, known)
            source = self._tensors.get(origin)
            if source and source.is_sparse and found.is_sparse:
                found.entries, found.peaks = source.entries, source.peaks
            self._tensors[value] = found
        return self._tensors[value]


def _layout(value: Value) -> Tensor:
    type = value.typed(TensorType)
    return Tensor.given(type.element, encoding_of(type), [1] * type.rank, Statistics())
