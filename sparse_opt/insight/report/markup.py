"""HTML and SVG in which any text is escaped unless it was built here."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape

from sparse_opt.insight.explain.document import harmless


class Markup(str):
    """Text that is HTML already."""


def joined(parts: Iterable[str]) -> Markup:
    return Markup("".join(p if isinstance(p, Markup) else escape(harmless(p)) for p in parts))


def tag(name: str, /, *children: str, **attributes: object) -> Markup:
    """`class_` stands for `class`, and `marker_end` for `marker-end`. None leaves one out."""
    spelled = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_attribute(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{spelled}>{joined(children)}</{name}>")


def _attribute(value: object) -> str:
    return f"{value:.1f}" if isinstance(value, float) else escape(harmless(str(value)))
