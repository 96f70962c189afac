"""Applies patterns that have to succeed."""

from __future__ import annotations

from collections.abc import Iterable

from sparse_opt.ir import Op
from sparse_opt.rewrite import NoMatch, Pattern, PatternSet, Rewriter


def replace_each(root: Op, patterns: Iterable[Pattern]) -> None:
    """Inner ops first. Nothing is folded, so the rest of the program stays as it is."""
    by_kind = PatternSet(patterns)
    for op in root.walk(post_order=True):
        for rewrite in by_kind[type(op)]:
            outcome = rewrite(op, Rewriter.before(op))
            if isinstance(outcome, NoMatch):
                raise op.error(f"cannot be compiled: {outcome.reason}")
