"""The driver of the passes that spell some ops out in simpler ones, and keep all types."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable

from sparse_opt.ir import Op
from sparse_opt.rewrite import Legality, Pattern, TypeConverter, convert_ops


def expand_ops(
    root: Op,
    patterns: Iterable[Pattern],
    *,
    into: Container[str],
    expands: Callable[[Op], bool],
) -> None:
    """Each op that `expands` picks must go. Other ops of the dialects `into` stay as they are,
    and those of any other dialect are folded on the way, as mlir-opt does."""

    def legality(op: Op) -> Legality:
        if expands(op):
            return Legality.ILLEGAL
        return Legality.LEGAL if op.dialect in into else Legality.TOLERATED

    convert_ops(root, patterns, TypeConverter(), legality=legality)
