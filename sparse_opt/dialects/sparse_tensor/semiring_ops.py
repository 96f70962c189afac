"""Scalar ops for the body of a kernel that tell stored entries from absent ones."""

from __future__ import annotations

from sparse_opt.dialects.sparse_tensor.terminator import check_region
from sparse_opt.ir import Body, Flag, Op, Operand, Result, i1
from sparse_opt.ir.traits import CONSTANT_LIKE, PURE, SAME_TYPES


class BinaryOp(Op, name="sparse_tensor.binary", traits=[PURE]):
    """A value for where both, only the left or only the right is stored; an empty region: none."""

    syntax = (
        "$x `,` $y `:` attr-dict type($x) `,` type($y) `to` type($output)"
        " `\n` `overlap` `=` $overlap_region"
        " `\n` `left` `=` (`identity` $left_identity^):($left_region)?"
        " `\n` `right` `=` (`identity` $right_identity^):($right_region)?"
    )
    x = Operand()
    y = Operand()
    left_identity = Flag()
    right_identity = Flag()
    output = Result()
    overlap_region = Body("any")
    left_region = Body("any")
    right_region = Body("any")

    def verify(self) -> None:
        check_region(self, "overlap", self.overlap_region, self.operand_types, self.result_types)
        for side, region, operand, is_identity in (
            ("left", self.left_region, self.x, self.left_identity),
            ("right", self.right_region, self.y, self.right_identity),
        ):
            check_region(self, side, region, [operand.type], self.result_types)
            if is_identity and not region.blocks and operand.type is not self.output.type:
                raise self.error(
                    f"gives {self.output.type}, so {side}=identity cannot pass on {operand.type}"
                )


class UnaryOp(Op, name="sparse_tensor.unary", traits=[PURE]):
    """A value for where the entry is stored and for where it is not; an empty region: none."""

    syntax = (
        "$x attr-dict `:` type($x) `to` type($output)"
        " `\n` `present` `=` $present_region `\n` `absent` `=` $absent_region"
    )
    x = Operand()
    output = Result()
    present_region = Body("any")
    absent_region = Body("any")

    def verify(self) -> None:
        check_region(self, "present", self.present_region, self.operand_types, self.result_types)
        check_region(self, "absent", self.absent_region, [], self.result_types)
        if not self.absent_region.blocks:
            return
        absent = self.absent_region.entry
        (value,) = absent.terminator.operands
        is_constant = value.op is not None and CONSTANT_LIKE in value.op.traits
        if not is_constant and value.block in (absent, self.parent):
            raise self.error("must yield a constant or a value from outside the kernel when absent")


class ReduceOp(Op, name="sparse_tensor.reduce", traits=[PURE, SAME_TYPES]):
    """Combines the stored entries, starting from `identity`."""

    syntax = "$x `,` $y `,` $identity attr-dict `:` type($output) $region"
    x = Operand()
    y = Operand()
    identity = Operand()
    output = Result()
    region = Body()

    def verify(self) -> None:
        check_region(self, "reduce", self.region, [self.x.type] * 2, self.result_types)


class SelectOp(Op, name="sparse_tensor.select", traits=[PURE, SAME_TYPES]):
    """Keeps the stored entries for which the region yields true."""

    syntax = "$x attr-dict `:` type($x) $region"
    x = Operand()
    output = Result()
    region = Body()

    def verify(self) -> None:
        check_region(self, "select", self.region, self.operand_types, [i1])
