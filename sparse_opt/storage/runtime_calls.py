"""Calls into LLVM's runtime library, declaring each function on first use."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import func
from sparse_opt.ir import UNIT, Builder, ComplexType, Op, SymbolTables, Type, Value, start_of, types
from sparse_opt.ir.symbols import nearest_symbol_table

VALUE_SUFFIXES: dict[Type, str] = {
    types.f64: "F64",
    types.f32: "F32",
    types.f16: "F16",
    types.bf16: "BF16",
    types.i64: "I64",
    types.i32: "I32",
    types.i16: "I16",
    types.i8: "I8",
    ComplexType(types.f64): "C64",
    ComplexType(types.f32): "C32",
}
"""What ends the names of the library's functions for each type of value that it knows."""
UNSIGNED = "Ind"
"""For I64 values that count as unsigned. Only our own reader and writer know it."""


class RuntimeCalls:
    """One serves a whole run of a pass."""

    def __init__(self) -> None:
        self._symbols = SymbolTables()

    def call(
        self,
        b: Builder,
        name: str,
        operands: Sequence[Value],
        results: Sequence[Type] = (),
        *,
        c_interface: bool = False,
    ) -> tuple[Value, ...]:
        """With `c_interface` the call goes to `_mlir_ciface_<name>`, with memrefs by pointer."""
        owner = b.block.parent_op
        module = nearest_symbol_table(owner) if owner else None
        assert module is not None
        known = self._symbols.of(module)
        inputs = tuple(operand.type for operand in operands)
        if name not in known:
            top = Builder(start_of(module.regions[0].entry), module.loc)
            known[name] = func.function(top, name, inputs, results, declaration=True)
            if c_interface:
                known[name].attributes[func.C_INTERFACE] = UNIT
        return func.call(b, _as_function(known[name], inputs, tuple(results)), operands)


def _as_function(symbol: Op, inputs: tuple[Type, ...], results: tuple[Type, ...]) -> func.FuncOp:
    wanted = types.FunctionType(inputs, results)
    if not isinstance(symbol, func.FuncOp) or symbol.type is not wanted:
        raise symbol.error(f"takes the name of a runtime function of type {wanted}; rename it")
    return symbol
