"""Runs the LALR tables that Lark built, inflating only the states that get used.

Lark's own parser loads all of its tables first, which takes longer than a whole short run.
"""

from __future__ import annotations

import marshal
from collections.abc import Callable
from functools import cache
from operator import itemgetter
from typing import TypeAlias

from sparse_opt.syntax.tables import ACCEPTED, Production, Tables, load_tables
from sparse_opt.syntax.tokens import Tree

Row: TypeAlias = dict[str, int]
"""For each symbol that can come in one state: a state to shift to, or ~production."""
Action: TypeAlias = Callable[[list[Tree]], Tree]
Reduction: TypeAlias = tuple[str, int, Action]
"""The rule of a production, its length, and what makes its result."""


class _Rows(dict[int, Row]):
    def __init__(self, tables: Tables) -> None:
        self._packed = tables.rows

    def __missing__(self, state: int) -> Row:
        return self.setdefault(state, marshal.loads(self._packed[state]))


class _Reductions(dict[int, Reduction]):
    def __init__(self, tables: Tables) -> None:
        self._productions = tables.productions

    def __missing__(self, code: int) -> Reduction:
        production = Production(*self._productions[~code])
        return self.setdefault(code, (production.origin, production.length, _action(production)))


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
        self.reductions = _Reductions(tables)
        self.start_states = tables.start_states
        self.literals = tables.literals
        self.kept_literals = frozenset(tables.kept_literals)


class Parser:
    """Takes the tokens of one start rule."""

    __slots__ = ("_reductions", "_rows", "_values", "states")

    def __init__(self, grammar: Grammar, start: str) -> None:
        self._rows, self._reductions = grammar.rows, grammar.reductions
        self.states = [grammar.start_states[start]]
        self._values: list[Tree] = []

    def feed(self, terminal: str, value: Tree) -> bool:
        """Whether that token can come here."""
        rows, states, values = self._rows, self.states, self._values
        while (code := rows[states[-1]].get(terminal)) is not None:
            if code >= 0:
                states.append(code)
                values.append(value)
                return True
            origin, length, action = self._reductions[code]
            kept = len(values) - length
            values[kept:] = (action(values[kept:]),)
            states[kept + 1 :] = (rows[states[kept]][origin],)
        return False

    def finish(self) -> bool:
        """Whether the text can end here. If so, `tree` is ready."""
        self.feed("$END", None)
        return self.states[-1] == ACCEPTED

    @property
    def tree(self) -> Tree:
        return self._values[0]

    def would_take(self, terminal: str) -> bool:
        """An LALR row lists more than can follow, so this plays the reductions through."""
        rows, states = self._rows, list(self.states)
        while (code := rows[states[-1]].get(terminal)) is not None and code < 0:
            origin, length, _ = self._reductions[code]
            del states[len(states) - length :]
            states.append(rows[states[-1]][origin])
        return code is not None


@cache
def grammar() -> Grammar:
    return Grammar(load_tables())
