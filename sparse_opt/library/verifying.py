"""How verifyMemRef compares."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparse_opt.library.spelling import spell_number

_MOST_DIFFERENCES_SHOWN = 10
_TOLERANCES = {4: 1e-6, 8: 1e-12}


def count_differences(actual: NDArray[Any], expected: NDArray[Any]) -> int:
    """Of two flat arrays. Shows the first few on standard error."""
    if actual.dtype.kind == "f" and actual.itemsize in _TOLERANCES:
        scale = np.maximum(abs(actual), abs(expected))
        agree = np.isfinite(scale) & (
            abs(actual - expected) <= _TOLERANCES[actual.itemsize] * scale
        )
    else:
        agree = actual == expected
    differing = np.flatnonzero(~agree)
    for place in differing[:_MOST_DIFFERENCES_SHOWN]:
        got, wanted = spell_number(actual.item(place)), spell_number(expected.item(place))
        print(f"element {place} is {got}, not {wanted}", file=sys.stderr)
    return len(differing)
