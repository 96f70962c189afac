"""Canonicalization of vector ops."""

from sparse_opt.dialects.vector.patterns.access import MASK_PATTERNS as MASK_PATTERNS
from sparse_opt.dialects.vector.patterns.access import PATTERNS as PATTERNS

ON_DEMAND = {
    "elements": ("broadcast", "extract", "from_elements", "insert", "step", "to_elements"),
    "masking": ("mask",),
    "products": ("contract", "multi_reduction"),
    "rearranging": ("shape_cast", "shuffle", "transpose"),
    "reductions": ("reduction",),
    "slices": ("extract_strided_slice", "insert_strided_slice"),
    "transfers": ("transfer_read", "transfer_write"),
}
