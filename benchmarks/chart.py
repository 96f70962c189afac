"""Draws the one-thread speedups as bars that start from parity, on a logarithmic axis."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from html import escape

from report import RIVALS, Race, cases_of, speedup

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7")
_TICKS = (0.5, 1, 2, 4, 8, 16, 32)
_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 760, 150, 50, 64, 30
_BAR, _GAP = 12, 12


def _x(ratio: float) -> float:
    low, high = _TICKS[0], _TICKS[-1]
    share = math.log(min(max(ratio, low), high) / low, high / low)
    return round(_LEFT + share * (_WIDTH - _LEFT - _RIGHT), 1)


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(words)}</text>'


def _rectangle(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{_BAR - 1}" fill="{colour}"/>'


def _frame(bottom: int) -> Iterator[str]:
    title = "How many times faster sparse-opt is, on one thread"
    yield _text(_LEFT, 22, title, 'font-size="15" font-weight="bold"')
    for number, (name, colour) in enumerate(zip(RIVALS, _COLOURS, strict=True)):
        yield _rectangle(_LEFT + 130 * number, 34, _BAR, colour)
        yield _text(_LEFT + 130 * number + 17, 44, f"than {name}")
    for tick in _TICKS:
        colour = "#333" if tick == 1 else "#ddd"
        yield f'<path d="M{_x(tick)} {_TOP - 6}V{bottom}" stroke="{colour}"/>'
        yield _text(_x(tick), bottom + 16, f"{tick:g}", 'text-anchor="middle"')


def svg(races: Sequence[Race]) -> str:
    shapes, y = [], _TOP
    for case in cases_of(races):
        top = y
        for name, colour in zip(RIVALS, _COLOURS, strict=True):
            if ratio := speedup(races, case, (name, 1), 1):
                left, right = sorted((_x(1), _x(ratio)))
                shapes.append(_rectangle(left, y, right - left, colour))
                shapes.append(_text(right + 4, y + _BAR - 3, f"{ratio:.2f}", 'font-size="10"'))
                y += _BAR
        shapes.append(_text(_LEFT - 10, (top + y) / 2 + 4, case.title, 'text-anchor="end"'))
        y += _GAP
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{y + _BOTTOM}"'
        ' font-family="sans-serif" font-size="12" fill="#222">'
    )
    background = '<rect width="100%" height="100%" fill="white"/>'
    return "\n".join([opening, background, *_frame(y), *shapes, "</svg>\n"])
