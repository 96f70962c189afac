"""The ops that sparse storage needs: null pointers, and the members of aggregates."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.llvm.types import AGGREGATE, VALUE, member_type, ptr
from sparse_opt.ir import (
    IN_PLACE,
    Attr,
    Builder,
    DenseArrayAttr,
    Folded,
    Malformed,
    Op,
    Operand,
    Result,
    Type,
    Value,
    i64_array,
    registry,
)
from sparse_opt.ir.constraints import derived
from sparse_opt.ir.traits import CONSTANT_LIKE, PURE


def _member(container: Type, position: DenseArrayAttr) -> Type:
    member = member_type(container, position.values)
    if member is None:
        raise Malformed(f"{container} has no member {list(position.values)}")
    return member


class FillerOp(Op, traits=[CONSTANT_LIKE]):
    """A value that its type and the op's name describe in full."""

    syntax = "attr-dict `:` type($res)"
    res = Result(VALUE)


class ZeroOp(FillerOp, name="llvm.mlir.zero"):
    pass


class PoisonOp(FillerOp, name="llvm.mlir.poison"):
    pass


class UndefOp(FillerOp, name="llvm.mlir.undef"):
    pass


class MemberOp(Op, traits=[PURE]):
    position = Attr(DenseArrayAttr)
    container = Operand(AGGREGATE)


class InsertValueOp(MemberOp, name="llvm.insertvalue"):
    syntax = "$value `,` $container `` $position attr-dict `:` type($container) ` `"
    value = Operand(type=derived(_member, "container", "position"))
    res = Result(type="container")


class ExtractValueOp(MemberOp, name="llvm.extractvalue"):
    syntax = "$container `` $position attr-dict `:` type($container) ` `"
    res = Result(type=derived(_member, "container", "position"))

    def fold(self) -> Folded:
        container, position = self.container, self.position.values
        if outer := container.defined_by(ExtractValueOp):
            container, position = outer.container, outer.position.values + position
        while insert := container.defined_by(InsertValueOp):
            written = insert.position.values
            if written == position:
                return insert.value
            if written == position[: len(written)]:
                container, position = insert.value, position[len(written) :]
            elif position == written[: len(position)]:
                break
            else:
                container = insert.container
        if container is self.container:
            return None
        self.container, self.position = container, i64_array(position)
        return IN_PLACE


def zero(b: Builder, type: Type) -> Value:
    return b.value(ZeroOp, type=type)


def poison(b: Builder, type: Type) -> Value:
    return b.value(PoisonOp, type=type)


def inttoptr(b: Builder, address: Value) -> Value:
    kind = registry.find_op("llvm.inttoptr")
    assert kind is not None
    return b.value(kind, address, type=ptr)


def insertvalue(b: Builder, container: Value, value: Value, position: Sequence[int]) -> Value:
    attributes = {"position": i64_array(position)}
    return b.value(InsertValueOp, container, value, type=container.type, attributes=attributes)


def extractvalue(b: Builder, container: Value, position: Sequence[int]) -> Value:
    type = member_type(container.type, position)
    assert type is not None
    attributes = {"position": i64_array(position)}
    return b.value(ExtractValueOp, container, type=type, attributes=attributes)
