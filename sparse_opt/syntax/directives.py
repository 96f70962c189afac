"""How each kind of field is spelled in an assembly format, and the directives that all may use."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from sparse_opt.ir import (
    Attribute,
    Block,
    DenseArrayAttr,
    EnumAttr,
    FlagsAttr,
    IntegerAttr,
    Malformed,
    Op,
    Region,
    StringAttr,
    SymbolRefAttr,
    Type,
    TypeAttr,
    Value,
    i64,
)
from sparse_opt.ir.attributes import wrap_signed
from sparse_opt.ir.diagnostics import plural
from sparse_opt.ir.fields import AttrField
from sparse_opt.syntax.dialect_symbols import read_enum, read_flags, read_keyword
from sparse_opt.syntax.tokens import Token, Tree

if TYPE_CHECKING:
    from sparse_opt.syntax.printer import Printer
    from sparse_opt.syntax.reader import Reader


class Variable(NamedTuple):
    """A part of an op that a format names, such as `$lhs`, `type($lhs)` or `operands`."""

    key: str
    field: Any
    """None for all operands or results."""
    arity: str
    get: Callable[[Op], Any]


class Directive:
    """Spells some variables of a format, which calls `class SomeName` as `some-name($a, $b)`.

    A variable's item is one thing if its field is single, that or None if it is optional, and a
    list if it is variadic. Things are attributes, types and blocks; `read` gives an operand as its
    token and a region as its tree or (tree, arguments), where `write` gets `Value` and `Region`.
    """

    rule: str
    """In Lark's notation. `read` gets its children as a list, or the only one by itself."""
    takes_types: ClassVar[bool] = False
    """Whether `$a` among its arguments means `type($a)`."""
    name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        cls.name = "".join(f"-{c.lower()}" if c.isupper() else c for c in cls.__name__).lstrip("_-")

    def __init__(self, *variables: Variable) -> None:
        self.variables = variables
        self.field = variables[0].field

    @property
    def leading_rule(self) -> str:
        """The rule where it begins an optional group, and so must tell whether that is there."""
        return self.rule

    def read(self, r: Reader, tree: Tree) -> Any:
        """The item of its variable, or a tuple with that of each. It may raise `Malformed`."""
        return tree

    def write(self, p: Printer, /, *items: Any, **_: Any) -> str:
        """Its text. With a region in it, it writes through `p` and gives what is left."""
        raise NotImplementedError


class Listing(Directive):
    single: ClassVar[str]
    several: ClassVar[str]

    def __init__(self, variable: Variable) -> None:
        super().__init__(variable)
        self.many = variable.arity == "many"
        self.rule = self.several if self.many else self.single


class Uses(Listing):
    single, several = "VALUE", "values"

    def write(self, p: Printer, item: Any) -> str:
        return p.names(item) if self.many else p.name(item) if item else ""


class Types(Listing):
    single, several = "TYPE", "types"

    def write(self, p: Printer, item: Any) -> str:
        return p.join(item) if self.many else p(item) if item else ""


class Labels(Listing):
    single, several = "BLOCK", "labels"

    def read(self, r: Reader, tree: Tree) -> Block | list[Block]:
        return list(map(r.successor, tree or ())) if self.many else r.successor(tree)

    def write(self, p: Printer, item: Any) -> str:
        return ", ".join(map(p.label, item)) if self.many else p.label(item)


class Regions(Listing):
    single, several = "region", "region_list"

    def write(self, p: Printer, item: Any) -> str:
        for position, region in enumerate(item if self.many else [item]):
            p.write(", " if position else "")
            p.region(region, terminator=not self._ends_as_implied(region))
        return ""

    def _ends_as_implied(self, region: Region) -> bool:
        last = region.entry.last if region.blocks else None
        if last is None or last.name != self.field.terminator:
            return False
        return not (last.operands or last.attributes or last.regions)


