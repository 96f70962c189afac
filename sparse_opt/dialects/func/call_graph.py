"""Which functions call which."""

from __future__ import annotations

from collections.abc import Iterator

from sparse_opt.dialects.func.ops import CallOp, FuncOp
from sparse_opt.ir import Op, SymbolTables


class CallGraph:
    """As the functions under `root` stand when it is made."""

    def __init__(self, root: Op) -> None:
        self.symbols = SymbolTables()
        self.callees: dict[FuncOp, list[FuncOp]] = {}
        self.components: list[list[FuncOp]] = []
        """The groups of mutually recursive functions, callees first."""
        self.scopes: list[Op] = []
        """All functions, callees first where possible, and then `root` for what is in none."""
        self.recursive: set[Op] = set()
        """The functions that some function ahead of them in `scopes` calls, or they themselves."""
        for function in root.find_all(FuncOp):
            if function not in self.callees:
                self._search(function)
        if root not in self.callees:
            self.scopes.append(root)

    def callee(self, call: Op) -> FuncOp | None:
        assert isinstance(call, CallOp)
        found = self.symbols.lookup(call, call.callee)
        return found if isinstance(found, FuncOp) else None

    def _search(self, start: FuncOp) -> None:
        """Depth first, by Tarjan's algorithm."""
        stack: list[FuncOp] = []
        lowest: dict[FuncOp, int] = {}
        path: dict[FuncOp, tuple[int, Iterator[FuncOp]]] = {}

        def enter(function: FuncOp) -> None:
            self.callees[function] = [*filter(None, map(self.callee, function.find_all(CallOp)))]
            lowest[function] = len(stack)
            path[function] = len(stack), iter(self.callees[function])
            stack.append(function)

        enter(start)
        while path:
            function, (depth, callees) = next(reversed(path.items()))
            callee = next(callees, None)
            if callee is None:
                self.scopes.append(path.popitem()[0])
                reached = [each for each in (function, *self.callees[function]) if each in lowest]
                lowest[function] = min(lowest[each] for each in reached)
                if lowest[function] == depth:
                    self.components.append([stack.pop() for _ in stack[depth:]])
                    for member in self.components[-1]:
                        del lowest[member]
            elif callee in path:
                self.recursive.add(callee)
            elif callee not in self.callees:
                enter(callee)
