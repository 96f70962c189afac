"""What the threads of a block, or the lanes of a subgroup, do together."""

from __future__ import annotations

from sparse_opt.dialects.gpu.launches import LaunchOp
from sparse_opt.ir import (
    IN_PLACE,
    Attr,
    Body,
    EnumAttr,
    Flag,
    FloatType,
    Folded,
    IntegerAttr,
    Op,
    Operand,
    Operands,
    OptionalAttr,
    OptionalOperand,
    Result,
    VectorType,
    element_type,
    i32,
)
from sparse_opt.ir.constraints import BOOL, FLOAT, SIGNLESS_INTEGER, Constraint, exactly
from sparse_opt.ir.traits import ELEMENTWISE, ISOLATED, NO_EFFECTS, PURE, SAME_TYPES, TERMINATOR
from sparse_opt.syntax import Directive, Printer, Reader, Token
from sparse_opt.syntax.dialect_symbols import read_enum

_I32 = exactly(i32)
_NUMBER = SIGNLESS_INTEGER | FLOAT
_NUMBERS = _NUMBER | Constraint(
    "a vector of those, of rank 1 and fixed size",
    lambda t: (
        isinstance(t, VectorType)
        and t.rank == 1
        and not any(t.scalable)
        and _NUMBER.accepts(t.element)
    ),
)
_POWER_OF_TWO = ("a power of two", lambda n: n.type is i32 and n.unsigned.bit_count() == 1)
_ONE = IntegerAttr(1, i32)


class BarrierOp(Op, name="gpu.barrier"):
    """Waits for all threads of the block, and shows each what the others wrote before."""

    syntax = "attr-dict"


class YieldOp(Op, name="gpu.yield", traits=[PURE, TERMINATOR]):
    syntax = "attr-dict ($values^ `:` type($values))?"
    values = Operands()


class ShuffleMode(EnumAttr, name="gpu.shuffle_mode"):
    """The lane to read: `lane ^ offset`, `lane - offset`, `lane + offset`, or `offset`."""

    cases = ("xor", "up", "down", "idx")
    bracketed = False


class ShuffleOp(Op, name="gpu.shuffle", traits=[PURE]):
    """The first `width` lanes trade values. `valid` says whether the lane read is one of them."""

    syntax = "$mode $value `,` $offset `,` $width attr-dict `:` type($value)"
    value = Operand(_NUMBERS)
    offset = Operand(_I32)
    width = Operand(_I32)
    mode = Attr(ShuffleMode)
    shuffled = Result(_NUMBERS, type="value", hint="shuffleResult")
    valid = Result(BOOL, hint="valid")


class RotateOp(Op, name="gpu.rotate", traits=[PURE]):
    """Each of the first `width` lanes reads lane `(lane + offset) % width`."""

    syntax = "$value `,` $offset `,` $width attr-dict `:` type($value)"
    value = Operand(_NUMBERS)
    offset = Attr(IntegerAttr, type=i32, where=("at least 0", lambda n: n.value >= 0))
    width = Attr(IntegerAttr, type=i32, where=_POWER_OF_TWO)
    rotated = Result(_NUMBERS, type="value", hint="rotateResult")
    valid = Result(BOOL, hint="valid")

    def verify_signature(self) -> None:
        if self.offset.value >= self.width.value:
            raise self.error(f"needs an offset below its width of {self.width.value}")


class BroadcastType(EnumAttr, name="gpu.broadcast"):
    cases = ("first_active_lane", "specific_lane")
    bracketed = False


class SubgroupBroadcastOp(Op, name="gpu.subgroup_broadcast", traits=[NO_EFFECTS, ELEMENTWISE]):
    syntax = "$value `,` $broadcast_type ($lane^)? attr-dict `:` type($output)"
    value = Operand(type="output")
    lane = OptionalOperand(_I32)
    broadcast_type = Attr(BroadcastType)
    output = Result()

    def verify_signature(self) -> None:
        if (self.lane is None) == (self.broadcast_type.value == "specific_lane"):
            raise self.error("takes a lane with specific_lane, and none with first_active_lane")

    def is_speculatable(self) -> bool:
        # Which lane is the first active one depends on the branches around the op.
        return self.lane is not None

    def fold(self) -> Folded:
        return self.value if self.value.defined_by(SubgroupBroadcastOp) else None


