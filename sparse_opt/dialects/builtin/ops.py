"""The module, and the cast that stands in while types are being converted."""

from __future__ import annotations

from sparse_opt.ir import Body, Folded, Op, Operands, OptionalAttr, Results, StringAttr
from sparse_opt.ir.traits import GRAPH_REGIONS, ISOLATED, NO_TERMINATOR, PURE, SYMBOL, SYMBOL_TABLE


class ModuleOp(
    Op, name="builtin.module", traits=[ISOLATED, SYMBOL, SYMBOL_TABLE, NO_TERMINATOR, GRAPH_REGIONS]
):
    syntax = "($sym_name^)? attr-dict-with-keyword $body"
    default_dialect = "builtin"
    sym_name = OptionalAttr(StringAttr)
    sym_visibility = OptionalAttr(StringAttr)
    body = Body()

    def verify(self) -> None:
        if self.body.entry.arguments:
            raise self.error("cannot have block arguments")
        for key in self.discardable_attributes:
            if "." not in key:
                raise self.error(f"takes only attributes named 'dialect.name', not '{key}'")


class UnrealizedConversionCastOp(Op, name="builtin.unrealized_conversion_cast", traits=[PURE]):
    syntax = "($inputs^ `:` type($inputs))? `to` type($outputs) attr-dict"
    inputs = Operands()
    outputs = Results()

    def verify(self) -> None:
        if not self.results:
            raise self.error("needs at least one result")

    def fold(self) -> Folded:
        if self.operand_types == self.result_types:
            return self.inputs
        inner = self.inputs[0].defined_by(UnrealizedConversionCastOp) if self.operands else None
        undoes = inner is not None and list(inner.results) == self.inputs
        return (
            inner.inputs if inner and undoes and inner.operand_types == self.result_types else None
        )
