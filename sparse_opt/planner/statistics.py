"""What is known of a tensor argument beyond its type. It changes the plan, never the answer.

{sparse_opt.stats = {sizes = array<i64: 1000, 1000>, entries = 5000, largest = array<i64: 40, 12>}}
"""

from __future__ import annotations

from typing import NamedTuple

from sparse_opt.ir.attributes import DenseArrayAttr, DictionaryAttr, IntegerAttr, i64_array
from sparse_opt.ir.diagnostics import Malformed, plural, suggest
from sparse_opt.ir.spelling import Attribute
from sparse_opt.ir.types import i64

STATISTICS = "sparse_opt.stats"
"""The name of the attribute, on an argument of a function."""


class Statistics(NamedTuple):
    """Any part may be unknown."""

    sizes: tuple[int, ...] | None = None
    entries: int | None = None
    largest: tuple[int, ...] | None = None
    """For each dimension, the most entries that share one coordinate of it."""

    def as_attribute(self) -> DictionaryAttr:
        return DictionaryAttr.of(
            {
                key: IntegerAttr(part) if isinstance(part, int) else i64_array(part)
                for key, part in self._asdict().items()
                if part is not None
            }
        )

    @classmethod
    def read(cls, attribute: Attribute, rank: int) -> Statistics:
        """Raises `Malformed`."""
        if not isinstance(attribute, DictionaryAttr):
            raise Malformed("they must be a dictionary, such as {entries = 5000}")
        parts = attribute.mapping
        for key in parts:
            if key not in cls._fields:
                hint = suggest(key, cls._fields) or f"; use one of {', '.join(cls._fields)}"
                raise Malformed(f"they have no part '{key}'{hint}")
        sizes, entries, largest = map(parts.get, cls._fields)
        return cls(
            None if sizes is None else _counts("sizes", sizes, rank),
            None if entries is None else _count(entries),
            None if largest is None else _counts("largest", largest, rank),
        )


def _count(attribute: Attribute) -> int:
    if not isinstance(attribute, IntegerAttr) or not 0 <= attribute.value < 1 << 63:
        raise Malformed("'entries' must be an integer from 0 up")
    return attribute.value


def _counts(key: str, attribute: Attribute, rank: int) -> tuple[int, ...]:
    if isinstance(attribute, DenseArrayAttr) and attribute.element is i64:
        counts = attribute.values
        if len(counts) == rank and all(count >= 0 for count in counts):
            return counts
    raise Malformed(f"'{key}' must be an array<i64: ...> of {plural(rank, 'number')} from 0 up")
