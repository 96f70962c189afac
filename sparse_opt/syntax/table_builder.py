"""Has Lark turn the grammar into LALR tables. Only this module imports it."""

from __future__ import annotations

import marshal
import re
from typing import Any

import lark
from lark.lexer import Lexer

from sparse_opt.syntax.tables import ACCEPTED, MARSHAL_VERSION, Production, Tables


class _NoLexer(Lexer):
    """Keeps Lark from building a lexer, since we have our own."""

    def __init__(self, configuration: object) -> None:
        pass

    def lex(self, lexer_state: Any, parser_state: Any) -> Any:
        return iter(())


def build_tables(grammar: str) -> Tables:
    """Raises `lark.GrammarError` if the grammar has a conflict."""
    starts = re.findall(r"^[?!]*(\w+_syntax)\s*:", grammar, re.MULTILINE)
    built = lark.Lark(grammar, parser="lalr", lexer=_NoLexer, start=starts, strict=True)
    literals = {terminal.pattern.value: str(terminal.name) for terminal in built.terminals}
    declared = " ".join(re.findall(r"^%declare(.*)", grammar, re.MULTILINE)).split()
    if clashes := sorted(set(literals.values()) & set(declared)):
        raise lark.GrammarError(f'name the keywords that Lark would call {clashes}: _X: "x"')
    kept = {
        str(symbol.name)
        for rule in built.rules
        for symbol in rule.expansion
        if symbol.name in literals.values() and _is_kept(rule, symbol)
    }
    return Tables(
        [marshal.dumps(row, MARSHAL_VERSION) for row in _rows(built, starts)],
        [tuple(_production(rule)) for rule in built.rules],
        {start: state for state, start in enumerate(starts, ACCEPTED + 1)},
        literals,
        sorted(kept),
    )


def _rows(built: lark.Lark, starts: list[str]) -> list[dict[str, int]]:
    """Leads Lark's interactive parser into each state, and notes its choices there."""
    productions = {rule: number for number, rule in enumerate(built.rules)}
    # For each state after ACCEPTED, a parser that stands in it, and the rule that would end it.
    visits: list[tuple[Any, str | None]] = [(built.parse_interactive("", s), s) for s in starts]
    states: dict[int, int] = {}
    rows: list[dict[str, int]] = [{}]
    for parser, start in visits:
        row = {}
        for symbol, (_, target) in sorted(parser.choices().items()):
            if symbol == start:
                row[str(symbol)] = ACCEPTED
            elif target in productions:
                row[str(symbol)] = ~productions[target]
            else:
                if target not in states:
                    onward = parser.copy(deepcopy_values=False)
                    onward.feed_token(lark.Token(symbol, ""))
                    visits.append((onward, None))
                    states[target] = len(visits)
                row[str(symbol)] = states[target]
        rows.append(row)
    return rows


def _is_kept(rule: Any, symbol: Any) -> bool:
    return bool(rule.options.keep_all_tokens or not (symbol.is_term and symbol.filter_out))


def _production(rule: Any) -> Production:
    symbols = rule.expansion
    positions = iter(range(len(symbols)))
    slots = [-1 if absent else next(positions) for absent in rule.options.empty_indices]
    picks = tuple(n for n in (*slots, *positions) if n < 0 or _is_kept(rule, symbols[n]))
    spliced = tuple(
        n for n in picks if n >= 0 and not symbols[n].is_term and symbols[n].name.startswith("_")
    )
    label = str(rule.alias) if rule.alias else None
    transparent = rule.options.expand1 and not label
    return Production(str(rule.origin.name), len(symbols), label, picks, spliced, transparent)
