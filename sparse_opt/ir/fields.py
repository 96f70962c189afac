"""The fields that declare an op. Their order in the class is their order in the op.

class LoadOp(Op, name="memref.load"):
    memref = Operand(MEMREF, effect=READ)
    indices = Operands(INDEX)
    nontemporal = OptionalAttr(IntegerAttr)
    element = Result(ANY)
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar, cast

from sparse_opt.ir.attributes import UNIT, DenseArrayAttr, UnitAttr, i32_array
from sparse_opt.ir.constraints import ANY, Constraint, Derived, derived
from sparse_opt.ir.effects import EffectKind
from sparse_opt.ir.spelling import Attribute, Type
from sparse_opt.ir.types import IndexType, IntegerType, i64

if TYPE_CHECKING:
    from sparse_opt.ir.blocks import Block, Region
    from sparse_opt.ir.core import Op
    from sparse_opt.ir.values import Value

A = TypeVar("A", bound=Attribute)

SEGMENT_SIZES = "operandSegmentSizes"


class Field:
    name: str
    position: int
    """Among the op's fields of the same kind."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name


class ValueField(Field):
    arity: ClassVar[Literal["one", "optional", "many"]] = "one"

    def __init__(
        self,
        constraint: Constraint = ANY,
        *,
        type: str | Derived | None = None,
        effect: EffectKind | None = None,
    ) -> None:
        """`type` names the field whose type this one has, or derives it from other fields.

        The verifier holds the op to that, and its syntax can leave the type out.
        """
        self.constraint = constraint
        self.derived = derived(lambda same: same, type) if isinstance(type, str) else type
        self.effect = effect
        self.fixed = False
        """Whether only single values come before this field, so that `position` finds it."""
        self.takes_rest = False
        """Whether it is `fixed` and last, and so has all values from `position` on."""

    def _span(self, fields: Sequence[ValueField], count: int) -> tuple[int, int]:
        """Its place among `count` values, which the variadic fields share evenly."""
        variadic = [field.position for field in fields if field.arity != "one"]
        size = (count - len(fields) + len(variadic)) // len(variadic) if variadic else 1
        start = self.position + sum(size - 1 for position in variadic if position < self.position)
        return start, start + (1 if self.arity == "one" else size)

    def values(self, op: Op) -> Sequence[Value]:
        raise NotImplementedError

    def in_signature(self, op: Op) -> Type | list[Type] | None:
        """Its type: a list if it is variadic, None if it is optional and absent."""
        values = self.values(op)
        if self.arity == "many":
            return [value.type for value in values]
        return values[0].type if values else None


class OperandField(ValueField):
    def span(self, op: Op) -> tuple[int, int]:
        """The start and end of this field in `op.operands`."""
        if op.declared.segmented:
            sizes = cast("DenseArrayAttr", op.attributes[SEGMENT_SIZES]).values
            start = sum(sizes[: self.position])
            return start, start + sizes[self.position]
        if self.takes_rest:
            return self.position, len(op.operands)
        if self.fixed and self.arity == "one":
            return self.position, self.position + 1
        return self._span(op.declared.operands, len(op.operands))

    def values(self, op: Op) -> list[Value]:
        start, end = self.span(op)
        return op.operands[start:end]

    def assign(self, op: Op, values: Sequence[Value]) -> None:
        start, end = self.span(op)
        op.set_operands([*op.operands[:start], *values, *op.operands[end:]])
        if op.declared.segmented:
            sizes = list(cast("DenseArrayAttr", op.attributes[SEGMENT_SIZES]).values)
            sizes[self.position] = len(values)
            op.attributes[SEGMENT_SIZES] = i32_array(sizes)


class Operand(OperandField):
    def __get__(self, op: Op, owner: type) -> Value:
        return op.operands[self.position if self.fixed else self.span(op)[0]]

    def __set__(self, op: Op, value: Value) -> None:
        op.set_operand(self.span(op)[0], value)


