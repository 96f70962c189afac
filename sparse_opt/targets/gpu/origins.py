"""Which memory a buffer may be, and which memory an op reads and writes, across a module."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from sparse_opt.bufferize.flow import Use, receivers
from sparse_opt.bufferize.sharing import Sharing, is_buffer
from sparse_opt.dialects import func, gpu, memref
from sparse_opt.ir import Op, SymbolTables, Value
from sparse_opt.ir.traits import NO_EFFECTS, RECURSIVE_EFFECTS
from sparse_opt.targets._loops.aliasing import root_of

Memory: TypeAlias = frozenset[Value]
"""Some origins. It has no order, so it only answers questions."""

ELEMENT_ACCESSES = (memref.LoadOp, memref.StoreOp, memref.AtomicRMWOp, memref.GenericAtomicRMWOp)
_SOURCES = (memref.AllocLikeOp, memref.GetGlobalOp, gpu.AllocOp)


class Footprint(NamedTuple):
    touched: Memory
    written: Memory
    """Or freed."""


class Origins:
    """An origin is an allocation, a global, or what comes from outside of the module.

    Two origins overlap only where neither is written. A buffer that is newer than the analysis must
    be an allocation or a view, or be equated to an older one.
    """

    def __init__(self, module: Op) -> None:
        self._symbols = SymbolTables()
        self._sharing = Sharing(self._symbols)
        self.all = [value for op in module.walk() for value in self._made_by(op)]
        reached = defaultdict(list)
        for origin in self.all:
            for use in self._sharing.uses(origin):
                reached[use.value].append(origin)
        self._known = {value: frozenset(origins) for value, origins in reached.items()}
        self._of_functions: dict[Op, Footprint] = {}

    def _made_by(self, op: Op) -> list[Value]:
        made: Iterable[Value] = ()
        if isinstance(op, func.FuncOp) and not op.is_declaration and not op.is_private:
            made = op.arguments
        elif isinstance(op, _SOURCES) or (isinstance(op, func.CallOp) and not self.body_of(op)):
            made = op.results
        return [value for value in made if is_buffer(value.type)]

    def body_of(self, op: Op) -> func.FuncOp | None:
        """The function that `op` calls, unless that is defined elsewhere."""
        callee = self._symbols.lookup(op, op.callee) if isinstance(op, func.CallOp) else None
        return callee if isinstance(callee, func.FuncOp) and not callee.is_declaration else None

    def of(self, buffer: Value) -> Memory:
        root = root_of(buffer)
        return self._known.get(root) or frozenset([root])

    def equate(self, new: Value, old: Value) -> None:
        self._known[new] = self.of(old)

    def uses(self, buffer: Value) -> Iterator[Use]:
        """Those of all that it may flow to."""
        return self._sharing.uses(buffer)

    def accesses(self, op: Op) -> Iterator[tuple[Value, bool]]:
        """The buffers whose elements `op` itself touches, and whether it may change them."""
        if NO_EFFECTS in op.traits or (op.regions and RECURSIVE_EFFECTS in op.traits):
            return
        for position, value in enumerate(op.operands):
            if is_buffer(value.type) and not receivers(use := Use(op, position)):
                yield value, self._sharing.changes(use)

    def footprint(self, op: Op) -> Footprint:
        """Of `op`, of what is inside it, and of the functions that those call."""
        if isinstance(op, func.FuncOp) and op in self._of_functions:
            return self._of_functions[op]
        touched: set[Value] = set()
        written: set[Value] = set()
        reached = [op]
        for holder in reached:
            for inner in holder.walk():
                if (callee := self.body_of(inner)) is None:
                    for buffer, writes in self.accesses(inner):
                        touched |= self.of(buffer)
                        written |= self.of(buffer) if writes else set()
                elif not isinstance(op, func.FuncOp):
                    touched |= self.footprint(callee).touched
                    written |= self.footprint(callee).written
                elif callee not in reached:
                    reached.append(callee)
        found = Footprint(frozenset(touched), frozenset(written))
        if isinstance(op, func.FuncOp):
            self._of_functions[op] = found
        return found


def inputs_of(op: Op) -> list[Value]:
    """Its operands, and what its regions take from outside."""
    if not op.regions:
        return op.operands
    inside = op.walk()
    blocks = {block for inner in inside for region in inner.regions for block in region.blocks}
    used = dict.fromkeys(value for inner in inside for value in inner.operands)
    return [value for value in used if value.block not in blocks]
