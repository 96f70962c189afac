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
from sparse_opt.ir.traits import CONSTANT_LIKE, PURE
from sparse_opt.syntax import Form, Listed, Printer, Reader, Token
from sparse_opt.syntax.forms import Dictionary


class _Member(Form, terminal="LLVM_MEMBER_OP"):
    """`op %container[0, 1] : type`, perhaps with `%value,` first."""

    def read(
        self,
        r: Reader,
        kind: type[Op],
        uses: list[Token],
        position: list[int] | None,
        attributes: Dictionary,
        type: Type,
    ) -> Op:
        if len(uses) != len(kind.declared.operands):
            raise Malformed(f"{kind.name} takes {len(kind.declared.operands)} operands")
        member = member_type(type, position or ())
        if member is None:
            raise Malformed(f"{type} has no member {position}")
        operands = r.value(uses[-1], type), *r.values(uses[:-1], member)
        attributes = {"position": i64_array(position or ()), **(attributes or {})}
        return kind.create(*operands, results=[type if uses[1:] else member], attributes=attributes)

    def write(self, p: Printer, op: MemberOp) -> None:
        p.write(f" {p.names(op.operands[::-1])}{list(op.position.values)}")
        p.write(f"{p.attributes(op, 'position')} : {p(op.container.type)} ")


class FillerOp(Op, traits=[CONSTANT_LIKE]):
    """A value that its type and the op's name describe in full."""

    syntax = Listed("res")
    res = Result(VALUE)


class ZeroOp(FillerOp, name="llvm.mlir.zero"):
    pass


class PoisonOp(FillerOp, name="llvm.mlir.poison"):
    pass


class UndefOp(FillerOp, name="llvm.mlir.undef"):
    pass


class MemberOp(Op, traits=[PURE]):
    syntax = _Member()
    position = Attr(DenseArrayAttr)
    container = Operand(AGGREGATE)
    res = Result()

    def _verify_member(self, value: Value) -> None:
        position = list(self.position.values)
        if member_type(self.container.type, position) is not value.type:
            raise self.error(f"finds no {value.type} at {position} in {self.container.type}")


class InsertValueOp(MemberOp, name="llvm.insertvalue"):
    value = Operand()

    def verify(self) -> None:
        self._verify_member(self.value)
        if self.res.type is not self.container.type:
            raise self.error(f"must give {self.container.type}, not {self.res.type}")


class ExtractValueOp(MemberOp, name="llvm.extractvalue"):
    def verify(self) -> None:
        self._verify_member(self.res)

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
