"""Follows the contents of tensors through one function, before anything is decided."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from sparse_opt.bufferize.accesses import Model, OperandEffect, is_blank, works_in_step
from sparse_opt.bufferize.alias_sets import Write
from sparse_opt.bufferize.flow import Use, is_loop, ops_in_order, receivers
from sparse_opt.bufferize.options import is_tensor
from sparse_opt.bufferize.timeline import Read, Timeline
from sparse_opt.dialects import tensor
from sparse_opt.formats.encoding import encoding_of
from sparse_opt.ir import Op, Value


def _surely_runs(op: Op) -> bool:
    if op.name != "scf.for":
        return False
    lower, upper = (bound.constant_int for bound in op.operands[:2])
    return lower is not None and upper is not None and 0 <= lower < upper


class Contents:
    def __init__(self, scope: Op, model_of: Callable[[Op], Model]) -> None:
        self.timeline = Timeline(scope)
        self.ops = ops_in_order(scope)
        self.accesses: dict[Use, OperandEffect] = {}
        """For each tensor operand, from last to first."""
        self.sources: dict[Value, list[Use]] = {}
        """The operands whose buffer a value may share."""
        self.needed: set[Value] = set()
        """The values whose contents something reads."""
        self._written_at: dict[Value, int] = {}
        self._blank: set[Value] = set()
        self._origins: dict[Value, Value] = {}
        for op in reversed(self.ops):
            for use in reversed(tensor_uses(op)):
                self._describe(use, model_of(op)(*use))
        for op in self.ops:
            for result in op.results:
                if is_tensor(result.type):
                    self._trace(result)

    def _describe(self, use: Use, access: OperandEffect) -> None:
        if _surely_runs(use.op):
            access = access._replace(reads=receivers(use)[0] in self.needed)
        self.accesses[use] = access
        for alias in access.aliases:
            self.sources.setdefault(alias, []).append(use)
        if self.needs_contents(use):
            self.needed.add(use.value)

    def needs_contents(self, use: Use) -> bool:
        """Whether the op reads its operand, or passes it on to one that does."""
        access = self.accesses[use]
        return access.reads or (not access.writes and any(a in self.needed for a in access.aliases))

    def _trace(self, result: Value) -> None:
        assert result.op is not None
        sources = self.sources.get(result, [])
        accesses = [self.accesses[use] for use in sources]
        is_update = len(sources) == 1 and (accesses[0].exact or result.op.name == "scf.for")
        if is_update and _keeps_positions(result, sources[0].value):
            self._origins[result] = self.origin(sources[0].value)
        if not sources or any(access.writes or access.reads for access in accesses):
            if is_blank(result):
                self._blank.add(result)
            return
        self._written_at[result] = min(self.written_at(use.value) for use in sources)
        if all(use.value in self._blank for use in sources):
            self._blank.add(result)

    def written_at(self, value: Value) -> int:
        return self._written_at.get(value) or self.timeline.birth(value)

    def is_blank(self, value: Value) -> bool:
        return value in self._blank

    def origin(self, value: Value) -> Value:
        """The first tensor of which `value` is an update, element for element."""
        return self._origins.get(value, value)

    def reads(self) -> Iterator[Read]:
        for use, access in self.accesses.items():
            start = self.written_at(use.value)
            if use.value not in self._blank:
                matters = self.needs_contents(use)
            elif access.through:
                matters, start = True, self.timeline.enter[use.op] - 1
            else:
                # A blank sparse tensor is all zeros, and what fills it relies on that.
                is_used = access.writes or self.needs_contents(use)
                matters = is_used and encoding_of(use.value.type) is not None
            if matters:
                yield self.timeline.read(use, start, self._end_of_reading(use.op, access))

    def _end_of_reading(self, op: Op, access: OperandEffect) -> int:
        if access.through:
            return self.timeline.last_use(op.result, access.through)
        only_hands_over = is_loop(op) and access.aliases and not access.writes
        return self.timeline.enter[op] if only_hands_over else self.timeline.leave[op]

    def spoils(self, write: Write, read: Read) -> bool:
        """Whether a write, at a time when the read's contents must last, changes what it sees."""
        writer, reader = write.use, read.use
        if write.time <= read.repeats_after:
            if writer == reader or self.timeline.are_exclusive(reader.op, writer.op):
                return False
            if (
                writer.op is reader.op
                and self.origin(writer.value) is self.origin(reader.value)
                and works_in_step(reader.op, reader.position, writer.position)
            ):
                return False
        return not self._updates_slice(writer, reader)

    def _updates_slice(self, writer: Use, reader: Use) -> bool:
        """Whether the two belong to taking a slice out, changing it, and putting it back."""
        if isinstance(reader.op, tensor.SliceInsertionOp) and reader.position == 1:
            if isinstance(writer.op, tensor.ParallelInsertSliceOp):
                return True
            return self._lies_in_target(writer.value, reader.op)
        if isinstance(writer.op, tensor.SliceInsertionOp):
            source = writer.op.source
            return reader.value is source and self._lies_in_target(source, writer.op, nested=False)
        return False

    def _lies_in_target(
        self, value: Value, insertion: tensor.SliceInsertionOp, *, nested: bool = True
    ) -> bool:
        """Whether `value` comes from the very slice that `insertion` overwrites."""
        while slice := self.origin(value).defined_by(tensor.ExtractSliceOp):
            if slice.source is insertion.dest and slice.box.same_as(insertion.box):
                return True
            if not nested:
                break
            value = slice.source
        return False


def _keeps_positions(result: Value, source: Value) -> bool:
    return result.type is source.type or isinstance(result.op, tensor.CastOp)


def tensor_uses(op: Op) -> list[Use]:
    return [Use(op, n) for n, value in enumerate(op.operands) if is_tensor(value.type)]
