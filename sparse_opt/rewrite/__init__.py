"""Patterns, and the drivers that apply them."""

from sparse_opt.rewrite.conversion import ConversionRewriter, Legality, convert_ops, retype
from sparse_opt.rewrite.greedy import apply_patterns
from sparse_opt.rewrite.patterns import (
    REWRITTEN,
    NoMatch,
    Outcome,
    Pattern,
    PatternSet,
    pattern,
    patterns_in,
)
from sparse_opt.rewrite.regions import RegionSimplification
from sparse_opt.rewrite.rewriter import Rewriter
from sparse_opt.rewrite.type_converter import TypeConverter

__all__ = [
    "REWRITTEN",
    "ConversionRewriter",
    "Legality",
    "NoMatch",
    "Outcome",
    "Pattern",
    "PatternSet",
    "RegionSimplification",
    "Rewriter",
    "TypeConverter",
    "apply_patterns",
    "convert_ops",
    "pattern",
    "patterns_in",
    "retype",
]
