"""Sets of tensors that may share a buffer, with their reads and writes sorted by time.

No set has a write that spoils one of its own reads, so joining two needs only a look across. It
looks from the smaller into the larger by bisection, which keeps the analysis near linear.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import NamedTuple

from sparse_opt.bufferize.flow import Use
from sparse_opt.bufferize.timeline import Read


class Write(NamedTuple):
    time: int
    use: Use
    forked: int
    """When the innermost parallel loop around it begins; 0 if there is none."""


class _Span(NamedTuple):
    """Reads that overlap in time."""

    start: int
    end: int
    reads: list[Read]


_TIME, _START, _END = attrgetter("time"), attrgetter("start"), attrgetter("end")


class AliasSet:
    __slots__ = ("_joined_to", "_size", "_spans", "birth", "forked", "read_only", "writes")

    def __init__(self, birth: int, *, read_only: bool = False) -> None:
        self.birth = birth
        """When its first member is defined."""
        self.forked = 0
        """The latest `forked` of its writes. A buffer from before then is shared by threads."""
        self.read_only = read_only
        self.writes: list[Write] = []
        self._spans: list[_Span] = []
        self._size = 1
        self._joined_to: AliasSet | None = None

    def current(self) -> AliasSet:
        """The set that this one has become part of."""
        found = self
        while found._joined_to is not None:
            found = found._joined_to
        return found

    def add_write(self, write: Write) -> None:
        insort(self.writes, write, key=_TIME)
        self.forked = max(self.forked, write.forked)
        self._size += 1

    def add_read(self, read: Read) -> None:
        self._add_span(_Span(read.start, read.end, [read]))
        self._size += 1

    def _add_span(self, span: _Span) -> None:
        first = bisect_right(self._spans, span.start, key=_END)
        last = max(first, bisect_left(self._spans, span.end, key=_START))
        parts = sorted([*self._spans[first:last], span], key=lambda part: -len(part.reads))
        for part in parts[1:]:
            parts[0].reads.extend(part.reads)
        merged = _Span(min(map(_START, parts)), max(map(_END, parts)), parts[0].reads)
        self._spans[first:last] = [merged]

    def join(self, other: AliasSet) -> AliasSet:
        if other is self:
            return self
        small, large = sorted((self, other), key=attrgetter("_size"))
        for write in small.writes:
            insort(large.writes, write, key=_TIME)
        for span in small._spans:
            large._add_span(span)
        large._size += small._size
        large.birth = min(small.birth, large.birth)
        large.forked = max(small.forked, large.forked)
        large.read_only |= small.read_only
        small._joined_to = large
        return large

    def _reads_over(self, time: int) -> Iterator[Read]:
        position = bisect_left(self._spans, time, key=_END)
        for span in self._spans[position : position + 1]:
            if span.start < time:
                yield from (read for read in span.reads if read.start < time <= read.end)

    def _writes_in(self, start: int, end: int) -> Iterator[Write]:
        bounds = (bisect_right(self.writes, time, key=_TIME) for time in (start, end))
        return map(self.writes.__getitem__, range(*bounds))

    def forbids(self, write: Write, spoils: Callable[[Write, Read], bool]) -> bool:
        """Whether the buffer is read-only, written by others at once, or still needed."""
        return (
            self.read_only
            or self.birth < write.forked
            or any(self._writes_in(write.time - 1, write.time))
            or any(spoils(write, read) for read in self._reads_over(write.time))
        )

    def clashes(self, other: AliasSet, spoils: Callable[[Write, Read], bool]) -> bool:
        """Whether a write in either set rules out that they share a buffer."""
        small, large = sorted((self, other), key=attrgetter("_size"))
        if any(large.forbids(write, spoils) for write in small.writes):
            return True
        reads = (read for span in small._spans for read in span.reads)
        return bool(large.writes) and (
            small.read_only
            or small.birth < large.forked
            or any(
                spoils(w, read) for read in reads for w in large._writes_in(read.start, read.end)
            )
        )
