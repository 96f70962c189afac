"""What the parser hands to the code that reads its result."""

from __future__ import annotations

from typing import Any, TypeAlias

from sparse_opt.ir import Malformed, Op

Tree: TypeAlias = Any
"""What a grammar rule gives: nested lists of tokens' values. grammar/core.lark explains."""


class Token:
    __slots__ = ("offset", "text")

    def __init__(self, text: str, offset: int) -> None:
        self.text = text
        self.offset = offset

    def error(self, message: str) -> Malformed:
        """An exception to raise, located here."""
        return Malformed(message, self.offset)

    def __repr__(self) -> str:
        return self.text


class OpHead:
    """`%a, %b:2 = dialect.op`, the first token of an op. `kind` is None if it is unregistered."""

    __slots__ = ("kind", "name", "offset", "results", "results_offset", "state")

    def __init__(
        self,
        kind: type[Op] | None,
        name: str,
        offset: int,
        state: int | None,
        results: str,
        results_offset: int,
    ) -> None:
        self.kind = kind
        self.name = name
        self.offset = offset
        self.state = state
        """The parser's, in the tables of the op's own rule; None in the generic form."""
        self.results = results
        self.results_offset = results_offset


class AliasName(Token):
    """`#name` or `!name` on the left of a definition, with the table that it goes into."""

    __slots__ = ("table",)

    def __init__(self, text: str, offset: int, table: dict[str, Any]) -> None:
        super().__init__(text, offset)
        self.table = table

    def define(self, value: object) -> None:
        if "." in self.text:
            raise self.error(f"the alias {self.text} cannot have a dot; that marks a dialect")
        if self.text in self.table:
            raise self.error(f"the alias {self.text} is defined twice")
        self.table[self.text] = value