class Qualified(Directive):
    """`qualified($a)`: any attribute, in full."""

    rule = "ATTRIBUTE"

    def read(self, r: Reader, tree: Tree) -> Any:
        return _of_kind(self.field, tree)

    def write(self, p: Printer, attribute: Attribute) -> str:
        return p(attribute)


def _of_kind(field: AttrField[Any], attribute: Attribute | None) -> Attribute | None:
    if attribute is not None and not isinstance(attribute, field.kind):
        raise Malformed(f"'{field.key}' must be of kind {field.kind.__name__}, not {attribute}")
    return attribute


def _fitting(number: int, field: AttrField[Any]) -> int:
    width = (field.type or i64).width
    if not -(1 << width - 1) <= number < 1 << width:
        raise Malformed(f"{number} does not fit in {plural(width, 'bit')}")
    return wrap_signed(number, width)


class Integer(Directive):
    rule = "INTEGER"

    def read(self, r: Reader, number: int) -> IntegerAttr:
        return IntegerAttr(_fitting(number, self.field), self.field.type or i64)

    def write(self, p: Printer, number: IntegerAttr) -> str:
        return str(number.value)


class Integers(Directive):
    rule = '"[" [integers] "]"'

    def read(self, r: Reader, numbers: list[int] | None) -> DenseArrayAttr:
        fitting = tuple(_fitting(number, self.field) for number in numbers or ())
        return DenseArrayAttr(self.field.type or i64, fitting)

    def write(self, p: Printer, numbers: DenseArrayAttr) -> str:
        return str(list(numbers.values))


class String(Qualified):
    rule = "STRING"

    def read(self, r: Reader, text: str) -> StringAttr:
        return StringAttr(text)


class Symbol(Qualified):
    rule = "SYMBOL_REF"


class SymbolName(Directive):
    rule = "SYMBOL_REF"

    def read(self, r: Reader, symbol: SymbolRefAttr) -> StringAttr:
        return StringAttr(symbol.name)

    def write(self, p: Printer, name: StringAttr) -> str:
        return str(SymbolRefAttr(name.value))


class HeldType(Qualified):
    rule = "TYPE"

    def read(self, r: Reader, type: Type) -> TypeAttr:
        return TypeAttr(type)


class Keyword(Directive):
    """`keyword($a)`: the bare case of an `EnumAttr`, or of an integer that has `cases`."""

    rule = "IDENTIFIER | STRING"

    def __init__(self, variable: Variable) -> None:
        super().__init__(variable)
        self.cases = self.field.cases or self.field.kind.cases
        self.words = [word for word in self.cases if word]

    @property
    def leading_rule(self) -> str:
        return " | ".join(f'"{word}"' for word in self.words)

    def read(self, r: Reader, token: Token | str) -> Any:
        if isinstance(token, str) and token not in self.words:
            raise Malformed(f"'{token}' is not one of {', '.join(self.words)}")
        word = token if isinstance(token, str) else read_keyword(token, self.words)
        if self.field.cases:
            return IntegerAttr(self.cases.index(word), self.field.type or i64)
        return self.field.kind(word)

    def write(self, p: Printer, case: Any) -> str:
        return str(self.cases[case.value] if self.field.cases else case.value)


class Quoted(Keyword):
    """`quoted($a)`: a keyword as a string."""

    def write(self, p: Printer, case: Any) -> str:
        return f'"{super().write(p, case)}"'


class UnbracketedCase(Keyword):
    def write(self, p: Printer, case: EnumAttr) -> str:
        return case.body(p)


class Case(Directive):
    rule = '"<" IDENTIFIER ">" | ATTRIBUTE'

    def read(self, r: Reader, case: Token | Attribute) -> Any:
        if isinstance(case, Token):
            return read_enum(self.field.kind, [case])
        return _of_kind(self.field, case)

    def write(self, p: Printer, case: EnumAttr | FlagsAttr) -> str:
        return case.body(p)


