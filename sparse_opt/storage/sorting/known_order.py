"""Which levels of a result the order of its source takes care of."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import takewhile

from sparse_opt.formats import Levels
from sparse_opt.formats.level_map import DimPart, dim_part
from sparse_opt.formats.tiers import tiers_of


def unsorted_rank(source: Levels, result: Levels) -> int:
    """How many levels to sort by, at least one. The order within a block does not matter."""
    ordered = len(list(takewhile(lambda type: type.ordered, source.lvl_types)))
    if source.repeating_parent is not None:
        ordered = min(ordered, source.repeating_parent + 1)
    given, wanted = _parts(source)[:ordered], _parts(result)
    wanted = wanted[: tiers_of(result.lvl_types)[-1].listed.stop]
    for rank in range(1, len(wanted)):
        fixed = {*wanted[:rank], *_joined(sorted(wanted[:rank]))}
        left = (part for part in given if not {part, DimPart(part.dim)} & fixed)
        if _implies(_joined(left), _joined(wanted[rank:])):
            return rank
    return len(wanted)


def _parts(levels: Levels) -> list[DimPart]:
    return list(filter(None, map(dim_part, levels.dim_to_lvl.results)))


def _joined(parts: Iterable[DimPart]) -> list[DimPart]:
    """To sort by the number of a block and then by the place in it is to sort by the dimension."""
    joined: list[DimPart] = []
    for part in parts:
        if part.kind == "mod" and joined[-1:] == [part._replace(kind="floordiv")]:
            joined[-1] = DimPart(part.dim)
        else:
            joined.append(part)
    return joined


def _implies(given: list[DimPart], wanted: list[DimPart]) -> bool:
    *first, last = wanted
    lasts = (last, DimPart(last.dim)) if last.kind == "floordiv" else (last,)
    return any(given[: len(wanted)] == [*first, each] for each in lasts)
