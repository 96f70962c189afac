"""Ops that ask a tensor or a memref for a size."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sparse_opt.dialects.shaped.sizes import queried_dim
from sparse_opt.ir import Op, Operand, ShapedType
from sparse_opt.ir.traits import NO_EFFECTS


class SizeQueryOp(Op, traits=[NO_EFFECTS]):
    """Subclasses declare the operands `source` and `index`."""

    syntax = "attr-dict $source `,` $index `:` type($source)"
    if TYPE_CHECKING:
        source = Operand()
        index = Operand()

    def verify_signature(self) -> None:
        if isinstance(self.source.type, ShapedType) and not self.source.type.rank:
            raise self.error(f"has no size to give: {self.source.type} has no dimensions")

    def is_speculatable(self) -> bool:
        return queried_dim(self.source, self.index) is not None
