"""The canonicalization patterns of arith."""

from sparse_opt.dialects.arith.patterns import algebra, casts, conditions

PATTERNS = [*algebra.PATTERNS, *casts.PATTERNS, *conditions.PATTERNS]
