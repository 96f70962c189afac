"""Finds the constant values, assuming that a block does not run until a path to it is found."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence

from sparse_opt.ir import Attribute, Block, Builder, Op, Value, before
from sparse_opt.ir.folding import constant_op, fold_results
from sparse_opt.ir.traits import CONSTANT_LIKE, TERMINATOR
from sparse_opt.transforms.general.sccp.calls import Calls, is_function
from sparse_opt.transforms.general.sccp.edges import (
    STRUCTURED,
    Edge,
    branch_edges,
    entry_edges,
    exit_edges,
)

State = Op | None
"""A detached op that gives the constant, or None for a value that varies."""

_RETURNS = ("func.return", "llvm.return")


def find_constants(root: Op) -> dict[Value, Op]:
    """For each constant value under `root`, a detached op that gives it."""
    return {value: state for value, state in _Solver(root).solve().items() if state}


def _same(first: Op, second: Op) -> bool:
    value = first.attributes.get("value")
    return value is second.attributes.get("value") and (bool(value) or first.name == second.name)


class _Solver:
    def __init__(self, root: Op) -> None:
        self._root = root
        self._calls = Calls(root)
        self._states: dict[Value, State] = {}
        """A value that no path has reached has no entry."""
        self._live: set[Block] = set()
        self._pending: deque[Op] = deque()
        self._queued: set[Op] = set()
        self._watchers: dict[Value, dict[Op, None]] = defaultdict(dict)
        """The ops that folded to a value."""
        self._callers: dict[Op, dict[Op, None]] = defaultdict(dict)
        self._exits: dict[Op, dict[Op, None]] = defaultdict(dict)

    def solve(self) -> dict[Value, State]:
        self._enter_blindly(self._root)
        while self._pending:
            op = self._pending.popleft()
            self._queued.remove(op)
            if op.parent in self._live and all(value in self._states for value in op.operands):
                self._visit(op)
        return self._states

    def _queue(self, ops: Iterable[Op]) -> None:
        for op in ops:
            if op not in self._queued:
                self._queued.add(op)
                self._pending.append(op)

    def _join(self, value: Value, state: State) -> None:
        if value in self._states:
            old = self._states[value]
            if old is None or (state and _same(old, state)):
                return
            state = None
        self._states[value] = state
        self._queue([*value.users, *self._watchers.get(value, ())])

    def _vary(self, values: Iterable[Value]) -> None:
        for value in values:
            self._join(value, None)

    def _integer(self, value: Value) -> int | None:
        state = self._states[value]
        return state.result.constant_int if state else None

    def _follow(self, edges: Iterable[Edge]) -> None:
        for target, values in edges:
            receivers = target.arguments if isinstance(target, Block) else target.results
            given = values if values is not None and len(values) <= len(receivers) else ()
            unknown = len(receivers) - len(given)
            self._vary(receivers[:unknown])
            for receiver, value in zip(receivers[unknown:], given, strict=True):
                self._join(receiver, self._states[value])
            if isinstance(target, Block) and target not in self._live:
                self._live.add(target)
                self._queue(target)

    def _enter_blindly(self, op: Op) -> None:
        self._follow(Edge(region.entry, None) for region in op.regions if region.blocks)
        if op.name == "ml_program.subgraph" or not is_function(op):
            self._assume_cycles_vary(op)

    def _assume_cycles_vary(self, op: Op) -> None:
        """In a graph region a use may precede its definition, and would wait for it forever."""
        for user in op.children():
            for value in user.operands:
                maker = value.op
                if maker and maker.operands and maker.parent is user.parent:
                    self._vary(() if maker.is_before(user) else [value])

    def _visit(self, op: Op) -> None:
        if op.successors:
            self._follow(branch_edges(op, self._integer))
        elif op.next is None and (parent := op.parent_op) is not None:
            self._leave(parent, op)
        if op.name in STRUCTURED:
            self._follow(entry_edges(op, self._integer))
        elif callee := self._calls.callees.get(op):
            self._call(op, callee)
        elif op.regions:
            self._vary(op.results)
            if not (is_function(op) and self._calls.sees_all_callers(op)):
                self._enter_blindly(op)
        elif op.results:
            self._evaluate(op)

    def _leave(self, parent: Op, last: Op) -> None:
        if parent.name in STRUCTURED:
            is_known = TERMINATOR in last.traits
            self._follow(
                exit_edges(parent, last, self._integer) if is_known else [Edge(parent, None)]
            )
        elif is_function(parent):
            self._exits[parent][last] = None
            self._return([last], self._callers[parent])

    def _call(self, call: Op, callee: Op) -> None:
        entry = callee.regions[0].entry
        self._follow([Edge(entry, call.operands[: len(entry.arguments)])])
        self._callers[callee][call] = None
        self._return(self._exits[callee], [call])

    def _return(self, exits: Iterable[Op], calls: Iterable[Op]) -> None:
        for last in exits:
            values = last.operands if last.name in _RETURNS else None
            self._follow(Edge(call, values) for call in calls)

    def _evaluate(self, op: Op) -> None:
        if CONSTANT_LIKE in op.traits:
            model = op.with_parts([], op.result_types)
            model.attributes = {k: v for k, v in op.attributes.items() if k in op.declared.inherent}
            self._join(op.result, model)
            return
        folded = None if type(op).fold is Op.fold else self._fold(op)
        if not folded:
            self._vary(op.results)
            return
        for result, found in zip(op.results, folded, strict=True):
            if isinstance(found, Attribute):
                self._join(result, constant_op(found, result.type, op.loc, op.dialect))
                continue
            self._watchers[found][op] = None
            if found in self._states:
                self._join(result, self._states[found])

    def _fold(self, op: Op) -> Sequence[Value | Attribute] | None:
        """What `op` would fold to with the constants found so far. It folds a copy."""
        b, stand_ins = Builder(before(op), op.loc), {}
        for value in dict.fromkeys(op.operands):
            if (state := self._states[value]) and value.constant is None:
                stand_ins[value] = b.clone(state).result
        copy = b.clone(op, dict(stand_ins))
        folded = fold_results(copy)
        originals = {new: old for old, new in stand_ins.items()}
        for temporary in filter(None, (copy, *(value.op for value in originals))):
            temporary.erase()
        return folded and [originals.get(f, f) if isinstance(f, Value) else f for f in folded]
