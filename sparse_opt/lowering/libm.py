"""The functions of C's math library, and calls to them in the func dialect."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import func
from sparse_opt.ir import UNIT, Builder, FunctionType, Op, SymbolTables, Type, Value, start_of
from sparse_opt.ir.symbols import nearest_symbol_table
from sparse_opt.lowering.own_names import is_defined, rename_symbols, unused_name

SUFFIXES = {"f32": "f", "f64": "", "f80": "l", "f128": "f128"}
"""What follows a function's name, for each type that it comes in."""


class Libm:
    """Declares each function on first use, at the start of the module."""

    def __init__(self, *, readnone: bool) -> None:
        self._symbols = SymbolTables()
        self._readnone = readnone

    def call(
        self, b: Builder, op: Op, name: str, arguments: Sequence[Value], result: Type
    ) -> Value:
        """In the place of `op`. What the program defines by that name gets an underscore."""
        module = nearest_symbol_table(op)
        if module is None:
            raise op.error("must stand in a module to become a call")
        symbols = self._symbols.of(module)
        type = FunctionType(tuple(value.type for value in arguments), (result,))
        if name in symbols and is_defined(symbols[name]):
            other = unused_name(name, symbols)
            rename_symbols(module, {name: other})
            symbols[other] = symbols.pop(name)
        if name not in symbols:
            at_start = Builder(start_of(module.regions[0].entry))
            symbols[name] = func.function(at_start, name, type.inputs, [result], declaration=True)
            if self._readnone:
                symbols[name].attributes["llvm.readnone"] = UNIT
        function = symbols[name]
        if not isinstance(function, func.FuncOp) or function.type is not type:
            raise op.error(
                f"needs the library function @{name}, as a func.func of type {type}; "
                "declare it so, or not at all"
            )
        return func.call(b, function, arguments)[0]
