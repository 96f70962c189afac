"""Decides which calls to inline, from the leaves of the call graph up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from sparse_opt.dialects import func
from sparse_opt.dialects.func.call_graph import CallGraph
from sparse_opt.ir import Op
from sparse_opt.ir.symbols import symbol_references, symbol_visibility
from sparse_opt.transforms.general.inline.splice import can_splice, splice


class Inliner:
    def __init__(self, root: Op, simplify: Callable[[Op], None], threshold: int | None) -> None:
        self._graph = CallGraph(root)
        self._simplify = simplify
        self._threshold = threshold
        self._kernels = [f for f in root.find_all(func.FunctionLikeOp) if f.dialect == "gpu"]
        """They call, but no call names them."""
        self._dead: dict[func.FunctionLikeOp, None] = {}
        self._uses: Counter[Op] = Counter()
        self._count_uses(root, 1)

    def _count_uses(self, holder: Op, change: int) -> None:
        """Adds `change` to the count of each symbol that is named in `holder`."""
        for op in holder.walk():
            for reference in symbol_references(op):
                if found := self._graph.symbols.lookup(op, reference):
                    self._uses[found] += change

    def _uses_of(self, function: Op) -> int | None:
        """How often the function is named; None if code outside may name it too."""
        return None if symbol_visibility(function) == "public" else self._uses[function]

    def run(self, max_rounds: int) -> None:
        components: list[Sequence[func.FunctionLikeOp]] = [*self._graph.components]
        for component in components + [[kernel] for kernel in self._kernels]:
            for _ in range(max_rounds):
                functions = [f for f in component if not (f in self._dead or f.is_declaration)]
                for function in functions:
                    self._count_uses(function, -1)
                    self._simplify(function)
                    self._count_uses(function, 1)
                if not self._inline_calls(functions):
                    break
        for function in self._dead:
            function.erase()

    def _inline_calls(self, functions: list[func.FunctionLikeOp]) -> bool:
        graph, dead = self._graph, self._dead
        dead.update((function, None) for function in functions if self._uses_of(function) == 0)
        # Each call comes with the functions whose inlining brought it here.
        calls: list[tuple[func.FunctionLikeOp, func.CallOp, tuple[func.FuncOp, ...]]] = [
            (caller, call, ()) for caller in functions for call in caller.find_all(func.CallOp)
        ]
        changed = False
        for caller, call, history in calls:
            callee = None if caller in dead else graph.callee(call)
            if callee is None or callee in history or not self._is_wanted(caller, call, callee):
                continue
            is_last_use = self._uses_of(callee) == 1
            self._count_uses(call, -1)
            if is_last_use:
                dead[callee] = None
                body = callee.body.take()
            else:
                body = callee.body.clone()
                self._count_uses(callee, 1)
            inner = [op for op in body.walk() if isinstance(op, func.CallOp)]
            calls += [(caller, op, (*history, callee)) for op in inner]
            splice(call, body)
            changed = True
        return changed

    def _is_wanted(
        self, caller: func.FunctionLikeOp, call: func.CallOp, callee: func.FuncOp
    ) -> bool:
        next_calls = self._graph.callees.get(callee, ())
        if (
            callee.is_declaration
            or callee is caller
            or callee in next_calls
            or caller in next_calls
        ):
            return False
        if call.no_inline or callee.no_inline or not can_splice(call, callee.body):
            return False
        return self._threshold is None or (
            self._threshold > 0
            and len(callee.body.walk()) * 100 // len(caller.body.walk()) <= self._threshold
        )
