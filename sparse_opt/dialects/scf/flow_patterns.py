"""Simplifies what scf ops pass around: values that never change, repeat, or go unused."""

from __future__ import annotations

from sparse_opt.dialects.scf.flow import channels, passes_values
from sparse_opt.dialects.scf.ops import ExecuteRegionOp, ForOp, IfOp, IndexSwitchOp, WhileOp
from sparse_opt.ir import Op, Value
from sparse_opt.rewrite import REWRITTEN, NoMatch, Outcome, Rewriter, pattern, patterns_in

_WITH_FLOW = (ForOp, WhileOp, IfOp, IndexSwitchOp, ExecuteRegionOp)
_NOTHING_PASSED = NoMatch("no value is passed")


@pattern(*_WITH_FLOW)
def forward_single_origin(op: Op, rewriter: Rewriter) -> Outcome:
    """A block argument or result that can only ever be one value is that value."""
    if not passes_values(op):
        return _NOTHING_PASSED
    sources: dict[Value, tuple[Value, ...]] = {}
    for channel in channels(op):
        sent = channel.all_sent()
        for group in channel.receivers:
            sources.update(zip(group, sent, strict=False))
    outcome: Outcome = NoMatch("each value has several origins")
    for receiver in sources:
        origin = _single_origin(receiver, sources) if receiver.users else None
        if origin is not None and not op.defines(origin):
            outcome = rewriter.replace_uses(receiver, origin)
    return outcome


def _single_origin(receiver: Value, sources: dict[Value, tuple[Value, ...]]) -> Value | None:
    origin = None
    seen, pending = {receiver}, [receiver]
    while pending:
        for value in sources[pending.pop()]:
            if value in seen:
                continue
            seen.add(value)
            if value in sources:
                pending.append(value)
            elif origin is None:
                origin = value
            else:
                return None
    return origin


@pattern(*_WITH_FLOW)
def merge_duplicates(op: Op, rewriter: Rewriter) -> Outcome:
    """Of two positions that always get the same values, the first serves for both."""
    if not passes_values(op):
        return _NOTHING_PASSED
    outcome: Outcome = NoMatch("no two positions get the same values")
    for channel in channels(op):
        if len(set(channel.all_sent())) == channel.width:
            continue
        first_with: dict[tuple[Value, ...], int] = {}
        for position in range(channel.width):
            first = first_with.setdefault(channel.sent(position), position)
            for group in channel.receivers:
                if first != position and group[position].users:
                    outcome = rewriter.replace_uses(group[position], group[first])
    return outcome


@pattern(*_WITH_FLOW)
def drop_unused(op: Op, rewriter: Rewriter) -> Outcome:
    if not passes_values(op):
        return _NOTHING_PASSED
    dropped = False
    for channel in channels(op):
        if unused := [n for n in range(channel.width) if not channel.is_used(n)]:
            released = [value for position in unused for value in channel.sent(position)]
            channel.drop(unused)
            for changed in (
                *(value.op for value in released),
                *(s for s, _ in channel.senders),
                op,
            ):
                if changed is not None:
                    rewriter.modified(changed)
            dropped = True
    return REWRITTEN if dropped else NoMatch("all that is passed is used")


PATTERNS = patterns_in(__name__)
