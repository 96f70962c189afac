"""The ops that stand between tensors and memrefs."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.shaped.sizes import verify_dynamic_sizes, verify_same_element
from sparse_opt.ir import (
    Attribute,
    Flag,
    Folded,
    Op,
    Operand,
    Operands,
    OptionalAttr,
    OptionalOperand,
    OptionalResult,
    Result,
    Results,
    ShapedType,
    TensorType,
    Value,
    i1,
)
from sparse_opt.ir.constraints import (
    ANY_MEMREF,
    ANY_TENSOR,
    BOOL,
    INDEX,
    TENSOR,
    derived,
)
from sparse_opt.ir.effects import ALLOCATE, READ, WRITE, Effect
from sparse_opt.ir.traits import PURE
from sparse_opt.ir.types import compatible_shapes


def _verify_same_contents(op: Op, first: Value, second: Value) -> None:
    verify_same_element(op, first, second)
    shapes = [value.type.shape for value in (first, second) if isinstance(value.type, ShapedType)]
    if len(shapes) == 2 and not compatible_shapes(*shapes):
        raise op.error(f"needs {first.type} and {second.type} to have one shape")


class ToBufferOp(Op, name="bufferization.to_buffer", traits=[PURE]):
    syntax = "$tensor (`read_only` $read_only^)? attr-dict `:` type($tensor) `to` type($buffer)"
    tensor = Operand(ANY_TENSOR)
    read_only = Flag()
    buffer = Result(ANY_MEMREF)

    def verify_signature(self) -> None:
        _verify_same_contents(self, self.tensor, self.buffer)

    def fold(self) -> Folded:
        inverse = self.tensor.defined_by(ToTensorOp)
        return inverse.buffer if inverse and inverse.buffer.type is self.buffer.type else None


class ToTensorOp(Op, name="bufferization.to_tensor"):
    syntax = (
        "$buffer (`restrict` $restrict^)? (`writable` $writable^)? attr-dict `:` type($buffer)"
        " `to` type($tensor)"
    )
    buffer = Operand(ANY_MEMREF, effect=READ)
    restrict = Flag()
    writable = Flag()
    tensor = Result(ANY_TENSOR)

    def verify_signature(self) -> None:
        _verify_same_contents(self, self.buffer, self.tensor)

    def fold(self) -> Folded:
        # Any op in between could have written to the buffer.
        inverse = self.buffer.defined_by(ToBufferOp)
        if inverse and inverse.next is self and inverse.tensor.type is self.tensor.type:
            return inverse.tensor
        return None


class AllocTensorOp(Op, name="bufferization.alloc_tensor"):
    syntax = (
        "`(` $dynamic_sizes `)` (`copy` `(` $copy^ `)`)? (`size_hint` `` `=` `` $size_hint^)?"
        " attr-dict `:` type($tensor)"
    )
    dynamic_sizes = Operands(INDEX)
    copy = OptionalOperand(TENSOR, type="tensor")
    size_hint = OptionalOperand(INDEX)
    memory_space = OptionalAttr(Attribute)
    tensor = Result(TENSOR)

    def verify_signature(self) -> None:
        if self.copy is None:
            verify_dynamic_sizes(self, self.tensor.typed(TensorType), self.dynamic_sizes)
        elif self.dynamic_sizes:
            raise self.error("takes its sizes from the tensor that it copies; drop the others")


class DeallocTensorOp(Op, name="bufferization.dealloc_tensor"):
    syntax = "$tensor attr-dict `:` type($tensor)"
    tensor = Operand(ANY_TENSOR)


class CloneOp(Op, name="bufferization.clone"):
    syntax = "$input attr-dict `:` type($input) `to` type($output)"
    input = Operand(ANY_MEMREF)
    output = Result(ANY_MEMREF)

    def verify_signature(self) -> None:
        _verify_same_contents(self, self.input, self.output)

    def effects(self) -> Sequence[Effect]:
        return Effect(READ, self.input), Effect(ALLOCATE, self.output), Effect(WRITE, self.output)

    def fold(self) -> Folded:
        from sparse_opt.dialects.memref.casts import fold_operand_cast  # noqa: PLC0415 - start-up

        return fold_operand_cast(self)


class MaterializeInDestinationOp(Op, name="bufferization.materialize_in_destination"):
    syntax = (
        "$source `in` (`restrict` $restrict^)? (`writable` $writable^)? $dest"
        " attr-dict `:` functional-type(operands, results)"
    )
    source = Operand(ANY_TENSOR)
    dest = Operand(ANY_TENSOR | ANY_MEMREF)
    restrict = Flag()
    writable = Flag()
    output = OptionalResult(ANY_TENSOR)

    def verify_signature(self) -> None:
        _verify_same_contents(self, self.source, self.dest)
        if ANY_TENSOR.accepts(self.dest.type):
            if self.result_types != [self.dest.type]:
                raise self.error(f"must give {self.dest.type}, the type of its destination")
            if self.restrict or self.writable:
                raise self.error("takes 'restrict' and 'writable' only for a memref destination")
        elif self.results or not self.writable:
            raise self.error("needs 'writable' and no result when its destination is a memref")

    def effects(self) -> Sequence[Effect]:
        return () if self.results else (Effect(WRITE, self.dest),)


class DeallocOp(Op, name="bufferization.dealloc"):
    syntax = (
        "(` ` `(` $memrefs^ `:` type($memrefs) `)` `if` ` ` `(` $conditions `)`)?"
        " (`retain` ` ` `(` $retained^ `:` type($retained) `)`)? attr-dict"
    )
    memrefs = Operands(ANY_MEMREF)
    conditions = Operands(BOOL)
    retained = Operands(ANY_MEMREF)
    updated_conditions = Results(BOOL, type=derived(lambda kept: [i1] * len(kept), "retained"))

    @property
    def entries(self) -> list[tuple[Value, Value]]:
        """Each buffer, and whether to free it."""
        return list(zip(self.memrefs, self.conditions, strict=True))

    def verify_signature(self) -> None:
        if len(self.memrefs) != len(self.conditions):
            raise self.error("needs one condition for each memref to free")
