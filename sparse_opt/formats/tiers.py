"""The levels of a format, grouped by how many entries they have.

CSR    (dense, compressed)                     one tier
COO    (compressed, singleton)                 one tier, which lists two coordinates
DCSR   (compressed) (compressed)               two tiers
BSR    (dense, compressed) dense, dense        one tier, and a block of values for each entry
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sparse_opt.formats.level_type import LevelType


class Tier(NamedTuple):
    located: range
    """The full levels that lead from an entry of the tier above to a segment of this one."""
    listed: range
    """The levels that store a coordinate for each entry. The first also bounds the segments."""


def tiers_of(types: Sequence[LevelType]) -> tuple[Tier, ...]:
    """None at all for a format that appending cannot fill."""
    tiers = all_tiers(types)
    inner = (tier.listed for tier in tiers if tier.listed.stop < len(types))
    is_tree = all(len(listed) == 1 and types[listed.start].unique for listed in inner)
    return tiers if is_tree else ()


def all_tiers(types: Sequence[LevelType]) -> tuple[Tier, ...]:
    """Also where levels lie under a list whose coordinates may repeat."""
    if not all(type.is_packed for type in types):
        return ()
    tiers, start = list[Tier](), 0
    for level, type in enumerate(types):
        if type.has_positions:
            tiers.append(Tier(range(start, level), range(level, level + 1)))
        elif not type.is_sparse:
            continue
        elif tiers and start == level and not types[level - 1].unique:
            tiers[-1] = tiers[-1]._replace(listed=range(tiers[-1].listed.start, level + 1))
        else:
            return ()
        start = level + 1
    return tuple(tiers)
