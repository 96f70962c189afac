"""Checks that IR is valid: structure, each op's rules, dominance, isolation and symbols."""

from __future__ import annotations

from collections.abc import Callable

from sparse_opt.ir.core import Block, Op, Region, UnregisteredOp, Value
from sparse_opt.ir.diagnostics import SparseOptError, error, note
from sparse_opt.ir.dominance import DominatorTree, is_available
from sparse_opt.ir.field_checks import check_block_counts, check_signature, plural
from sparse_opt.ir.symbols import SymbolTables, symbol_name, symbol_visibility
from sparse_opt.ir.traits import (
    GRAPH_REGIONS,
    ISOLATED,
    NO_TERMINATOR,
    SYMBOL,
    SYMBOL_TABLE,
    TERMINATOR,
)


def verify(root: Op, symbols: SymbolTables | None = None) -> None:
    """Raises `SparseOptError` at the first fault in `root` or inside it."""
    verifier = _Verifier(root)
    verifier.check_op(root)
    symbols = symbols or SymbolTables()
    for op in verifier.symbol_users:
        op.verify_symbol_uses(symbols)
    if verifier.bad_use:
        raise verifier.bad_use


_CHECKS: dict[type[Op], tuple[Callable[[Op], None], ...]] = {}


def _checks_of(kind: type[Op]) -> tuple[Callable[[Op], None], ...]:
    """What to run on each op of a class, before the ops inside it."""
    checks = [trait.check for trait in kind.trait_list if trait.check]
    if kind.declared.regions:
        checks.append(check_block_counts)
    if TERMINATOR in kind.traits:
        checks.append(_check_terminator)
    if SYMBOL in kind.traits:
        checks.append(_check_symbol)
    if kind.verify is not Op.verify:
        checks.append(kind.verify)
    return _CHECKS.setdefault(kind, tuple(checks))


class _Verifier:
    def __init__(self, root: Op) -> None:
        self.root = root
        self.visible: set[Value] = set()
        self.valid_signatures: set[tuple[object, ...]] = set()
        self.symbol_users: list[Op] = []
        # Reported last, since a broken op is the likelier cause.
        self.bad_use: SparseOptError | None = None

    def check_op(self, op: Op) -> None:
        kind = type(op)
        signature: list[object] = [kind, len(op.operands), len(op.regions), len(op.successors)]
        for value in op.operands:
            signature.append(value.type)
            if value not in self.visible and self.bad_use is None:
                self.bad_use = self._diagnose_use(op, value)
        if kind is not UnregisteredOp:
            for value in op.results:
                signature.append(value.type)
            key = (*signature, *op.attributes.items())
            if key not in self.valid_signatures:
                check_signature(op)
                self.valid_signatures.add(key)
            for check in _CHECKS[kind] if kind in _CHECKS else _checks_of(kind):
                check(op)
            if kind.verify_symbol_uses is not Op.verify_symbol_uses:
                self.symbol_users.append(op)
        if op.successors:
            _check_successors(op)
        if op.regions:
            self._check_regions(op)

    def _check_regions(self, op: Op) -> None:
        outer = self.visible
        if ISOLATED in op.traits:
            self.visible = set()
        for region in op.regions:
            if region.blocks:
                self._check_region(op, region)
        self.visible = outer
        op.verify_regions()
        if SYMBOL_TABLE in op.traits:
            _check_unique_symbols(op)

    def _check_region(self, op: Op, region: Region) -> None:
        if region.entry.users:
            raise op.error("has a branch to the entry block of a region")
        single = len(region.blocks) == 1
        unknown = isinstance(op, UnregisteredOp)
        if not (single and (unknown or NO_TERMINATOR in op.traits)):
            for block in region.blocks:
                _check_terminated(op, block)
        if not single:
            self._check_graph_of_blocks(region)
            return
        if unknown or GRAPH_REGIONS in op.traits:
            self.visible.update(_definitions(region.entry))
        self.visible.difference_update(self._check_block(region.entry))

    def _check_graph_of_blocks(self, region: Region) -> None:
        tree = DominatorTree(region)
        # A list of values marks the way back out of the block that defined them.
        pending: list[Block | list[Value]] = [region.entry]
        while pending:
            item = pending.pop()
            if isinstance(item, Block):
                pending += [self._check_block(item), *reversed(tree.children[item])]
            else:
                self.visible.difference_update(item)
        unreachable = [block for block in region.blocks if block not in tree.children]
        if unreachable:
            everything = [value for block in region.blocks for value in _definitions(block)]
            self.visible.update(everything)
            for block in unreachable:
                self._check_block(block)
            self.visible.difference_update(everything)

    def _check_block(self, block: Block) -> list[Value]:
        """Gives the values that the block made visible."""
        defined: list[Value] = [*block.arguments]
        visible = self.visible
        visible.update(defined)
        op = block.first
        while op is not None:
            self.check_op(op)
            visible.update(op.results)
            defined += op.results
            op = op.next
        return defined

    def _diagnose_use(self, op: Op, value: Value) -> SparseOptError | None:
        position = op.operands.index(value)
        if value.op is not None and (value.op.erased or value.op.parent is None):
            return op.error(f"operand {position} is the result of an erased '{value.op.name}'")
        defined = note(value.loc, "the operand is defined here")
        barrier = next((o for o in op.ancestors() if ISOLATED in o.traits), None)
        if barrier is not None and not barrier.defines(value):
            message = f"operand {position} comes from outside the enclosing '{barrier.name}'"
            return op.error(message, defined)
        if self.root.parent and not self.root.defines(value) and is_available(value, self.root):
            return None
        return op.error(f"operand {position} is not defined on every path to this use", defined)


def _definitions(block: Block) -> list[Value]:
    return [*block.arguments, *(value for op in block for value in op.results)]


def _check_terminated(owner: Op, block: Block) -> None:
    if block.last is None:
        raise owner.error("has an empty block; each block must end in a terminator")
    if not block.is_terminated and not isinstance(block.last, UnregisteredOp):
        raise block.last.error("ends its block, but is not a terminator such as a return or yield")


def _check_terminator(op: Op) -> None:
    if op.next is not None:
        raise op.error("is a terminator, so it must be the last op of its block")


def _check_successors(op: Op) -> None:
    if op.next is not None:
        raise op.error("has successors, so it must be the last op of its block")
    for position, block in enumerate(op.successors):
        if block.parent is not op.block.parent:
            raise op.error("branches to a block of another region")
        passed = op.successor_operands(position)
        if passed is None:
            continue
        if len(passed) != len(block.arguments):
            given, wanted = plural(len(passed), "value"), len(block.arguments)
            raise op.error(f"passes {given} to successor {position}, which takes {wanted}")
        for value, argument in zip(passed, block.arguments, strict=True):
            if value.type is not argument.type:
                raise op.error(
                    f"passes {value.type} where successor {position} takes {argument.type}"
                )


def _check_symbol(op: Op) -> None:
    if symbol_visibility(op) not in ("public", "private", "nested"):
        raise op.error("visibility must be public, private or nested")
    parent = op.parent_op
    in_table = parent is None or isinstance(parent, UnregisteredOp) or SYMBOL_TABLE in parent.traits
    if not in_table and symbol_name(op) is not None:
        raise op.error("defines a symbol, so it must stand directly in a module")


def _check_unique_symbols(table: Op) -> None:
    seen: dict[str, Op] = {}
    for op in table.children():
        name = symbol_name(op)
        if name is not None and seen.setdefault(name, op) is not op:
            first = note(seen[name].loc, "the first definition is here")
            raise error(f"the symbol @{name} is defined twice", op.loc, first)
