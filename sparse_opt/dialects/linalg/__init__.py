"""The linalg dialect."""

from sparse_opt.dialects.linalg.attributes import PARALLEL, REDUCTION
from sparse_opt.dialects.linalg.builders import fill, generic, index, yield_
from sparse_opt.dialects.linalg.generic_op import GenericOp
from sparse_opt.dialects.linalg.named import FillOp, NamedOp
from sparse_opt.dialects.linalg.structured import (
    IndexOp,
    StructuredOp,
    YieldOp,
    scalar_type,
    shape_of,
)

__all__ = [
    "PARALLEL",
    "REDUCTION",
    "FillOp",
    "GenericOp",
    "IndexOp",
    "NamedOp",
    "StructuredOp",
    "YieldOp",
    "fill",
    "generic",
    "index",
    "scalar_type",
    "shape_of",
    "yield_",
]
