"""Decides which calls to inline, from the leaves of the call graph up."""

from __future__ import annotations

from collections.abc import Callable

from sparse_opt.dialects import func
from sparse_opt.ir import Op
from sparse_opt.transforms.inline.call_graph import CallGraph
from sparse_opt.transforms.inline.splice import can_splice, splice


class Inliner:
    def __init__(self, root: Op, simplify: Callable[[Op], None], threshold: int | None) -> None:
        self._graph = CallGraph(root)
        self._simplify = simplify
        self._threshold = threshold
        self._dead: dict[func.FuncOp, None] = {}

    def run(self, max_rounds: int) -> None:
        for component in self._graph.components():
            for _ in range(max_rounds):
                functions = [function for function in component if function not in self._dead]
                for function in functions:
                    self._graph.count_uses(function, -1)
                    self._simplify(function)
                    self._graph.count_uses(function, 1)
                if not self._inline_calls(functions):
                    break
        for function in self._dead:
            function.erase()

    def _inline_calls(self, functions: list[func.FuncOp]) -> bool:
        graph, dead = self._graph, self._dead
        dead.update((function, None) for function in functions if graph.uses(function) == 0)
        # Each call comes with the functions whose inlining brought it here.
        calls: list[tuple[func.FuncOp, func.CallOp, tuple[func.FuncOp, ...]]] = [
            (caller, call, ()) for caller in functions for call in caller.find_all(func.CallOp)
        ]
        changed = False
        for caller, call, history in calls:
            callee = None if caller in dead else graph.callee(call)
            if callee is None or callee in history or not self._is_wanted(caller, call, callee):
                continue
            is_last_use = graph.uses(callee) == 1
            graph.count_uses(call, -1)
            if is_last_use:
                dead[callee] = None
                body = callee.body.take()
            else:
                body = callee.body.clone()
                graph.count_uses(callee, 1)
            inner = [op for op in body.walk() if isinstance(op, func.CallOp)]
            calls += [(caller, op, (*history, callee)) for op in inner]
            splice(call, body)
            changed = True
        return changed

    def _is_wanted(self, caller: func.FuncOp, call: func.CallOp, callee: func.FuncOp) -> bool:
        next_calls = self._graph.callees.get(callee, ())
        if callee is caller or callee in next_calls or caller in next_calls:
            return False
        if call.no_inline or callee.no_inline or not can_splice(call, callee.body):
            return False
        return self._threshold is None or (
            self._threshold > 0
            and len(callee.body.walk()) * 100 // len(caller.body.walk()) <= self._threshold
        )
