"""How dialects plug their syntax in: a `Form` for ops, `reads` for types and attributes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from sparse_opt.ir import Attribute, Op
from sparse_opt.ir.spelling import Spelled
from sparse_opt.syntax.tokens import Tree

if TYPE_CHECKING:
    from sparse_opt.syntax.printer import Printer
    from sparse_opt.syntax.reader import Reader


Dictionary = Mapping[str, Attribute] | None


class Form:
    """The custom syntax of an op: the two directions of one grammar rule.

    An assembly format makes one. An op too irregular for that has one written by hand, as in
    `class For(Form, of=[ForOp])`, which becomes the `syntax` of those ops.

    A form is not asked again about an op that differs from an earlier one only in its values.
    So what it reads and writes must not depend on where the op stands or its operands come from.
    """

    rule: str
    """What follows the op's name, in Lark's notation. Further lines may define rules for it."""
    number_key = ""
    """For `op 1 : i32`, the attribute that holds the number, if nothing else depends on that."""

    def __init_subclass__(cls, of: Iterable[type[Op]] = ()) -> None:
        for kind in of:
            kind.syntax = cls()

    def read(self, r: Reader, kind: Any, /, *parts: Any, **_: Any) -> Op:
        """Creates an op of class `kind` from the rule's children after the op's name.

        Raise `Malformed` for what the grammar cannot rule out; by default it is located at the op.
        """
        raise NotImplementedError

    def write(self, p: Printer, op: Any) -> None:
        """Writes what follows the op's name, with its leading space."""
        raise NotImplementedError


BodyReader = Callable[[Any, Tree], Spelled]
ReaderT = TypeVar("ReaderT", bound=BodyReader)

BODY_READERS: dict[type, tuple[str, BodyReader]] = {}


def reads(kind: type[Spelled], rule: str) -> Callable[[ReaderT], ReaderT]:
    """Registers `function(cls, tree)` to read a dialect's type or attribute, and its subclasses.

    The text after the mnemonic, angle brackets included, is parsed by `rule`, in Lark's notation.
    `tree` is the list of its children, or the only one.
    The function may raise `Malformed`. A class without a reader takes no such text.
    """

    def register(function: ReaderT) -> ReaderT:
        BODY_READERS[kind] = rule, function
        return function

    return register
