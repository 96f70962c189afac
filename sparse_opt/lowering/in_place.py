"""Lowers some ops of a function where they stand, with casts to and from the others.

First each op's rule builds its code in a region apart, and the old IR only gains the casts of
operands. Then, last op first, each region takes the place of its op. So values pass between
lowered ops as they do in a whole lowering, and splitting blocks takes linear time.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sparse_opt.dialects import builtin, func, llvm, scf
from sparse_opt.ir import (
    UNKNOWN,
    Block,
    BlockArgument,
    Op,
    Region,
    Type,
    UnregisteredOp,
    Value,
    after_definition,
    before,
    end_of,
    start_of,
)
from sparse_opt.lowering.code import Prologue
from sparse_opt.lowering.function import Lowered, Lowering
from sparse_opt.lowering.program import Program
from sparse_opt.lowering.types import ConflictError, UnlowerableError

_TAKE_BLOCKS = ("func.func", "llvm.func", "scf.execute_region")
_SERIAL = (
    *("scf.for", "scf.while", "scf.if", "scf.index_switch", "scf.execute_region"),
    *("affine.for", "affine.if"),
)
"""The ops out of which a stack slot may move, as no two threads can come to share it."""


class KeepingBody(Lowering):
    """Moves the ops of a region to the new code as they are."""

    def _take(self, block: Block, *, terminator: bool) -> None:
        for argument in block.arguments:
            if argument.users:
                argument.replace_uses(self.original(argument))
        for op in block:
            if terminator or op.next is not None:
                self.insert(op.detach())

    def lower_body(self, block: Block, flat_arguments: Iterable[Value] = ()) -> list[Value]:
        self.bind(block.arguments, self.unflatten(block.arguments, flat_arguments))
        self._take(block, terminator=False)
        return block.terminator.operands

    def lower_region(self, region: Region) -> None:
        entry, *others = region.take().blocks
        self._take(entry, terminator=True)
        for block in others:
            self.region.insert(block)


class _Values(dict[Value, Lowered]):
    """A value that no rule has made is cast right after its definition, once for all its users."""

    def __init__(self, c: InPlace) -> None:
        self._c = c

    def __missing__(self, value: Value) -> Lowered:
        c, cast = self._c, value.defined_by(builtin.UnrealizedConversionCastOp)
        point = after_definition(value)
        with c.at(point):
            if cast and cast.operand_types == [c.llvm_type(value.type)] and len(cast.results) == 1:
                c.spare.append(cast)
                self[value] = c.unpack(cast.operands[0], value.type)
            else:
                self[value] = c.adopt(value)
        added = value.op.next if value.op else point.block.first
        while added is not None and added is not point.following:
            c.spare.append(added)
            added = added.next
        return self[value]


class InPlace(KeepingBody):
    def __init__(self, program: Program) -> None:
        super().__init__(program, (), UNKNOWN)
        self.lowered = _Values(self)
        self.spare: list[Op] = []
        """Ops to erase in the end if nothing uses them."""
        self._prologues: dict[Region, Prologue] = {}
        self._old_arguments: list[BlockArgument] = []

    def replace(self, ops: Sequence[Op]) -> None:
        """`ops` come definitions first. Those that their rule refuses stay for a later pass."""
        for op in ops:
            for block in op.successors:
                self._convert_arguments(block)
        built = [(op, region) for op in ops if (region := self._build(op))]
        for op, region in reversed(built):
            self._splice(region, op)
            self.point, self.loc = before(op), op.loc
            self._serve_users(op.results)
            op.erase()
        for argument in self._old_arguments:
            self.point, self.loc = start_of(argument.block), argument.loc
            self._serve_users([argument])
        hoisted = [op for prologue in self._prologues.values() for op in prologue.ops]
        for op in reversed([*hoisted, *self.spare]):
            if not op.erased and not any(result.users for result in op.results):
                op.erase()

    def call_library(
        self, name: str, *arguments: Value, result: Type = llvm.void
    ) -> tuple[Value, ...]:
        """The program may have declared the function, and not have lowered that yet."""
        type = llvm.FunctionType(result, tuple(value.type for value in arguments))
        function = self.program.lookup(self.program.declare(name, type).name)
        if not isinstance(function, func.FuncOp):
            return super().call_library(name, *arguments, result=result)
        results = func.call(self, function, list(map(self.cast, arguments, function.type.inputs)))
        return tuple(self.cast(value, result) for value in results)

    def _convert_arguments(self, block: Block) -> None:
        if block in self.blocks:
            return
        self.blocks[block] = block
        types = self.flat_types(block.arguments)
        if types != block.argument_types:
            old, block.arguments = block.arguments, []
            self.bind(old, self.unflatten(old, [block.add_argument(type) for type in types]))
            self._old_arguments += old

    def _use_prologue_for(self, block: Block) -> None:
        while (owner := block.parent_op) and owner.name in _SERIAL:
            block = owner.block
        assert block.parent is not None
        if block.parent not in self._prologues:
            self._prologues[block.parent] = Prologue(block.parent.entry)
        self.prologue = self._prologues[block.parent]

    def _build(self, op: Op) -> Region | None:
        self._use_prologue_for(op.block)
        self._start_region()
        try:
            self.apply_rule(op)
        except ConflictError as fault:
            raise op.error(str(fault)) from None
        except UnlowerableError:
            for abandoned in self.region.walk():
                abandoned.erase()
            return None
        owner = op.parent_op
        assert owner is not None
        takes_blocks = owner.name in _TAKE_BLOCKS or isinstance(owner, UnregisteredOp)
        if len(self.region.blocks) > 1 and not takes_blocks:
            self._enclose(op)
        return self.region

    def _start_region(self) -> None:
        self.region = Region(Block())
        self.point = end_of(self.region.entry)

    def _enclose(self, op: Op) -> None:
        """The body of an op such as scf.for is one block, so branches need their own region."""
        values, region = self.flat(op.results), self.region
        scf.yield_(self, values)
        self._start_region()
        types = [value.type for value in values]
        whole = self.create(scf.ExecuteRegionOp, results=types, regions=[region])
        self.bind(op.results, self.unflatten(op.results, whole.results))

    def _splice(self, region: Region, op: Op) -> None:
        """Puts the code before `op`. It starts in the first block and ends in the last."""
        block, (first, *others) = op.block, region.blocks
        for new in first:
            block.insert(new.detach(), op)
        if others:
            assert block.parent is not None
            position = block.parent.blocks.index(block) + 1
            moved: Op | None = op
            while moved is not None:
                following = moved.next
                others[-1].insert(moved.detach())
                moved = following
            for offset, other in enumerate(others):
                block.parent.insert(other, position + offset)

    def _serve_users(self, values: Iterable[Value]) -> None:
        for value in values:
            if value.users:
                self._use_prologue_for(self.block)
                value.replace_uses(self.original(value))
