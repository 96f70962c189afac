"""Making vectors, taking them apart, and printing."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.arith.bases import HasFastMath
from sparse_opt.dialects.vector.attributes import (
    NEWLINE,
    CombiningKind,
    Punctuation,
    verify_kind,
)
from sparse_opt.dialects.vector.memory import MASK
from sparse_opt.ir import (
    DYNAMIC,
    Attr,
    DenseArrayAttr,
    DenseElementsAttr,
    Folded,
    Op,
    Operand,
    Operands,
    OptionalAttr,
    OptionalOperand,
    Result,
    Results,
    StringAttr,
    Type,
    Value,
    VectorType,
    i1,
    registry,
)
from sparse_opt.ir.constraints import (
    FLOAT,
    INDEX,
    VECTOR,
    containing,
    derived,
    element_of,
    ranked,
)
from sparse_opt.ir.effects import WRITE, Effect
from sparse_opt.ir.traits import ELEMENTWISE, PURE, SAME_TYPES

POISON_INDEX = -1


def subvector_type(vector: VectorType, depth: int) -> Type:
    """What `depth` subscripts select from a vector."""
    if depth >= vector.rank:
        return vector.element
    return VectorType(vector.shape[depth:], vector.element, vector.scalable[depth:])


def broadcasts_to(source: Type, target: VectorType) -> bool:
    if not isinstance(source, VectorType):
        return source is target.element
    extra = target.rank - source.rank
    if extra < 0 or source.element is not target.element:
        return False
    sizes = zip(source.shape, source.scalable, strict=True)
    wanted = zip(target.shape[extra:], target.scalable[extra:], strict=True)
    return all(size in (goal, (1, False)) for size, goal in zip(sizes, wanted, strict=True))


def combining_op(kind: str, element: Type) -> type[Op]:
    """The arith op behind a `CombiningKind`."""
    suffix = "f" if FLOAT.accepts(element) else "i"
    name = kind + suffix if kind in ("add", "mul", "and", "or", "xor") else kind
    return registry.OPS[f"arith.{name}"]


class PrintOp(Op, name="vector.print"):
    syntax = (
        "($source^ `:` type($source))? (`str` $string_literal^)? (`punctuation` $punctuation^)?"
        " attr-dict"
    )
    punctuation = Attr(Punctuation, default=NEWLINE)
    string_literal = OptionalAttr(StringAttr, key="stringLiteral")
    source = OptionalOperand()

    def verify_signature(self) -> None:
        if self.string_literal and (self.source or self.punctuation is not NEWLINE):
            raise self.error("prints a string on its own, without a value or punctuation")

    def effects(self) -> Sequence[Effect]:
        return [Effect(WRITE)]


class BroadcastOp(Op, name="vector.broadcast", traits=[PURE]):
    syntax = "$source attr-dict `:` type($source) `to` type($vector)"
    source = Operand()
    vector = Result(VECTOR)

    def verify_signature(self) -> None:
        if not broadcasts_to(self.source.type, self.vector.typed(VectorType)):
            raise self.error(f"cannot stretch {self.source.type} to {self.vector.type}")


class PositionedOp(Op, traits=[PURE]):
    """Refers to an element or a subvector. Its last operands fill the gaps in the position."""

    static_position = Attr(DenseArrayAttr)

    @property
    def position(self) -> list[int | Value]:
        dynamic = iter(self.operands[len(self.declared.operands) - 1 :])
        return [next(dynamic) if n == DYNAMIC else n for n in self.static_position.values]

    def _verify_position(self, whole: VectorType, part: Type) -> None:
        static = self.static_position.values
        if static.count(DYNAMIC) != len(self.operands) - len(self.declared.operands) + 1:
            raise self.error("needs one operand for each dynamic subscript")
        if len(static) > whole.rank:
            raise self.error(f"has {len(static)} subscripts, which is too many for {whole}")
        for subscript, size in zip(static, whole.shape, strict=False):
            if subscript != DYNAMIC and not POISON_INDEX <= subscript < size:
                raise self.error(f"has the subscript {subscript} in a dimension of size {size}")
        selected = subvector_type(whole, len(static))
        if part is not selected and part not in [VectorType(s, selected) for s in ((), (1,))]:
            raise self.error(f"refers to {selected} in {whole}, not to {part}")


class ExtractOp(PositionedOp, name="vector.extract"):
    syntax = (
        "$source `[` mixed($dynamic_position, $static_position) `]`"
        " attr-dict `:` type($output) `from` type($source)"
    )
    source = Operand(VECTOR)
    dynamic_position = Operands(INDEX)
    output = Result()

    def verify_signature(self) -> None:
        self._verify_position(self.source.typed(VectorType), self.output.type)


class InsertOp(PositionedOp, name="vector.insert"):
    syntax = (
        "$value_to_store `,` $dest ` ` `[` mixed($dynamic_position, $static_position) `]`"
        " attr-dict `:` type($value_to_store) `into` type($dest)"
    )
    value_to_store = Operand()
    dest = Operand(VECTOR)
    dynamic_position = Operands(INDEX)
    output = Result(VECTOR, type="dest")

    def verify_signature(self) -> None:
        self._verify_position(self.dest.typed(VectorType), self.value_to_store.type)


class FromElementsOp(Op, name="vector.from_elements", traits=[PURE]):
    syntax = "$elements attr-dict `:` type($dest)"
    elements = Operands(type=element_of("dest"))
    dest = Result(VECTOR)

    def verify_signature(self) -> None:
        type = self.dest.typed(VectorType)
        if any(type.scalable) or self.operand_types != [type.element] * type.element_count:
            raise self.error(f"needs one {type.element} for each element of a fixed-size vector")


class ToElementsOp(Op, name="vector.to_elements", traits=[PURE]):
    syntax = "$source attr-dict `:` type($source)"
    source = Operand(VECTOR)
    elements = Results(type=derived(lambda v: [v.element] * v.element_count, "source"))

    def verify_signature(self) -> None:
        type = self.source.typed(VectorType)
        if any(type.scalable) or self.result_types != [type.element] * type.element_count:
            raise self.error(f"gives one {type.element} for each element of a fixed-size vector")


class CreateMaskOp(Op, name="vector.create_mask", traits=[PURE]):
    """True where each coordinate is below its bound."""

    syntax = "$bounds attr-dict `:` type($output)"
    bounds = Operands(INDEX)
    output = Result(MASK)

    def verify_signature(self) -> None:
        if len(self.bounds) != max(self.output.typed(VectorType).rank, 1):
            raise self.error(f"needs one bound for each dimension of {self.output.type}")


class ConstantMaskOp(Op, name="vector.constant_mask", traits=[PURE]):
    syntax = "$mask_dim_sizes attr-dict `:` type($output)"
    mask_dim_sizes = Attr(DenseArrayAttr)
    output = Result(MASK)

    def verify_signature(self) -> None:
        type, bounds = self.output.typed(VectorType), self.mask_dim_sizes.values
        shape = type.shape or (1,)
        if len(bounds) != len(shape):
            raise self.error(f"needs one bound for each dimension of {type}")
        for bound, size, scalable in zip(bounds, shape, type.scalable or (False,), strict=True):
            if not 0 <= bound <= size or (scalable and 0 < bound < size):
                raise self.error(f"cannot set {bound} lanes in a dimension of {type}")
        if any(bounds) and not all(bounds):
            raise self.error("is empty, so all its bounds must be 0")

    def fold(self) -> Folded:
        type, bounds = self.output.typed(VectorType), self.mask_dim_sizes.values
        if any(bounds) and bounds != (type.shape or (1,)):
            return None
        return DenseElementsAttr(type, (int(any(bounds)),))


class ReductionOp(HasFastMath, name="vector.reduction", traits=[PURE]):
    syntax = "$kind `,` $vector (`,` $acc^)? clauses attr-dict `:` type($vector) `into` type($dest)"
    kind = Attr(CombiningKind)
    vector = Operand(VECTOR)
    acc = OptionalOperand(type="dest")
    dest = Result()

    def verify_signature(self) -> None:
        type = self.vector.typed(VectorType)
        if type.rank > 1:
            raise self.error(f"reduces at most one dimension, but {type} has {type.rank}")
        if any(value.type is not type.element for value in (self.dest, *self.operands[1:])):
            raise self.error(f"reduces {type} to {type.element}")
        verify_kind(self, self.kind, type.element)

    @property
    def mask_type(self) -> VectorType:
        return self.vector.typed(VectorType).replace(element=i1)


class StepOp(Op, name="vector.step", traits=[PURE]):
    syntax = "attr-dict `:` type($output)"
    output = Result(ranked(containing(VECTOR, INDEX), 1))


class VectorScaleOp(Op, name="vector.vscale", traits=[PURE]):
    syntax = "attr-dict"
    res = Result(INDEX, hint="vscale")


class FMAOp(Op, name="vector.fma", traits=[PURE, SAME_TYPES, ELEMENTWISE]):
    syntax = "$lhs `,` $rhs `,` $acc attr-dict `:` type($lhs)"
    lhs = Operand(containing(VECTOR, FLOAT))
    rhs = Operand()
    acc = Operand()
    output = Result()
