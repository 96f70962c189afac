"""The syntax of scalar ops. Its rules are in arith.lark."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sparse_opt.dialects.arith.attributes import ROUNDING_MODES, FastMathFlags, OverflowFlags
from sparse_opt.ir import (
    UNIT,
    Attribute,
    FlagsAttr,
    IntegerAttr,
    Malformed,
    Op,
    Type,
    i1,
    i32,
    with_element,
)
from sparse_opt.syntax.dialect_symbols import read_flags, read_keyword
from sparse_opt.syntax.form import Form
from sparse_opt.syntax.forms import Dictionary, Regular, share
from sparse_opt.syntax.tokens import Token, Tree

if TYPE_CHECKING:
    from sparse_opt.syntax.printer import Printer
    from sparse_opt.syntax.reader import Reader

# The attribute that each keyword after the operands sets, in the order of printing.
_FLAG_KEYS = {
    "exact": "isExact",
    **dict.fromkeys(ROUNDING_MODES, "roundingmode"),
    "overflow": "overflowFlags",
    "fastmath": "fastmath",
}
_FLAG_SETS: dict[str, type[FlagsAttr]] = {"overflow": OverflowFlags, "fastmath": FastMathFlags}
_SHOWN = tuple(dict.fromkeys(_FLAG_KEYS.values()))


def _read_flag(kind: type[Op], word: Token, words: list[Token] | None) -> tuple[str, Attribute]:
    allowed = [name for name, key in _FLAG_KEYS.items() if key in kind.declared.attributes]
    if not allowed:
        raise word.error(f"expected ':', but found '{word.text}'; {kind.name} takes no flags")
    name = read_keyword(word, allowed)
    if name in _FLAG_SETS:
        if words is None:
            raise word.error(f"expected flags after '{name}', as in {name}<none>")
        return _FLAG_KEYS[name], read_flags(_FLAG_SETS[name], words)
    if words is not None:
        raise words[0].error(f"'{name}' takes no flags")
    value = UNIT if name == "exact" else IntegerAttr(ROUNDING_MODES.index(name), i32)
    return _FLAG_KEYS[name], value


def _with_flags(kind: type[Op], flags: Tree, attributes: Dictionary) -> Dictionary:
    if not flags:
        return attributes
    found: dict[str, Attribute] = {}
    for word, words in flags:
        key, value = _read_flag(kind, word, words)
        if key in found:
            raise word.error(f"{kind.name} has this kind of flag already")
        found[key] = value
    return {**(attributes or {}), **found}


def _spell_flags(p: Printer, op: Op, *shown: str) -> str:
    """The flags and the dictionary of an op."""
    if op.attributes == op.declared.defaults:
        return ""
    keys = [key for key in _SHOWN if key in op.declared.attributes]
    text = ""
    for key in keys:
        value = op.attributes.get(key)
        if value is op.declared.defaults.get(key):
            continue
        if isinstance(value, FlagsAttr):
            text += f" {value.name.removeprefix('arith.')}{value.body(p)}"
        else:
            text += (
                f" {ROUNDING_MODES[value.value]}" if isinstance(value, IntegerAttr) else " exact"
            )
    return text + p.attributes(op, *keys, *shown)


class Scalar(Regular, terminal="SCALAR_OP"):
    """`op %a, %b flags {attributes} : types`"""

    def read(
        self,
        r: Reader,
        kind: type[Op],
        uses: list[Token],
        flags: Tree,
        attributes: Dictionary,
        signature: Tree,
    ) -> Op:
        groups = share(uses, kind.declared.operands, "operand")
        return self.create(r, kind, groups, _with_flags(kind, flags, attributes), signature)

    def write(self, p: Printer, op: Op) -> None:
        p.write(f" {p.names(op.operands)}{_spell_flags(p, op)}{self.signature(p, op)}")


class SameType(Scalar):
    """`Scalar` where everything has one type. Most ops of a file take this short cut."""

    def __init__(self) -> None:
        super().__init__("output")

    def read(
        self,
        r: Reader,
        kind: type[Op],
        uses: list[Token],
        flags: Tree,
        attributes: Dictionary,
        signature: Tree,
    ) -> Op:
        types, connective, _ = signature
        declared = kind.declared
        if flags or attributes or connective or types[1:] or len(uses) != len(declared.operands):
            return super().read(r, kind, uses, flags, attributes, signature)
        return kind(r.values(uses, types[0]), types, declared.defaults.copy())

    def signature(self, p: Printer, op: Op) -> str:
        return f" : {p(op.results[0].type)}"


def truth_type(type: Type) -> Type:
    return with_element(type, i1)


class Comparison(Regular, terminal="COMPARISON_OP"):
    """`op predicate, %a, %b flags {attributes} : type`"""

    def __init__(self, predicates: Sequence[str]) -> None:
        super().__init__("lhs", output=truth_type)
        self.predicates = predicates

    def read(
        self,
        r: Reader,
        kind: type[Op],
        predicate: Token | str,
        uses: list[Token],
        flags: Tree,
        attributes: Dictionary,
        signature: Tree,
    ) -> Op:
        name = predicate if isinstance(predicate, str) else read_keyword(predicate, self.predicates)
        if name not in self.predicates:
            raise Malformed(f"'{name}' is not one of {', '.join(self.predicates)}")
        complete = {
            **(_with_flags(kind, flags, attributes) or {}),
            "predicate": IntegerAttr(self.predicates.index(name)),
        }
        groups = share(uses, kind.declared.operands, "operand")
        return self.create(r, kind, groups, complete, signature)

    def write(self, p: Printer, op: Op) -> None:
        number = op.attributes["predicate"]
        assert isinstance(number, IntegerAttr)
        head = f" {self.predicates[number.value]}, {p.names(op.operands)}"
        p.write(f"{head}{_spell_flags(p, op, 'predicate')} : {p(op.operands[0].type)}")


class Select(Scalar):
    """The type of the condition is written, first, only if it is not i1."""

    def __init__(self) -> None:
        super().__init__("output", condition=lambda _: i1)
        self.shaped = Scalar("condition, output", true_value=_last, false_value=_last)

    def create(
        self,
        r: Reader,
        kind: type[Op],
        uses: Sequence[Sequence[Token]],
        attributes: Dictionary,
        signature: Tree | None,
    ) -> Op:
        create = self.shaped.create if signature and len(signature[0]) > 1 else super().create
        return create(r, kind, uses, attributes, signature)

    def signature(self, p: Printer, op: Op) -> str:
        return (
            super().signature(p, op) if op.operands[0].type is i1 else self.shaped.signature(p, op)
        )


def _last(*types: Type) -> Type:
    return types[-1]


class Clamp(Regular, terminal="CLAMP_OP"):
    """`op %value to [%least, %most] flags {attributes} : type`"""

    def read(self, r: Reader, kind: type[Op], *parts: Tree) -> Op:
        *uses, flags, attributes, signature = parts
        groups = [[use] for use in uses]
        return self.create(r, kind, groups, _with_flags(kind, flags, attributes), signature)

    def write(self, p: Printer, op: Op) -> None:
        head = f" {p.name(op.operands[0])} to [{p.names(op.operands[1:])}]"
        p.write(f"{head}{_spell_flags(p, op)}{self.signature(p, op)}")


class Constant(Form, terminal="CONSTANT_OP"):
    """`op {attributes} 1 : i32`"""

    number_key = "value"

    def read(self, r: Reader, kind: type[Op], attributes: Dictionary, value: Attribute) -> Op:
        type = getattr(value, "type", None)
        if not isinstance(type, Type):
            raise Malformed(f"expected a constant with a type, such as 1 : i32, but found {value}")
        return kind([], (type,), {**(attributes or {}), "value": value})

    def write(self, p: Printer, op: Op) -> None:
        others = p.attributes(op, "value") if len(op.attributes) > 1 else ""
        p.write(f"{others} {p(op.attributes['value'])}")


SAME_TYPE = SameType()
CAST = Scalar("source to output")
SCALING_CAST = Scalar("source, scale to output")
INTEGER_POWER = Scalar("lhs, rhs")
