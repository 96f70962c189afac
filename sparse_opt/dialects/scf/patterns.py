"""Canonicalization of scf ops."""

from sparse_opt.dialects.scf import branch_patterns, flow_patterns, loop_patterns

PATTERNS = [*loop_patterns.PATTERNS, *branch_patterns.PATTERNS, *flow_patterns.PATTERNS]
ON_DEMAND = {"forall_patterns": ("forall",)}
