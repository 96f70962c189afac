"""Which lanes of a warp come to an op together, in the same call and the same round of each loop.

PTX's `activemask` has only those that happen to run in step, and may miss the lane that is to be
read. So all lanes that begin a function, or a round of a loop, hold the same ballots in the same
order: one for each such op, each loop around one, and each next round. A lane votes yes where it
comes to one, and no on the branch that passes it by. From sm_70 on, those votes meet.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from sparse_opt.dialects import llvm
from sparse_opt.dialects.llvm import ops
from sparse_opt.ir import (
    Block,
    Op,
    SymbolRefAttr,
    TypeAttr,
    Value,
    before,
    end_of,
    error,
    i1,
    i32,
    start_of,
)
from sparse_opt.ir.dominance import loop_headers
from sparse_opt.lowering.code import Code
from sparse_opt.lowering.nvptx.modules import KERNEL
from sparse_opt.lowering.nvptx.rules.shuffles import ALL_LANES, ALL_THAT_COME, intrinsic
from sparse_opt.lowering.program import Program

_Place: TypeAlias = tuple[float, ...]
"""The numbers of the loops around it, of its block, and of its op. A later one compares greater."""
_END = float("inf")


def track_active_lanes(program: Program) -> None:
    """Replaces each `activemask` that is marked `ALL_THAT_COME`. Calls pass their lanes on."""
    code = program.module.walk()
    pending = [op for op in code if ALL_THAT_COME in op.attributes]
    askers: dict[ops.FuncOp, list[Op]] = {}
    for op in pending:
        function = op.enclosing(ops.FuncOp)
        assert function is not None
        pending += _callers(function, code) if function not in askers else ()
        askers.setdefault(function, []).append(op)
    for function, own in askers.items():
        _Ballots(program, function, own).hold()


def _callers(function: ops.FuncOp, code: Sequence[Op]) -> list[Op]:
    symbol = SymbolRefAttr(function.sym_name.value)
    for op in code:
        if isinstance(op, ops.AddressOfOp) and op.global_name is symbol:
            message = "a function that reaches gpu.subgroup_broadcast can only be called by name"
            raise error(message, op.loc)
    return [op for op in code if isinstance(op, ops.CallOp) and op.callee is symbol]


def _lanes_at_start(program: Program, function: ops.FuncOp) -> Value:
    entry, type = function.body.entry, function.type
    if KERNEL in function.attributes:
        return Code.within(program, start_of(entry), function.loc).number(ALL_LANES, i32)
    function.function_type = TypeAttr(llvm.FunctionType(type.result, (*type.inputs, i32)))
    return entry.add_argument(i32)


class _Ballots:
    def __init__(self, program: Program, function: ops.FuncOp, askers: Sequence[Op]) -> None:
        self._program, self._function = program, function
        self._headers = loop_headers(function.body)
        numbers = {block: n for n, block in enumerate(self._headers)}
        self._starts: dict[Block, _Place] = {
            block: tuple(numbers[each] for each in (*headers, block))
            for block, headers in self._headers.items()
        }
        self._askers = {
            op: (*self._starts[op.block], list(op.block).index(op))
            for op in askers
            if op.block in self._starts
        }
        self._voters: dict[_Place, Value] = {(): _lanes_at_start(program, function)}
        """For the function and each loop with a ballot, the lanes that began its round."""
        self._ballots = {place: place[:-2] for place in self._askers.values()}
        """Each with the loop whose lanes hold it."""
        for header in dict.fromkeys(h for op in self._askers for h in self._headers[op.block]):
            loop = self._starts[header][:-1]
            self._voters[loop] = header.add_argument(i32)
            self._ballots |= {loop: loop[:-1], (*loop, _END): loop}

    def hold(self) -> None:
        for op, place in self._askers.items():
            lanes = self._vote(Code.within(self._program, before(op), op.loc), place, comes=True)
            if isinstance(op, ops.CallOp):
                op.callee_operands = [*op.callee_operands, lanes]
            else:
                op.result.replace_uses(lanes)
                op.erase()
        for block in self._starts:
            end = block.terminator
            for position in range(len(end.successors)):
                self._vote_on_branch(end, position)
            # No ballot waits for a thread that has ended.
            if isinstance(end, ops.ReturnOp) and KERNEL not in self._function.attributes:
                c = Code.within(self._program, before(end), end.loc)
                for place in self._passed_by(block, (_END,)):
                    self._vote(c, place, comes=False)

    def _vote(self, c: Code, place: _Place, *, comes: bool) -> Value:
        voters = self._voters[self._ballots[place]]
        return intrinsic(c, "vote.ballot.sync", i32, voters, c.number(comes, i1))

    def _passed_by(self, source: Block, goal: _Place) -> list[_Place]:
        start = self._starts[source]
        return sorted(
            place
            for place, loop in self._ballots.items()
            if (*start, _END) < place < goal and start[: len(loop)] == loop
        )

    def _vote_on_branch(self, branch: Op, position: int) -> None:
        source, target = branch.block, branch.successors[position]
        goal = self._starts[target]
        if target in self._headers[target]:
            goal = (*goal[:-1], _END) if target in self._headers[source] else goal[:-1]
        if goal <= self._starts[source]:
            message = "a function that reaches gpu.subgroup_broadcast needs one entry to each loop"
            raise error(message, branch.loc)
        passed_by = self._passed_by(source, goal)
        if not passed_by and goal not in self._ballots:
            return
        way = self._function.body.insert(Block((), branch.loc))
        c = Code.within(self._program, end_of(way), branch.loc)
        for place in passed_by:
            self._vote(c, place, comes=False)
        lanes = [self._vote(c, goal, comes=True)] if goal in self._ballots else []
        c.jump(target, [*(branch.successor_operands(position) or ()), *lanes])
        branch.set_successor_operands(position, [])
        branch.set_successors(
            [way if n == position else b for n, b in enumerate(branch.successors)]
        )
