"""How much input is accepted, and what Python needs to get through it."""

import sys

LARGEST_INPUT = 256 * 2**20
TOO_LARGE = f"the input is larger than {LARGEST_INPUT >> 20} MiB; split it into smaller files"

# The parser refuses nesting past 200 levels, and a level costs up to a few dozen frames.
_RECURSION_LIMIT = 10_000


def allow_deep_nesting() -> None:
    """Raises Python's recursion limit for good, since printing the IR later needs it too."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
