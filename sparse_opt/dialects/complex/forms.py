"""The syntax of complex constants. Its rules are in complex.lark."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sparse_opt.ir import Attribute, Op, Type
from sparse_opt.syntax.form import Form
from sparse_opt.syntax.forms import Dictionary

if TYPE_CHECKING:
    from sparse_opt.syntax.printer import Printer
    from sparse_opt.syntax.reader import Reader


class ComplexConstant(Form, terminal="COMPLEX_CONSTANT_OP"):
    """`op [1.0, 0.0] {attributes} : type`"""

    def read(
        self, r: Reader, kind: type[Op], value: Attribute, attributes: Dictionary, type: Type
    ) -> Op:
        return kind([], (type,), {**(attributes or {}), "value": value})

    def write(self, p: Printer, op: Op) -> None:
        p.write(f" {p(op.attributes['value'])}{p.attributes(op, 'value')} : {p(op.result.type)}")
