"""Finds two threads of one launch that touch an element with nothing to order them.

Only a barrier orders the threads of a block, or a warp sync the lanes that it names.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TypeAlias

from sparse_opt.interpreter.device.streams import Use
from sparse_opt.interpreter.device.threads import WARP, Thread
from sparse_opt.interpreter.faults import Fault
from sparse_opt.interpreter.memory import CONFLICTING, Touch
from sparse_opt.ir import Op, note

_Access: TypeAlias = tuple[Thread, int, int, Op]
"""With the numbers of barriers and of warp syncs that the thread had passed."""


def synchronize(lanes: Collection[Thread]) -> None:
    """Orders what each of those lanes has done before what any of them does next."""
    clock = [max(counts) for counts in zip(*(thread.clock for thread in lanes), strict=True)]
    for thread in lanes:
        clock[thread.lane] += 1
    joined = tuple(clock)
    for thread in lanes:
        thread.clock = joined


def _precedes(access: _Access, thread: Thread) -> bool:
    other, barriers, syncs, _ = access
    if other is thread:
        return True
    if other.block is not thread.block:
        return False
    if barriers < thread.block.barriers:
        return True
    return other.number // WARP == thread.number // WARP and syncs < thread.clock[other.lane]


class History:
    """What one launch has done to one buffer."""

    def __init__(self, rivals: Sequence[Use]) -> None:
        self.rivals = rivals
        self.touched: dict[Touch, dict[int, list[_Access]]] = {}
        """For each element, the accesses that a later one may still race with."""

    def record(self, thread: Thread, op: Op, access: Touch, addresses: Sequence[int]) -> None:
        for kind, elements in self.touched.items():
            if kind in CONFLICTING[access]:
                for address in addresses:
                    for earlier in elements.get(address, ()):
                        if not _precedes(earlier, thread):
                            raise _race(access, address, kind, earlier)
        block, elements = thread.block, self.touched.setdefault(access, {})
        now = thread, block.barriers, thread.clock[thread.number % WARP], op
        for address in addresses:
            kept = elements.get(address)
            if kept is None or access == "writes":
                elements[address] = [now]
            elif kept[0][0].block is not block:
                pass  # Whatever would race with this access races with that one.
            elif kept[0][1] < block.barriers:
                elements[address] = [now]
            elif kept[-1][0] is thread:
                kept[-1] = now
            else:
                kept.append(now)


def _race(access: Touch, address: int, kind: Touch, earlier: _Access) -> Fault:
    other, _, _, op = earlier
    return Fault(
        f"{access} element {address} of a buffer, and {other} {kind} it with no barrier between: "
        "the threads race",
        note(op.loc, f"that thread {kind} it here"),
    )
