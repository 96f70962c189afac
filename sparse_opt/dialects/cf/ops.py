"""Branches between blocks, and run-time assertions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from sparse_opt.ir import (
    Attr,
    Attributes,
    Block,
    DenseArrayAttr,
    DenseElementsAttr,
    Folded,
    IntegerAttr,
    IntegerType,
    Op,
    Operand,
    Operands,
    OptionalAttr,
    Result,
    StringAttr,
    Successor,
    Successors,
    Value,
    VectorType,
    i32,
    i32_array,
)
from sparse_opt.ir.constraints import BOOL, INDEX, INTEGER
from sparse_opt.ir.effects import WRITE, Effect
from sparse_opt.ir.traits import NO_EFFECTS, PURE, TERMINATOR


class AssertOp(Op, name="cf.assert"):
    syntax = "$arg `,` $msg attr-dict"
    arg = Operand(BOOL)
    msg = Attr(StringAttr)

    def effects(self) -> Sequence[Effect]:
        return [Effect(WRITE)]


class GuardOp(Op, name="cf.guard", traits=[NO_EFFECTS]):
    """An op of our own: gives its index if the condition holds, and else stops the program.

    Unlike an assertion it goes with what uses the index: it moves along, or is dropped too.
    """

    value = Operand(INDEX)
    condition = Operand(BOOL)
    msg = Attr(StringAttr)
    guarded = Result(INDEX)

    def fold(self) -> Folded:
        return self.value if self.condition.constant_int else None


class JumpOp(Op, traits=[PURE, TERMINATOR]):
    syntax = "$dest (`(` $dest_operands^ `:` type($dest_operands) `)`)? attr-dict"
    dest_operands = Operands()
    dest = Successor("dest_operands")


class TwoWayOp(Op, traits=[PURE, TERMINATOR]):
    syntax = (
        "$condition (`weights` `(` $branch_weights^ `)`)?"
        " `,` $true_dest (`(` $true_dest_operands^ `:` type($true_dest_operands) `)`)?"
        " `,` $false_dest (`(` $false_dest_operands^ `:` type($false_dest_operands) `)`)? attr-dict"
    )
    condition = Operand(BOOL)
    true_dest_operands = Operands()
    false_dest_operands = Operands()
    branch_weights = OptionalAttr(
        DenseArrayAttr, where=("two weights", lambda a: len(a.values) == 2), type=i32
    )
    true_dest = Successor("true_dest_operands")
    false_dest = Successor("false_dest_operands")


class MultiWayOp(Op, traits=[PURE, TERMINATOR]):
    flag = Operand(INTEGER)
    default_operands = Operands()
    case_operands = Operands()
    case_values = OptionalAttr(DenseElementsAttr)
    case_operand_segments = Attr(DenseArrayAttr)
    default_destination = Successor("default_operands")
    case_destinations = Successors()

    @classmethod
    def of(
        cls,
        flag: Value,
        default: tuple[Block, Sequence[Value]],
        cases: Sequence[tuple[int, Block, Sequence[Value]]],
        attributes: Attributes | None = None,
    ) -> Self:
        """A detached switch."""
        type = flag.typed(IntegerType)
        numbers = [IntegerAttr(number, type) for number, _, _ in cases]
        named = {
            **(attributes or {}),
            "case_values": DenseElementsAttr.of(VectorType((len(cases),), type), numbers)
            if cases
            else None,
            "case_operand_segments": i32_array(len(operands) for _, _, operands in cases),
        }
        passed = [value for _, _, operands in cases for value in operands]
        targets = [default[0], *(block for _, block, _ in cases)]
        return cls.create(flag, default[1], passed, attributes=named, successors=targets)

    @property
    def cases(self) -> list[IntegerAttr]:
        values = self.case_values.elements() if self.case_values else []
        return [value for value in values if isinstance(value, IntegerAttr)]

    def verify(self) -> None:
        sizes = self.case_operand_segments.values
        if not len(self.cases) == len(sizes) == len(self.case_destinations):
            raise self.error("needs one value and one list of operands for each case")
        if any(size < 0 for size in sizes) or sum(sizes) != len(self.case_operands):
            raise self.error("has 'case_operand_segments' that do not add up to its operands")
        if self.case_values and self.case_values.type.element is not self.flag.type:
            raise self.error(f"needs its cases to be of type {self.flag.type}")

    def _case_span(self, successor: int) -> slice:
        sizes = self.case_operand_segments.values
        return slice(sum(sizes[: successor - 1]), sum(sizes[:successor]))

    def successor_operands(self, successor: int) -> Sequence[Value]:
        return (
            self.case_operands[self._case_span(successor)] if successor else self.default_operands
        )

    def set_successor_operands(self, successor: int, values: Sequence[Value]) -> None:
        if successor == 0:
            self.default_operands = values
            return
        operands, sizes = self.case_operands, list(self.case_operand_segments.values)
        operands[self._case_span(successor)], sizes[successor - 1] = values, len(values)
        self.case_operands, self.case_operand_segments = operands, i32_array(sizes)


# The llvm dialect has branches of the same three shapes.


class BranchOp(JumpOp, name="cf.br"):
    pass


class CondBranchOp(TwoWayOp, name="cf.cond_br"):
    pass


class SwitchOp(MultiWayOp, name="cf.switch"):
    pass
