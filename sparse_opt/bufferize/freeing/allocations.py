"""Finds which values of a function are, or may be, one allocation, and what befalls each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from sparse_opt.bufferize.flow import (
    RUN_ONCE,
    WHILE,
    Use,
    carried_arguments,
    first_carried,
    receivers,
    returns,
)
from sparse_opt.bufferize.freeing.callees import Callees, Returned, Summary, is_memory
from sparse_opt.bufferize.options import is_tensor
from sparse_opt.bufferize.sharing import is_buffer, is_only_compared
from sparse_opt.dialects import func
from sparse_opt.ir import Op, Value, element_type
from sparse_opt.ir.dominance import blocks_in_order
from sparse_opt.ir.traits import TERMINATOR

CARRIERS = ("scf.for", "affine.for", WHILE, *RUN_ONCE)
"""The ops through which ownership is passed on."""
_VIEWS = (
    "memref.assume_alignment",
    "memref.cast",
    "memref.collapse_shape",
    "memref.expand_shape",
    "memref.extract_strided_metadata",
    "memref.reinterpret_cast",
    "memref.reshape",
    "memref.subview",
    "memref.transpose",
)
_ACCESSING_DIALECTS = ("affine", "linalg", "memref", "sparse_tensor", "vector")


class Fate(Enum):
    FREED = auto()
    GROWN = auto()
    """Reallocated, so that it goes on under another name."""
    LOST = auto()
    """Out of sight, where it may be freed or kept."""


class Event(NamedTuple):
    fate: Fate
    value: Value


class Family:
    """Values of which any two may be one allocation."""

    def __init__(self, first: Value) -> None:
        self.members = [first]
        self.globals: list[Op] = []
        self.is_foreign = False


class Allocations:
    def __init__(self, function: func.FuncOp, callees: Callees) -> None:
        self._function = function
        self._callees = callees
        self.events: dict[Op, list[Event]] = defaultdict(list)
        self.made: dict[Value, Returned] = {}
        """The results that are new, unless they turn out to be what that names."""
        self.in_flight: dict[Op, list[Value]] = defaultdict(list)
        """The buffers that a device copies until that op ends."""
        self._same: dict[Value, Value] = {}
        self._families: dict[Value, Family] = {}
        self._ages: dict[Value, int] = {}
        self._visit_regions(function)

    def root(self, value: Value) -> Value:
        """The first value that is sure to be the same allocation."""
        found = value
        while found in self._same:
            found = self._same[found]
        if found is not value:
            self._same[value] = found
        return found

    def family(self, value: Value) -> Family:
        return self._families.get(value) or self._families.setdefault(value, Family(value))

    def may_be_one(self, first: Value, second: Value) -> bool:
        first, second = sorted(map(self.root, (first, second)), key=self._ages.__getitem__)
        is_new = self.made.get(second) == Returned()
        return first is second or (not is_new and self.family(first) is self.family(second))

    def _join(self, first: Value, second: Value) -> None:
        small, large = sorted(map(self.family, (first, second)), key=lambda f: len(f.members))
        if small is not large:
            large.members += small.members
            large.globals += small.globals
            large.is_foreign |= small.is_foreign
            self._families.update(dict.fromkeys(small.members, large))

    def _equate(self, value: Value, earlier: Value) -> None:
        self._same[value] = earlier
        self._join(value, earlier)

    def _record(self, op: Op, fate: Fate, values: Iterable[Value]) -> None:
        for value in filter(is_memory, values):
            self.events[op].append(Event(fate, value))
            self.family(value).is_foreign |= fate is Fate.LOST

    def _define(self, values: Iterable[Value]) -> list[Value]:
        found = [value for value in values if is_memory(value)]
        for value in found:
            self._ages[value] = len(self._ages)
        return found

    def _visit_regions(self, op: Op) -> None:
        is_known = op is self._function or op.name in CARRIERS
        for region in op.regions:
            blocks = blocks_in_order(region)
            for block in blocks:
                for argument in self._define(block.arguments):
                    self.family(argument).is_foreign |= not is_known
            for block in blocks:
                for nested in block:
                    self._visit(nested)

    def _visit(self, op: Op) -> None:
        if op.regions:
            self._visit_regions(op)
        results = self._define(op.results)
        taken = [Use(op, n) for n, value in enumerate(op.operands) if is_memory(value)]
        if not taken and not results:
            return
        holder = op.parent_op if TERMINATOR in op.traits else op
        if isinstance(op, func.CallOp):
            self._visit_call(op)
        elif op.successors or (holder and (holder is self._function or holder.name in CARRIERS)):
            for use in taken:
                self._pass(use, receivers(use))
            if op is holder:
                self._equate_unchanged(op)
        elif op.name == "arith.select":
            for use in taken:
                self._pass(use, results)
        elif op.name in _VIEWS:
            self._equate(results[0], op.operands[0])
        elif op.name == "memref.realloc":
            self._record(op, Fate.GROWN, op.operands)
            self._equate(op.result, op.operands[0])
        elif op.name == "memref.dealloc":
            self._record(op, Fate.FREED, op.operands)
        elif op.name == "memref.alloc":
            self.made[op.result] = Returned()
        elif op.name == "memref.get_global":
            self.family(op.result).globals.append(op)
        elif op.name == "gpu.memcpy" and (end := _awaiting(op)):
            self.in_flight[end] += filter(is_memory, op.operands)
        else:
            if not _only_accesses(op):
                self._record(op, Fate.LOST, op.operands)
            for result in results:
                self.family(result).is_foreign = True

    def _pass(self, use: Use, targets: Sequence[Value]) -> None:
        for target in targets:
            self._join(target, use.value)
        if is_buffer(use.value.type) != is_buffer(self.root(use.value).type):
            self._record(use.op, Fate.LOST, [use.value])  # An array of a tensor in the library.

    def _visit_call(self, call: func.CallOp) -> None:
        summary, operands = self._callees.summary(call), call.operands
        fates = {Fate.LOST: summary.lost, Fate.GROWN: summary.grown, Fate.FREED: summary.freed}
        for fate, positions in fates.items():
            self._record(call, fate, [operands[n] for n in positions])
        for result, returned in zip(call.results, summary.results, strict=True):
            if not is_memory(result):
                continue
            if returned.same_as is not None:
                self._equate(result, operands[returned.same_as])
                continue
            for position in returned.parameters:
                self._pass(Use(call, position), [result])
            for position in returned.results:
                self._join(result, call.results[position])
            self.family(result).globals += returned.globals
            self.family(result).is_foreign |= returned.is_foreign
            if not returned.is_foreign:
                self.made[result] = returned

    def _equate_unchanged(self, op: Op) -> None:
        """For what every path through a loop or a branch passes on as it came."""
        ends = [block.terminator for region in op.regions for block in region.blocks]
        if op.name in RUN_ONCE:
            for result in filter(is_memory, op.results):
                yields = (end for end in ends if not end.successors)
                roots = {self.root(end.operands[result.index]) for end in yields}
                if len(roots) == 1 and not op.defines(root := roots.pop()):
                    self._equate(result, root)
            return
        for slot, argument in enumerate(carried_arguments(op, op.regions[0])):
            passed, back = [argument], self.root(ends[-1].operands[slot])
            if op.name == WHILE:
                if back.op or back.block is not ends[-1].block:
                    continue
                passed += [back, op.results[back.index]]
                back = self.root(ends[0].operands[back.index + 1])
            else:
                passed.append(op.results[slot])
            if back is argument and is_memory(argument):
                for value in passed:
                    self._equate(value, op.operands[first_carried(op) + slot])

    def summary(self) -> Summary:
        function = self._function
        parameters = [argument for argument in function.arguments if is_memory(argument)]
        columns = list(zip(*(op.operands for op in returns(function)), strict=True))
        results = [self._returned(columns[: n + 1], parameters) for n in range(len(columns))]
        kept = [returned.same_as for returned in results]
        grown: dict[int, None] = {}
        lost: dict[int, None] = {}
        for fate, value in (event for events in self.events.values() for event in events):
            for parameter in parameters:
                if self.may_be_one(value, parameter):
                    is_followed = self.root(value) is parameter and kept.count(parameter.index) == 1
                    (grown if fate is Fate.GROWN and is_followed else lost)[parameter.index] = None
        endless = (Returned(),) * len(function.type.results)
        return Summary(tuple(results) or endless, tuple(sorted(grown)), tuple(sorted(lost)))

    def _returned(
        self, columns: Sequence[Sequence[Value]], parameters: Sequence[Value]
    ) -> Returned:
        """For the last of `columns`, each of which has what the returns give for one result."""
        *earlier, values = columns
        if not is_memory(values[0]):
            return Returned()
        roots = list(dict.fromkeys(map(self.root, values)))
        is_sure = len(roots) == 1 and not self._callees.is_recursive(self._function)
        if is_sure and roots[0] in parameters:
            return Returned(same_as=roots[0].index)

        def may_be(others: Iterable[Value]) -> bool:
            return any(self.may_be_one(a, b) for a in filter(is_memory, others) for b in roots)

        # What is new is no global, though a loop or a branch may later choose between the two.
        families = [self.family(root) for root in roots]
        old = [self.family(root) for root in roots if self.made.get(root) != Returned()]
        return Returned(
            parameters=tuple(parameter.index for parameter in parameters if may_be([parameter])),
            results=tuple(n for n, column in enumerate(earlier) if may_be(column)),
            globals=tuple(dict.fromkeys(op for family in old for op in family.globals)),
            is_foreign=any(family.is_foreign for family in families),
        )


def _awaiting(copy: Op) -> Op | None:
    """An op of its block at which the host waits for a copy, if there is one."""
    chain = [copy]
    for op in chain:
        if not (op.results and op.results[-1].type is copy.results[-1].type):
            return op if op is copy or op.name == "gpu.wait" else None
        users = (user for user in op.results[-1].users if user.parent is copy.parent)
        chain += [user for user in users if user.dialect == "gpu" and user not in chain]
    return None


def _only_accesses(op: Op) -> bool:
    """Whether the op is done with its buffers when it ends."""
    if op.name == "memref.extract_aligned_pointer_as_index":
        return is_only_compared(op.result)
    operands = [value for value in op.operands if is_memory(value)]
    return (
        op.dialect in _ACCESSING_DIALECTS
        and TERMINATOR not in op.traits
        and all(is_buffer(v.type) and not is_buffer(element_type(v.type)) for v in operands)
        and not any(is_memory(result) or is_tensor(result.type) for result in op.results)
    )
