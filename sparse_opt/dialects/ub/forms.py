"""The syntax of `ub.poison`. Its rule is in ub.lark."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sparse_opt.ir import Attribute, Op, Type
from sparse_opt.syntax.form import Form
from sparse_opt.syntax.forms import Dictionary

if TYPE_CHECKING:
    from sparse_opt.syntax.printer import Printer
    from sparse_opt.syntax.reader import Reader


class Poison(Form, terminal="POISON_OP"):
    """`op {attributes} : type`, where the value `<#ub.poison>` may be spelled out."""

    def read(
        self, r: Reader, kind: type[Op], attributes: Dictionary, value: Attribute | None, type: Type
    ) -> Op:
        return kind.create(results=(type,), attributes={**(attributes or {}), "value": value})

    def write(self, p: Printer, op: Op) -> None:
        p.write(f"{p.attributes(op, 'value')} : {p(op.result.type)}")
