"""The linalg dialect."""

from sparse_opt.dialects.linalg import forms as forms
from sparse_opt.dialects.linalg.attributes import PARALLEL, REDUCTION
from sparse_opt.dialects.linalg.builders import broadcast, fill, generic, index, transpose, yield_
from sparse_opt.dialects.linalg.generic_op import GenericOp
from sparse_opt.dialects.linalg.named import CopyOp, FillOp, NamedOp
from sparse_opt.dialects.linalg.primitives import BroadcastOp, MapOp, ReduceOp, TransposeOp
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
    "BroadcastOp",
    "CopyOp",
    "FillOp",
    "GenericOp",
    "IndexOp",
    "MapOp",
    "NamedOp",
    "ReduceOp",
    "StructuredOp",
    "TransposeOp",
    "YieldOp",
    "broadcast",
    "fill",
    "generic",
    "index",
    "scalar_type",
    "shape_of",
    "transpose",
    "yield_",
]
