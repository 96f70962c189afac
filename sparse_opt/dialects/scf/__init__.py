"""The scf dialect: structured loops and branches."""

from sparse_opt.dialects.scf import forms as forms
from sparse_opt.dialects.scf.builders import (
    Branch,
    ForLoop,
    ParallelLoop,
    WhileLoop,
    condition,
    for_,
    if_,
    parallel,
    reduce,
    while_,
    yield_,
)
from sparse_opt.dialects.scf.ops import (
    ConditionOp,
    ExecuteRegionOp,
    ForOp,
    IfOp,
    IndexSwitchOp,
    ParallelOp,
    ReduceOp,
    ReduceReturnOp,
    WhileOp,
    YieldOp,
)

__all__ = [
    "Branch",
    "ConditionOp",
    "ExecuteRegionOp",
    "ForLoop",
    "ForOp",
    "IfOp",
    "IndexSwitchOp",
    "ParallelLoop",
    "ParallelOp",
    "ReduceOp",
    "ReduceReturnOp",
    "WhileLoop",
    "WhileOp",
    "YieldOp",
    "condition",
    "for_",
    "if_",
    "parallel",
    "reduce",
    "while_",
    "yield_",
]