class OptionalOperand(OperandField):
    arity = "optional"

    def __get__(self, op: Op, owner: type) -> Value | None:
        return next(iter(self.values(op)), None)

    def __set__(self, op: Op, value: Value | None) -> None:
        self.assign(op, [value] if value else [])


class Operands(OperandField):
    """Any number. An op with two fields that vary gets `operandSegmentSizes`."""

    arity = "many"

    def __get__(self, op: Op, owner: type) -> list[Value]:
        return op.operands[self.position :] if self.takes_rest else self.values(op)

    def __set__(self, op: Op, values: Sequence[Value]) -> None:
        self.assign(op, values)


class ResultField(ValueField):
    def __init__(
        self,
        constraint: Constraint = ANY,
        *,
        type: str | Derived | None = None,
        effect: EffectKind | None = None,
        hint: str = "",
    ) -> None:
        """`hint` is the name to print, as in `%alloc`."""
        super().__init__(constraint, type=type, effect=effect)
        self.hint = hint

    def values(self, op: Op) -> tuple[Value, ...]:
        if self.takes_rest:
            return op.results[self.position :]
        start, end = self._span(op.declared.results, len(op.results))
        return op.results[start:end]


class Result(ResultField):
    def __get__(self, op: Op, owner: type) -> Value:
        return op.results[self.position] if self.fixed else self.values(op)[0]


class OptionalResult(ResultField):
    arity = "optional"

    def __get__(self, op: Op, owner: type) -> Value | None:
        return next(iter(self.values(op)), None)


class Results(ResultField):
    arity = "many"

    def __get__(self, op: Op, owner: type) -> tuple[Value, ...]:
        return self.values(op)


def _numbering(cases: Sequence[str], type: Type) -> tuple[str, Callable[[Any], bool]]:
    return (
        f"an {type} from 0 ({cases[0]}) to {len(cases) - 1} ({cases[-1]})",
        lambda number: number.type is type and 0 <= number.value < len(cases),
    )


class AttrField(Field, Generic[A]):
    """An inherent attribute: one that the generic form prints in `<{...}>`."""

    required: ClassVar[bool] = False

    def __init__(
        self,
        kind: type[A],
        *,
        key: str = "",
        default: A | None = None,
        where: tuple[str, Callable[[A], bool]] | None = None,
        type: IntegerType | IndexType | None = None,
        cases: Sequence[str] = (),
        clause: str = "",
        implied: A | None = None,
        inherent: bool = True,
    ) -> None:
        """`key` is its name in the IR, if not the field's. A `default` is filled in on creation.

        `where` is a further condition with its description: ("an index", lambda a: ...).
        `type` is that of an integer or of an array's integers, if not i64.
        `cases` are the keywords that an integer counts through.
        `clause` is its part of an assembly format that says `clauses`.
        `implied` is what its absence means. Like a default, only the generic form prints that.
        One that is not `inherent` stands among the discardable attributes in the generic form.
        """
        self.kind = kind
        self.key = key
        self.default = default
        self.where = where or (_numbering(cases, type or i64) if cases else None)
        self.type = type
        self.cases = cases
        self.clause = clause
        self.implied = implied or default
        self.inherent = inherent

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        self.key = self.key or name

    def in_signature(self, op: Op) -> Attribute | None:
        return op.attributes.get(self.key)


class Attr(AttrField[A]):
    required = True

    def __get__(self, op: Op, owner: type) -> A:
        return op.attributes[self.key]  # type: ignore[return-value]

    def __set__(self, op: Op, value: A) -> None:
        op.attributes[self.key] = value


class OptionalAttr(AttrField[A]):
    def __get__(self, op: Op, owner: type) -> A | None:
        return op.attributes.get(self.key)  # type: ignore[return-value]

    def __set__(self, op: Op, value: A | None) -> None:
        if value is None:
            op.attributes.pop(self.key, None)
        else:
            op.attributes[self.key] = value


