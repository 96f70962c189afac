"""Takes from a `bufferization.dealloc` the checks for aliases whose outcome is known."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.bufferize.deallocation.origins import Origins
from sparse_opt.dialects import arith
from sparse_opt.dialects.bufferization import DeallocOp
from sparse_opt.dialects.bufferization.ownership_patterns import free_only
from sparse_opt.ir import Value, after, i1
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in

_Entry = tuple[Value, Value]
"""A buffer, and whether to free it."""


def _dealloc(b: Rewriter, entries: Sequence[_Entry], retained: Sequence[Value]) -> Sequence[Value]:
    buffers, flags = [buffer for buffer, _ in entries], [flag for _, flag in entries]
    return b.create(DeallocOp, buffers, flags, retained, results=[i1] * len(retained)).results


@pattern(DeallocOp)
def _hand_over_to_retained(op: DeallocOp, b: Rewriter, origins: Origins) -> Outcome:
    """A buffer that is known to be retained is not freed; its flag goes to those that keep it."""
    left = []
    for buffer, flag in op.entries:
        verdicts = [origins.are_same(kept, buffer) for kept in op.retained]
        if None in verdicts or not any(verdicts):
            left.append((buffer, flag))
            continue
        b.point = after(op)
        for result, is_same in zip(op.results, verdicts, strict=True):
            if is_same:
                users = [*reversed(result.users)]
                b.replace_uses(result, arith.ori(b, result, flag), users)
    return free_only(op, b, left)


@pattern(DeallocOp)
def _drop_unrelated_retained(op: DeallocOp, b: Rewriter, origins: Origins) -> Outcome:
    matters = [origins.may_overlap(kept, op.memrefs) for kept in op.retained]
    if all(matters):
        return NoMatch("each that is retained may be one of the buffers")
    known = [None if does else arith.bool_constant(b, False) for does in matters]
    retained = [kept for kept, does in zip(op.retained, matters, strict=True) if does]
    checked = iter(_dealloc(b, op.entries, retained))
    return b.replace(op, [flag or next(checked) for flag in known])


@pattern(DeallocOp)
def _split_off_distinct(op: DeallocOp, b: Rewriter, origins: Origins) -> Outcome:
    buffers, entries = op.memrefs, op.entries
    is_tangled = [
        origins.may_overlap(buffer, buffers[:n] + buffers[n + 1 :])
        for n, buffer in enumerate(buffers)
    ]
    if len(entries) < 2 or all(is_tangled):
        return NoMatch("no buffer is known to differ from all others")
    pairs = list(zip(entries, is_tangled, strict=True))
    alone = [_dealloc(b, [entry], op.retained) for entry, tangled in pairs if not tangled]
    flags = _dealloc(b, [entry for entry, tangled in pairs if tangled], op.retained)
    for more in alone:
        flags = [arith.ori(b, *pair) for pair in zip(flags, more, strict=True)]
    return b.replace(op, flags)


@pattern(DeallocOp)
def _all_retained_are_owned(op: DeallocOp, b: Rewriter, origins: Origins) -> Outcome:
    left, settled, changed = [], set(), False
    for buffer, flag in op.entries:
        pairs = zip(op.results, op.retained, strict=True)
        owned = [r for r, kept in pairs if flag.constant_int and origins.are_same(kept, buffer)]
        for result in owned:
            changed |= bool(result.users)
            b.replace_uses(result, flag)
        settled.update(owned)
        if not owned:
            left.append((buffer, flag))
    # A buffer that is surely retained may go only once no other flag depends on it.
    if len(settled) == len(op.results) and free_only(op, b, left):
        changed = True
    return b.modified(op) if changed else NoMatch("nothing retained is known to be owned")


PATTERNS = patterns_in(__name__)
