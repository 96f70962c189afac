"""Decides, for each tensor operand in a function, whether its op can work on it in place."""

from __future__ import annotations

import random
from collections.abc import Iterator
from functools import reduce
from itertools import combinations

from sparse_opt.bufferize.accesses import OperandEffect
from sparse_opt.bufferize.alias_sets import AliasSet, Write
from sparse_opt.bufferize.contents import Contents, tensor_uses
from sparse_opt.bufferize.flow import (
    FORALL,
    RUN_ONCE,
    WHILE,
    Use,
    carried_arguments,
    first_carried,
    is_loop,
    ops_in_order,
    returns,
)
from sparse_opt.bufferize.options import Options, Order, Writers, is_tensor
from sparse_opt.bufferize.program import Program
from sparse_opt.bufferize.summaries import Parameter, Summary, with_promise
from sparse_opt.bufferize.timeline import Read
from sparse_opt.dialects import bufferization, func
from sparse_opt.ir import Op, Value

READ_ONLY = "it would be overwritten, and is read-only"
_STILL_NEEDED = "it would be overwritten while its old contents are still needed"
_PASSED_ON = "what is passed on has to be a writable buffer that nothing else shares"


class Analysis:
    def __init__(self, scope: Op, program: Program) -> None:
        self._program = program
        self.scope = scope
        self.contents = Contents(scope, program.model_of)
        self.copied: dict[Use, str] = {}
        """The operands that need a buffer of their own, and why."""
        self.shared: list[Use] = []
        """Those that give their buffer to another value, in the order in which that was decided."""
        self.conflicts: dict[Use, tuple[Write, Read]] = {}
        """For each copy whose contents are still needed: a write, and the read it spoils."""
        self._sets: dict[Value, AliasSet] = {}
        self._buffers: dict[Value, Value] = {}
        if not program.options.analyzes(scope):
            self._copy_all_writes()
        else:
            self._decide_all()

    def _copy_all_writes(self) -> None:
        for use, access in self.contents.accesses.items():
            stays = access.pinned or access.opaque or use.op.name == "bufferization.to_buffer"
            if access.writes and not stays:
                self.copied[use] = "copy-before-write is set"
            if use.op.name == "tensor.parallel_insert_slice" and not access.writes:
                # These write in place even so, and must not change each other's sources.
                self.copied.update(dict.fromkeys(self._views_of_shared(use.value), _STILL_NEEDED))

    def _views_of_shared(self, value: Value) -> Iterator[Use]:
        """The views of what an scf.forall shares, that `value` comes from with no write between."""
        pending, seen = [value], {value}
        while pending:
            for use in self.contents.sources.get(pending.pop(), ()):
                owner = use.value.block.parent_op
                if self.contents.accesses[use].writes:
                    continue
                if use.value.op is None and owner is not None and owner.name == FORALL:
                    yield use
                elif use.value not in seen:
                    seen.add(use.value)
                    pending.append(use.value)

    def _set_of(self, value: Value) -> AliasSet:
        if value not in self._sets:
            birth, writable = self.contents.timeline.birth(value), self._is_writable(value)
            self._sets[value] = AliasSet(birth, read_only=not writable)
        found = self._sets[value] = self._sets[value].current()
        return found

    def _is_writable(self, value: Value) -> bool:
        """The tensor of another tensor's buffer is as writable as that."""
        is_bridged = value.defined_by(bufferization.ToTensorOp) and value in self.contents.sources
        return bool(is_bridged) or self._program.is_writable(value)

    def _decide_all(self) -> None:
        contents, program = self.contents, self._program
        if not contents.accesses:
            return
        for read in contents.reads():
            self._set_of(read.use.value).add_read(read)
        ops = ops_in_order(self.scope, post_order=True)
        for call in ops:
            if isinstance(call, func.CallOp):
                for first, second in program.summary(call).shared_results:
                    self._set_of(call.results[first]).join(self._set_of(call.results[second]))
        uses = [use for op in _in_turn(ops, contents, program.options) for use in tensor_uses(op)]
        for use in sorted(uses, key=lambda use: _turn(contents.accesses[use])):
            self._decide(use)
        for op in ops:
            self._find_buffers(op)
        if program.options.function_boundaries and self.scope in program.calls.recursive:
            for op in returns(self.scope):
                self._keep_apart(tensor_uses(op))

    def _decide(self, use: Use) -> None:
        access = self.contents.accesses[use]
        if not access.writes and not access.aliases:
            return
        sets = list(dict.fromkeys(map(self._set_of, (use.value, *access.aliases))))
        timeline, op = self.contents.timeline, use.op
        write = None
        if access.writes:
            forked = timeline.fork_time(op) if self._program.options.minds_parallel_loops else 0
            write = Write(timeline.enter[op], use, forked)
        if not self._conflicts(use, sets, write):
            self.shared.append(use)
            joined = reduce(AliasSet.join, sets)
            if write:
                joined.add_write(write)
        elif access.pinned:
            raise use.op.error(
                "must write to its destination in place, but that is read-only or its old "
                "contents are read later"
            )
        elif not access.opaque:
            is_read_only = any(member.read_only for member in sets)
            self.copied[use] = READ_ONLY if is_read_only else _STILL_NEEDED
            for alias in access.aliases:
                self._set_of(alias).join(self._set_of(access.aliases[0]))

    def _conflicts(self, use: Use, sets: list[AliasSet], write: Write | None) -> bool:
        def spoils(write: Write, read: Read) -> bool:
            if does := self.contents.spoils(write, read):
                self.conflicts[use] = write, read
            return does

        if write and any(member.forbids(write, spoils) for member in sets):
            return True
        return any(first.clashes(second, spoils) for first, second in combinations(sets, 2))

    # Which values are sure to be the same buffer

    def _buffer(self, value: Value) -> Value:
        return self._buffers.get(value, value)

    def _find_buffers(self, op: Op) -> None:
        if is_loop(op):
            if self._program.options.writers is Writers.ALL:
                self._check_loop(op)
            return
        for result in op.results:
            sources = self.contents.sources.get(result, ())
            found = {self._buffer(use.value) for use in sources}
            is_choice = op.name in RUN_ONCE or op.name == "arith.select"
            if len(found) == 1 and all(
                use not in self.copied and (is_choice or self.contents.accesses[use].exact)
                for use in sources
            ):
                self._buffers[result] = found.pop()

    def _check_loop(self, loop: Op) -> None:
        """Makes sure that each carried buffer is the one that came in, or a new one."""
        changing: set[int] = set()
        for region in loop.regions:
            arguments = carried_arguments(loop, region)
            yields = tensor_uses(region.entry.terminator)
            for use in yields:
                slot = _slot(use)
                if slot >= len(arguments) or self._buffer(use.value) is not arguments[slot]:
                    self._allow_new_buffer(use)
                    changing.add(slot)
        for region in loop.regions:
            self._copy_foreign_yields(loop, region.entry.terminator, changing)
        for result in loop.results:
            init = Use(loop, first_carried(loop) + result.index)
            is_carried = result in self.contents.sources and result.index not in changing
            if is_carried and init not in self.copied:
                self._buffers[result] = self._buffer(init.value)

    def _allow_new_buffer(self, use: Use) -> None:
        if not self._program.options.allow_allocs_from_loops:
            raise use.op.error(
                f"passes on, as operand #{use.position}, another buffer than the loop carried in; "
                "set allow-return-allocs-from-loops"
            )

    def _copy_foreign_yields(self, loop: Op, terminator: Op, changing: set[int]) -> None:
        uses = [use for use in tensor_uses(terminator) if _slot(use) in changing]
        # mlir-opt copies all that the condition of a while loop passes on.
        is_thrifty = self._program.options.follows_buffers and _keeps_types(loop)
        copies_all = loop.name == WHILE and not is_thrifty
        if copies_all and terminator.name == "scf.condition":
            self.copied.update(dict.fromkeys(uses, _PASSED_ON))
            return
        assert terminator.block.parent is not None
        slots: dict[AliasSet, list[int]] = {}
        for slot, argument in enumerate(carried_arguments(loop, terminator.block.parent)):
            if is_tensor(argument.type) and not (copies_all and slot in changing):
                slots.setdefault(self._set_of(argument), []).append(slot)
        for use in uses:
            members = self._set_of(use.value)
            is_outer = members.birth < self.contents.timeline.enter[loop]
            if is_outer or slots.get(members, [_slot(use)]) != [_slot(use)]:
                self.copied[use] = _PASSED_ON
        self._keep_apart(uses)

    def _keep_apart(self, uses: list[Use]) -> None:
        """Copies what it takes for these operands to be writable buffers, all different."""
        taken: set[AliasSet] = set()
        for use in uses:
            members = self._set_of(use.value)
            if members.read_only or members in taken:
                self.copied[use] = _PASSED_ON
            elif use not in self.copied:
                taken.add(members)

    def summary(self, function: func.FuncOp) -> Summary:
        returned = [use for op in returns(function) for use in tensor_uses(op)]
        results: dict[AliasSet, dict[int, None]] = {}
        for use in returned:
            if use not in self.copied:
                results.setdefault(self._set_of(use.value), {})[use.position] = None
        parameters = {}
        for argument in function.arguments:
            if is_tensor(argument.type):
                members = self._set_of(argument)
                aliases = results.get(members, {})
                exact = all(
                    self._buffer(use.value) is argument
                    for use in returned
                    if use.position in aliases
                )
                reads = argument in self.contents.needed
                found = Parameter(reads, bool(members.writes), list(aliases), exact)
                parameters[argument.index] = with_promise(function, argument.index, found)
        read_only = [n for members, group in results.items() if members.read_only for n in group]
        shared = [(next(iter(group)), n) for group in results.values() for n in list(group)[1:]]
        return Summary(parameters, read_only, shared)


def _in_turn(ops: list[Op], contents: Contents, options: Options) -> list[Op]:
    """The ops, which come in post-order, as they get to ask for their operands in place."""
    if options.order is Order.TOP_DOWN:
        return ops
    if options.order is Order.SHUFFLED:
        return random.Random(options.seed).sample(ops, len(ops))
    first: dict[Op, None] = {}
    for last in ops if options.order is Order.FROM_TERMINATORS else ():
        pending = list(last.operands) if last is last.block.last else []
        while pending:
            op = (value := pending.pop()).op
            if op and is_tensor(value.type) and op not in first:
                first[op] = None
                pending += [use.value for use in contents.sources.get(value, ())]
    return [*first, *(op for op in reversed(ops) if op not in first)]


def _turn(access: OperandEffect) -> int:
    """What cannot be copied goes first: the aliases while nothing can clash, then the writes."""
    if not access.writes and (access.pinned or access.opaque):
        return 0
    return 1 if access.pinned else 2


def _keeps_types(loop: Op) -> bool:
    return loop.operand_types == loop.result_types


def _slot(use: Use) -> int:
    """Which of the values that a loop carries an operand of its terminator is."""
    return use.position - (use.op.name == "scf.condition")
