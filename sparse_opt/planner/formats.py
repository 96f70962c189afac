"""The formats of temporaries, and of a result that is left to the planner."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.formats import COMPRESSED, DENSE, Encoding
from sparse_opt.formats.long_dimensions import is_long
from sparse_opt.ir.types import f64
from sparse_opt.planner.estimates import Estimator
from sparse_opt.planner.statistics import Statistics
from sparse_opt.planner.tensors import LARGE, Dimension, Tensor
from sparse_opt.planner.terms import bits, element, members

_PLACES_PER_ENTRY = 4
"""An array that is as full as this is both smaller and quicker than a sparse tensor."""


def is_affordable(estimator: Estimator, indices: int) -> bool:
    return all(estimator.dimensions[index].is_affordable for index in members(indices))


def suits_an_array(estimator: Estimator, indices: int, entries: float) -> bool:
    is_full = estimator.places(indices) <= _PLACES_PER_ENTRY * entries
    return is_full and is_affordable(estimator, indices)


def compressed_levels(
    estimator: Estimator, order: Sequence[int], listed: int, entries: float
) -> tuple[bool, ...]:
    """For a sparse tensor that stores just its entries, which vary with the indices `listed`."""
    levels = [bool(listed >> index & 1) for index in order]
    if not any(levels):
        return (*levels[:-1], True)  # A single number gets a level too.
    size, is_known = estimator.dimensions[order[0]]
    if any(levels[1:]) and is_known and not is_long(int(size), int(entries)):
        levels[0] = False
    return tuple(levels)


def encoding_with(compressed: Sequence[bool]) -> Encoding | None:
    types = [COMPRESSED if is_compressed else DENSE for is_compressed in compressed]
    return Encoding.of(types) if any(compressed) else None


def result_encoding(
    inputs: Sequence[Sequence[str]],
    output: Sequence[str],
    encodings: Sequence[Encoding | None],
    statistics: Sequence[Statistics],
) -> Encoding | None:
    """The best format for the result of an einsum with these subscripts; None is dense."""
    sizes = {letter: LARGE for letters in (*inputs, output) for letter in letters}
    for letters, known in zip(inputs, statistics, strict=True):
        sizes.update(zip(letters, known.sizes or (), strict=False))
    number = [*sizes].index
    estimator = Estimator([Dimension(size) for size in sizes.values()])
    supports = estimator.supports(
        element(
            Tensor.given(f64, encoding, [sizes[n] for n in letters], known), map(number, letters)
        )
        for letters, encoding, known in zip(inputs, encodings, statistics, strict=True)
    )
    order = [*map(number, output)]
    entries = estimator.entries(supports, bits(order))
    if not supports or suits_an_array(estimator, bits(order), entries):
        return None
    return encoding_with(compressed_levels(estimator, order, bits(order), entries))