class Cases(Case):
    rule = '"<" identifiers ">"'

    def read(self, r: Reader, words: Tree) -> Any:
        return read_flags(self.field.kind, words)


def spelling_of(field: AttrField[Any]) -> type[Directive]:
    """What `$name` stands for, for an attribute."""
    kind = field.kind
    if field.cases:
        return Keyword
    if issubclass(kind, EnumAttr):
        return Case if kind.bracketed else UnbracketedCase
    if issubclass(kind, FlagsAttr):
        return Cases
    return SymbolName if field.key == "sym_name" else _BY_KIND.get(kind, Qualified)


_BY_KIND: dict[type, type[Directive]] = {
    IntegerAttr: Integer,
    DenseArrayAttr: Integers,
    StringAttr: String,
    SymbolRefAttr: Symbol,
    TypeAttr: HeldType,
}


class Mixed(Directive):
    """`mixed($dynamic, $static)`: `%n, 4`. The least integer in `static` stands for a value."""

    rule = "[mixed_items]"

    def __init__(self, dynamic: Variable, static: Variable) -> None:
        super().__init__(dynamic, static)
        self.type = static.field.type or i64
        self.mark = -(1 << self.type.width - 1)

    def read(self, r: Reader, items: Sequence[Token | int] | None) -> tuple[list[Token], Attribute]:
        dynamic, static = [], []
        for item in items or ():
            if not isinstance(item, int):
                dynamic.append(item)
            elif abs(item) >= -self.mark:
                raise Malformed(f"{item} does not fit in {self.type.width} bits")
            static.append(item if isinstance(item, int) else self.mark)
        return dynamic, DenseArrayAttr(self.type, tuple(static))

    def write(self, p: Printer, dynamic: Sequence[Value], static: DenseArrayAttr) -> str:
        names = map(p.name, dynamic)
        return ", ".join([next(names) if n == self.mark else str(n) for n in static.values])


def _as_item(types: Sequence[Type], variable: Variable) -> Any:
    if variable.arity == "many":
        return types
    if len(types) > 1 or (not types and variable.arity == "one"):
        raise Malformed(f"expected one type for '{variable.field.name}', but found {len(types)}")
    return types[0] if types else None


def as_list(item: Any) -> Sequence[Any]:
    return item if isinstance(item, list | tuple) else () if item is None else (item,)


class FunctionalType(Directive):
    """`functional-type($inputs, $results)`: `(i32, f32) -> f32`"""

    rule = "TYPE"
    takes_types = True

    def read(self, r: Reader, type: Type) -> tuple[Any, Any]:
        function, (inputs, results) = r.function_type(type), self.variables
        return _as_item(function.inputs, inputs), _as_item(function.results, results)

    def write(self, p: Printer, inputs: Any, results: Any) -> str:
        return f"({p.join(as_list(inputs))}) -> {p.result_types(as_list(results))}"


class ResultTypes(Directive):
    """`result-types($results)`: one type bare, any other number in parentheses."""

    rule = "result_types"
    takes_types = True

    def read(self, r: Reader, types: list[Type]) -> Any:
        return _as_item(types, self.variables[0])

    def write(self, p: Printer, types: Any) -> str:
        return p.result_types(as_list(types))


class ResultList(ResultTypes):
    """`result-list($results)`: read like `result-types`, but always written in parentheses."""

    def write(self, p: Printer, types: Any) -> str:
        return f"({p.join(types)})"


class Yielding(Regions):
    """`yielding($region)`: its terminator is written only if the op has results."""

    def write(self, p: Printer, region: Any) -> str:
        p.region(region, entry_arguments=False, terminator=bool(region.parent.results))
        return ""


DIRECTIVES: Sequence[type[Directive]] = (
    FunctionalType,
    Keyword,
    Mixed,
    Qualified,
    Quoted,
    ResultList,
    ResultTypes,
    Yielding,
)
