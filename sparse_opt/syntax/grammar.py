"""Runs the LALR tables that Lark built, inflating only the states that get used.

Each rule of an op has tables of its own, which are linked in when the op is first met: on an op's
first token the parser moves to them, and when it reduces the op it is back where it was. So a run
pays only for the ops that it reads, and no two ops' rules can be in conflict.
"""

from __future__ import annotations

import marshal
from collections.abc import Callable
from itertools import count
from operator import itemgetter
from typing import TypeAlias

from sparse_opt.syntax.tables import ACCEPTED, START, Production, Tables, load_tables
from sparse_opt.syntax.tokens import Tree

Row: TypeAlias = dict[str, int]
"""For each symbol that can come in one state: a state to shift to, or ~production."""
Action: TypeAlias = Callable[[list[Tree]], Tree]
Reduction: TypeAlias = tuple[str, int, Action]
"""The rule of a production, its length, and what makes its result."""

_ROOM = 1 << 16
"""How many numbers each set of tables has for its states, and for its productions."""


class _Rows(dict[int, Row]):
    def __init__(self, linked: dict[int, Tables]) -> None:
        self[ACCEPTED] = {}
        self._linked = linked

    def __missing__(self, state: int) -> Row:
        base = state - state % _ROOM
        own: Row = marshal.loads(self._linked[base].rows[state - base])
        row = {symbol: n + base if n > 0 else n and n - base for symbol, n in own.items()}
        return self.setdefault(state, row)


class _Reductions(dict[int, Reduction]):
    def __init__(self, linked: dict[int, Tables]) -> None:
        self._linked = linked

    def __missing__(self, code: int) -> Reduction:
        number = ~code % _ROOM
        production = Production(*self._linked[~code - number].productions[number])
        origin = "op" if production.origin == "custom_op" else production.origin
        return self.setdefault(code, (origin, production.length, _action(production)))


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


def start_rules(rule: str) -> str:
    return f"?start: {rule}"


def op_rules(rule: str) -> str:
    return f"start: custom_op [after_op]\ncustom_op: OP {rule}"


class Grammar:
    """The tables linked so far."""

    def __init__(self) -> None:
        self._linked: dict[int, Tables] = {}
        self._bases = count(0, _ROOM)
        self._starts: dict[str, int] = {}
        self.rows = _Rows(self._linked)
        self.reductions = _Reductions(self._linked)
        self.literals: dict[str, str] = {}
        self.kept_literals: set[str] = set()

    def start_state(self, rules: str) -> int:
        if rules not in self._starts:
            base = next(self._bases)
            tables = self._linked[base] = load_tables(rules)
            self.literals.update(tables.literals)
            self.kept_literals.update(tables.kept_literals)
            self._starts[rules] = base + START
        return self._starts[rules]

    def state_after_head(self, rule: str) -> int:
        """Where the parser goes on after the first token of an op that has this rule."""
        return self.rows[self.start_state(op_rules(rule))]["OP"]


GRAMMAR = Grammar()


class Parser:
    """Takes the tokens of one start rule."""

    __slots__ = ("_reductions", "_rows", "_values", "states")

    def __init__(self, grammar: Grammar, start: str) -> None:
        self._rows, self._reductions = grammar.rows, grammar.reductions
        self.states = [grammar.start_state(start_rules(start))]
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
