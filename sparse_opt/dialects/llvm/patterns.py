"""Canonicalization of llvm ops. Programs on tensors hold a few others, and load none of it."""

from sparse_opt.rewrite import Pattern

PATTERNS: list[Pattern] = []
ON_DEMAND = {"folding_patterns": ("addrspacecast", "bitcast", "getelementptr", "icmp", "or", "shl")}
