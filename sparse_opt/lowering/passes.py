"""What the passes that lower one dialect have in common."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from sparse_opt.ir import IntegerType, Op, error, i64
from sparse_opt.lowering.by_dialect import lower_selected
from sparse_opt.lowering.program import LoweringOptions
from sparse_opt.passes import option

_WIDEST_INDEX = 128


@dataclass(frozen=True)
class DialectConversion:
    """Mixed into a `Pass`."""

    dialect: ClassVar[str]

    def options(self) -> LoweringOptions:
        return LoweringOptions()

    def takes(self, op: Op) -> bool:
        """For an op of the dialect."""
        return True

    def run(self, op: Op) -> None:
        lower_selected(op, lambda op: op.dialect == self.dialect and self.takes(op), self.options())


@dataclass(frozen=True)
class IndexedConversion(DialectConversion):
    index_bitwidth: int = option(0, "The width of the index type; 0 for 64.", minimum=0)

    def __post_init__(self) -> None:
        if self.index_bitwidth > _WIDEST_INDEX:
            raise error(f"'index-bitwidth' can be at most {_WIDEST_INDEX}")

    def options(self) -> LoweringOptions:
        width = self.index_bitwidth
        return LoweringOptions(index_type=IntegerType(width) if width else i64)
