"""Functions, calls and returns."""

from __future__ import annotations

from sparse_opt.dialects.func.signature import verify_signature
from sparse_opt.ir import (
    ArrayAttr,
    Attr,
    BlockArgument,
    Body,
    Flag,
    FunctionType,
    Op,
    Operand,
    Operands,
    OptionalAttr,
    Result,
    Results,
    StringAttr,
    SymbolRefAttr,
    SymbolTables,
    TypeAttr,
    note,
    suggest,
)
from sparse_opt.ir.constraints import derived, instance_of
from sparse_opt.ir.diagnostics import parenthesized
from sparse_opt.ir.symbols import nearest_symbol_table, symbol_visibility
from sparse_opt.ir.traits import CONSTANT_LIKE, ISOLATED, PURE, SYMBOL, TERMINATOR, has_parent

C_INTERFACE = "llvm.emit_c_interface"
"""The unit attribute that asks for `_mlir_ciface_NAME`, which takes memrefs by pointer."""

_FLAT = ("a symbol without '::'", lambda symbol: not symbol.nested)


class FunctionLikeOp(Op, traits=[ISOLATED, SYMBOL]):
    sym_name = Attr(StringAttr)
    function_type = Attr(
        TypeAttr, where=("a function type", lambda type: isinstance(type.value, FunctionType))
    )
    sym_visibility = OptionalAttr(StringAttr)
    arg_attrs = OptionalAttr(ArrayAttr)
    res_attrs = OptionalAttr(ArrayAttr)
    body = Body("any")

    @property
    def type(self) -> FunctionType:
        signature = self.function_type.value
        assert isinstance(signature, FunctionType)
        return signature

    @property
    def symbol(self) -> SymbolRefAttr:
        return SymbolRefAttr(self.sym_name.value)

    @property
    def is_declaration(self) -> bool:
        return not self.body.blocks

    @property
    def is_private(self) -> bool:
        return symbol_visibility(self) == "private"

    @property
    def arguments(self) -> list[BlockArgument]:
        return self.body.entry.arguments

    def verify(self) -> None:
        if self.is_declaration and symbol_visibility(self) == "public":
            raise self.error(f"{self.symbol} has no body, so it must be marked private")
        verify_signature(self, self.type.inputs, self.type.results)


class FuncOp(FunctionLikeOp, name="func.func"):
    default_dialect = "func"
    no_inline = Flag()

    def callers(self) -> list[CallOp]:
        """The direct calls of it in its module, found by a walk."""
        assert self.parent_op is not None
        return [call for call in self.parent_op.find_all(CallOp) if call.callee is self.symbol]


def _find_function(user: Op, symbol: SymbolRefAttr, symbols: SymbolTables) -> FuncOp:
    found = symbols.lookup(user, symbol)
    if not isinstance(found, FuncOp):
        table = nearest_symbol_table(user)
        others = [f"@{name}" for name in symbols.of(table)] if table and not found else []
        raise user.error(f"names {symbol}, which is not a function{suggest(str(symbol), others)}")
    return found


class ReturnLikeOp(Op, traits=[PURE, TERMINATOR]):
    syntax = "attr-dict ($values^ `:` type($values))?"
    values = Operands()

    def verify(self) -> None:
        function = self.parent_op
        assert isinstance(function, FunctionLikeOp)
        given, declared = self.operand_types, function.type.results
        if tuple(given) != declared:
            wanted = parenthesized(declared)
            raise self.error(
                f"gives {parenthesized(given)}, but {function.symbol} returns {wanted}"
            )


class ReturnOp(ReturnLikeOp, name="func.return", traits=[has_parent("func.func")]):
    pass


class CallOp(Op, name="func.call"):
    syntax = "$callee `(` $arguments `)` attr-dict `:` functional-type($arguments, $outputs)"
    callee = Attr(SymbolRefAttr, where=_FLAT)
    arg_attrs = OptionalAttr(ArrayAttr)
    res_attrs = OptionalAttr(ArrayAttr)
    no_inline = Flag()
    arguments = Operands()
    outputs = Results()

    def verify_symbol_uses(self, symbols: SymbolTables) -> None:
        function = _find_function(self, self.callee, symbols)
        used = FunctionType(tuple(self.operand_types), tuple(self.result_types))
        if used is not function.type:
            declared = note(function.loc, f"it is declared as {function.type}")
            raise self.error(f"calls {self.callee} as {used}, which is not its type", declared)


class CallIndirectOp(Op, name="func.call_indirect"):
    syntax = "$callee `(` $arguments `)` attr-dict `:` type($callee)"
    arg_attrs = OptionalAttr(ArrayAttr)
    res_attrs = OptionalAttr(ArrayAttr)
    callee = Operand(instance_of("a function", FunctionType))
    arguments = Operands(type=derived(lambda function: function.inputs, "callee"))
    outputs = Results(type=derived(lambda function: function.results, "callee"))


class ConstantOp(Op, name="func.constant", traits=[CONSTANT_LIKE]):
    syntax = "attr-dict $value `:` type($function)"
    value = Attr(SymbolRefAttr, where=_FLAT)
    function = Result(hint="f")

    def verify_symbol_uses(self, symbols: SymbolTables) -> None:
        declared = _find_function(self, self.value, symbols).type
        if declared is not self.function.type:
            raise self.error(f"has the type {self.function.type}, but {self.value} is {declared}")
