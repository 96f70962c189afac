"""Canonicalization of the tensor dialect. No pattern drops or invents an encoding."""

from sparse_opt.dialects.tensor.patterns import elements, padding, reshapes, sizes, slices

PATTERNS = [
    *sizes.PATTERNS,
    *elements.PATTERNS,
    *slices.PATTERNS,
    *padding.PATTERNS,
    *reshapes.PATTERNS,
]
