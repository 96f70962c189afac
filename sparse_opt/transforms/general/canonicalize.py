"""The canonicalize pass."""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache
from types import ModuleType

from sparse_opt.ir import Op, registry
from sparse_opt.ir.per_class import PerClass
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
    """The patterns of each dialect or rare op that turns up, imported only then."""

    def __init__(self, enabled: Collection[str] = (), disabled: Collection[str] = ()) -> None:
        super().__init__()
        self._enabled = enabled
        self._disabled = disabled
        self._groups: set[str] = set()

    def prepare(self, kinds: Iterable[type[Op]]) -> None:
        groups = self._groups.union(*(_GROUPS[kind] for kind in kinds))
        if groups != self._groups:
            self._groups = groups
            found = (pattern for name in sorted(groups) for pattern in _patterns_of(name))
            self.reset(filter(self._is_wanted, found))

    def _is_wanted(self, pattern: Pattern) -> bool:
        return pattern.name not in self._disabled and (
            not self._enabled or pattern.name in self._enabled
        )

    def __missing__(self, kind: type[Op]) -> tuple[Pattern, ...]:
        self.prepare([kind])
        return super().__missing__(kind)


@cache
def _pattern_module(dialect: str) -> ModuleType | None:
    package = f"sparse_opt.dialects.{dialect}"
    if dialect not in registry.DIALECTS or not hasattr(
        importlib.import_module(package), "__path__"
    ):
        return None
    name = f"{package}.patterns"
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def _patterns_of(group: str) -> tuple[Pattern, ...]:
    dialect, _, rare = group.partition(".")
    if added := registry.ADDED.get(dialect):
        return added.canonicalization
    module = _pattern_module(dialect)
    if module and rare:
        module = importlib.import_module(f".{rare}", module.__package__)
    return tuple(module.PATTERNS) if module else ()


def _groups_of(kind: type[Op]) -> tuple[str, ...]:
    """The op's dialect, and the modules that its `patterns.ON_DEMAND` lists the op under."""
    on_demand = getattr(_pattern_module(kind.dialect), "ON_DEMAND", {})
    rare = [name for name, ops in on_demand.items() if kind.name.partition(".")[2] in ops]
    return kind.dialect, *(f"{kind.dialect}.{name}" for name in rare)


_GROUPS = PerClass(_groups_of)
