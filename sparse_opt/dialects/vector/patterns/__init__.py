"""Canonicalization of vector ops."""

from sparse_opt.dialects.vector.patterns import access, elements, reductions
from sparse_opt.dialects.vector.patterns.access import MASK_PATTERNS as MASK_PATTERNS

PATTERNS = [*access.PATTERNS, *elements.PATTERNS, *reductions.PATTERNS]
ON_DEMAND = {
    "masking": ("mask",),
    "products": ("contract", "multi_reduction"),
    "rearranging": ("shape_cast", "shuffle", "transpose"),
    "slices": ("extract_strided_slice", "insert_strided_slice"),
    "transfers": ("transfer_read", "transfer_write"),
}
