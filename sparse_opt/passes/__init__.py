"""What a pass is, and how passes are found, configured and run."""

from sparse_opt.passes.base import Nested, Pass, Pipeline, Step
from sparse_opt.passes.manager import Instrumentation, InternalError, PassManager
from sparse_opt.passes.options import option

__all__ = [
    "Instrumentation",
    "InternalError",
    "Nested",
    "Pass",
    "PassManager",
    "Pipeline",
    "Step",
    "option",
]
