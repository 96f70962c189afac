"""Global variables, such as weights and the seed of a random generator."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.ir import (
    Attr,
    Attribute,
    DialectAttribute,
    DialectType,
    Flag,
    Op,
    Operand,
    Operands,
    OptionalAttr,
    Result,
    Speller,
    StringAttr,
    SymbolRefAttr,
    SymbolTables,
    Type,
    TypeAttr,
    Value,
    note,
)
from sparse_opt.ir.constraints import exactly
from sparse_opt.ir.effects import READ, WRITE, Effect
from sparse_opt.ir.traits import PURE, SYMBOL, SYMBOL_TABLE
from sparse_opt.ir.types import NoneType
from sparse_opt.syntax import Directive, Printer, Reader, Token, Tree


class TokenType(DialectType, name="ml_program.token"):
    """Orders the loads and stores of a subgraph."""


TOKEN = exactly(TokenType())


class ExternAttr(DialectAttribute, name="ml_program.extern"):
    """A value that is given from outside the program."""

    alias = "extern"

    type: Type = NoneType()

    def with_type(self, type: Type) -> Attribute:
        return ExternAttr(type)

    def spell(self, sp: Speller) -> str:
        return super().spell(sp) + ("" if self.type is NoneType() else f" : {sp(self.type)}")


class Visibility(Directive):
    rule = "visibility"

    def read(self, r: Reader, word: Token) -> StringAttr:
        return StringAttr(word.text)

    def write(self, p: Printer, visibility: StringAttr | None) -> str:
        return visibility.value if visibility else "public"


class GlobalOp(Op, name="ml_program.global", traits=[SYMBOL]):
    syntax = (
        "visibility($sym_visibility) (`mutable` $is_mutable^)? $sym_name (`(` $value^ `)`)?"
        " `:` $type_attr attr-dict"
    )
    directives = (Visibility,)
    sym_name = Attr(StringAttr)
    sym_visibility = OptionalAttr(StringAttr)
    type_attr = Attr(TypeAttr, key="type")
    is_mutable = Flag()
    value = OptionalAttr(Attribute)

    @property
    def type(self) -> Type:
        return self.type_attr.value

    def verify_signature(self) -> None:
        if not self.is_mutable and self.value is None:
            raise self.error("is not mutable, so it needs a value")


class GlobalAccessOp(Op):
    """Its first result, or else its first operand, is the global's value."""

    symbol = Attr(SymbolRefAttr, key="global")

    def variable(self, symbols: SymbolTables) -> GlobalOp:
        """Unlike other symbols, it may stand in any enclosing module."""
        for table in self.ancestors():
            if SYMBOL_TABLE in table.traits:
                found = symbols.lookup(table, self.symbol)
                if isinstance(found, GlobalOp):
                    return found
        raise self.error(f"names {self.symbol}, which is not an ml_program.global")

    def _verify_access(self, symbols: SymbolTables, value: Value, mutable: bool | None) -> None:
        found = self.variable(symbols)
        declared = note(found.loc, "it is declared here")
        if mutable not in (None, found.is_mutable):
            raise self.error(f"needs {self.symbol} {'to' if mutable else 'not to'} be mutable")
        if found.type is not value.type:
            raise self.error(f"takes {self.symbol}, a {found.type}, for {value.type}", declared)


class _LoadOp(GlobalAccessOp):
    syntax = "$symbol `:` type($output) attr-dict"
    output = Result()

    def effects(self) -> Sequence[Effect]:
        return [Effect(READ)]

    def result_names(self) -> Sequence[tuple[Value, str]]:
        return [(self.output, (self.symbol.name, *self.symbol.nested)[-1])]

    def verify_symbol_uses(self, symbols: SymbolTables) -> None:
        self._verify_access(symbols, self.output, None)


class GlobalLoadOp(_LoadOp, name="ml_program.global_load"):
    pass


class GlobalLoadConstOp(_LoadOp, name="ml_program.global_load_const", traits=[PURE]):
    def effects(self) -> Sequence[Effect]:
        return ()

    def verify_symbol_uses(self, symbols: SymbolTables) -> None:
        self._verify_access(symbols, self.output, False)


class _StoreOp(GlobalAccessOp):
    value = Operand()

    def effects(self) -> Sequence[Effect]:
        return [Effect(WRITE)]

    def verify_symbol_uses(self, symbols: SymbolTables) -> None:
        self._verify_access(symbols, self.value, True)


class GlobalStoreOp(_StoreOp, name="ml_program.global_store"):
    syntax = "$symbol `=` $value `:` type($value) attr-dict"


class Tokens(Directive):
    """`%a, %b`, or `()` for none."""

    rule = '"(" ")" | values'

    def write(self, p: Printer, tokens: Sequence[Value]) -> str:
        return p.names(tokens) or "()"

    def read(self, r: Reader, tree: Tree) -> Tree:
        return tree or []


_ORDERING = "`ordering` `(` tokens($consume_tokens) `->` type($produce_token) `)`"


class GlobalLoadGraphOp(_LoadOp, name="ml_program.global_load_graph"):
    syntax = f"$symbol {_ORDERING} `:` type($output) attr-dict"
    directives = (Tokens,)
    consume_tokens = Operands(TOKEN)
    produce_token = Result(TOKEN)

    def result_names(self) -> Sequence[tuple[Value, str]]:
        return [(self.output, "result"), (self.produce_token, "produceToken")]


class GlobalStoreGraphOp(_StoreOp, name="ml_program.global_store_graph"):
    syntax = f"$symbol `=` $value {_ORDERING} `:` type($value) attr-dict"
    directives = (Tokens,)
    consume_tokens = Operands(TOKEN)
    produce_token = Result(TOKEN)


class TokenOp(Op, name="ml_program.token", traits=[PURE]):
    syntax = "attr-dict"
    token = Result(TOKEN)
