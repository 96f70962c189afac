"""Checks that IR is valid: structure, each op's rules, dominance, isolation and symbols."""

from __future__ import annotations

from collections.abc import Callable

from sparse_opt.ir.blocks import Block, Region
from sparse_opt.ir.core import Op, UnregisteredOp
from sparse_opt.ir.diagnostics import SparseOptError, error, note, plural
from sparse_opt.ir.dominance import DominatorTree, is_available
from sparse_opt.ir.field_checks import check_block_counts, check_signature
from sparse_opt.ir.memos import on_forgetting
from sparse_opt.ir.per_class import PerClass
from sparse_opt.ir.symbols import SymbolTables, symbol_name, symbol_visibility
from sparse_opt.ir.traits import (
    GRAPH_REGIONS,
    ISOLATED,
    NO_TERMINATOR,
    SYMBOL,
    SYMBOL_TABLE,
    TERMINATOR,
)
from sparse_opt.ir.values import Value


def verify(root: Op, symbols: SymbolTables | None = None) -> None:
    """Raises `SparseOptError` at the first fault in `root` or inside it."""
    verifier = _Verifier(root)
    verifier.check_ops(root, root.next, [])
    symbols = symbols or SymbolTables()
    for op in verifier.symbol_users:
        op.verify_symbol_uses(symbols)
    if verifier.bad_use:
        raise verifier.bad_use


_Checks = tuple[tuple[Callable[[Op], None], ...], bool]
"""What to run on an op before the ops inside it, and whether it uses symbols."""

_CHECKS: dict[tuple[object, ...], _Checks] = {}
"""For each signature that was found valid, what is left to check on each op that has it."""
on_forgetting(_CHECKS.clear)


def _checks_of(kind: type[Op]) -> _Checks:
    checks = [trait.check for trait in kind.trait_list if trait.check]
    if kind.declared.regions:
        checks.append(check_block_counts)
    if TERMINATOR in kind.traits:
        checks.append(_check_terminator)
    if SYMBOL in kind.traits:
        checks.append(_check_symbol)
    if kind.verify is not Op.verify:
        checks.append(kind.verify)
    return tuple(checks), kind.verify_symbol_uses is not Op.verify_symbol_uses


_CLASS_CHECKS = PerClass(_checks_of)


def _check_new_signature(op: Op, key: tuple[object, ...]) -> _Checks:
    if type(op) is not UnregisteredOp:
        check_signature(op)
    return _CHECKS.setdefault(key, _CLASS_CHECKS[type(op)])


class _Verifier:
    def __init__(self, root: Op) -> None:
        self.root = root
        self.visible: set[Value] = set()
        self.symbol_users: list[Op] = []
        # Reported last, since a broken op is the likelier cause.
        self.bad_use: SparseOptError | None = None

    def check_ops(self, op: Op | None, stop: Op | None, defined: list[Value]) -> None:
        """Checks from `op` up to `stop`. Their results become visible, and join `defined`."""
        visible = self.visible
        while op is not stop and op is not None:
            operands, results, regions = op.operands, op.results, op.regions
            if not visible.issuperset(operands):
                self._note_bad_uses(op)
            signature: list[object] = [type(op), len(operands)]
            for value in operands:
                signature.append(value.type)
            for value in results:
                signature.append(value.type)
            if attributes := op.attributes:
                signature += attributes.items()
            if (successors := op.successors) or regions:
                signature += len(regions), len(successors)
            key = tuple(signature)
            checks, uses_symbols = _CHECKS.get(key) or _check_new_signature(op, key)
            for check in checks:
                check(op)
            if uses_symbols:
                self.symbol_users.append(op)
            if successors:
                _check_successors(op)
            if regions:
                self._check_regions(op)
            if results:
                visible.update(results)
                defined += results
            op = op.next

    def _note_bad_uses(self, op: Op) -> None:
        for value in op.operands:
            if value not in self.visible and self.bad_use is None:
                self.bad_use = self._diagnose_use(op, value)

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
        entry = region.blocks[0]
        if entry.users:
            raise op.error("has a branch to the entry block of a region")
        if len(region.blocks) > 1:
            for block in region.blocks:
                _check_terminated(op, block)
            self._check_graph_of_blocks(region)
            return
        unknown = isinstance(op, UnregisteredOp)
        if not unknown and NO_TERMINATOR not in op.traits:
            _check_terminated(op, entry)
        if unknown or GRAPH_REGIONS in op.traits:
            self.visible.update(entry.definitions())
        self.visible.difference_update(self._check_block(entry))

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
            everything = [value for block in region.blocks for value in block.definitions()]
            self.visible.update(everything)
            for block in unreachable:
                self._check_block(block)
            self.visible.difference_update(everything)

    def _check_block(self, block: Block) -> list[Value]:
        """Gives the values that the block made visible."""
        defined: list[Value] = [*block.arguments]
        self.visible.update(defined)
        self.check_ops(block.first, None, defined)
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


def _check_terminated(owner: Op, block: Block) -> None:
    if block.last is None:
        raise owner.error("has an empty block; each block must end in a terminator")
    if TERMINATOR not in block.last.traits and not isinstance(block.last, UnregisteredOp):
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
