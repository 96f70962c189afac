"""The affine dialect."""

from sparse_opt.dialects.affine import forms as forms
from sparse_opt.dialects.affine.builders import apply, folded_apply, max_, min_
from sparse_opt.dialects.affine.control_ops import ForOp, IfOp, YieldOp
from sparse_opt.dialects.affine.index_ops import DelinearizeIndexOp, LinearizeIndexOp
from sparse_opt.dialects.affine.maps import Applied
from sparse_opt.dialects.affine.ops import ApplyOp, LoadOp, MaxOp, MinOp, StoreOp

__all__ = [
    "Applied",
    "ApplyOp",
    "DelinearizeIndexOp",
    "ForOp",
    "IfOp",
    "LinearizeIndexOp",
    "LoadOp",
    "MaxOp",
    "MinOp",
    "StoreOp",
    "YieldOp",
    "apply",
    "folded_apply",
    "max_",
    "min_",
]
