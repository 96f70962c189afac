"""Has Lark turn the grammar into LALR tables. Only this module imports it."""

from __future__ import annotations

import marshal
import re
from typing import Any

import lark
from lark.lexer import Lexer

from sparse_opt.ir import Malformed
from sparse_opt.syntax.tables import ACCEPTED, MARSHAL_VERSION, Production, Tables

_DEFINITION = re.compile(r"^[?!]*(\w+) *:.*\n(?:[ \t].*\n)*", re.MULTILINE)


class _NoLexer(Lexer):
    """Keeps Lark from building a lexer, since we have our own."""

    def __init__(self, configuration: object) -> None:
        pass

    def lex(self, lexer_state: Any, parser_state: Any) -> Any:
        return iter(())


def build_tables(grammar: str) -> Tables:
    """Those of the rule `start`. Raises `Malformed` if it has a conflict or another fault."""
    try:
        built = lark.Lark(_needed(grammar), parser="lalr", lexer=_NoLexer, strict=True)
    except lark.LarkError as fault:
        raise Malformed(f"Lark refuses the grammar of this syntax: {fault}") from fault
    quoted = {str(terminal.name): f'"{terminal.pattern.value}"' for terminal in built.terminals}
    kept = {
        quoted[symbol.name]
        for rule in built.rules
        for symbol in rule.expansion
        if symbol.name in quoted and _is_kept(rule, symbol)
    }
    rows = [{quoted.get(symbol, symbol): row[symbol] for symbol in row} for row in _rows(built)]
    return Tables(
        [marshal.dumps(row, MARSHAL_VERSION) for row in rows],
        [tuple(_production(rule)) for rule in built.rules],
        {terminal[1:-1]: terminal for terminal in quoted.values()},
        sorted(kept),
    )


def _needed(grammar: str) -> str:
    """The part of a grammar that `start` reaches, since Lark's time goes with the length."""
    definitions = {found[1]: found[0] for found in _DEFINITION.finditer(grammar)}
    names = ["start"]
    for name in names:
        words = dict.fromkeys(re.findall(r"\w+", definitions[name]))
        names += [word for word in words if word in definitions and word not in names]
    text = "".join(definitions[name] for name in names)
    declared = " ".join(re.findall(r"^%declare(.*)", grammar, re.MULTILINE)).split()
    # Lark would call the keyword "type" TYPE.
    clashing = [w for w in dict.fromkeys(re.findall(r'"(\w+)"', text)) if w.upper() in declared]
    keywords = "".join(f'_KEYWORD{n}: "{word}"\n' for n, word in enumerate(clashing))
    return f"%declare {' '.join(declared)}\n{keywords}{text}"


def _rows(built: lark.Lark) -> list[dict[str, int]]:
    """Leads Lark's interactive parser into each state, and notes its choices there."""
    productions = {rule: number for number, rule in enumerate(built.rules)}
    parsers: list[Any] = [built.parse_interactive("")]  # One in each state from START on.
    states: dict[int, int] = {}
    rows: list[dict[str, int]] = [{}]
    for parser in parsers:
        row = {}
        for symbol, (_, target) in sorted(parser.choices().items()):
            if symbol == "start":
                row[str(symbol)] = ACCEPTED
            elif target in productions:
                row[str(symbol)] = ~productions[target]
            else:
                if target not in states:
                    onward = parser.copy(deepcopy_values=False)
                    onward.feed_token(lark.Token(symbol, ""))
                    parsers.append(onward)
                    states[target] = len(parsers)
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
