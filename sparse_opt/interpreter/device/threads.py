"""The threads of a block, and how they meet at barriers and shuffles."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from sparse_opt.interpreter.elements import Shape
from sparse_opt.interpreter.faults import Fault
from sparse_opt.interpreter.memory import View
from sparse_opt.ir import Op, note

WARP = 32


class Exit(Exception):  # noqa: N818 - it is no error
    """Ends the running thread, which others then no longer wait for."""


def bits_of(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


@dataclass(eq=False, slots=True)
class ThreadBlock:
    ids: Shape
    dynamic_memory: View
    barriers: int = 0
    """How many it has passed."""
    allocas: dict[Op, View] = field(default_factory=dict)
    """Those in workgroup memory, each of which gives all threads the same."""


class Thread:
    __slots__ = ("block", "clock", "ids", "number", "progress")

    def __init__(self, block: ThreadBlock, number: int, ids: Shape) -> None:
        self.block, self.number, self.ids = block, number, ids
        self.clock: Shape = _NEVER
        """For each lane of its warp, how many of that one's warp syncs lie before its next step."""
        self.progress = [0, 0]
        """For each op or loop of branches that it is in: its place, and the bodies begun there."""

    def __str__(self) -> str:
        return f"thread {list(self.ids)} of block {list(self.block.ids)}"

    @property
    def lane(self) -> int:
        return self.number % WARP

    def in_block(self, lanes: int) -> int:
        """A mask of lanes in its warp, as a mask of threads."""
        return lanes << self.number - self.lane


_NEVER = (0,) * WARP


class Arrival(NamedTuple):
    """A thread waits until the threads of the mask `members` have all come to the same `place`.

    Without members, it meets all those of its warp that come there with the same progress.
    """

    op: Op
    place: object
    members: int | None
    settle: Callable[[dict[Thread, Any]], Callable[[Thread], Any]]
    """From what each thread brings, to what each takes away."""
    brought: Any = None


Run: TypeAlias = Generator[Arrival, Any, Any]
"""Code that stops at each meeting, and is sent what its thread takes away from it."""


@dataclass(slots=True)
class _Meeting:
    first: Arrival
    missing: int
    progress: Shape
    brought: dict[Thread, Any] = field(default_factory=dict)


class Scheduler:
    """Runs each thread of a block until it has to wait."""

    def __init__(self, runs: dict[Thread, Run], *, backwards: bool) -> None:
        self._runs, self._backwards = runs, backwards
        self._ready: deque[tuple[Thread, Any]] = deque((thread, None) for thread in runs)
        self._meetings: dict[object, _Meeting] = {}
        self._counted = (1 << len(runs)) - 1
        """The threads that have not exited. One that returns is still missed."""

    def run(self, switch_to: Callable[[Thread], None]) -> None:
        while self._ready or self._unblock(switch_to):
            thread, taken = self._ready.popleft()
            switch_to(thread)
            try:
                self._arrive(thread, self._runs[thread].send(taken))
            except StopIteration:
                pass
            except Exit:
                self._counted &= ~(1 << thread.number)
                for key in list(self._meetings):
                    self._strike(key, thread)

    def _arrive(self, thread: Thread, arrival: Arrival) -> None:
        members = arrival.members
        progress = () if members else tuple(thread.progress)
        key = arrival.place, members or -thread.in_block(1), progress
        if key not in self._meetings:
            missing = members & self._counted if members else -1
            self._meetings[key] = _Meeting(arrival, missing, progress)
        self._meetings[key].brought[thread] = arrival.brought
        self._strike(key, thread)

    def _strike(self, key: object, thread: Thread) -> None:
        meeting = self._meetings[key]
        meeting.missing &= ~(1 << thread.number)
        if not meeting.missing:
            self._settle(key)

    def _settle(self, key: object) -> None:
        meeting = self._meetings.pop(key)
        threads = sorted(meeting.brought, key=lambda thread: thread.number)
        try:
            taken = meeting.first.settle({thread: meeting.brought[thread] for thread in threads})
            self._ready += [(t, taken(t)) for t in threads[:: -1 if self._backwards else 1]]
        except Fault as fault:
            raise fault.at(meeting.first.op) from None

    def _unblock(self, switch_to: Callable[[Thread], None]) -> bool:
        """When no thread can run: settles the earliest without members, or finds the deadlock."""
        if keys := [key for key, meeting in self._meetings.items() if meeting.progress]:
            self._settle(min(keys, key=lambda key: self._meetings[key].progress))
            return True
        for meeting in self._meetings.values():
            number = next(bits_of(meeting.missing))
            absent = next(thread for thread in self._runs if thread.number == number)
            elsewhere = [
                note(other.first.op.loc, "that thread waits here")
                for other in self._meetings.values()
                if absent in other.brought
            ]
            switch_to(next(iter(meeting.brought)))
            fate = "waits for others" if elsewhere else "has returned"
            message = f"is not reached by all the threads that it waits for: {absent} {fate}"
            raise Fault(message, *elsewhere).at(meeting.first.op)
        return False
