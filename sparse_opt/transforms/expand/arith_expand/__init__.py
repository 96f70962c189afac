"""The arith-expand pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.dialects import arith
from sparse_opt.ir import Op
from sparse_opt.passes import Pass, option
from sparse_opt.transforms._expansion import expand_ops
from sparse_opt.transforms.expand.arith_expand import small_floats
from sparse_opt.transforms.expand.arith_expand.arithmetic import PATTERNS

_ALWAYS = tuple(root for pattern in PATTERNS for root in pattern.roots)


@dataclass(frozen=True)
class ArithExpand(Pass, title="ArithExpandOpsPass"):
    """Spell out rounded divisions, maxima, minima and scaling casts in simpler arith ops."""

    include_bf16: bool = option(False, "Convert between bf16 and f32 with integer ops.")
    include_f8e8m0: bool = option(False, "Convert to and from f8E8M0FNU with integer ops.")
    include_f4e2m1: bool = option(False, "Convert to and from f4E2M1FN with integer ops.")

    def run(self, op: Op) -> None:
        patterns = [*PATTERNS, small_floats.convert_by_bits]
        expand_ops(op, patterns, into=("arith", "vector"), expands=self._expands)

    def _expands(self, op: Op) -> bool:
        if not isinstance(op, arith.ExtFOp | arith.TruncFOp):
            return isinstance(op, _ALWAYS)
        narrow, wide = small_floats.formats_of(op)
        return {
            "bf16": self.include_bf16 and wide == "f32",
            "f8E8M0FNU": self.include_f8e8m0,
            "f4E2M1FN": self.include_f4e2m1,
        }.get(narrow, False)
