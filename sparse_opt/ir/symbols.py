"""Finds symbols by name."""

from __future__ import annotations

from collections.abc import Iterator

from sparse_opt.ir.attributes import ArrayAttr, DictionaryAttr, StringAttr, SymbolRefAttr
from sparse_opt.ir.core import Op
from sparse_opt.ir.spelling import Attribute
from sparse_opt.ir.traits import SYMBOL_TABLE


def symbol_name(op: Op) -> str | None:
    name = op.attributes.get("sym_name")
    return name.value if isinstance(name, StringAttr) else None


def symbol_visibility(op: Op) -> str:
    visibility = op.attributes.get("sym_visibility")
    return visibility.value if isinstance(visibility, StringAttr) else "public"


def nearest_symbol_table(op: Op) -> Op | None:
    """`op` or its innermost ancestor that holds symbols."""
    return next((o for o in (op, *op.ancestors()) if SYMBOL_TABLE in o.traits), None)


def symbol_references(op: Op) -> Iterator[SymbolRefAttr]:
    """The references in the attributes of `op` itself."""
    pending: list[Attribute] = list(op.attributes.values())
    for attribute in pending:
        if isinstance(attribute, SymbolRefAttr):
            yield attribute
        elif isinstance(attribute, ArrayAttr):
            pending += attribute.items
        elif isinstance(attribute, DictionaryAttr):
            pending += attribute.mapping.values()


class SymbolTables:
    """Indexes each table on first use. Whoever adds a symbol later adds it to `of(table)`."""

    def __init__(self) -> None:
        self._tables: dict[Op, dict[str, Op]] = {}

    def of(self, table: Op) -> dict[str, Op]:
        if table not in self._tables:
            named = ((symbol_name(op), op) for op in table.children())
            self._tables[table] = {name: op for name, op in named if name is not None}
        return self._tables[table]

    def lookup(self, user: Op, reference: SymbolRefAttr | str) -> Op | None:
        """The symbol that `reference` means where `user` stands."""
        path = [reference] if isinstance(reference, str) else [reference.name, *reference.nested]
        found = nearest_symbol_table(user)
        for name in path:
            found = self.of(found).get(name) if found and SYMBOL_TABLE in found.traits else None
        return found
