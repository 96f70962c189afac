"""How many entries a part of a chain adds, in code that runs just before it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

from sparse_opt.dialects import arith, bufferization, scf, tensor
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.ir import Builder, Op, Value, index
from sparse_opt.storage.arrays import times
from sparse_opt.storage.chains import Chain, Link, Path

_LEAST_CAPACITY = 16
# A product tends to outgrow its operands, and room that is never touched costs only addresses.
_FILL_IN = 3
_MOST_EXTRA = 1 << 24


def entries_read(b: Builder, chain: Chain) -> Value:
    """How many entries the sparse operands of the first link store."""
    nest = chain.path.links[0].op
    views = (v.defined_by(st.ArrayOp) for op in nest.walk() for v in op.operands)
    operands = dict.fromkeys(v.tensor for v in views if v and not nest.defines(v.tensor))
    counts = [st.number_of_entries(b, operand) for operand in operands]
    return reduce(partial(arith.addi, b), counts, arith.index_constant(b, _LEAST_CAPACITY))


def first_capacity(b: Builder, chain: Chain, sizes: Sequence[Value]) -> Value:
    """A guess, on which only speed depends."""
    if isinstance(chain.root, bufferization.AllocTensorOp) and chain.root.size_hint:
        return chain.root.size_hint
    guess, elements = entries_read(b, chain), arith.index_constant(b, 1)
    if chain.expansions:
        extra = arith.minui(b, times(b, guess, _FILL_IN), arith.index_constant(b, _MOST_EXTRA))
        guess = arith.addi(b, guess, extra)
    for size in sizes:
        elements = arith.minui(b, guess, arith.muli(b, elements, arith.minui(b, guess, size)))
    return elements


def most_entries(b: Builder, loop: Link) -> Value | None:
    """An upper bound for an innermost loop; None, with nothing built, if there is no proof."""
    each = _most_insertions(loop.paths[0])
    ranges = _ranges(loop) if each else None
    if not each or not ranges:
        return None
    spans = [arith.subi(b, arith.maxsi(b, start, end), start) for start, end in ranges]
    return times(b, reduce(partial(arith.addi, b), spans), each)


def _most_insertions(path: Path) -> int | None:
    total = 0
    for link in path.links:
        arms = [_most_insertions(arm) for arm in link.paths]
        if link.is_loop or isinstance(link.op, st.CompressOp) or None in arms:
            return None
        total += max(filter(None, arms), default=int(isinstance(link.op, tensor.InsertOp)))
    return total


def _ranges(loop: Link) -> list[tuple[Value, Value]] | None:
    """Ranges of which each iteration that inserts uses up at least one place."""
    op = loop.op
    if isinstance(op, scf.ForOp):
        is_plain = op.step.constant_int == 1 and op.step.type is index and not op.unsigned_cmp
        is_stored = op.lower_bound.constant is None
        is_certain = all(not link.paths for link in loop.paths[0].links)
        # A dense loop that picks its entries may be far longer than what it adds.
        bounded = is_plain and (is_stored or is_certain)
        return [(op.lower_bound, op.upper_bound)] if bounded else None
    assert isinstance(op, scf.WhileOp)
    cursors = _cursors(op)
    inserts = [link.op for link in loop.paths[0].walk() if isinstance(link.op, tensor.InsertOp)]
    is_paid = all(any(_advances_with(insert, c) for c in cursors) for insert in inserts)
    return [(c.start, c.end) for c in cursors] if is_paid or _one_advances(cursors) else None


class _Cursor(NamedTuple):
    """An index that a loop keeps below `end`, and in each iteration advances by one or leaves."""

    start: Value
    end: Value
    current: Value
    following: Value


def _cursors(loop: scf.WhileOp) -> list[_Cursor]:
    carried, cursors = loop.before.entry.arguments, list[_Cursor]()
    if list(loop.condition_op.args) != carried:
        return cursors
    for test in _conjuncts(loop.condition_op.condition):
        tested, end = _compared(test, "ult") or (test, test)
        if tested in carried and tested.type is index and not loop.defines(end):
            n = tested.index
            current, following = loop.after.entry.arguments[n], loop.yield_op.operands[n]
            if all(v is current or _is_next(v, current) for v in _alternatives(following)):
                cursors.append(_Cursor(loop.operands[n], end, current, following))
    return cursors


def _alternatives(value: Value) -> list[Value]:
    """What selects and branches choose `value` among."""
    op = value.op
    if isinstance(op, scf.IfOp):
        arms = [region.entry.terminator.operands[value.index] for region in op.regions]
    elif isinstance(op, arith.SelectOp):
        arms = op.operands[1:]
    else:
        return [value]
    return [leaf for arm in arms for leaf in _alternatives(arm)]


def _is_next(value: Value, cursor: Value) -> bool:
    step = value.defined_by(arith.AddIOp)
    return bool(step and step.operands[0] is cursor and step.operands[1].constant_int == 1)


def _advances_with(op: Op, cursor: _Cursor) -> bool:
    """Whether the cursor advances in each iteration that runs `op`."""
    value = cursor.following
    while (branch := value.defined_by(scf.IfOp)) and branch.contains(op):
        arm = next(r.entry for r in branch.regions if r.entry.ancestor_of(op))
        value = arm.terminator.operands[value.index]
    return _is_next(value, cursor.current)


def _one_advances(cursors: Sequence[_Cursor]) -> bool:
    """Whether those advance whose coordinate equals the least of their coordinates."""
    pairs: list[tuple[Value, Value]] = []
    for cursor in cursors:
        choice = cursor.following.defined_by(arith.SelectOp)
        if choice and _is_next(choice.operands[1], cursor.current):
            pairs += filter(None, [_compared(choice.operands[0], "eq")])
    return any(_is_one_of(least, [x for x, y in pairs if y is least]) for _, least in pairs)


def _conjuncts(test: Value) -> list[Value]:
    both = test.defined_by(arith.AndIOp)
    return [part for side in both.operands for part in _conjuncts(side)] if both else [test]


def _compared(test: Value, predicate: str) -> tuple[Value, Value] | None:
    op = test.defined_by(arith.CmpIOp)
    if op is None or op.predicate != predicate:
        return None
    return op.operands[0], op.operands[1]


def _is_one_of(value: Value, candidates: Sequence[Value]) -> bool:
    if value in candidates:
        return True
    choice = value.defined_by(arith.SelectOp)
    return choice is not None and all(_is_one_of(v, candidates) for v in choice.operands[1:])
