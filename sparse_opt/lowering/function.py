"""Lowers the ops of one function, by the rules that each dialect's module registers."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias, TypeVar

from sparse_opt.dialects import builtin, llvm
from sparse_opt.dialects.shaped.sizes import Mixed
from sparse_opt.ir import (
    DYNAMIC,
    Block,
    Location,
    MemRefType,
    Op,
    Region,
    Type,
    UnregisteredOp,
    Value,
)
from sparse_opt.ir.dominance import reverse_post_order
from sparse_opt.lowering.code import Code
from sparse_opt.lowering.descriptors import Descriptor
from sparse_opt.lowering.program import Program
from sparse_opt.lowering.types import UnlowerableError, llvm_type, static_numbers

Lowered: TypeAlias = Value | Descriptor
Rule: TypeAlias = Callable[["Lowering", Any], Lowered | Sequence[Lowered] | None]
"""Builds the code for an op, and gives what stands for its results."""
RuleT = TypeVar("RuleT", bound=Rule)

RULES: dict[str, Rule] = {}
"""By the name of an op, or of a dialect for all its ops."""
DEVICE_RULES: dict[str, Rule] = {}
"""Those that go first inside a gpu.module."""

SEPARABLE = ("arith", "cf", "complex", "func", "index", "math", "memref", "ub", "vector")
"""The dialects that can be lowered while others stay."""
_LOWERED_DIALECTS = (*SEPARABLE, "builtin", "gpu", "llvm", "scf")
_EARLIER_PASSES = {
    "affine": "--lower-affine",
    "linalg": "--convert-linalg-to-loops",
    "bufferization": "--sparsification-and-bufferization",
    "sparse_tensor": "--sparsification-and-bufferization and --sparse-storage-specifier-to-llvm",
    "tensor": "--sparsification-and-bufferization",
}


def lowers(*kinds: type[Op] | str) -> Callable[[RuleT], RuleT]:
    def register(rule: RuleT) -> RuleT:
        RULES.update((kind if isinstance(kind, str) else kind.name, rule) for kind in kinds)
        return rule

    return register


def lowers_on_device(*kinds: type[Op]) -> Callable[[RuleT], RuleT]:
    def register(rule: RuleT) -> RuleT:
        DEVICE_RULES.update((kind.name, rule) for kind in kinds)
        return rule

    return register


def _keep_foreign(c: Lowering, op: Op) -> list[Lowered]:
    """An op of an unknown dialect stays, between casts, for the tool that knows it."""
    copy = c.insert(op.with_parts(list(map(c.original, op.operands)), op.result_types))
    return list(map(c.adopt, copy.results))


def find_rule(op: Op) -> Rule:
    if isinstance(op, UnregisteredOp) and not op.regions and not op.successors:
        return _keep_foreign
    if op.dialect in _LOWERED_DIALECTS and op.name not in RULES:
        importlib.import_module(f"sparse_opt.lowering.rules.{op.dialect}")
    rule = RULES.get(op.name) or RULES.get(op.dialect)
    if rule is None:
        for value in (*op.operands, *op.results):
            llvm_type(value.type)
        earlier = _EARLIER_PASSES.get(op.dialect)
        hint = f"; run {earlier} first" if earlier else ""
        if op.dialect in ("gpu", "nvvm") and not hint:
            raise UnlowerableError("is device code, so it must stand in a gpu.launch or gpu.module")
        raise UnlowerableError(f"cannot be lowered to the llvm dialect{hint}")
    return RULES.setdefault(op.name, rule)


class Lowering(Code):
    """`c[value]` is the new value for an old one, and `c.memref(value)` that for a ranked memref.

    Between blocks, values travel flat: a memref as the fields that its type leaves open.
    """

    def __init__(self, program: Program, arguments: Sequence[Type], loc: Location) -> None:
        super().__init__(program, arguments, loc)
        self.lowered: dict[Value, Lowered] = {}
        self.blocks: dict[Block, Block] = {}
        self.exits: dict[Region, Block] = {}
        """Where the yields of a region with several blocks go."""
        self.spilled: dict[Value, Value] = {}
        """For some new values, stack memory that holds a copy."""
        self.streams: dict[Op, list[Value]] = {}
        """For some old ops, the streams that they are the last to use."""
        self._rules = RULES
        if program.is_device_code:
            importlib.import_module("sparse_opt.lowering.nvptx.rules")
            self._rules = DEVICE_RULES

    def __getitem__(self, value: Value) -> Value:
        found = self.lowered[value]
        return found if isinstance(found, Value) else found.pack(self)

    def all(self, values: Iterable[Value]) -> list[Value]:
        return [self[value] for value in values]

    def mixed(self, entries: Iterable[Mixed]) -> list[Mixed]:
        return [self[entry] if isinstance(entry, Value) else entry for entry in entries]

    def memref(self, value: Value) -> Descriptor:
        found = self.lowered[value]
        assert isinstance(found, Descriptor)
        return found

    def unpack(self, value: Value, type: Type) -> Lowered:
        """From a value of `llvm_type(type)`."""
        return Descriptor.unpack(self, value, type) if isinstance(type, MemRefType) else value

    def cast(self, value: Value, type: Type) -> Value:
        """Between a type and its llvm type, where lowered ops meet others."""
        if value.type is type:
            return value
        return self.value(builtin.UnrealizedConversionCastOp, value, type=type)

    def original(self, value: Value) -> Value:
        """What an op that is not lowered can use in the place of an old value."""
        return self.cast(self[value], value.type)

    def adopt(self, value: Value) -> Lowered:
        """For a value that is not lowered."""
        return self.unpack(self.cast(value, self.llvm_type(value.type)), value.type)

    def flat(self, values: Iterable[Value]) -> list[Value]:
        flat: list[Value] = []
        for value in values:
            found = self.lowered[value]
            if isinstance(found, Value):
                flat.append(found)
                continue
            numbers = zip(found.fields[2:], static_numbers(value.typed(MemRefType)), strict=True)
            flat += found.allocated, found.aligned
            flat += [self.word(field) for field, static in numbers if static == DYNAMIC]
        return flat

    def unflatten(self, like: Iterable[Value], flat: Iterable[Value]) -> list[Lowered]:
        """The inverse of `flat`, for values with the types of those in `like`."""
        rest = iter(flat)
        lowered: list[Lowered] = []
        for value in like:
            if isinstance(value.type, MemRefType):
                wanted = DYNAMIC, DYNAMIC, *static_numbers(value.type)
                fields = [next(rest) if static == DYNAMIC else static for static in wanted]
                lowered.append(Descriptor.of(self, value.type, fields))
            else:
                lowered.append(next(rest))
        return lowered

    def flat_types(self, like: Iterable[Value]) -> list[Type]:
        types: list[Type] = []
        for value in like:
            if isinstance(value.type, MemRefType):
                open_fields = static_numbers(value.type).count(DYNAMIC)
                types += [llvm.ptr, llvm.ptr, *[self.index] * open_fields]
            else:
                types.append(self.llvm_type(value.type))
        return types

    def block_for(self, like: Iterable[Value]) -> Block:
        """A new block that takes such values, flat."""
        return self.new_block(self.flat_types(like))

    def bind(self, values: Iterable[Value], lowered: Iterable[Lowered]) -> None:
        self.lowered.update(zip(values, lowered, strict=True))

    def lower(self, op: Op) -> None:
        try:
            self.apply_rule(op)
        except UnlowerableError as fault:
            raise op.error(str(fault)) from None

    def apply_rule(self, op: Op) -> None:
        self.loc = op.loc
        results = (self._rules.get(op.name) or find_rule(op))(self, op)
        if isinstance(results, Value | Descriptor):
            self.lowered[op.results[0]] = results
        elif results:
            self.bind(op.results, results)

    def lower_body(self, block: Block, flat_arguments: Iterable[Value] = ()) -> list[Value]:
        """Lowers a block in line, but for its terminator, whose old operands it gives."""
        self.bind(block.arguments, self.unflatten(block.arguments, flat_arguments))
        loc = self.loc
        for op in block:
            if op.next is not None:
                self.lower(op)
        self.loc = loc
        return block.terminator.operands

    def lower_region(self, region: Region) -> None:
        """Lowers the reachable blocks, the entry in line. Its arguments must be bound already."""
        entry, *others = reverse_post_order(region)
        self.blocks.update((block, self.block_for(block.arguments)) for block in others)
        for block in (entry, *others):
            if block is not entry:
                flat = self.enter(self.blocks[block])
                self.bind(block.arguments, self.unflatten(block.arguments, flat))
            for op in block:
                self.lower(op)
