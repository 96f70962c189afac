"""Takes the string of an assembly format apart into its elements."""

from __future__ import annotations

import re
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias

from sparse_opt.ir import Flag, Op, SparseOptError, error, suggest
from sparse_opt.ir.fields import (
    AttrField,
    OperandField,
    RegionsField,
    ResultField,
    SuccessorField,
    ValueField,
)
from sparse_opt.syntax import directives
from sparse_opt.syntax.directives import Directive, Variable

_TOKEN = re.compile(r"`[^`]*`|\$?[\w-]+|\S")
_LITERAL = re.compile(r"[A-Za-z_][\w$.]*|->|\.\.\.|[][(),:=<>?*+|{}-]| ?|\n|\\n")
_ALL = {
    "operands": Variable("operands", None, "many", attrgetter("operands")),
    "type(operands)": Variable("type(operands)", None, "many", attrgetter("operand_types")),
    "type(results)": Variable("type(results)", None, "many", attrgetter("result_types")),
}


class AttrDict(NamedTuple):
    keyword: bool


class Group(NamedTuple):
    """`(then)?` or `(then):(otherwise)?`. `then` is written if the op has its anchor."""

    then: list[Element]
    otherwise: list[Element]
    anchor: Directive | Variable


Element: TypeAlias = str | AttrDict | Directive | Variable | Group
"""A string is a literal. A variable by itself is a `Flag`, which has no text of its own."""


def format_error(kind: type[Op], message: str) -> SparseOptError:
    return error(f"the syntax of '{kind.name}' {message}")


class FormatParser:
    def __init__(self, kind: type[Op], text: str) -> None:
        self.kind = kind
        self.variables: dict[str, Variable] = {}
        """All that the format names."""
        clauses = " ".join(field.clause for field in kind.declared.attributes.values())
        self._tokens = [""]
        for token in reversed(_TOKEN.findall(text)):
            self._tokens += reversed(_TOKEN.findall(clauses)) if token == "clauses" else (token,)
        self.elements, anchors = self._sequence("")
        if anchors:
            raise self._error("has a '^' outside of an optional group")
        if sum(isinstance(element, AttrDict) for element in self.elements) != 1:
            raise self._error("needs one attr-dict, outside of optional groups")
        for element in self.elements:
            self._check_always_there(element)

    def _error(self, message: str) -> SparseOptError:
        return format_error(self.kind, message)

    def _check_always_there(self, element: Element) -> None:
        if isinstance(element, Directive) and type(element).__module__ == directives.__name__:
            element = element.variables[-1]
        field = element.field if isinstance(element, Variable) else None
        if isinstance(field, AttrField) and not (field.required or field.default):
            raise self._error(f"needs an optional group around ${field.name}, which may be absent")

    def _takes(self, token: str) -> bool:
        found = self._tokens[-1] == token
        if found:
            self._tokens.pop()
        return found

    def _expect(self, token: str) -> None:
        if not self._takes(token):
            raise self._error(f"needs '{token}' before {self._tokens[-1] or 'its end'}")

    def _next(self) -> str:
        if not self._tokens[-1]:
            raise self._error("ends too early")
        return self._tokens.pop()

    def _sequence(self, end: str) -> tuple[list[Element], list[Element]]:
        elements, anchors = [], []
        while self._tokens[-1] != end:
            elements.append(self._element())
            if self._takes("^"):
                anchors.append(elements[-1])
        self._tokens.pop()
        return elements, anchors

    def _element(self) -> Element:
        token = self._next()
        if token[0] == "`":
            if len(token) < 2 or not _LITERAL.fullmatch(token[1:-1]):
                raise self._error(
                    f"has {token}, which is neither one word nor one punctuation mark"
                )
            return token[1:-1].replace("\\n", "\n")
        if token == "(":
            return self._group()
        if token in ("attr-dict", "attr-dict-with-keyword"):
            return AttrDict(token != "attr-dict")
        if token[0] == "$" or token in ("type", "operands"):
            return _plain(self._variable(token))
        known = {kind.name: kind for kind in (*directives.DIRECTIVES, *self.kind.directives)}
        if token not in known:
            raise self._error(f"has the unknown directive '{token}'{suggest(token, known)}")
        self._expect("(")
        typed = known[token].takes_types
        arguments = [self._variable(self._next(), typed=typed)]
        while self._takes(","):
            arguments.append(self._variable(self._next(), typed=typed))
        self._expect(")")
        try:
            return known[token](*arguments)
        except (TypeError, AttributeError) as fault:
            raise self._error(f"cannot give '{token}' these arguments") from fault

    def _group(self) -> Group:
        then, anchors = self._sequence(")")
        otherwise: list[Element] = []
        if self._takes(":"):
            self._expect("(")
            otherwise, _ = self._sequence(")")
        self._expect("?")
        if len(anchors) != 1 or not isinstance(anchors[0], Directive | Variable):
            raise self._error("needs a '^' after one variable of each optional group")
        return Group(then, otherwise, anchors[0])

    def _variable(self, token: str, *, typed: bool = False) -> Variable:
        if token == "type":
            self._expect("(")
            variable = self._variable(self._next(), typed=True)
            self._expect(")")
            return variable
        name = token.removeprefix("$")
        key, fields = f"type({name})" if typed else name, self.kind.declared.fields
        if key in self.variables:
            raise self._error(f"has {key} twice")
        if token[0] != "$" and key in _ALL:
            variable = _ALL[key]
        elif token[0] != "$" or name not in fields:
            hint = suggest(token, [f"${name}" for name in fields])
            raise self._error(f"has {token}, which is no field of the op{hint}")
        elif typed and not isinstance(fields[name], ValueField):
            raise self._error(f"asks for the type of {token}, which is no operand or result")
        elif not typed and isinstance(fields[name], ResultField):
            raise self._error(f"has the result {token}; write type({token})")
        else:
            field: Any = fields[name]
            arity = getattr(field, "arity", "many" if getattr(field, "variadic", False) else "one")
            get = field.in_signature if typed or isinstance(field, AttrField) else attrgetter(name)
            variable = Variable(key, field, arity, get)
        self.variables[key] = variable
        return variable


def _plain(variable: Variable) -> Directive | Variable:
    """A variable that stands in no directive."""
    field = variable.field
    if variable.key.startswith("type("):
        return directives.Types(variable)
    if field is None or isinstance(field, OperandField):
        return directives.Uses(variable)
    if isinstance(field, RegionsField):
        return directives.Regions(variable)
    if isinstance(field, SuccessorField):
        return directives.Labels(variable)
    return variable if isinstance(field, Flag) else directives.spelling_of(field)(variable)
