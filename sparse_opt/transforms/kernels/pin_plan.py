"""The pin-plan pipeline."""

from __future__ import annotations

from collections.abc import Iterator

from sparse_opt.passes import Nested, Pipeline, Step
from sparse_opt.passes.registry import named_pass


class PinPlan(Pipeline, anchor="builtin.module"):
    """Give the kernels that `optimize` would plan, pinned so that no statistics change them."""

    def steps(self) -> Iterator[Step]:
        preparations = map(
            named_pass, ("linalg-generalize-named-ops", "linalg-fuse-elementwise-ops")
        )
        yield Nested("func.func", (*preparations, named_pass("sparse-plan", pin=True)))
