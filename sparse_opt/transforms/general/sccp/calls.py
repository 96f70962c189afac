"""Which function an op calls, and which functions have callers that cannot be seen."""

from __future__ import annotations

from sparse_opt.ir import Op, SymbolRefAttr, SymbolTables
from sparse_opt.ir.symbols import symbol_name, symbol_references, symbol_visibility
from sparse_opt.ir.traits import SYMBOL, SYMBOL_TABLE


def is_function(op: Op) -> bool:
    return SYMBOL in op.traits and "function_type" in op.attributes


class Calls:
    def __init__(self, root: Op) -> None:
        self._root = root
        self.callees: dict[Op, Op] = {}
        """For each direct call of a function that has a body inside the root."""
        self._escaping: set[Op] = set()
        symbols = SymbolTables()
        for op in root.walk()[1:]:
            callee = op.attributes.get("callee") if op.name in ("func.call", "llvm.call") else None
            for reference in symbol_references(op):
                found = symbols.lookup(op.parent_op or op, reference)
                if found is None or not (is_function(found) and root.contains(found)):
                    continue
                if not (isinstance(callee, SymbolRefAttr) and reference is callee):
                    self._escaping.add(found)
                elif found.regions[0].blocks:
                    self.callees[op] = found

    def sees_all_callers(self, function: Op) -> bool:
        visibility = symbol_visibility(function)
        if visibility == "public" or function in self._escaping:
            return False
        return visibility == "private" or self._is_hidden(function)

    def _is_hidden(self, symbol: Op) -> bool:
        """Whether nothing outside the root can name it."""
        for op in symbol.ancestors():
            if SYMBOL_TABLE not in op.traits or symbol_name(op) is None:
                return True
            if symbol_visibility(op) == "private":
                return True
            if op is self._root:
                break
        return self._root.parent is None
