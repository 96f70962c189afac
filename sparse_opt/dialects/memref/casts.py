"""Ops that change only the type of a memref, and the rules for looking through them."""

from __future__ import annotations

from sparse_opt.dialects.memref.layouts import are_cast_compatible, knows_at_least
from sparse_opt.ir import IN_PLACE, Folded, MemRefType, Op, Operand, Result, Value
from sparse_opt.ir.constraints import ANY_MEMREF
from sparse_opt.ir.traits import PURE


class CastOp(Op, name="memref.cast", traits=[PURE]):
    syntax = "$source attr-dict `:` type($source) `to` type($dest)"
    source = Operand(ANY_MEMREF)
    dest = Result(ANY_MEMREF, hint="cast")

    def verify_signature(self) -> None:
        if not are_cast_compatible(self.source.type, self.dest.type):
            raise self.error(
                f"cannot turn {self.source.type} into {self.dest.type}: it can only add or drop "
                "knowledge of sizes, strides, the offset or the rank"
            )

    def fold(self) -> Folded:
        source, type = self.source, self.dest.type
        if source.type is type:
            return source
        earlier = source.defined_by(CastOp)
        if earlier and are_cast_compatible(earlier.source.type, type):
            return fold_operand_cast(self)
        return None


class MemorySpaceCastOp(Op, name="memref.memory_space_cast", traits=[PURE]):
    syntax = "$source attr-dict `:` type($source) `to` type($dest)"
    source = Operand(ANY_MEMREF)
    dest = Result(ANY_MEMREF, hint="memspacecast")

    def verify_signature(self) -> None:
        source, dest = self.source.type, self.dest.type
        if source.replace(memory_space=None) is not dest.replace(memory_space=None):
            raise self.error(f"can change only the memory space, but turns {source} into {dest}")

    def fold(self) -> Folded:
        if earlier := self.source.defined_by(MemorySpaceCastOp):
            self.source = earlier.source
            return IN_PLACE
        return self.source if self.source.type is self.dest.type else None


def uncast(value: Value) -> Value:
    """The input of the cast that gives `value`, if that only forgets things; else `value`."""
    cast = value.defined_by(CastOp)
    return cast.source if cast and knows_at_least(cast.source.type, value.type) else value


def uncast_operands(op: Op) -> Folded:
    operands = list(map(uncast, op.operands))
    if operands == op.operands:
        return None
    op.set_operands(operands)
    return IN_PLACE


def fold_operand_cast(op: Op, position: int = 0) -> Folded:
    """Looks through a cast from a ranked memref, for an operand whose exact type is no matter."""
    cast = op.operands[position].op
    if not isinstance(cast, CastOp) or not isinstance(cast.source.type, MemRefType):
        return None
    op.set_operand(position, cast.source)
    return IN_PLACE
