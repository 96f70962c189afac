"""From an assembly format, the steps that print an op. Spaces fall where MLIR puts them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeAlias

from sparse_opt.ir import Op, Region
from sparse_opt.ir.fields import AttrField
from sparse_opt.syntax.directives import Directive, Variable
from sparse_opt.syntax.format_elements import AttrDict, Element, Group

if TYPE_CHECKING:
    from sparse_opt.syntax.printer import Printer

Step: TypeAlias = "str | Callable[[Printer, Op], str]"
"""Text, or what gives it."""


def write_steps(steps: Sequence[Step], p: Printer, op: Op) -> str:
    write = p.write
    for step in steps:
        write(step if isinstance(step, str) else step(p, op))
    return ""


class Layout:
    """Goes through a format from left to right, as if all of its optional groups were there."""

    def __init__(self, shown: Sequence[str]) -> None:
        """`shown` are the attributes that attr-dict leaves out."""
        self._shown = shown
        self._wants_space = True
        self._after_punctuation = False

    def steps(self, elements: Sequence[Element]) -> list[Step]:
        merged: list[Step] = []
        for step in [step for element in elements for step in self._steps_of(element) if step]:
            if isinstance(step, str) and merged and isinstance(merged[-1], str):
                merged[-1] += step
            else:
                merged.append(step)
        return merged

    def _steps_of(self, element: Element) -> list[Step]:
        if isinstance(element, str):
            return [self._literal(element)]
        if isinstance(element, Variable):
            return []
        if isinstance(element, Group):
            return [self._group(element)]
        if isinstance(element, AttrDict):
            self._after_punctuation = False
            shown, keyword = frozenset(self._shown), element.keyword
            return [
                lambda p, op: (
                    ""
                    if op.attributes.keys() <= shown
                    else p.attributes(op, *shown, keyword=keyword)
                )
            ]
        space = " " if self._wants_space or not self._after_punctuation else ""
        self._wants_space, self._after_punctuation = True, False
        write, (get, *more) = element.write, [variable.get for variable in element.variables]
        if more:
            return [space, lambda p, op: write(p, get(op), *[other(op) for other in more])]
        return [space, lambda p, op: write(p, get(op))]

    def _literal(self, text: str) -> Step:
        if text == "\n":
            return lambda p, _: f"\n{p.indent}"
        if not text.strip():
            self._wants_space, self._after_punctuation = False, not text
            return text
        clinging = ">)}]," if self._after_punctuation else "<>(){}[],"
        space = " " if self._wants_space and not (len(text) == 1 and text in clinging) else ""
        self._wants_space = text not in ("<", "(", "{", "[")
        self._after_punctuation = not (text[0].isalpha() or text[0] == "_")
        return space + text

    def _group(self, group: Group) -> Step:
        then, otherwise, anchor = self.steps(group.then), self.steps(group.otherwise), group.anchor
        variables = anchor.variables if isinstance(anchor, Directive) else (anchor,)

        def write(p: Printer, op: Op) -> str:
            for variable in variables:
                if _is_there(variable, op):
                    return write_steps(then, p, op)
            return write_steps(otherwise, p, op) if otherwise else ""

        return write


def _is_there(variable: Variable, op: Op) -> bool:
    item = variable.get(op)
    if isinstance(variable.field, AttrField):
        return item is not None and item is not variable.field.implied
    return bool(item.blocks if isinstance(item, Region) else item)
