"""Private functions that generated code calls, each defined on first use."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import count

from sparse_opt.dialects import func
from sparse_opt.ir import Builder, FunctionType, Op, SymbolTables, Type, Value, before, end_of
from sparse_opt.ir.symbols import nearest_symbol_table

Definition = Callable[[Sequence[Value]], Sequence[Value]]
"""From a function's arguments, builds its body and gives what it returns."""


class Helpers:
    """One serves a whole run of a pass."""

    def __init__(self) -> None:
        self._symbols = SymbolTables()

    def call(
        self,
        b: Builder,
        name: str,
        operands: Sequence[Value],
        results: Sequence[Type],
        define: Definition,
    ) -> tuple[Value, ...]:
        """A new function goes before the one that calls it. `define` builds with `b`."""
        owner = b.block.parent_op
        module = nearest_symbol_table(owner) if owner else None
        assert owner is not None and module is not None
        known = self._symbols.of(module)
        type = FunctionType(tuple(operand.type for operand in operands), tuple(results))
        names = (f"{name}_v{n}" if n else name for n in count())
        name = next(n for n in names if n not in known or _is_definition(known[n], type))
        if name not in known:
            caller = module.regions[0].entry.ancestor_of(owner)
            with b.at(before(caller) if caller else b.point):
                known[name] = function = func.function(b, name, type.inputs, results, private=True)
            with b.at(end_of(function.body.entry)):
                func.return_(b, define(function.body.entry.arguments))
        callee = known[name]
        assert isinstance(callee, func.FuncOp)
        return func.call(b, callee, operands)


def _is_definition(symbol: Op, type: FunctionType) -> bool:
    return isinstance(symbol, func.FuncOp) and symbol.type is type and bool(symbol.body.blocks)
