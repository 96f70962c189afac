"""A pattern is a function that rewrites one op, or says why it does not.

@pattern(DimOp)
def dim_of_convert(op: DimOp, rewriter: Rewriter) -> Outcome:
    convert = op.source.defined_by(ConvertOp)
    if convert is None:
        return NoMatch("source is not a conversion")
    return rewriter.replace(op, tensor.dim(rewriter, convert.source, op.index))
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from sparse_opt.ir import Op

if TYPE_CHECKING:
    from sparse_opt.rewrite.rewriter import Rewriter


class Outcome:
    """What a pattern returns: `REWRITTEN`, which is true, or a `NoMatch`, which is false."""

    __slots__ = ()


class NoMatch(Outcome):
    """The pattern has left the IR as it was."""

    __slots__ = ("reason",)

    def __init__(self, reason: str) -> None:
        self.reason = reason

    def __bool__(self) -> bool:
        return False


REWRITTEN = Outcome()
"""The rewriter's `replace`, `erase` and `modified` return this, for a pattern to end on."""


class Pattern:
    def __init__(
        self, rewrite: Callable[..., Outcome], roots: tuple[type[Op], ...], benefit: int, name: str
    ) -> None:
        self.rewrite = rewrite
        self.roots = roots
        self.benefit = benefit
        self.name = name

    def __call__(self, op: Op, rewriter: Rewriter, *context: object) -> Outcome:
        return self.rewrite(op, rewriter, *context)

    def bind(self, *context: object) -> Pattern:
        """This pattern with its parameters after the rewriter filled in, say with options."""
        rewrite = self.rewrite
        return Pattern(
            lambda op, rewriter: rewrite(op, rewriter, *context),
            self.roots,
            self.benefit,
            self.name,
        )

    def __repr__(self) -> str:
        return f"<pattern {self.name}>"


def pattern(*roots: type[Op], benefit: int = 1) -> Callable[[Callable[..., Outcome]], Pattern]:
    """Makes a pattern for ops of these classes and their subclasses.

    Patterns are tried by falling `benefit`, and then in the order of their list.
    """
    return lambda rewrite: Pattern(rewrite, roots, benefit, getattr(rewrite, "__name__", "pattern"))


def patterns_in(module: str) -> list[Pattern]:
    """Those that the module of that `__name__` has defined so far, from the top down."""
    defined = vars(sys.modules[module]).values()
    return [p for p in defined if isinstance(p, Pattern) and p.rewrite.__module__ == module]


class PatternSet(dict[type[Op], tuple[Pattern, ...]]):
    """The patterns to try on each class of op, found on its first mention."""

    def __init__(self, patterns: Iterable[Pattern] = ()) -> None:
        self._patterns = list(patterns)

    def prepare(self, kinds: Iterable[type[Op]]) -> None:
        """Hears which classes of op a round of rewriting starts with."""

    def reset(self, patterns: Iterable[Pattern]) -> None:
        self._patterns = list(patterns)
        self.clear()

    def __missing__(self, kind: type[Op]) -> tuple[Pattern, ...]:
        found = [pattern for pattern in self._patterns if issubclass(kind, pattern.roots)]
        self[kind] = tuple(sorted(found, key=lambda pattern: -pattern.benefit))
        return self[kind]
