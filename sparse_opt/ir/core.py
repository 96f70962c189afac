"""The operation."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from types import MappingProxyType
from typing import TYPE_CHECKING, ClassVar, Self, TypeAlias, TypeVar

from sparse_opt.ir import registry
from sparse_opt.ir.attributes import i32_array
from sparse_opt.ir.blocks import Block, Region
from sparse_opt.ir.diagnostics import Diagnostic, SparseOptError, error, report
from sparse_opt.ir.effects import Effect
from sparse_opt.ir.fields import SEGMENT_SIZES, Declaration, OperandField
from sparse_opt.ir.locations import UNKNOWN, Location
from sparse_opt.ir.spelling import Attribute, Type
from sparse_opt.ir.traits import (
    NO_EFFECTS,
    PURE,
    RECURSIVE_EFFECTS,
    Trait,
)
from sparse_opt.ir.values import Value

if TYPE_CHECKING:
    from sparse_opt.ir.symbols import SymbolTables
    from sparse_opt.syntax.directives import Directive
    from sparse_opt.syntax.form import Form

OpT = TypeVar("OpT", bound="Op")

OperandGroup: TypeAlias = "Value | Sequence[Value] | None"
"""What one operand field holds."""
Attributes: TypeAlias = "Mapping[str, Attribute | None]"
"""Attributes by name; those that are None are left out."""
Folded: TypeAlias = "Value | Attribute | Sequence[Value | Attribute] | None"
"""What each result equals; `IN_PLACE` if the op changed itself; None if nothing folds."""

IN_PLACE: Sequence[Value | Attribute] = ()


class Op:
    """An operation. Subclasses declare fields (see `fields`) and override the hooks at the end.

    Change operands only through `set_operand`, `set_operands` or a field, which keep use lists.
    """

    __slots__ = (
        "__dict__",
        "_order",
        "attributes",
        "erased",
        "loc",
        "next",
        "operands",
        "parent",
        "previous",
        "regions",
        "results",
        "successors",
    )

    name: str
    dialect: ClassVar[str] = ""
    traits: ClassVar[frozenset[Trait]] = frozenset()
    trait_list: ClassVar[tuple[Trait, ...]] = ()
    declared: ClassVar[Declaration]
    syntax: ClassVar[str | Form | None] = None
    """Its assembly format, or a `Form`. Without either, the op has only the generic form."""
    directives: ClassVar[Sequence[type[Directive]]] = ()
    """Those of its own that the assembly format calls."""
    default_dialect: ClassVar[str] = ""
    """The dialect whose ops drop their prefix directly inside this op."""
    even_operands: ClassVar[bool] = False
    """Whether variadic operand fields are equally long, and need no `operandSegmentSizes`."""
    resources: Mapping[str, str] = MappingProxyType({})
    """On the outermost op, the blobs that `dense_resource<name>` refers to, as literals."""
    external_resources: Mapping[str, Mapping[str, str]] = MappingProxyType({})
    """There too, what other tools keep in the file, by the tool and the key."""
    is_implicit = False
    """Whether it is a module that the parser put around the ops of a file."""
    _operand_places: dict[Value, int] | None = None
    """In an op of very many operands, where each was last seen."""

    def __init_subclass__(cls, name: str | None = None, traits: Iterable[Trait] = ()) -> None:
        inherited = [t for base in cls.__bases__ for t in getattr(base, "trait_list", ())]
        closure = [*inherited, *traits]
        for trait in closure:
            closure += trait.implies
        cls.trait_list = tuple(dict.fromkeys(closure))
        cls.traits = frozenset(closure)
        cls.declared = Declaration(cls, even_operands=cls.even_operands)
        if name is not None:
            cls.name = name
            cls.dialect = name.partition(".")[0]
            registry.OPS[name] = cls

    def __init__(
        self,
        operands: list[Value],
        result_types: Sequence[Type],
        attributes: dict[str, Attribute],
        regions: Sequence[Region] = (),
        successors: Sequence[Block] = (),
        loc: Location = UNKNOWN,
    ) -> None:
        """Takes over the flat `operands` and complete `attributes`. `create` is the easy way."""
        self.operands = operands
        self.results: tuple[Value, ...] = ()
        if len(result_types) == 1:
            self.results = (Value(result_types[0], self),)
        elif result_types:
            self.results = tuple(map(Value, result_types, repeat(self), range(len(result_types))))
        self.attributes = attributes
        self.regions: tuple[Region, ...] = ()
        self.successors: tuple[Block, ...] = ()
        self.loc = loc
        self.parent: Block | None = None
        self.previous: Op | None = None
        self.next: Op | None = None
        self.erased = False
        self._order = 0
        for value in operands:
            users = value.users
            users[self] = users[self] + 1 if self in users else 1
        if regions:
            self.regions = tuple(regions)
            for region in regions:
                region.parent = self
        if successors:
            self.set_successors(successors)

    @classmethod
    def create(
        cls,
        *operands: OperandGroup,
        results: Sequence[Type] = (),
        attributes: Attributes | None = None,
        regions: Sequence[Region] = (),
        successors: Sequence[Block] = (),
        loc: Location = UNKNOWN,
    ) -> Self:
        """A detached op, from one group for each operand field; empty ones at the end may go.

        Default attributes and segment sizes are filled in, and so are empty regions.
        """
        declared = cls.declared
        flat: list[Value] = []
        for group in operands:
            if isinstance(group, Value):
                flat.append(group)
            elif group:
                flat += group
        complete = declared.defaults.copy()
        if attributes:
            for key, attribute in attributes.items():
                if attribute is not None:
                    complete[key] = attribute
        if declared.segmented:
            sizes = [1 if isinstance(group, Value) else len(group or ()) for group in operands]
            complete[SEGMENT_SIZES] = i32_array(sizes + [0] * (len(declared.operands) - len(sizes)))
        if len(regions) < declared.region_count:
            regions = [*regions, *(Region() for _ in range(declared.region_count - len(regions)))]
        return cls(flat, results, complete, regions, successors, loc)

    @property
    def result(self) -> Value:
        """The only result."""
        (only,) = self.results
        return only

    @property
    def operand_types(self) -> list[Type]:
        return [value.type for value in self.operands]

    @property
    def result_types(self) -> list[Type]:
        return [value.type for value in self.results]

    @property
    def discardable_attributes(self) -> dict[str, Attribute]:
        """Those that no field declares."""
        inherent = self.declared.inherent
        return {key: value for key, value in self.attributes.items() if key not in inherent}

    def set_operand(self, position: int, value: Value) -> None:
        self.operands[position]._drop_user(self)
        self.operands[position] = value
        value.users[self] = value.users.get(self, 0) + 1

    def set_operands(self, values: Iterable[Value]) -> None:
        fresh = list(values)
        for value in self.operands:
            value.users.pop(self, None)
        self.operands = fresh
        for value in fresh:
            value.users[self] = value.users.get(self, 0) + 1

    def swap_only_use(self, old: Value, new: Value) -> None:
        """For `Value.replace_uses`, which keeps the use lists. It spares a search each time."""
        operands, places = self.operands, self._operand_places
        position = places.pop(old, len(operands)) if places else len(operands)
        if not places or position >= len(operands) or operands[position] is not old:
            places = self._operand_places = {value: n for n, value in enumerate(operands)}
            position = places.pop(old)
        operands[position], places[new] = new, position

    def add_result(self, type: Type) -> Value:
        self.results += (Value(type, self, len(self.results)),)
        return self.results[-1]

    def erase_result(self, *positions: int) -> None:
        """Drops results that have no users."""
        dropped = frozenset(positions)
        self.results = tuple([result for result in self.results if result.index not in dropped])
        for position, result in enumerate(self.results):
            result.index = position

    def set_successors(self, blocks: Sequence[Block]) -> None:
        for block in self.successors:
            block.users.pop(self, None)
        self.successors = tuple(blocks)
        for block in blocks:
            block.users[self] = block.users.get(self, 0) + 1

    # Where the op stands

    @property
    def block(self) -> Block:
        """The block of an op that is known to be in one."""
        assert self.parent is not None, f"{self.name} is in no block"
        return self.parent

    @property
    def parent_op(self) -> Op | None:
        block = self.parent
        return block.parent.parent if block is not None and block.parent is not None else None

    def ancestors(self) -> Iterator[Op]:
        """The enclosing ops, innermost first."""
        op = self.parent_op
        while op is not None:
            yield op
            op = op.parent_op

    def enclosing(self, kind: type[OpT]) -> OpT | None:
        return next((op for op in self.ancestors() if isinstance(op, kind)), None)

    def contains(self, other: Op) -> bool:
        """Whether `other` is this op or inside it."""
        return other is self or self in other.ancestors()

    def defines(self, value: Value) -> bool:
        """Whether `value` is defined inside this op's regions."""
        block: Block | None = value.block
        while block is not None and (owner := block.parent_op) is not None:
            if owner is self:
                return True
            block = owner.parent
        return False

    def is_before(self, other: Op) -> bool:
        """Whether this op comes before `other`, of the same block."""
        if not self.block._ordered:
            self.block._renumber()
        return self._order < other._order

    def children(self) -> list[Op]:
        """The ops directly in this op's regions."""
        return [op for region in self.regions for block in region.blocks for op in block]

    def walk(self, *, post_order: bool = False) -> list[Op]:
        """This op and all inside it. The list is a snapshot: skip those that became `erased`."""
        found: list[Op] = [] if post_order else [self]
        for region in self.regions:
            region._collect(found, post_order)
        if post_order:
            found.append(self)
        return found

    def find_all(self, kind: type[OpT], *, post_order: bool = False) -> list[OpT]:
        return [op for op in self.walk(post_order=post_order) if isinstance(op, kind)]

    # Moving, copying and erasing

    def detach(self) -> Self:
        """Takes the op out of its block, with its uses and users intact."""
        block = self.parent
        if block is not None:
            if self.previous is None:
                block.first = self.next
            else:
                self.previous.next = self.next
            if self.next is None:
                block.last = self.previous
            else:
                self.next.previous = self.previous
            self.parent = self.previous = self.next = None
        return self

    def move_before(self, other: Op) -> None:
        if other is not self:
            other.block.insert(self.detach(), other)

    def erase(self) -> None:
        """Removes the op and all inside it. Its results must have no users left by then."""
        self.detach()
        for op in self.walk() if self.regions else (self,):
            op.erased = True
            for value in op.operands:
                value.users.pop(op, None)
            for block in op.successors:
                block.users.pop(op, None)

    def clone(self, mapping: dict[Value, Value] | None = None) -> Self:
        """A detached deep copy. Operands go through `mapping`, which learns the new values."""
        mapping = {} if mapping is None else mapping
        copy = self._copy(mapping, {})
        if self.resources:
            copy.resources = self.resources
        for region in copy.regions:
            region._remap_forward_uses(mapping)
        copy.take_resources(self)
        return copy

    def take_resources(self, other: Op) -> None:
        if other.resources or other.external_resources:
            self.resources, self.external_resources = other.resources, other.external_resources

    def _copy(self, values: dict[Value, Value], blocks: dict[Block, Block]) -> Self:
        copy = self.with_parts(
            [values.get(value, value) for value in self.operands],
            self.result_types,
            [region._copy(values, blocks) for region in self.regions],
        )
        if self.successors:
            copy.set_successors([blocks.get(block, block) for block in self.successors])
        values.update(zip(self.results, copy.results, strict=True))
        return copy

    def with_parts(
        self, operands: Sequence[Value], results: Sequence[Type], regions: Sequence[Region] = ()
    ) -> Self:
        """A detached op of the same kind, attributes, successors and location."""
        attributes = self.attributes.copy()
        return type(self)(list(operands), results, attributes, regions, self.successors, self.loc)

    # Diagnostics

    def error(self, message: str, *notes: Diagnostic) -> SparseOptError:
        """An exception to raise. `message` continues a sentence that starts with the op's name."""
        return error(f"'{self.name}' {message}", self.loc, *notes)

    def warn(self, message: str, *notes: Diagnostic) -> None:
        report(Diagnostic("warning", self.loc, message, notes))

    def remark(self, message: str, *notes: Diagnostic) -> None:
        report(Diagnostic("remark", self.loc, message, notes))

    def __str__(self) -> str:
        from sparse_opt.syntax.printer import print_op  # noqa: PLC0415 - the printer imports us

        return print_op(self)

    def __repr__(self) -> str:
        return f"<{self.name} at {self.loc.file_location()}>"

    # Hooks

    def verify_signature(self) -> None:
        """Like `verify`, for rules on the op's types and attributes alone. Success is cached."""

    def verify(self) -> None:
        """Raises `self.error(...)` for what the fields cannot say. Runs before nested ops'."""

    def verify_regions(self) -> None:
        """Like `verify`, once the nested ops are known to be valid."""

    def verify_symbol_uses(self, symbols: SymbolTables) -> None:
        """Like `verify`, once every op is known to be valid."""

    def fold(self) -> Folded:
        """Simplifies the op without creating any."""
        return None

    def effects(self) -> Sequence[Effect] | None:
        """What the op itself does to memory; None if that is unknown."""
        fields = self.declared.with_effects
        if fields:
            return [Effect(f.effect, value) for f in fields if f.effect for value in f.values(self)]
        return () if NO_EFFECTS in self.traits or RECURSIVE_EFFECTS in self.traits else None

    def is_speculatable(self) -> bool:
        """Whether running the op where the program would not have is harmless."""
        return PURE in self.traits

    def result_names(self) -> Sequence[tuple[Value, str]]:
        """Names to print results by. One covers the results up to the next named."""
        hinted = self.declared.hinted
        return [(value, f.hint) for f in hinted for value in f.values(self)[:1]] if hinted else ()

    def argument_names(self, region: Region) -> Sequence[tuple[Value, str]]:
        """Names to print the block arguments of one of the op's regions by."""
        return ()

    def _passed_field(self, successor: int) -> OperandField | None:
        fields = self.declared.successors
        field = self.declared.fields.get(fields[successor].passing) if fields[successor:] else None
        return field if isinstance(field, OperandField) else None

    def successor_operands(self, successor: int) -> Sequence[Value] | None:
        """The values that become a successor's arguments; None if the op does not say."""
        field = self._passed_field(successor)
        return field.values(self) if field else None

    def set_successor_operands(self, successor: int, values: Sequence[Value]) -> None:
        field = self._passed_field(successor)
        assert field is not None
        field.assign(self, values)


class UnregisteredOp(Op):
    """An op that no dialect declares, kept as it was read."""

    properties: Attribute | None = None

    def with_parts(
        self, operands: Sequence[Value], results: Sequence[Type], regions: Sequence[Region] = ()
    ) -> Self:
        copy = super().with_parts(operands, results, regions)
        copy.name, copy.properties = self.name, self.properties
        return copy
