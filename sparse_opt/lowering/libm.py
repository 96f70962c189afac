"""The functions of C's math library, and calls to them in the func dialect."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import func
from sparse_opt.ir import UNIT, Builder, FunctionType, Op, SymbolTables, Type, Value, start_of
from sparse_opt.ir.symbols import nearest_symbol_table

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
        """In the place of `op`. A function of that name in the program stands for the library's."""
        module = nearest_symbol_table(op)
        if module is None:
            raise op.error("must stand in a module to become a call")
        symbols = self._symbols.of(module)
        type = FunctionType(tuple(value.type for value in arguments), (result,))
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
