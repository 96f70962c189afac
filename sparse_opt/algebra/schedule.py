"""All that can be chosen about the loops of a kernel. No choice changes the answer.

Loops have the numbers that the kernel's indexing maps give them.
"""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from sparse_opt.formats import Encoding


class Merge(Enum):
    """How a loop moves through several sparse operands."""

    BRANCH = "branch"
    """One step at a time, with a branch for each set of operands that store the coordinate."""
    SELECT = "select"
    """One step at a time, with selects in the place of those branches."""
    SEEK = "seek"
    """An operand jumps ahead to the coordinates of the others."""
    LOOKUP = "lookup"
    """One operand leads, and looks its coordinates up in tables of the others."""
    EACH = "each"
    """A list gives one entry after another, with no search for the runs of a coordinate."""


class Assembly(Enum):
    """How the result comes about."""

    STORE = "store"
    """Each element has its place already: the result is dense, or is updated in place."""
    INSERT = "insert"
    """Entry by entry, into arrays that grow as they fill."""
    APPEND = "append"
    """Entry by entry, into arrays that have room beforehand."""
    COUNT_THEN_FILL = "count-then-fill"
    """One run of the loops counts the entries and another stores them, so threads can share it."""
    SHARE_PATTERN = "share-pattern"
    """The result has the coordinates of an input, and only its values are computed."""


class Workspace(Enum):
    """Where the entries of a row are gathered, if they come in no order."""

    DENSE = "dense"
    """An array as long as the row, and a list of the coordinates in use, which is sorted."""
    BITMAP = "bitmap"
    """Such an array, and a bit for each coordinate, which is scanned in order."""
    HASHED = "hashed"
    """A table as large as the entries are many."""
    BY_SIZE = "by-size"
    """An array or a table, as the length of the row decides at run time."""


class Split(Enum):
    """What each group of threads in the grid of a GPU takes."""

    ROWS = "rows"
    """One iteration of the outermost loop."""
    RANGES = "ranges"
    """A range of its coordinates, which it finds in each operand by a search."""
    ENTRIES = "entries"
    """An equal share of the entries of one operand, which may begin and end within a row."""


WARP = 32
"""The threads that can exchange values by shuffles."""
BLOCK = 256
"""The threads of a block, unless a group has more or its shared memory allows fewer."""
LARGEST_GROUP = 1024


class Copy(NamedTuple):
    """An operand that is converted before the loops run; an output, after them."""

    operand: int
    encoding: Encoding | None
    """None for a plain dense tensor."""


class Schedule(NamedTuple):
    order: tuple[int, ...]
    """The loops, outermost first."""
    copies: tuple[Copy, ...]
    parallel: tuple[int, ...]
    """The loops that become scf.parallel."""
    merges: tuple[Merge, ...]
    """For each loop."""
    assembly: Assembly
    workspace: Workspace | None
    """None if the entries come in order."""
    dense_only: bool = False
    """Whether the parallel loops are so only in the cases where they take every coordinate."""
    split: Split | None = None
    """None unless the loops are for a grid."""
    group: int | None = None
    """How many threads take each part of the split, and share the innermost parallel loop."""


class Pins(NamedTuple):
    """The parts of a schedule that are settled. Those that are None are left to be chosen."""

    order: tuple[int, ...] | None = None
    copies: tuple[Copy, ...] | None = None
    parallel: tuple[int, ...] | None = None
    merges: tuple[Merge | None, ...] | None = None
    assembly: Assembly | None = None
    workspace: Workspace | None = None
    dense_only: bool = False
    split: Split | None = None
    group: int | None = None
    loops: tuple[str, ...] | None = None
    """Names for the loops, which the attribute and messages then use for their numbers."""

    @property
    def is_for_grid(self) -> bool:
        return bool(self.split or self.group)

    def name(self, loop: int) -> str:
        return self.loops[loop] if self.loops else str(loop)


UNPINNED = Pins()
