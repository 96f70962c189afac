"""The lower-plugin-dialects pass."""

from __future__ import annotations

from sparse_opt.ir import Op, registry
from sparse_opt.passes import Pass
from sparse_opt.rewrite import RegionSimplification, apply_patterns


class LowerPluginDialects(Pass):
    """Rewrite the ops of plug-ins into built-in ones, by each dialect's lowering patterns."""

    def run(self, op: Op) -> None:
        patterns = [pattern for d in registry.ADDED.values() for pattern in d.lowering]
        if patterns:
            apply_patterns(op, patterns, regions=RegionSimplification.DISABLED, fold=False)
