"""Passes ownership from block to block, and frees what a block still owns at its end."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce

from sparse_opt.bufferize.flow import RUN_ONCE, WHILE
from sparse_opt.bufferize.freeing.allocations import CARRIERS, Allocations, Event, Family, Fate
from sparse_opt.bufferize.freeing.callees import FREE_TENSOR, Returned, is_memory
from sparse_opt.bufferize.sharing import is_buffer
from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import Block, Builder, Op, Value, after, before, i1, i64, registry, start_of
from sparse_opt.storage.runtime_calls import RuntimeCalls


@dataclass(eq=False)
class _Owned:
    name: Value
    """The latest, since a realloc ends the one before."""
    condition: Value | None = None
    """Whether it is owned, if that is known only at run time."""


class Owners:
    def __init__(self, allocations: Allocations, runtime: RuntimeCalls) -> None:
        self._allocations = allocations
        self._runtime = runtime
        self._open: list[dict[Family, list[_Owned]]] = []
        """For each block around the current op, what it owns of each family."""
        self._conditions: dict[Value, Value] = {}
        """For a block argument or result that may be owned, the one that says whether it is."""
        self._moved: list[_Owned] = []

    def visit_regions(self, op: Op) -> dict[Value, None]:
        """Gives the roots of the memory that is used inside."""
        blocks = [block for region in op.regions for block in region.blocks]
        for region in op.regions:
            for block in region.blocks[1:]:
                self._add_conditions(block, [a for a in block.arguments if is_memory(a)])
        if op.name in CARRIERS:
            self._widen(op)
        return {root: None for block in blocks for root in self._visit_block(block)}

    # Conditions

    def _add_conditions(self, block: Block, arguments: Sequence[Value]) -> None:
        for argument in arguments:
            self._conditions[argument] = block.add_argument(i1)

    def _widen(self, op: Op) -> None:
        """A loop never owns what it starts with."""
        results = self._changing(op, op.results)
        self._conditions.update((result, op.add_result(i1)) for result in results)
        if op.name in RUN_ONCE:
            return
        count = len(op.results) - len(results)
        arguments = op.regions[0].entry.arguments
        carried = arguments if op.name == WHILE else arguments[len(arguments) - count :]
        changing = self._changing(op, carried)
        self._add_conditions(op.regions[0].entry, changing)
        if op.name == WHILE:
            body = op.regions[1].entry
            self._add_conditions(body, [body.arguments[result.index] for result in results])
        if changing:
            no = arith.bool_constant(Builder(before(op), op.loc), False)
            inits = op.declared.operands[-1]
            inits.assign(op, [*inits.values(op), *[no] * len(changing)])

    def _changing(self, op: Op, values: Sequence[Value]) -> list[Value]:
        """Those that may be something that is allocated inside `op`."""
        made, family = self._allocations.made, self._allocations.family
        return [
            value
            for value in values
            if is_memory(value)
            and self._allocations.root(value) is value
            and any(member in made and op.defines(member) for member in family(value).members)
        ]

    # The walk

    def _visit_block(self, block: Block) -> dict[Value, Op]:
        """Gives the last op that uses each root."""
        allocations = self._allocations
        self._open.append(defaultdict(list))
        self._own_received(block.arguments)
        last_uses: dict[Value, Op] = {}
        for op in list(block):
            used = [allocations.root(value) for value in op.operands if is_memory(value)]
            used += map(allocations.root, allocations.in_flight.get(op, ()))
            if op.regions:
                used += self.visit_regions(op)
            for event in allocations.events.get(op, ()):
                self._undergo(op, event)
            if self._moved:
                self._rename(op)
            used += [allocations.root(result) for result in op.results if is_memory(result)]
            last_uses.update(dict.fromkeys(used, op))
            self._own_received(op.results)
            for result in op.results:
                if result in allocations.made:
                    self._own(result, self._is_new(op, result, allocations.made[result]))
        if block.is_terminated:
            self._hand_over(block.terminator)
        self._free_rest(block, last_uses)
        self._open.pop()
        return last_uses

    def _own(self, value: Value, condition: Value | None) -> None:
        self._open[-1][self._allocations.family(value)].append(_Owned(value, condition))

    def _own_received(self, values: Sequence[Value]) -> None:
        for value in values:
            if value in self._conditions:
                self._own(value, self._conditions[value])

    def _is_new(self, call: Op, result: Value, returned: Returned) -> Value | None:
        b, condition = Builder(after(call), call.loc), None
        others = [call.operands[n] for n in returned.parameters]
        others += [call.results[n] for n in returned.results]
        for other in [*others, *(b.clone(op).result for op in returned.globals)]:
            condition = _both(b, condition, _compare(b, "ne", result, other))
        return condition

    def _like(self, value: Value, depth: int = -1) -> list[_Owned]:
        """What a block owns that `value` may be."""
        owned = self._open[depth].get(self._allocations.family(value), ())
        return [one for one in owned if self._allocations.may_be_one(one.name, value)]

    def _is(self, owned: _Owned, value: Value) -> bool:
        return self._allocations.root(owned.name) is self._allocations.root(value)

    def _disown(self, owned: _Owned, depth: int = -1) -> None:
        self._open[depth][self._allocations.family(owned.name)].remove(owned)

    def _undergo(self, op: Op, event: Event) -> None:
        if event.fate is Fate.FREED:
            self._release(Builder(before(op), op.loc), event.value)
        for depth in range(len(self._open) - (event.fate is Fate.FREED)):
            for owned in self._like(event.value, depth):
                if event.fate is not Fate.GROWN or not self._is(owned, event.value):
                    self._disown(owned, depth)
                elif owned not in self._moved:
                    self._moved.append(owned)

    def _rename(self, op: Op) -> None:
        """What this block owns, and `op` may have reallocated, is now one of its results."""
        for owned in [one for one in self._moved if one.name.block is op.block]:
            self._moved.remove(owned)
            names = [r for r in op.results if is_memory(r) and self._is(owned, r)]
            if len(names) == 1:
                owned.name = names[0]
            elif owned in self._like(owned.name):
                self._disown(owned)

    def _release(self, b: Builder, value: Value) -> list[Value | None]:
        """Gives up whatever `value` is. Gives the conditions under any of which it was owned."""
        conditions = []
        for owned in self._like(value):
            if self._is(owned, value):
                self._disown(owned)
                conditions.append(owned.condition)
            else:
                is_it = _both(b, owned.condition, _compare(b, "eq", owned.name, value))
                owned.condition = arith.xori(b, _any(b, [owned.condition]), is_it)
                conditions.append(is_it)
        return conditions

    def _hand_over(self, end: Op) -> None:
        b, holder = Builder(before(end), end.loc), end.parent_op
        assert holder is not None
        if end.successors:
            passed = [value for value in end.successor_operands(0) or () if is_memory(value)]
            conditions = [_any(b, self._release(b, value)) for value in passed]
            for edge in range(len(end.successors)):
                sent = end.successor_operands(edge) or ()
                end.set_successor_operands(edge, [*sent, *conditions])
        elif holder.name in CARRIERS:
            is_condition = end.name == "scf.condition"
            loops_back = holder.name == WHILE and not is_condition
            targets = holder.regions[0].entry.arguments if loops_back else holder.results
            pairs = zip(end.operands[is_condition:], targets, strict=False)
            passed = [value for value, target in pairs if target in self._conditions]
            conditions = [_any(b, self._release(b, value)) for value in passed]
            end.set_operands([*end.operands, *conditions])
        elif any(self._open[-1].values()):
            for value in filter(is_memory, end.operands):
                self._release(b, value)

    def _free_rest(self, block: Block, last_uses: dict[Value, Op]) -> None:
        relatives = defaultdict(list)
        for root in last_uses:
            relatives[self._allocations.family(root)].append(root)
        may_be_one = self._allocations.may_be_one
        for family, all_owned in self._open[-1].items():
            for owned in all_owned:
                ops = [last_uses[r] for r in relatives[family] if may_be_one(r, owned.name)]
                ops += [owned.condition.op] if owned.condition and owned.condition.op else []
                self._free(_builder_after(block, ops, owned.name), owned)

    def _free(self, b: Builder, owned: _Owned) -> None:
        if owned.condition is not None:
            with scf.if_(b, owned.condition):
                self._free(b, _Owned(owned.name))
        elif is_buffer(owned.name.type):
            memref.dealloc(b, owned.name)
        else:
            self._runtime.call(b, FREE_TENSOR, [owned.name])


def _builder_after(block: Block, ops: Sequence[Op], name: Value) -> Builder:
    """After all of `ops`, but never after the terminator."""
    last = None
    for op in ops:
        if last is None or last.is_before(op):
            last = op
    if last is None:
        return Builder(start_of(block), name.loc)
    return Builder(before(last) if last is block.terminator else after(last), name.loc)


def _any(b: Builder, conditions: Sequence[Value | None]) -> Value:
    """None stands for true."""
    known = [condition for condition in conditions if condition is not None]
    if not known or len(known) < len(conditions):
        return arith.bool_constant(b, bool(conditions))
    return reduce(partial(arith.ori, b), known)


def _both(b: Builder, first: Value | None, second: Value) -> Value:
    return arith.andi(b, first, second) if first else second


def _compare(b: Builder, predicate: str, first: Value, second: Value) -> Value:
    return arith.cmpi(b, predicate, _address(b, first), _address(b, second))


def _address(b: Builder, memory: Value) -> Value:
    if is_buffer(memory.type):
        return memref.extract_aligned_pointer_as_index(b, memory)
    kind = registry.find_op("llvm.ptrtoint")
    assert kind is not None
    return b.value(kind, memory, type=i64)