class Flag(AttrField[UnitAttr]):
    """A unit attribute, read and set as a bool."""

    def __init__(
        self, *, key: str = "", clause: str = "", shows_false: bool = False, inherent: bool = True
    ) -> None:
        """With `shows_false`, the generic form says `key = false` where it is not set."""
        super().__init__(UnitAttr, key=key, clause=clause, inherent=inherent)
        self.shows_false = shows_false

    def __get__(self, op: Op, owner: type) -> bool:
        return self.key in op.attributes

    def __set__(self, op: Op, value: bool) -> None:
        if value:
            op.attributes[self.key] = UNIT
        else:
            op.attributes.pop(self.key, None)


class RegionsField(Field):
    variadic: ClassVar[bool] = False

    def __init__(
        self, blocks: Literal["one", "at most one", "any"] = "one", *, terminator: str = ""
    ) -> None:
        """`terminator` names the op that an assembly format implies at the end, if that is bare."""
        self.blocks = blocks
        self.terminator = terminator


class Body(RegionsField):
    """A region."""

    def __get__(self, op: Op, owner: type) -> Region:
        return op.regions[self.position]


class Bodies(RegionsField):
    """Any number of regions, after the others."""

    variadic = True

    def __get__(self, op: Op, owner: type) -> tuple[Region, ...]:
        return op.regions[self.position :]


class SuccessorField(Field):
    variadic: ClassVar[bool] = False

    def __init__(self, passing: str = "") -> None:
        """`passing` names the operand field that becomes the block's arguments."""
        self.passing = passing


class Successor(SuccessorField):
    def __get__(self, op: Op, owner: type) -> Block:
        return op.successors[self.position]


class Successors(SuccessorField):
    """Any number of successors, after the others. The op overrides `successor_operands`."""

    variadic = True

    def __get__(self, op: Op, owner: type) -> tuple[Block, ...]:
        return op.successors[self.position :]


F = TypeVar("F", bound=Field)


class Declaration:
    """The fields of an op class, its bases' first."""

    def __init__(self, cls: type, *, even_operands: bool = False) -> None:
        self.fields: dict[str, Field] = {}
        for base in reversed(cls.__mro__):
            self.fields.update((n, f) for n, f in vars(base).items() if isinstance(f, Field))
        self.operands = self._number(cls, OperandField)
        self.results = self._number(cls, ResultField)
        self.regions = self._number(cls, RegionsField)
        self.successors = self._number(cls, SuccessorField)
        self.attributes = {f.key: f for f in self.fields.values() if isinstance(f, AttrField)}
        varying = sum(field.arity != "one" for field in self.operands)
        self.segmented = varying > 1 and not even_operands
        inherent = frozenset(key for key, field in self.attributes.items() if field.inherent)
        self.inherent = inherent | ({SEGMENT_SIZES} if self.segmented else set())
        self.defaults: dict[str, Attribute] = {
            key: field.default for key, field in self.attributes.items() if field.default
        }
        self.implied = {key: field.implied for key, field in self.attributes.items()}
        self.shown_flags = [
            key for key, f in self.attributes.items() if isinstance(f, Flag) and f.shows_false
        ]
        self.with_effects = [f for f in (*self.operands, *self.results) if f.effect]
        self.with_derived_types = [f for f in (*self.operands, *self.results) if f.derived]
        self.hinted = [field for field in self.results if field.hint]
        self.region_count = sum(not field.variadic for field in self.regions)

    def _number(self, cls: type, kind: type[F]) -> list[F]:
        numbered: list[F] = []
        fixed = True
        for name, declared in self.fields.items():
            if isinstance(declared, kind):
                # A copy, since a base's field can have another place in each subclass.
                field = object.__new__(type(declared))
                vars(field).update(vars(declared), position=len(numbered))
                if isinstance(field, ValueField):
                    field.fixed, field.takes_rest = fixed, False
                    fixed = fixed and field.arity == "one"
                setattr(cls, name, field)
                self.fields[name] = field
                numbered.append(field)
        if numbered and isinstance(last := numbered[-1], ValueField):
            last.takes_rest = last.fixed
        return numbered
