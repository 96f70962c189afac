"""The symbol-dce pass."""

from __future__ import annotations

from collections.abc import Iterator

from sparse_opt.ir import Op, SymbolTables
from sparse_opt.ir.symbols import symbol_name, symbol_references, symbol_visibility
from sparse_opt.ir.traits import SYMBOL, SYMBOL_TABLE
from sparse_opt.passes import Pass


class SymbolDCE(Pass):
    """Drop the private functions and globals that nothing public leads to."""

    def run(self, op: Op) -> None:
        if SYMBOL_TABLE not in op.traits:
            raise op.error("holds no symbols; run symbol-dce on a module")
        live = _live_ops(op)
        for table in op.walk():
            if SYMBOL_TABLE in table.traits and not table.erased:
                for member in table.children():
                    if member not in live:
                        member.erase()


def _live_ops(root: Op) -> set[Op]:
    symbols = SymbolTables()
    live: set[Op] = set()
    pending = list(_roots(root, hidden=root.parent is None))
    while pending:
        op = pending.pop()
        if op in live:
            continue
        live.add(op)
        pending += _referenced(op, symbols)
        if SYMBOL_TABLE in op.traits:
            pending += _roots(op, hidden=root.parent is None or _is_private(op))
        else:
            pending += op.children()
    return live


def _is_private(op: Op) -> bool:
    return symbol_visibility(op) == "private"


def _roots(table: Op, *, hidden: bool) -> Iterator[Op]:
    """What must stay in a table. Nothing outside can name the `nested` symbols of a hidden one."""
    droppable = ("private", "nested") if hidden else ("private",)
    for op in table.children():
        is_symbol = SYMBOL in op.traits and symbol_name(op) is not None
        if not is_symbol or symbol_visibility(op) not in droppable:
            yield op


def _referenced(op: Op, symbols: SymbolTables) -> Iterator[Op]:
    """The symbols that `op` names, with the tables on the way to them."""
    for reference in symbol_references(op):
        for length in range(len(reference.nested) + 1):
            prefix = reference.replace(nested=reference.nested[:length])
            if found := symbols.lookup(op.parent_op or op, prefix):
                yield found
