"""The form of an op whose `syntax` is a string. docs/writing-a-dialect.md gives the language."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sparse_opt.ir import Op
from sparse_opt.ir.fields import AttrField
from sparse_opt.ir.per_class import PerClass
from sparse_opt.ir.traits import CONSTANT_LIKE
from sparse_opt.syntax.form import Form
from sparse_opt.syntax.format_elements import FormatParser
from sparse_opt.syntax.format_reading import Expansion, Items, OpMaker
from sparse_opt.syntax.format_writing import Layout, write_steps

if TYPE_CHECKING:
    from sparse_opt.syntax.printer import Printer
    from sparse_opt.syntax.reader import Reader


class AssemblyFormat(Form):
    def __init__(self, kind: type[Op], text: str) -> None:
        """Raises `SparseOptError` if the format does not fit the op."""
        parsed = FormatParser(kind, text)
        definitions: list[str] = []
        self._expansion = Expansion(parsed.elements, definitions)
        self.rule = "\n".join([self._expansion.text, *definitions])
        self.number_key = "value" if CONSTANT_LIKE in kind.traits else ""
        self._maker = OpMaker(kind, parsed.variables)
        fields = [variable.field for variable in parsed.variables.values()]
        shown = [field.key for field in fields if isinstance(field, AttrField)]
        self._steps = Layout(shown).steps(parsed.elements)

    def read(self, r: Reader, kind: type[Op], *parts: Any) -> Op:
        items: Items = {}
        self._expansion.read(r, parts, items)
        return self._maker.make(r, items)

    def write(self, p: Printer, op: Op) -> None:
        write_steps(self._steps, p, op)


def _form(kind: type[Op]) -> Form | None:
    return AssemblyFormat(kind, kind.syntax) if isinstance(kind.syntax, str) else kind.syntax


FORMS = PerClass(_form)
"""The form of each class of op, made when it is first read or written."""
