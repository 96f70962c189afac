"""Sets Lark's LALR parser up from the cached tables, inflating only the states that get used."""

from __future__ import annotations

import marshal
from collections.abc import Callable
from functools import cache
from operator import itemgetter
from types import SimpleNamespace
from typing import Any, TypeAlias

from lark.parsers.lalr_analysis import IntParseTable, Reduce, Shift
from lark.parsers.lalr_parser_state import ParseConf, ParserState

from sparse_opt.syntax.tables import Production, Tables, load_tables
from sparse_opt.syntax.tokens import Tree

Row: TypeAlias = dict[str, tuple[Any, Any]]
"""The parser's action for each symbol that it can take in one state."""
Action: TypeAlias = Callable[[list[Tree]], Tree]


class _Rule:
    """As much of a `lark.grammar.Rule` as the parser looks at."""

    __slots__ = ("expansion", "origin")

    def __init__(self, production: Production) -> None:
        self.expansion = (None,) * production.length
        self.origin = SimpleNamespace(name=production.origin)


class _Rows(dict[int, Row]):
    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self.actions: dict[Any, Action] = {}
        self.reductions: dict[int, tuple[Any, _Rule]] = {}

    def __missing__(self, state: int) -> Row:
        row = self[state] = {
            symbol: (Shift, to) if to >= 0 else self.reductions.get(to) or self._reduction(to)
            for symbol, to in marshal.loads(self.tables.rows[state]).items()
        }
        return row

    def _reduction(self, code: int) -> tuple[Any, _Rule]:
        production = Production(*self.tables.productions[~code])
        rule = _Rule(production)
        self.actions[rule] = _action(production)
        return self.reductions.setdefault(code, (Reduce, rule))


def _define_alias(children: list[Tree]) -> None:
    children[0].define(children[2])


def _action(production: Production) -> Action:
    """What makes a production's result from its children. grammar/core.lark gives the rules."""
    origin, length, label, picks, spliced, transparent = production
    if origin == "alias":
        # At once, since the lexer resolves the types and attributes that follow.
        return _define_alias
    if transparent and len(picks) == 1 and not spliced:
        return itemgetter(picks[0]) if picks[0] >= 0 else lambda _: None
    if not label and not spliced and picks == tuple(range(length)):
        return lambda children: children
    # Growing the first child's list in place keeps long repetitions linear.
    grown = picks[0] if picks and picks[0] in spliced and not label else None
    rest = picks if grown is None else picks[1:]

    def gather(children: list[Tree]) -> Tree:
        children.append(None)
        items = children[grown] if grown is not None else [label] if label else []
        for position in rest:
            if position in spliced:
                items += children[position]
            else:
                items.append(children[position])
        return items[0] if transparent and len(items) == 1 else items

    return gather


class Grammar:
    def __init__(self, tables: Tables) -> None:
        self.rows = _Rows(tables)
        self.literals = tables.literals
        self.kept_literals = frozenset(tables.kept_literals)
        table = IntParseTable(self.rows, tables.start_states, tables.end_states)  # type: ignore[no-untyped-call]
        self._configurations = {
            start: ParseConf(table, self.rows.actions, start) for start in tables.start_states
        }

    def parser(self, start: str) -> ParserState[int]:
        """A Lark parser for a start rule, waiting to be fed tokens."""
        return ParserState(self._configurations[start], None)  # type: ignore[arg-type]


@cache
def grammar() -> Grammar:
    return Grammar(load_tables())
