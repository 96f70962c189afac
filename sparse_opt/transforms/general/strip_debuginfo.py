"""The strip-debuginfo pass."""

from __future__ import annotations

from sparse_opt.ir import Op
from sparse_opt.ir.locations import UNKNOWN
from sparse_opt.passes import Pass


class StripDebuginfo(Pass, title="StripDebugInfo"):
    """Forget the location of each op and block argument."""

    def run(self, op: Op) -> None:
        for inner in op.walk():
            inner.loc = UNKNOWN
            for region in inner.regions:
                for block in region.blocks:
                    for argument in block.arguments:
                        argument.location = UNKNOWN
