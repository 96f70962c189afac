"""When a dimension is too long for an array of that length, such as a workspace."""

SHORT_DIMENSION = 1 << 16
"""An array of this length is not worth avoiding."""
PLACES_PER_ENTRY = 32
"""Clearing this many places of a workspace takes about as long as hashing an entry."""

ALL_SHORT = "sparse_opt.short_dimensions"
"""A module with this unit attribute is run only where no dimension is too long."""


def is_long(size: int, entries: int) -> bool:
    return size > SHORT_DIMENSION + PLACES_PER_ENTRY * entries
