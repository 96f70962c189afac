"""The canonicalize pass."""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache

from sparse_opt.ir import Op, registry
from sparse_opt.passes import Pass, option
from sparse_opt.rewrite import Pattern, PatternSet, RegionSimplification, apply_patterns
from sparse_opt.transforms._pins import restoring_copies


@dataclass(frozen=True)
class Canonicalize(Pass, title="Canonicalizer"):
    """Fold constants, drop dead ops and bring the rest into their simplest form."""

    top_down: bool = option(True, "Visit ops from first to last.")
    region_simplify: RegionSimplification = option(
        RegionSimplification.NORMAL,
        "Drop unreachable blocks and dead arguments; if aggressive, also merge identical blocks.",
    )
    max_iterations: int = option(10, "The most rounds over all ops; -1 for any number.")
    max_num_rewrites: int = option(-1, "The most patterns applied in a round; -1 for any number.")
    test_convergence: bool = option(False, "Fail if the last round still changes something.")
    disable_patterns: tuple[str, ...] = option((), "Patterns to leave out, by function name.")
    enable_patterns: tuple[str, ...] = option((), "The only patterns to apply, by function name.")

    def run(self, op: Op) -> None:
        with restoring_copies(op):
            converged = apply_patterns(
                op,
                CanonicalPatterns(self.enable_patterns, self.disable_patterns),
                top_down=self.top_down,
                regions=self.region_simplify,
                max_rounds=_limit(self.max_iterations),
                max_rewrites=_limit(self.max_num_rewrites),
            )
        if self.test_convergence and not converged:
            raise op.error(
                f"was still changing after {self.max_iterations} rounds of canonicalize; "
                "raise max-iterations"
            )


def _limit(count: int) -> int | None:
    return None if count == -1 else max(count, 0)


class CanonicalPatterns(PatternSet):
    """The patterns of each dialect that turns up, imported only then."""

    def __init__(self, enabled: Collection[str] = (), disabled: Collection[str] = ()) -> None:
        super().__init__()
        self._enabled = enabled
        self._disabled = disabled
        self._dialects: set[str] = set()

    def prepare(self, kinds: Iterable[type[Op]]) -> None:
        dialects = self._dialects | {kind.dialect for kind in kinds}
        if dialects != self._dialects:
            self._dialects = dialects
            found = (pattern for name in sorted(dialects) for pattern in dialect_patterns(name))
            self.reset(filter(self._is_wanted, found))

    def _is_wanted(self, pattern: Pattern) -> bool:
        return pattern.name not in self._disabled and (
            not self._enabled or pattern.name in self._enabled
        )

    def __missing__(self, kind: type[Op]) -> tuple[Pattern, ...]:
        self.prepare([kind])
        return super().__missing__(kind)


def dialect_patterns(dialect: str) -> tuple[Pattern, ...]:
    added = registry.ADDED.get(dialect)
    return added.canonicalization if added else _builtin_patterns(dialect)


@cache
def _builtin_patterns(dialect: str) -> tuple[Pattern, ...]:
    package = f"sparse_opt.dialects.{dialect}"
    if dialect not in registry.DIALECTS or not hasattr(
        importlib.import_module(package), "__path__"
    ):
        return ()
    module = f"{package}.patterns"
    return tuple(
        importlib.import_module(module).PATTERNS if importlib.util.find_spec(module) else ()
    )
