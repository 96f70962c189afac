"""Patterns, and the drivers that apply them."""

from sparse_opt.rewrite.greedy import apply_patterns
from sparse_opt.rewrite.patterns import (
    REWRITTEN,
    NoMatch,
    Outcome,
    Pattern,
    PatternSet,
    pattern,
)
from sparse_opt.rewrite.regions import RegionSimplification
from sparse_opt.rewrite.rewriter import Rewriter

__all__ = [
    "REWRITTEN",
    "NoMatch",
    "Outcome",
    "Pattern",
    "PatternSet",
    "RegionSimplification",
    "Rewriter",
    "apply_patterns",
    "pattern",
]
