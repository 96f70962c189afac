"""Canonicalization of `linalg.softmax`."""

from sparse_opt.dialects.linalg.whole_ops import SoftmaxOp
from sparse_opt.dialects.tensor.patterns.sizes import update_of_cast
from sparse_opt.rewrite import pattern

PATTERNS = [pattern(SoftmaxOp)(update_of_cast)]
