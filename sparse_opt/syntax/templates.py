"""Learns how to build an op from the names in its text, by watching its form read it once."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple, NoReturn, TypeAlias

from sparse_opt.ir import (
    Attribute,
    FloatAttr,
    IntegerAttr,
    Op,
    Region,
    Type,
    UnregisteredOp,
    Value,
)
from sparse_opt.ir.elements import element_attribute
from sparse_opt.ir.locations import Source
from sparse_opt.syntax.assembly_format import FORMS
from sparse_opt.syntax.literals import read_scalar
from sparse_opt.syntax.reader import Reader, named_arguments, result_groups
from sparse_opt.syntax.tokens import Token, Tree

if TYPE_CHECKING:
    from sparse_opt.syntax.lexer import Lexer

HOLE = "\x01"
"""Stands for the name of a value in a skeleton. Holes are numbered from 0."""


class RegionTemplate(NamedTuple):
    position: int | None
    """Among the regions in the text; None if this one is not written."""
    arguments: list[tuple[int, int, Type]]
    """The hole, the column and the type of each that the op's own syntax names."""
    terminator: type[Op] | None


class Template(NamedTuple):
    """Columns count from the start of the op, and leave out the names before them."""

    kind: type[Op]
    column: int
    """Of the op's name."""
    result_groups: list[int]
    """How many results each of the first holes names."""
    operands: list[tuple[int, Type]]
    result_types: list[Type]
    attributes: dict[str, Attribute]
    regions: list[RegionTemplate]

    def with_number(self, literal: str) -> Template:
        """For the same text with another number in it."""
        form = FORMS[self.kind]
        assert form is not None
        key, type = form.number_key, self.result_types[0]
        number = element_attribute(read_scalar(literal, type, 0), type)
        return Template(*self[:5], {**self.attributes, key: number}, self.regions)


class LabelTemplate(NamedTuple):
    label: str
    arguments: list[tuple[int, int, Type]]

    def tree(self, start: int, names: list[str]) -> Tree:
        """The grammar's `block`, without ops."""
        return [Token(self.label, start), named_arguments(self.arguments, start, names), []]


Repeat: TypeAlias = tuple[Template, int, list[str], Sequence[Tree]]
"""An op that was not parsed: its template, its offset, its names and the trees of its regions."""


class _Irregular(Exception):  # noqa: N818 - it is no error
    """What the op is depends on more than its skeleton."""


class _Sealed:
    """Stands for a name or a region. A form may pass it on, but not look into it."""

    def __init__(self, position: int) -> None:
        self.position = position

    def __getattr__(self, name: str) -> NoReturn:
        raise _Irregular


class _SealedName(_Sealed, Token):
    pass


class _Watcher(Reader):
    """Gives a form stand-ins for its values and regions, and notes what they stand for."""

    def __init__(self, lexer: Lexer, columns: list[int]) -> None:
        super().__init__(Source("", lexer.text), lexer)
        self.columns = columns
        self.uses: dict[Value, int] = {}
        self.regions: dict[object, RegionTemplate] = {}

    def value(self, use: Token, type: Type) -> Value:
        value = Value(type)
        self.uses[value] = _position(use)
        return value

    def region(
        self,
        tree: Tree | None,
        arguments: Sequence[Sequence[Tree]] = (),
        terminator: type[Op] | None = None,
    ) -> Region:
        if any(any(location) for _, _, *location in arguments):
            raise _Irregular
        named = [(_position(n), self.columns[_position(n)], type) for n, type, *_ in arguments]
        region: Tree = _Sealed(len(self.regions))
        position = None if tree is None else _position(tree)
        self.regions[region] = RegionTemplate(position, named, terminator)
        return region  # type: ignore[no-any-return]

    def successor(self, label: Token) -> NoReturn:
        raise _Irregular

    def location(self, token: Token) -> NoReturn:
        raise _Irregular


def _position(item: object) -> int:
    if not isinstance(item, _Sealed):
        raise _Irregular
    return item.position


def learn(
    lexer: Lexer,
    statement: Tree,
    first_line: str,
    start: int,
    names: list[str],
    regions: list[Tree],
    *,
    numbered: bool,
) -> Template | LabelTemplate | None:
    """The template of a parsed op or label, if it can have one. Its names are in its first line.

    `first_line` is a skeleton, and `names` fill it. With `numbered`, it must serve for any number.
    """
    if len(statement) == 2 and not statement[0]:
        return _label_template(statement[1], _columns(first_line))
    if len(statement) != 1 or len(statement[0]) != 1 or not isinstance(statement[0][0], list):
        return None
    try:
        template = _watch(lexer, statement[0][0], first_line, start, names, regions)
    except Exception:
        # Whatever a form makes of the stand-ins, it can still read the real thing each time.
        return None
    return template if not numbered or _takes_any_number(template) else None


def _columns(skeleton: str) -> list[int]:
    return list(accumulate(map(len, skeleton.split(HOLE)[:-1])))


def _label_template(block: Tree, columns: list[int]) -> LabelTemplate | None:
    label, arguments, ops = block
    types = [type for _, type, location in arguments or () if not location]
    if ops or len(types) != len(columns):
        return None
    return LabelTemplate(label.text, [(n, columns[n], type) for n, type in enumerate(types)])


def _takes_any_number(template: Template) -> bool:
    form = FORMS[template.kind]
    number = template.attributes.get(form.number_key) if form else None
    return isinstance(number, IntegerAttr | FloatAttr) and template.result_types == [number.type]


def _watch(
    lexer: Lexer, tree: Tree, first_line: str, start: int, names: list[str], regions: list[Tree]
) -> Template:
    columns = _columns(first_line)
    holes, offset = {}, start
    for hole, column in enumerate(columns):
        holes[offset + column] = hole
        offset += len(names[hole])
    head, *parts = tree
    watcher = _Watcher(lexer, columns)
    op = watcher.build(head, [_seal(part, holes, regions) for part in parts])
    groups = result_groups(head.results)
    built = [watcher.regions[region] for region in op.regions]
    operands = [(watcher.uses[value], value.type) for value in op.operands]
    accounted = {
        *range(len(groups)),
        *(hole for hole, _ in operands),
        *(hole for region in built for hole, _, _ in region.arguments),
    }
    if (
        isinstance(op, UnregisteredOp)
        or len(accounted) != len(columns)
        or any(not value.users for value in watcher.uses)
        or len(built) != len(watcher.regions)
        or sum(region.position is not None for region in built) != len(regions)
        or (groups and sum(size for _, size in groups) != len(op.results))
    ):
        raise _Irregular
    column = head.offset - start - sum(len(name) for name, _ in groups)
    sizes = [size for _, size in groups]
    return Template(type(op), column, sizes, operands, op.result_types, op.attributes, built)


def _seal(tree: Tree, holes: dict[int, int], regions: list[Tree]) -> Tree:
    """A copy of a tree with stand-ins for its names and regions."""
    if isinstance(tree, Token) and tree.text.startswith("%"):
        return _SealedName(holes[tree.offset])
    if not isinstance(tree, list):
        return tree
    for position, region in enumerate(regions):
        if tree is region:
            return _Sealed(position)
    return [_seal(child, holes, regions) for child in tree]
