"""Which functions call which."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from sparse_opt.dialects import func
from sparse_opt.ir import Op, SymbolTables
from sparse_opt.ir.symbols import symbol_references, symbol_visibility


class CallGraph:
    """The functions that have a body. `callees` is as they stood before any inlining."""

    def __init__(self, root: Op) -> None:
        self._symbols = SymbolTables()
        functions = [op for op in root.find_all(func.FuncOp) if not op.is_declaration]
        self.callees = {
            function: list(filter(None, map(self.callee, function.find_all(func.CallOp))))
            for function in functions
        }
        self._uses: Counter[Op] = Counter()
        self.count_uses(root, 1)

    def callee(self, call: func.CallOp) -> func.FuncOp | None:
        found = self._symbols.lookup(call, call.callee)
        return found if isinstance(found, func.FuncOp) and not found.is_declaration else None

    def count_uses(self, holder: Op, change: int) -> None:
        """Adds `change` to the count of each symbol that is named in `holder`."""
        for op in holder.walk():
            for reference in symbol_references(op):
                if found := self._symbols.lookup(op, reference):
                    self._uses[found] += change

    def uses(self, function: func.FuncOp) -> int | None:
        """How often the function is named; None if code outside may name it too."""
        return None if symbol_visibility(function) == "public" else self._uses[function]

    def components(self) -> Iterator[list[func.FuncOp]]:
        """The groups of mutually recursive functions, callees first, by Tarjan's algorithm."""
        depth: dict[func.FuncOp, int] = {}
        lowest: dict[func.FuncOp, int] = {}
        stack: list[func.FuncOp] = []
        path: list[tuple[func.FuncOp, Iterator[func.FuncOp]]] = []

        def enter(function: func.FuncOp) -> None:
            depth[function] = lowest[function] = len(stack)
            stack.append(function)
            path.append((function, iter(self.callees.get(function, ()))))

        for start in self.callees:
            if start not in depth:
                enter(start)
            while path:
                function, callees = path[-1]
                if unseen := next((callee for callee in callees if callee not in depth), None):
                    enter(unseen)
                    continue
                path.pop()
                open_callees = [c for c in self.callees.get(function, ()) if c in lowest]
                lowest[function] = min(lowest[each] for each in [function, *open_callees])
                if lowest[function] == depth[function]:
                    component = stack[depth[function] :]
                    del stack[depth[function] :]
                    for member in component:
                        del lowest[member]
                    yield component[::-1]