class ReduceOperation(EnumAttr, name="gpu.all_reduce_op"):
    cases = (
        *("add", "mul", "minui", "minsi", "minnumf", "maxui", "maxsi", "maxnumf"),
        *("and", "or", "xor", "minimumf", "maximumf"),
    )
    bracketed = False


class Operation(Directive):
    rule = "[IDENTIFIER]"

    def read(self, r: Reader, word: Token | None) -> ReduceOperation | None:
        return read_enum(ReduceOperation, [word]) if word else None

    def write(self, p: Printer, operation: ReduceOperation | None) -> str:
        return operation.body(p) if operation else ""


class ReduceLikeOp(Op, traits=[SAME_TYPES]):
    """Gives each thread the result. `uniform` promises that all threads get here, or none."""

    directives = (Operation,)
    uniform = Flag()

    def verify_signature(self) -> None:
        operation, element = self.attributes.get("op"), element_type(self.result.type)
        if not isinstance(operation, ReduceOperation) or operation.value in ("add", "mul"):
            return
        if operation.value.endswith("f") != isinstance(element, FloatType):
            raise self.error(f"cannot reduce {element} by {operation.value}")

    def fold(self) -> Folded:
        launch = self.parent_op
        if self.uniform or not isinstance(launch, LaunchOp) or self.block is not launch.body.entry:
            return None
        self.uniform = True
        return IN_PLACE


class AllReduceOp(ReduceLikeOp, name="gpu.all_reduce", traits=[ISOLATED]):
    """Over the threads of a block, by `operation` or else by the body."""

    syntax = (
        "operation($operation) $value (`uniform` $uniform^)? $body attr-dict"
        " `:` functional-type($value, $output)"
    )
    value = Operand(_NUMBER)
    operation = OptionalAttr(ReduceOperation, key="op")
    body = Body("any")
    output = Result(_NUMBER)

    def verify_regions(self) -> None:
        type = self.output.type
        if bool(self.body.blocks) == (self.operation is not None):
            raise self.error("needs either an operation, such as add, or a body")
        if not self.body.blocks:
            return
        if self.body.entry.argument_types != [type, type]:
            raise self.error(f"needs a body that takes two arguments of type {type}")
        yields = [block.last for block in self.body.blocks if isinstance(block.last, YieldOp)]
        if not yields or any(end.operand_types != [type] for end in yields):
            raise self.error(f"needs a body that ends in a gpu.yield of one {type}")


class SubgroupReduceOp(ReduceLikeOp, name="gpu.subgroup_reduce"):
    """Over a subgroup, or over each cluster of `cluster_size` lanes, `cluster_stride` apart."""

    syntax = (
        "operation($operation) $value (`uniform` $uniform^)?"
        " (`cluster` `(` `size` `=` $cluster_size^ (`,` `stride` `=` $cluster_stride^)? `)`)?"
        " attr-dict `:` functional-type($value, $output)"
    )
    value = Operand(_NUMBERS)
    operation = Attr(ReduceOperation, key="op")
    cluster_size = OptionalAttr(IntegerAttr, type=i32, where=_POWER_OF_TWO)
    cluster_stride = Attr(IntegerAttr, type=i32, default=_ONE, where=_POWER_OF_TWO)
    output = Result(_NUMBERS)

    def verify_signature(self) -> None:
        super().verify_signature()
        if self.cluster_size is None and self.cluster_stride is not _ONE:
            raise self.error("has the stride of a cluster, but not its size")

    def fold(self) -> Folded:
        return self.value if self.cluster_size is _ONE else super().fold()
