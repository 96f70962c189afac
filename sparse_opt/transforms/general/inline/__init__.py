"""The inline pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.ir import Op
from sparse_opt.ir.traits import SYMBOL_TABLE
from sparse_opt.passes import Nested, Pass, PassManager, Step, option
from sparse_opt.passes.pipeline_text import parse_pipeline
from sparse_opt.transforms.general.inline.inliner import Inliner

_NO_LIMIT = 2**32 - 1


@dataclass(frozen=True)
class Inline(Pass, title="Inliner"):
    """Replace calls with the bodies of their functions, and drop private ones left unused."""

    default_pipeline: str = option("canonicalize", "The passes that simplify each function.")
    op_pipelines: tuple[str, ...] = option((), "Other passes for it, as func.func(...).")
    max_iterations: int = option(4, "How often to simplify and inline in a function.", minimum=0)
    inlining_threshold: int = option(
        _NO_LIMIT, "The largest size of a callee, in percent of its caller's.", minimum=0
    )

    def run(self, op: Op) -> None:
        if SYMBOL_TABLE not in op.traits:
            raise op.error("holds no functions; run inline on a module")
        steps, manager = self._steps(), PassManager(verify_each=False)
        threshold = None if self.inlining_threshold >= _NO_LIMIT else self.inlining_threshold
        inliner = Inliner(op, lambda function: manager.run(function, steps), threshold)
        inliner.run(max(self.max_iterations, 1))

    def _steps(self) -> tuple[Step, ...]:
        for text in self.op_pipelines:
            for step in parse_pipeline(text):
                if isinstance(step, Nested) and step.anchor == "func.func":
                    return step.steps
        return parse_pipeline(self.default_pipeline)
