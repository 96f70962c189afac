"""Prints, compares and sorts memrefs."""

from __future__ import annotations

import sys

from sparse_opt.formats.runner.spelling import spell_elements, spell_layout
from sparse_opt.formats.runner.verifying import count_differences
from sparse_opt.runtime.library.c_memory import (
    Descriptor,
    dtype_named,
    vector_at,
    words_at,
    write_stdout,
)


def _print(prefix: str, suffix: str, descriptor: Descriptor) -> None:
    elements = spell_elements(descriptor.array(dtype_named(suffix)))
    write_stdout(f"{prefix}{spell_layout(*descriptor)} data = \n{elements}\n")


def print_by_rank(suffix: str, rank: int, descriptor: int) -> None:
    _print("Unranked ", suffix, Descriptor.at(descriptor, rank))


def print_unranked(suffix: str, unranked: int) -> None:
    print_by_rank(suffix, *words_at(unranked, 2))


def print_ranked(rank: str, suffix: str, descriptor: int) -> None:
    _print("", suffix, Descriptor.at(descriptor, int(rank)))


def print_shape(_: str, unranked: int) -> None:
    rank, descriptor = words_at(unranked, 2)
    write_stdout(f"Unranked {spell_layout(*Descriptor.at(descriptor, rank))}\n")


def verify_by_rank(suffix: str, rank: int, *descriptors: int) -> int:
    """The number of elements that differ, or -1 if the layouts do."""
    first, second = (Descriptor.at(address, rank) for address in (descriptors[0], descriptors[-1]))
    if first[1:] != second[1:]:
        print("the memrefs differ in their offsets, sizes or strides", file=sys.stderr)
        return -1
    actual, expected = (memref.array(dtype_named(suffix)).ravel() for memref in (first, second))
    return count_differences(actual, expected)


def verify_unranked(suffix: str, actual: int, expected: int) -> int:
    (rank, first), (other_rank, second) = words_at(actual, 2), words_at(expected, 2)
    return verify_by_rank(suffix, rank, first, second) if rank == other_rank else -1


def sort(suffix: str, count: int, descriptor: int) -> None:
    vector_at(descriptor, dtype_named(suffix))[:count].sort()
